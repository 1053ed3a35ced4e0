//! What the holder of the shared lock sees, and how counters are evicted and brought back.

use super::births::Births;
use super::chunks::Chunks;
use super::evicted_table::Record;
use super::horizons::Horizons;
use super::key::{CounterKey, GeneratorTag, KeyDigest};
use super::queue::Queue;
use super::slots::{Slot, Slots};
use super::worker_table::WorkerTable;
use crate::catalog::horizons::Kind;
use crate::counter::evicted::EvictedCounter;
use crate::counter::gate::Gate;
use crate::counter::state::Counter;
use crate::pg::{clock, settings};

/// Everything that the shared lock guards.
pub struct Locked<'a> {
    pub queue: &'a mut Queue,
    pub workers: &'a mut WorkerTable,
    pub horizons: &'a mut Horizons,
    pub slots: Slots<'a>,
    pub(super) births: &'a mut Births,
    pub(super) chunks: &'a mut Chunks,
    pub(super) eviction: &'a mut Eviction,
}

#[derive(Default)]
pub struct Eviction {
    /// The slot at which the last search for a victim stopped.
    last_victim: usize,
    /// Whether a counter was forgotten because `segid.max_resting_counters` others were evicted.
    pub(super) has_met_limit: bool,
}

/// Why a counter could not be evicted. Nothing has changed.
pub(super) enum NoRoom {
    /// The caller is to add a chunk, and try again.
    NeedsChunk,
    /// No chunk can be had, and no counter may be forgotten.
    OutOfMemory,
}

impl Locked<'_> {
    /// Returns the index of a counter's slot. If it has none and all are taken, another counter
    /// is evicted.
    pub(super) fn load(&mut self, key: &CounterKey) -> Result<usize, NoRoom> {
        if let Some(index) = self.slots.find(key) {
            return Ok(index);
        }
        // If the counter was evicted, its record is now free, and so the eviction cannot fail.
        let digest = self.digest(key);
        let mut table = self.chunks.table();
        let found = table.find(&digest).map(|index| table.remove(index).evicted);
        let victim = self.slots.is_full().then(|| self.evict()).transpose()?;
        let mut evicted = found.unwrap_or_default();
        // No stamp is beyond the horizon, unless `reset_clock` has lowered the horizon since.
        if let Some(horizon) = self.horizons.get(key.database, Kind::Stamp) {
            evicted.spent = evicted.spent.min(horizon.recorded.max(horizon.spent));
        }
        Ok(self.slots.insert(key, Counter::load(evicted), victim))
    }

    /// Evicts the counter of some slot, and returns that slot's index.
    fn evict(&mut self) -> Result<usize, NoRoom> {
        for _ in 0..self.slots.count() {
            let index = self.choose_victim();
            let (Slot { key, counter, .. }, gate) = self.slots.get(index);
            let (key, evicted) = (*key, counter.evicted(gate));
            match self.keep_evicted(Record { key: self.digest(&key), evicted }) {
                Err(NoRoom::OutOfMemory) => {}
                result => return result.map(|()| index),
            }
        }
        Err(NoRoom::OutOfMemory)
    }

    /// Reads or changes a counter where it is, in a slot or evicted. Returns `None` if it is in
    /// neither.
    pub fn visit<T>(
        &mut self,
        key: &CounterKey,
        visit: impl FnOnce(&mut Counter, &Gate) -> T,
    ) -> Option<T> {
        if let Some(index) = self.slots.find(key) {
            let (slot, gate) = self.slots.get(index);
            return Some(visit(&mut slot.counter, gate));
        }
        let digest = self.digest(key);
        let index = self.chunks.table().find(&digest)?;
        self.visit_evicted(index, visit)
    }

    /// Visits every evicted counter whose tag is wanted. That reads the whole table.
    pub fn visit_all_evicted(
        &mut self,
        is_wanted: impl Fn(GeneratorTag) -> bool,
        mut visit: impl FnMut(&mut Counter, &Gate),
    ) {
        let indexes = self.chunks.table().with_tag(is_wanted);
        for index in indexes {
            self.visit_evicted(index, &mut visit);
        }
    }

    /// Runs `visit` on a copy of an evicted counter, and stores the result.
    pub(super) fn visit_evicted<T>(
        &mut self,
        index: usize,
        visit: impl FnOnce(&mut Counter, &Gate) -> T,
    ) -> Option<T> {
        let mut table = self.chunks.table();
        let (mut counter, gate) = (Counter::load(table.get(index)?.evicted), Gate::default());
        let result = visit(&mut counter, &gate);
        table.replace(index, counter.evicted(&gate));
        Some(result)
    }

    fn digest(&self, key: &CounterKey) -> KeyDigest {
        key.digest(self.chunks.header.secret)
    }

    /// Keeps a counter that has no slot. Without room, it or another counter is forgotten, which
    /// leaves a gap. One that [must be kept](EvictedCounter::must_be_kept) may go beyond the limit.
    pub(super) fn keep_evicted(&mut self, record: Record) -> Result<(), NoRoom> {
        if record.evicted.is_blank() {
            return Ok(());
        }
        let (now, may_grow) = (clock::now(), self.chunks.may_grow(clock::steady()));
        let may_go = |evicted: &EvictedCounter| !evicted.must_be_kept(now);
        let mut table = self.chunks.table();
        let is_at_limit = table.count() >= settings::max_resting_counters();
        if !is_at_limit && !table.is_full() {
            table.insert(record);
            return Ok(());
        }
        if !is_at_limit && may_grow {
            return Err(NoRoom::NeedsChunk);
        }
        let forgotten = match table.remove_old(may_go) {
            None if may_go(&record.evicted) => Some(record),
            None if table.is_full() && may_grow => return Err(NoRoom::NeedsChunk),
            None if table.is_full() => return Err(NoRoom::OutOfMemory),
            other => {
                table.insert(record);
                other
            }
        };
        if let Some(Record { key, evicted }) = forgotten {
            self.eviction.has_met_limit |= is_at_limit;
            self.horizons.spend(key.generator.database, evicted.spent);
        }
        Ok(())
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
}
