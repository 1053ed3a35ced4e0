//! The fallback's bump, which its caller's transaction may yet undo, and the record that outlasts
//! that.

use std::cell::Cell;

use crate::catalog::generators::{Definition, Origin};
use crate::catalog::segments::BumpResult;
use crate::catalog::{Catalog, reservations};
use crate::counter::buffer::Run;
use crate::counter::bump::perform;
use crate::counter::shared::Locked;
use crate::counter::shared::job::{Job, Outcome};
use crate::counter::shared::key::CounterKey;
use crate::counter::shared::refill::Refill;
use crate::counter::shared::saved::restored;
use crate::error::Result;
use crate::number::Position;
use crate::pg::transaction::{self, Owner, is_mine};
use crate::pg::{self, Local, undo};
use crate::time::calendar::Date;
use crate::time::{Instant, MICROSECOND};
use crate::worker::submit;

/// Makes the bump in the caller's transaction. Only that transaction may then use the values.
pub fn fall_back(definition: &Definition, key: &CounterKey, run: Option<Run>) -> Result<Outcome> {
    let (refill, step) = restored()?.with_slot(key, |s, index| {
        let counter = &s.slots.get(index).0.counter;
        let step = counter.next_fallback_step(definition.generator.sizing(), is_mine);
        let count = run.map_or(step, |run| run.count.max(step));
        let refill =
            Refill::new(definition, key, Run::segment_after(run, counter.granted()), count);
        (refill.starting_by(run.map(Run::latest_start)), step)
    })?;
    let (won, owner) = match perform(&refill)? {
        BumpResult::Stale => return Ok(Outcome::Stale),
        BumpResult::Exhausted => return Ok(Outcome::Exhausted),
        BumpResult::Won(won) => (won.segment, transaction::owner()),
    };
    restored()?.with_slot(key, |s, index| {
        let (slot, gate) = s.slots.get(index);
        slot.counter.grant_fallback(gate, won, step, owner);
        Outcome::Done
    })
}

/// Whether a rollback could undo the bump of some values, or the definition that says which IDs
/// they give. `owner` has won them by the fallback.
pub fn can_be_undone(definition: &Definition, owner: Option<Owner>) -> bool {
    owner.is_some() || definition.was_mine && definition.origin == Origin::Local
}

/// Call this before such values are used: those through `last`, on `date`.
pub fn record(definition: &Definition, key: &CounterKey, date: Date, last: Position) -> Result<()> {
    /// The subtransaction that recorded last, and so will ask for a merge if it is rolled back.
    static RECORDED_IN: Local<Cell<Owner>> = Local(Cell::new(0));
    if RECORDED_IN.0.replace(transaction::owner()) != transaction::owner() {
        undo::on_rollback(|| _ = submit::in_background(Job::MergeReservations));
    }
    reservations::record(&*Catalog::get()?, &definition.generator, key.address(), date, last)
}

/// Keeps all counters from the times before `until`, if the current transaction is rolled back. It
/// has borrowed them, and a counter that replaces its own would not know.
pub fn spend_on_rollback(until: Instant) -> Result<()> {
    let shared = restored()?;
    let spend = move |s: &mut Locked| s.horizons.spend(pg::database(), until - MICROSECOND);
    undo::on_rollback(move || shared.with(spend));
    Ok(())
}
