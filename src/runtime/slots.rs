//! The hash table of the counters in shared memory, and eviction from it.

use super::jobs::Ticket;
use super::key::Key;
use super::shared::Locked;
use super::spill;
use crate::catalog::horizons::Kind;
use crate::error::Result;
use crate::format::calendar::SECOND;
use crate::pg::clock;
use crate::segment::counter::{Counter, Memory};
use crate::segment::gate::Gate;
use crate::shareable::Shareable;

/// The index of a slot, plus one; 0 ends a chain.
type Link = u32;

#[derive(Shareable)]
pub struct Slot {
    pub key: Key,
    pub counter: Counter,
    /// The last request for a segment.
    pub ticket: Option<Ticket>,
    /// The next slot in its bucket.
    next: Link,
    /// The gate's activity when the sweep last came by.
    seen: Option<u64>,
}

#[derive(Default, Shareable)]
pub struct Sweep {
    hand: usize,
    /// At least the number of records that are spilled.
    spilled: usize,
}

impl Locked<'_> {
    pub fn slot(&mut self, index: usize) -> (&mut Slot, &'static Gate) {
        (&mut self.slots.all()[index], &self.gates[index])
    }

    pub fn each_slot(&mut self) -> impl Iterator<Item = (&mut Slot, &'static Gate)> {
        self.slots.all().iter_mut().zip(self.gates)
    }

    pub fn find(&mut self, key: &Key) -> Option<usize> {
        let first = *self.bucket(key);
        let slots = &*self.slots.all();
        chain(slots, first).find(|&index| slots[index].key == *key)
    }

    /// Finds a counter's slot, or gives it one.
    pub fn load(&mut self, key: &Key) -> Result<usize> {
        if let Some(index) = self.find(key) {
            return Ok(index);
        }
        // Whatever can fail comes first. Saving a counter that then stays does no harm.
        let victim = self.slots.is_full().then(|| self.victim());
        victim.map(|index| self.save(index)).transpose()?;
        let memory = self.recall(key)?;

        if let Some(index) = victim {
            self.remove(index);
        }
        let next = *self.bucket(key);
        let slot =
            Slot { key: *key, counter: Counter::load(memory), ticket: None, next, seen: None };
        let index = match victim {
            Some(index) => {
                self.slots.all()[index] = slot;
                index
            }
            None => self.slots.push(slot),
        };
        *self.bucket(key) = index as Link + 1;
        Ok(index)
    }

    fn bucket(&mut self, key: &Key) -> &mut Link {
        &mut self.buckets[key.hash(0) as usize % self.buckets.len()]
    }

    /// The next slot that nobody has drawn from or waited for since the hand last passed it. After
    /// two rounds, any.
    fn victim(&mut self) -> usize {
        let slots = self.slots.all();
        for _ in 0..2 * slots.len() {
            self.sweep.hand = (self.sweep.hand + 1) % slots.len();
            let (slot, activity) =
                (&mut slots[self.sweep.hand], self.gates[self.sweep.hand].activity());
            if slot.seen.replace(activity) == Some(activity)
                && self.jobs.pending(slot.ticket).is_none()
            {
                break;
            }
        }
        self.sweep.hand
    }

    /// Keeps what the catalog does not know of a counter that is about to be evicted.
    ///
    /// A stamp that is past joins its database's floor. One that is ahead would push all other
    /// counters ahead with it, so it is spilled.
    fn save(&mut self, index: usize) -> Result<()> {
        let Slot { key, counter, .. } = &self.slots.all()[index];
        let memory = counter.memory();
        if memory.unsettled.is_some() || memory.instant + SECOND > clock::now() {
            self.sweep.spilled += 1;
            return spill::keep(key, memory);
        }
        if let Some(horizon) = self.horizons.get(key.database, Kind::Stamp) {
            horizon.floor = horizon.floor.max(memory.instant);
        }
        Ok(())
    }

    fn recall(&mut self, key: &Key) -> Result<Memory> {
        let spilled = if self.sweep.spilled > 0 { spill::take(key)? } else { None };
        self.sweep.spilled -= usize::from(spilled.is_some());
        let spilled = spilled.unwrap_or_default();
        // No stamp is beyond the horizon, unless `reset_clock` has brought that back since.
        let horizon = self.horizons.get(key.database, Kind::Stamp);
        let most = horizon.map_or(i64::MAX, |horizon| horizon.recorded.max(horizon.floor));
        Ok(Memory { instant: spilled.instant.min(most), ..spilled })
    }

    /// Closes a slot's gate to all who know it, and takes the slot out of its bucket.
    fn remove(&mut self, index: usize) {
        let (slot, gate) = self.slot(index);
        slot.counter.discard(gate);
        let (key, next) = (slot.key, slot.next);
        let first = *self.bucket(&key);
        match chain(self.slots.all(), first).take_while(|&other| other != index).last() {
            Some(before) => self.slots.all()[before].next = next,
            None => *self.bucket(&key) = next,
        }
    }
}

fn chain(slots: &[Slot], first: Link) -> impl Iterator<Item = usize> {
    let follow = |link: Link| (link as usize).checked_sub(1);
    std::iter::successors(follow(first), move |&index| follow(slots[index].next))
}
