//! What the holder of the shared lock sees, and how it finds a counter a slot.

use super::horizons::Horizons;
use super::key::CounterKey;
use super::queue::Queue;
use super::slots::{Slot, Slots};
use super::spill;
use crate::catalog::horizons::Kind;
use crate::error::Result;
use crate::pg::clock;
use crate::segment::counter::{Carryover, Counter};
use crate::shareable::Shareable;
use crate::time::SECOND;

/// Everything that the shared lock guards.
pub struct Locked<'a> {
    pub queue: &'a mut Queue,
    pub horizons: &'a mut Horizons,
    pub slots: Slots<'a>,
    pub(super) eviction: &'a mut Eviction,
}

#[derive(Default, Shareable)]
pub struct Eviction {
    /// The slot at which the last search for a victim stopped.
    last_victim: usize,
    /// There are no more records than this in the spill files.
    spilled: usize,
}

impl Locked<'_> {
    /// Returns the index of a counter's slot. If it has none and all are taken, another counter
    /// is evicted.
    pub fn load(&mut self, key: &CounterKey) -> Result<usize> {
        if let Some(index) = self.slots.find(key) {
            return Ok(index);
        }
        // Whatever can fail comes first. Saving a counter that then stays does no harm.
        let victim = self.slots.is_full().then(|| self.choose_victim());
        victim.map(|index| self.save_carryover(index)).transpose()?;
        let counter = Counter::load(self.take_carryover(key)?);
        Ok(self.slots.insert(key, counter, victim))
    }

    /// Goes round the slots, and chooses the first that nobody has drawn from since the last round
    /// and that no job is refilling. After two rounds, any slot will do.
    fn choose_victim(&mut self) -> usize {
        let (count, index) = (self.slots.count(), &mut self.eviction.last_victim);
        for _ in 0..2 * count {
            *index = (*index + 1) % count;
            let (slot, gate) = self.slots.get(*index);
            let activity = Some(gate.activity());
            let is_idle = std::mem::replace(&mut slot.last_activity, activity) == activity;
            if is_idle && self.queue.pending(slot.last_job).is_none() {
                break;
            }
        }
        *index
    }

    /// Keeps what the catalog does not know of a counter that is about to be evicted.
    ///
    /// A stamp that the clock has passed is marked as spent for the whole database. Doing that to
    /// a stamp ahead of the clock would push all other counters ahead too, so it goes to a file.
    fn save_carryover(&mut self, index: usize) -> Result<()> {
        let (Slot { key, counter, .. }, _) = self.slots.get(index);
        let carryover = counter.carryover();
        if carryover.unsettled.is_some() || carryover.spent + SECOND > clock::now() {
            self.eviction.spilled += 1;
            return spill::keep(key, carryover);
        }
        if let Some(horizon) = self.horizons.get(key.database, Kind::Stamp) {
            horizon.spent = horizon.spent.max(carryover.spent);
        }
        Ok(())
    }

    fn take_carryover(&mut self, key: &CounterKey) -> Result<Carryover> {
        let spilled = if self.eviction.spilled > 0 { spill::take(key)? } else { None };
        self.eviction.spilled -= usize::from(spilled.is_some());
        let spilled = spilled.unwrap_or_default();
        // No stamp is beyond the horizon, unless `reset_clock` has lowered the horizon since.
        let horizon = self.horizons.get(key.database, Kind::Stamp);
        let latest = horizon.map_or(spilled.spent, |horizon| horizon.recorded.max(horizon.spent));
        Ok(Carryover { spent: spilled.spent.min(latest), ..spilled })
    }
}
