//! Getting a counter its next segment: ahead of need, while the caller waits, or by the fallback.

use crate::catalog::Catalog;
use crate::catalog::generators::Definition;
use crate::catalog::segments::BumpResult;
use crate::error::Result;
use crate::number::Position;
use crate::pg::clock;
use crate::pg::transaction::{self, is_mine};
use crate::runtime::jobs::attempts::{Attempts, JobLocks, reload_if_stale};
use crate::runtime::jobs::refill::perform;
use crate::runtime::shared::job::{Job, Outcome};
use crate::runtime::shared::key::CounterKey;
use crate::runtime::shared::queue::JobId;
use crate::runtime::shared::refill::Refill;
use crate::runtime::shared::{self, Locked};
use crate::segment::buffer::{Run, Span};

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
    let locks = JobLocks { catalog: &catalog, name, table: key.table, row: &address.key() };
    let outcome = if attempts.must_fall_back(&locks)? {
        fall_back(definition, key, run)?
    } else {
        let Some((id, is_own)) = ask(definition, key, empty, run)? else { return Ok(()) };
        attempts.wait_for_job(id, is_own, &locks)?
    };
    reload_if_stale(&outcome, name)?;
    if matches!(outcome, Outcome::Exhausted) {
        return Err(definition.generator.exhausted());
    }
    Ok(())
}

/// Queues a refill if the counter wants one. Returns whether the caller must wake the worker.
pub(super) fn prefetch(s: &mut Locked, index: usize, definition: &Definition) -> bool {
    s.slots.get(index).0.counter.wants_refill() && queue(s, index, definition, None).0.is_some()
}

/// Queues a refill, unless the counter already has one on its way. Returns the job, which is `None`
/// if the queue is full, and whether this call queued it.
fn queue(
    s: &mut Locked,
    index: usize,
    definition: &Definition,
    run: Option<Run>,
) -> (Option<JobId>, bool) {
    let id = s.slots.get(index).0.last_job;
    if let Some(pending) = s.queue.pending(id) {
        return (Some(pending), false);
    }
    let (slot, gate) = s.slots.get(index);
    let step = slot.counter.next_step(definition.generator.sizing(), clock::now());
    let count = run.map_or(0, |run| run.count) + step;
    let refill = Refill::new(definition, &slot.key, beyond(slot.counter.granted(), run), count)
        .starting_by(run.map(|run| slot.counter.latest_start(gate, run)));
    let id = s.queue.submit(
        refill.key.database,
        Job::Refill { refill, slot: index, revision: gate.revision(), step },
    );
    s.slots.get(index).0.last_job = id;
    (id, true)
}

/// The position that the next segment must lie beyond.
fn beyond(granted: Position, run: Option<Run>) -> Position {
    run.map_or(granted, |run| run.after.max(granted))
}

/// Does as [`queue`] does. Returns `None` if a segment has come since the counter was found empty.
fn ask(
    definition: &Definition,
    key: &CounterKey,
    empty: Empty,
    run: Option<Run>,
) -> Result<Option<(Option<JobId>, bool)>> {
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let counter = &mut s.slots.get(index).0.counter;
        if counter.refills != empty.0 {
            return Ok(None);
        }
        counter.waits += 1;
        Ok(Some(queue(s, index, definition, run)))
    })
}

/// The refill that the fallback is to perform, and its step.
fn fallback_refill(
    definition: &Definition,
    key: &CounterKey,
    run: Option<Run>,
) -> Result<(Refill, i64)> {
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let counter = &s.slots.get(index).0.counter;
        let step = counter.next_fallback_step(definition.generator.sizing(), is_mine);
        let count = run.map_or(step, |run| run.count.max(step));
        let refill = Refill::new(definition, key, beyond(counter.granted(), run), count);
        Ok((refill.starting_by(run.map(Run::latest_start)), step))
    })
}

fn grant_fallback(key: &CounterKey, won: Span, step: i64) -> Result<()> {
    let owner = transaction::owner();
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let (slot, gate) = s.slots.get(index);
        slot.counter.grant_fallback(gate, won, step, owner);
        Ok(())
    })
}

/// Makes the bump in the caller's transaction. Only that transaction may then use the values.
fn fall_back(definition: &Definition, key: &CounterKey, run: Option<Run>) -> Result<Outcome> {
    let (refill, step) = fallback_refill(definition, key, run)?;
    Ok(match perform(&refill)? {
        BumpResult::Stale => Outcome::Stale,
        BumpResult::Exhausted => Outcome::Exhausted,
        BumpResult::Won(won) => grant_fallback(key, won, step).map(|()| Outcome::Done)?,
    })
}
