//! Drawing from the shared counters. Each function is one turn of the lock.

use super::jobs::Ticket;
use super::key::Key;
use super::request::Request;
use super::shared::{self, Locked};
use super::task::Task;
use super::{log, refill};
use crate::catalog::generators::Definition;
use crate::catalog::horizons::Kind;
use crate::error::Result;
use crate::pg::transaction::{self, is_mine};
use crate::pg::{clock, settings};
use crate::segment::buffer::{Run, Span};
use crate::segment::counter::{Stop, Window};
use crate::segment::gate::Gate;
use crate::segment::wrap::{Hold, Times};

/// What a backend holds of a counter: values of its own, and the way to more without the lock.
pub struct Lease {
    pub slice: Span,
    pub window: Window,
    gate: &'static Gate,
}

impl Lease {
    /// The next value. An empty slice is refilled with up to `cache` values.
    #[inline(always)]
    pub fn take(&mut self, cache: i64) -> Option<i64> {
        if self.slice.is_empty() || self.window.epoch != self.gate.epoch() {
            self.slice = self.window.take(self.gate, cache)?;
        }
        self.slice.after += 1;
        Some(self.slice.after)
    }
}

/// A counter that had no value for the caller, after this many refills.
#[derive(Clone, Copy)]
pub struct Dry(i64);

pub enum Drawn {
    Lease(Lease),
    Dry(Dry),
    Hold(Hold),
}

pub fn draw(definition: &Definition, key: &Key, now: i64) -> Result<Drawn> {
    let generator = &definition.generator;
    let (drawn, instant, prefetches) = shared::get()?.with(|s| -> Result<_> {
        let index = s.load(key)?;
        let horizon = s.horizons.usable(key.database, Kind::Stamp);
        let times = match (generator.cycle(), horizon) {
            (None, _) => None,
            (Some(_), None) => return Ok((Drawn::Hold(Hold::Record(0)), 0, false)),
            (Some(cycle), Some(horizon)) => {
                let (steady, max_drift) = (clock::steady(), settings::max_drift());
                Some(Times { cycle, zone: &definition.zone, now, steady, max_drift, horizon })
            }
        };
        let (slot, gate) = s.slot(index);
        let drawn = match slot.counter.draw(gate, generator.spec.cache, times.as_ref(), is_mine) {
            Ok((slice, window)) => Drawn::Lease(Lease { slice, window, gate }),
            Err(Stop::Dry) => Drawn::Dry(Dry(slot.counter.refills)),
            Err(Stop::Hold(hold)) => Drawn::Hold(hold),
        };
        // The second that a repeated hour borrows is an hour away, but the clock is not to blame.
        let instant = times.map_or(0, |times| now + slot.counter.stamp() - times.stamp());
        Ok((drawn, instant, prefetch(s, index, definition)))
    })?;
    if prefetches {
        refill::summon()?;
    }
    log::if_set_back(instant, now).map(|()| drawn)
}

/// Takes a run of consecutive values.
pub fn reserve(definition: &Definition, key: &Key, wanted: Run) -> Result<Result<Span, Dry>> {
    let (run, prefetches) = shared::get()?.with(|s| -> Result<_> {
        let index = s.load(key)?;
        let (slot, gate) = s.slot(index);
        let run = slot.counter.reserve(gate, wanted, is_mine).ok_or(Dry(slot.counter.refills));
        Ok((run, prefetch(s, index, definition)))
    })?;
    if prefetches {
        refill::summon()?;
    }
    Ok(run)
}

fn prefetch(s: &mut Locked, index: usize, definition: &Definition) -> bool {
    s.slot(index).0.counter.wants_refill() && queue(s, index, definition, None).0.is_some()
}

/// The counter's one pending request, and whether it is new. No ticket means no room for it.
fn queue(
    s: &mut Locked,
    index: usize,
    definition: &Definition,
    run: Option<Run>,
) -> (Option<Ticket>, bool) {
    let ticket = s.slot(index).0.ticket;
    if let Some(pending) = s.jobs.pending(ticket) {
        return (Some(pending), false);
    }
    let (slot, gate) = s.slot(index);
    let step = slot.counter.next_step(definition.generator.sizing(), clock::now());
    let count = run.map_or(0, |run| run.count) + step;
    let request = Request::new(definition, &slot.key, slot.counter.granted(), count)
        .starting_by(run.map(|run| slot.counter.latest_start(gate, run)));
    let ticket = s.jobs.submit(
        request.key.database,
        Task::Refill { request, slot: index, epoch: gate.epoch(), step },
    );
    s.slot(index).0.ticket = ticket;
    (ticket, true)
}

/// Asks the worker for a segment, unless one has come since the counter was found dry.
pub(super) fn ask(
    definition: &Definition,
    key: &Key,
    dry: Dry,
    run: Option<Run>,
) -> Result<Option<(Option<Ticket>, bool)>> {
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let counter = &mut s.slot(index).0.counter;
        if counter.refills != dry.0 {
            return Ok(None);
        }
        counter.waits += 1;
        Ok(Some(queue(s, index, definition, run)))
    })
}

/// The request that the fallback is to fulfil, and its step.
pub(super) fn private_request(
    definition: &Definition,
    key: &Key,
    run: Option<Run>,
) -> Result<(Request, i64)> {
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let counter = &s.slot(index).0.counter;
        let step = counter.next_private_step(definition.generator.sizing(), is_mine);
        let count = run.map_or(step, |run| run.count.max(step));
        let request = Request::new(definition, key, counter.granted(), count);
        Ok((request.starting_by(run.map(Run::latest_start)), step))
    })
}

pub(super) fn grant_private(key: &Key, won: Span, step: i64) -> Result<()> {
    let owner = transaction::owner();
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let (slot, gate) = s.slot(index);
        slot.counter.grant_private(gate, won, step, owner);
        Ok(())
    })
}
