//! The hash table of the counters in shared memory. Each counter has a slot, and each slot a gate.

use super::fixed_vec::FixedVec;
use super::key::CounterKey;
use super::queue::JobId;
use crate::counter::gate::Gate;
use crate::counter::state::Counter;

/// The index of a slot, plus one. Zero ends a chain.
type Link = u32;

pub struct Slot {
    pub key: CounterKey,
    pub counter: Counter,
    /// The last job that was queued to refill this counter.
    pub last_job: Option<JobId>,
    /// The gate's activity when the search for a slot to evict last passed this one.
    pub(super) last_activity: Option<u64>,
    /// The next slot in the same bucket.
    next: Link,
}

pub struct Slots<'a> {
    in_use: FixedVec<'a, Slot>,
    buckets: &'a mut [Link],
    gates: &'static [Gate],
}

impl<'a> Slots<'a> {
    pub(super) fn new(
        in_use: FixedVec<'a, Slot>,
        buckets: &'a mut [Link],
        gates: &'static [Gate],
    ) -> Self {
        Self { in_use, buckets, gates }
    }

    pub fn get(&mut self, index: usize) -> (&mut Slot, &'static Gate) {
        (&mut self.in_use[index], &self.gates[index])
    }

    pub fn iter(&mut self) -> impl Iterator<Item = (&mut Slot, &'static Gate)> {
        self.in_use.iter_mut().zip(self.gates)
    }

    pub fn find(&mut self, key: &CounterKey) -> Option<usize> {
        let first = *self.bucket(key);
        self.chain(first).find(|&index| self.in_use[index].key == *key)
    }

    pub(super) fn count(&self) -> usize {
        self.in_use.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.in_use.is_full()
    }

    /// Puts a counter in the slot of `victim`, or else in an unused slot. Returns its index.
    pub(super) fn insert(
        &mut self,
        key: &CounterKey,
        counter: Counter,
        victim: Option<usize>,
    ) -> usize {
        if let Some(index) = victim {
            self.remove(index);
        }
        let next = *self.bucket(key);
        let slot = Slot { key: *key, counter, last_job: None, last_activity: None, next };
        let index = match victim {
            Some(index) => {
                self.in_use[index] = slot;
                index
            }
            None => self.in_use.push(slot),
        };
        *self.bucket(key) = index as Link + 1;
        index
    }

    /// Closes a slot's gate to every backend that knows it, and takes the slot out of its bucket.
    fn remove(&mut self, index: usize) {
        let (slot, gate) = self.get(index);
        slot.counter.discard(gate);
        let (key, next) = (slot.key, slot.next);
        let first = *self.bucket(&key);
        match self.chain(first).take_while(|&other| other != index).last() {
            Some(before) => self.in_use[before].next = next,
            None => *self.bucket(&key) = next,
        }
    }

    fn bucket(&mut self, key: &CounterKey) -> &mut Link {
        &mut self.buckets[key.hash() as usize % self.buckets.len()]
    }

    fn chain(&self, first: Link) -> impl Iterator<Item = usize> {
        let follow = |link: Link| (link as usize).checked_sub(1);
        let slots = &*self.in_use;
        std::iter::successors(follow(first), move |&index| follow(slots[index].next))
    }
}
