//! Reading the state of the shared counters. This moves none of them into a slot.

use super::gate::Gate;
use super::shared::key::CounterKey;
use super::shared::saved::restored;
use super::state::Counter;
use crate::catalog::Catalog;
use crate::catalog::segments::RowHash;
use crate::error::Result;
use crate::number::Position;
use crate::pg::transaction::is_mine;
use crate::time::LocalTime;

/// Where a counter stands.
pub struct CounterState {
    buffered: Option<Position>,
    saved: Option<(Position, RowHash)>,
    /// The highest position that this server was given by a committed bump.
    pub granted: Position,
    pub stamp: LocalTime,
    pub refills: i64,
    pub waits: i64,
}

impl CounterState {
    fn of(counter: &Counter, gate: &Gate) -> Self {
        Self {
            buffered: counter.next(gate, is_mine),
            saved: counter.next_saved().zip(counter.saved_row_hash()),
            granted: counter.granted(),
            stamp: counter.stamp(),
            refills: counter.refills,
            waits: counter.waits,
        }
    }

    pub fn has_saved(&self) -> bool {
        self.saved.is_some()
    }

    /// The position of the next draw, if that is reserved already. `row` is the row's hash now.
    pub fn next(&self, row: Option<RowHash>) -> Option<Position> {
        self.buffered
            .or(self.saved.filter(|&(_, row_hash)| Some(row_hash) == row).map(|(next, _)| next))
    }
}

/// A counter that shared memory does not have is in the state of a new one.
pub fn state(key: &CounterKey) -> Result<CounterState> {
    let known = restored()?.with(|s| s.visit(key, |counter, gate| CounterState::of(counter, gate)));
    Ok(known
        .unwrap_or_else(|| CounterState::of(&Counter::load(Default::default()), &Gate::default())))
}

/// The keys of one generator's counters, or of all, that have a slot. Evicted ones have lost theirs.
pub fn keys_in_slots(catalog: &Catalog, name: Option<&str>) -> Result<Vec<CounterKey>> {
    let is_asked =
        |key: &&CounterKey| key.is_in(catalog) && name.is_none_or(|name| *key.name == *name);
    Ok(restored()?
        .with(|s| s.slots.iter().map(|(slot, _)| &slot.key).filter(is_asked).copied().collect()))
}
