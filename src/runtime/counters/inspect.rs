//! Reading the state of the shared counters.

use crate::catalog::Catalog;
use crate::error::Result;
use crate::number::Position;
use crate::pg::transaction::is_mine;
use crate::runtime::shared;
use crate::runtime::shared::key::CounterKey;
use crate::time::LocalTime;

/// The highest position that this server was given, even by a bump that was rolled back.
pub fn granted(key: &CounterKey) -> Result<Position> {
    shared::get()?.with(|s| s.load(key).map(|index| s.slots.get(index).0.counter.granted()))
}

/// Whether the fallback was the last to serve this counter.
pub fn is_unsettled(key: &CounterKey) -> Result<bool> {
    shared::get()?.with(|s| {
        s.load(key).map(|index| s.slots.get(index).0.counter.carryover().unsettled.is_some())
    })
}

/// The position of the next draw, if it is in shared memory.
pub fn next_buffered(key: &CounterKey) -> Result<Option<Position>> {
    Ok(shared::get()?.with(|s| {
        let index = s.slots.find(key)?;
        let (slot, gate) = s.slots.get(index);
        slot.counter.next(gate, is_mine)
    }))
}

/// Where a counter in shared memory stands.
pub struct CounterState {
    pub key: CounterKey,
    /// The position of the next draw, if it is buffered.
    pub next: Option<Position>,
    pub granted: Position,
    /// The last position of a bump that may have been rolled back.
    pub unsettled: Option<Position>,
    pub stamp: LocalTime,
    pub refills: i64,
    pub waits: i64,
}

/// The state of each of this database's counters that is in shared memory.
pub fn states(catalog: &Catalog) -> Result<Vec<CounterState>> {
    Ok(shared::get()?.with(|s| {
        let own = s.slots.iter().filter(|(slot, _)| slot.key.is_in(catalog));
        own.map(|(slot, gate)| {
            let (key, counter) = (slot.key, &slot.counter);
            let (next, granted, stamp) =
                (counter.next(gate, is_mine), counter.granted(), counter.stamp());
            let (unsettled, refills, waits) =
                (counter.carryover().unsettled, counter.refills, counter.waits);
            CounterState { key, next, granted, unsettled, stamp, refills, waits }
        })
        .collect()
    }))
}
