//! Getting a counter its next segment: ahead of need, while the caller waits, or by the fallback.

use super::fallback::fall_back;
use crate::catalog::generators::Definition;
use crate::catalog::{Catalog, reservations};
use crate::counter::buffer::Run;
use crate::counter::shared::Locked;
use crate::counter::shared::job::{Job, Outcome};
use crate::counter::shared::key::CounterKey;
use crate::counter::shared::queue::JobId;
use crate::counter::shared::refill::Refill;
use crate::counter::shared::saved::restored;
use crate::error::Result;
use crate::number::Position;
use crate::pg::clock;
use crate::pg::transaction::is_mine;
use crate::worker::attempts::{Attempts, JobLocks, reload_if_stale};

/// Says that a counter had no value for the caller, and how many refills it had had by then.
#[derive(Clone, Copy)]
pub struct Empty(pub(super) i64);

/// Makes one attempt to get an empty counter a segment, with room for `run` if one is given. The
/// caller then tries its draw again.
pub fn refill(
    attempts: &mut Attempts,
    definition: &Definition,
    key: &CounterKey,
    empty: Empty,
    run: Option<Run>,
) -> Result<()> {
    let (catalog, address) = (Catalog::get()?, key.address());
    let name = address.name;
    let locks = JobLocks {
        catalog: &catalog,
        name,
        scope: address.scope,
        table: catalog.segments.oid,
        row: &address.key(),
    };
    let outcome = if attempts.must_fall_back(&locks)? {
        fall_back(definition, key, run)?
    } else {
        // The worker cannot see a new generator, and so cannot tell which reservations concern it.
        let floor = match definition.was_mine {
            true => reservations::floor(&catalog, &definition.generator, address)?,
            false => None,
        };
        let Some((id, is_own)) = ask(definition, key, empty, run, floor)? else { return Ok(()) };
        attempts.wait_for_job(id, is_own, &locks)?
    };
    reload_if_stale(&outcome, name)?;
    if matches!(outcome, Outcome::Exhausted) {
        return Err(definition.generator.exhausted());
    }
    Ok(())
}

/// As [`refill`], for a counter that the caller is not about to draw from.
pub fn fill(attempts: &mut Attempts, definition: &Definition, key: &CounterKey) -> Result<()> {
    let refills = restored()?.with_slot(key, |s, index| s.slots.get(index).0.counter.refills)?;
    refill(attempts, definition, key, Empty(refills), None)
}

/// Queues a refill if the counter wants one. Returns whether the caller must wake the worker.
pub(super) fn prefetch(s: &mut Locked, index: usize, definition: &Definition) -> bool {
    s.slots.get(index).0.counter.wants_refill()
        && queue(s, index, definition, None, None).0.is_some()
}

/// Queues a refill, unless the counter already has one on its way. Returns the job, which is `None`
/// if the queue is full, and whether this call queued it.
fn queue(
    s: &mut Locked,
    index: usize,
    definition: &Definition,
    run: Option<Run>,
    floor: Option<Position>,
) -> (Option<JobId>, bool) {
    let id = s.slots.get(index).0.last_job;
    if let Some(pending) = s.queue.pending(id) {
        return (Some(pending), false);
    }
    let (slot, gate) = s.slots.get(index);
    let step = slot.counter.next_step(definition.generator.sizing(), clock::now());
    let count = run.map_or(0, |run| run.count) + step;
    let after = slot.counter.granted().max(floor.unwrap_or(Position::BEFORE_ALL));
    let refill = Refill::new(definition, &slot.key, Run::segment_after(run, after), count)
        .starting_by(run.map(|run| slot.counter.latest_start(gate, run)))
        .confirming(slot.counter.saved_row_hash());
    let job = Job::Refill { refill, slot: index, discards: gate.discards(), step };
    let id = s.queue.submit(refill.key.database, job, clock::steady());
    s.slots.get(index).0.last_job = id;
    (id, true)
}

/// Does as [`queue`] does. Returns `None` if a segment has come since the counter was found empty.
fn ask(
    definition: &Definition,
    key: &CounterKey,
    empty: Empty,
    run: Option<Run>,
    floor: Option<Position>,
) -> Result<Option<(Option<JobId>, bool)>> {
    restored()?.with_slot(key, |s, index| {
        let (slot, gate) = s.slots.get(index);
        let counter = &mut slot.counter;
        // A counter that was evicted meanwhile counts its refills from 0 again.
        if counter.refills != empty.0 || run.is_none() && counter.next(gate, is_mine).is_some() {
            return None;
        }
        counter.waits += 1;
        Some(queue(s, index, definition, run, floor))
    })
}
