//! The fallback's bump, which its caller's transaction may yet undo.
//!
//! Shared memory remembers how far such a bump went, until it has committed.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::catalog::generators::Definition;
use crate::catalog::segments::BumpResult;
use crate::error::Result;
use crate::number::Position;
use crate::pg::Local;
use crate::pg::transaction::{self, is_mine};
use crate::runtime::jobs::refill::perform;
use crate::runtime::shared::job::Outcome;
use crate::runtime::shared::key::{CounterKey, KeyDigest};
use crate::runtime::shared::refill::Refill;
use crate::runtime::shared::saved::restored;
use crate::segment::buffer::{Run, Span};
use crate::segment::counter::{Counter, Owner};
use crate::segment::gate::Gate;

/// The last bump that this transaction has made of a counter.
struct Bumped {
    slot: usize,
    last: Position,
    owner: Owner,
    /// Whether the commit puts its key out of use, so that all of the counter can be forgotten.
    is_former: bool,
}

/// This is `None` until the transaction has used the fallback.
static BUMPED: Local<RefCell<Option<HashMap<KeyDigest, Bumped>>>> = Local(RefCell::new(None));

/// Makes the bump in the caller's transaction. Only that transaction may then use the values.
pub fn fall_back(definition: &Definition, key: &CounterKey, run: Option<Run>) -> Result<Outcome> {
    let (refill, step, is_unsettled) = restored()?.with_slot(key, |s, index| {
        let counter = &s.slots.get(index).0.counter;
        let step = counter.next_fallback_step(definition.generator.sizing(), is_mine);
        let count = run.map_or(step, |run| run.count.max(step));
        let refill =
            Refill::new(definition, key, Run::segment_after(run, counter.granted()), count);
        (refill.starting_by(run.map(Run::latest_start)), step, counter.unsettled().is_some())
    })?;
    if !is_unsettled {
        restored()?.admit_unsettled()?;
    }
    Ok(match perform(&refill)? {
        BumpResult::Stale => Outcome::Stale,
        BumpResult::Exhausted => Outcome::Exhausted,
        BumpResult::Won(won) => grant(key, won.segment, step).map(|()| Outcome::Done)?,
    })
}

fn grant(key: &CounterKey, won: Span, step: i64) -> Result<()> {
    let owner = transaction::owner();
    let (digest, slot) = restored()?.with_slot(key, |s, index| {
        let (slot, gate) = s.slots.get(index);
        slot.counter.grant_fallback(gate, won, step, owner);
        (s.digest(key), index)
    })?;
    note(digest, Bumped { slot, last: won.last, owner, is_former: false });
    Ok(())
}

/// Has a counter go on beyond `last`, unless `owner` commits the alteration that gave it a new key.
pub fn remember_until_commit(key: &CounterKey, last: Position, owner: Owner) -> Result<()> {
    let (digest, slot) = restored()?.with_slot(key, |s, index| {
        let (slot, gate) = s.slots.get(index);
        slot.counter.remember(gate, last);
        (s.digest(key), index)
    })?;
    note(digest, Bumped { slot, last, owner, is_former: true });
    Ok(())
}

fn note(digest: KeyDigest, bumped: Bumped) {
    let listen = || {
        transaction::around_commit(forget_rolled_back, ended);
        HashMap::new()
    };
    BUMPED.0.borrow_mut().get_or_insert_with(listen).insert(digest, bumped);
}

fn forget_rolled_back() {
    BUMPED.0.borrow_mut().iter_mut().for_each(|all| all.retain(|_, bumped| is_mine(bumped.owner)));
}

/// The generators' locks are still held. So none of these counters can have been dropped, and have
/// reached the same position again.
fn ended(has_committed: bool) {
    let Some((all, shared)) = BUMPED.0.take().filter(|_| has_committed).zip(restored().ok()) else {
        return;
    };
    for (digest, Bumped { slot, last, is_former, .. }) in all {
        let end = |counter: &mut Counter, gate: &Gate| match is_former {
            true => counter.restart(gate, Position::MAX),
            false => counter.settle(gate, last),
        };
        shared.with(|s| s.visit_by_digest(slot, digest, end));
    }
}
