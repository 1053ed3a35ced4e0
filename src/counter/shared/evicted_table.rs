//! The hash table of the evicted counters. It grows by a *chunk* at a time, and never shrinks.

use super::key::{GeneratorTag, KeyDigest, Secret};
use crate::counter::evicted::EvictedCounter;
use crate::hash::mix;

/// The records in a chunk, which takes 2.9 MB.
pub const RECORDS: usize = if cfg!(test) { 8 } else { 1 << 15 };
const BUCKETS: usize = RECORDS / 2;
/// How many records are looked at in a search for one that may be forgotten.
const PROBES: usize = 32;

/// The index of a record, plus one. Zero ends a chain.
type Link = u32;

#[derive(Clone, Copy, Default)]
pub struct Record {
    pub key: KeyDigest,
    /// It is blank if, and only if, the record is free.
    pub evicted: EvictedCounter,
}

pub struct Chunk {
    pub(super) records: [Record; RECORDS],
    /// For each record, the next one in its bucket or in the list of free ones.
    pub(super) next: [Link; RECORDS],
    pub(super) buckets: [Link; BUCKETS],
    /// For each record, the header's `inserted` when it came.
    pub(super) serials: [u32; RECORDS],
}

/// The part of the table that is not in its chunks.
#[derive(Default)]
pub struct Header {
    pub secret: Secret,
    count: usize,
    /// How many records have ever been inserted. It wraps.
    inserted: u32,
    first_free: Link,
    /// How many records have been looked at in searches for one to forget.
    probes: u64,
}

pub struct EvictedTable<'a, 'chunk> {
    header: &'a mut Header,
    chunks: &'a mut [&'chunk mut Chunk],
}

impl<'a, 'chunk> EvictedTable<'a, 'chunk> {
    pub fn new(header: &'a mut Header, chunks: &'a mut [&'chunk mut Chunk]) -> Self {
        Self { header, chunks }
    }

    pub fn count(&self) -> usize {
        self.header.count
    }

    pub fn capacity(&self) -> usize {
        self.chunks.len() * RECORDS
    }

    pub fn is_full(&self) -> bool {
        self.header.first_free == 0
    }

    /// Takes the last chunk into use. Its records must be blank, and its links zero.
    pub fn adopt_last_chunk(&mut self) {
        let added = self.capacity() - RECORDS;
        // The number of buckets doubles whenever that of the chunks has.
        if self.chunks.len().is_power_of_two() {
            self.chunks.iter_mut().for_each(|chunk| chunk.buckets.fill(0));
            for index in 0..added {
                if !self.record(index).evicted.is_blank() {
                    self.link(index);
                }
            }
        }
        (added..self.capacity()).rev().for_each(|index| self.free(index));
    }

    /// Adds a counter that is not there yet. Panics if the table is full.
    pub fn insert(&mut self, record: Record) {
        if !record.evicted.is_blank() {
            let index = (self.header.first_free as usize).checked_sub(1).expect("there is room");
            self.header.first_free = *self.next(index);
            *self.record(index) = record;
            self.link(index);
            self.chunks[index / RECORDS].serials[index % RECORDS] = self.header.inserted;
            self.header.inserted = self.header.inserted.wrapping_add(1);
            self.header.count += 1;
        }
    }

    pub fn find(&mut self, key: &KeyDigest) -> Option<usize> {
        let mut link = if self.header.count == 0 { 0 } else { *self.bucket(key) };
        while let Some(index) = (link as usize).checked_sub(1) {
            if self.record(index).key == *key {
                return Some(index);
            }
            link = *self.next(index);
        }
        None
    }

    /// The indexes of the records whose tag is wanted, or was so before they were freed.
    pub fn with_tag(&self, is_wanted: impl Fn(GeneratorTag) -> bool) -> Vec<usize> {
        let records = self.chunks.iter().flat_map(|chunk| &chunk.records).enumerate();
        records
            .filter(|(_, record)| is_wanted(record.key.generator))
            .map(|(index, _)| index)
            .collect()
    }

    /// The record at an index, unless that is free.
    pub fn get(&mut self, index: usize) -> Option<Record> {
        Some(*self.record(index)).filter(|record| !record.evicted.is_blank())
    }

    /// Replaces the counter of a record that is in use, and returns the record as it was.
    pub fn replace(&mut self, index: usize, evicted: EvictedCounter) -> Record {
        let old = *self.record(index);
        self.record(index).evicted = evicted;
        if evicted.is_blank() {
            self.unlink(index);
            self.free(index);
            self.header.count -= 1;
        }
        old
    }

    pub fn remove(&mut self, index: usize) -> Record {
        self.replace(index, EvictedCounter::default())
    }

    /// Looks at a few records at random, and removes the one that was evicted first of those that
    /// `may_go`. So the counters of past periods and of dropped databases go before those in use.
    pub fn remove_old(&mut self, may_go: impl Fn(&EvictedCounter) -> bool) -> Option<Record> {
        let mut oldest = None;
        for _ in 0..PROBES.min(self.header.count) {
            // The table fills from its start.
            self.header.probes += 1;
            let index = mix(self.header.probes) as usize % self.header.count;
            if self.get(index).is_some_and(|record| may_go(&record.evicted)) {
                let serial = self.chunks[index / RECORDS].serials[index % RECORDS];
                oldest = oldest.max(Some((self.header.inserted.wrapping_sub(serial), index)));
            }
        }
        oldest.map(|(_, index)| self.remove(index))
    }

    fn link(&mut self, index: usize) {
        let key = self.record(index).key;
        *self.next(index) = std::mem::replace(self.bucket(&key), index as Link + 1);
    }

    fn unlink(&mut self, index: usize) {
        let (key, after) = (self.record(index).key, *self.next(index));
        let (mut before, mut current) = (None, *self.bucket(&key) as usize - 1);
        while current != index {
            (before, current) = (Some(current), *self.next(current) as usize - 1);
        }
        match before {
            Some(before) => *self.next(before) = after,
            None => *self.bucket(&key) = after,
        }
    }

    fn free(&mut self, index: usize) {
        *self.next(index) = std::mem::replace(&mut self.header.first_free, index as Link + 1);
    }

    fn record(&mut self, index: usize) -> &mut Record {
        &mut self.chunks[index / RECORDS].records[index % RECORDS]
    }

    fn next(&mut self, index: usize) -> &mut Link {
        &mut self.chunks[index / RECORDS].next[index % RECORDS]
    }

    fn bucket(&mut self, key: &KeyDigest) -> &mut Link {
        let index = key.hash[0] as usize % (BUCKETS << self.chunks.len().ilog2());
        &mut self.chunks[index / BUCKETS].buckets[index % BUCKETS]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::time::Instant;

    #[test]
    fn it_holds_what_a_map_would_while_it_grows() {
        let mut rng = fastrand::Rng::with_seed(12);
        let (mut header, mut chunks) = (Header::default(), Vec::<&mut Chunk>::new());
        let mut expected = HashMap::new();
        for round in 1..50_000 {
            let number = rng.u64(..round / 200 + 1);
            // Half of the keys differ from another only in their second word.
            let key = KeyDigest { hash: [mix(number / 2), number], ..Default::default() };
            let mut table = EvictedTable::new(&mut header, &mut chunks);
            let found = table.find(&key).map(|index| table.remove(index).evicted);
            assert_eq!(found, expected.remove(&number));
            if rng.u32(..10) == 0
                && let Some(record) = table.remove_old(|_| true)
            {
                assert_eq!(Some(record.evicted), expected.remove(&record.key.hash[1]));
            }
            if table.is_full() {
                let (records, next, buckets) = ([Record::default(); _], [0; _], [0; _]);
                chunks.push(Box::leak(Box::new(Chunk { records, next, buckets, serials: [0; _] })));
                EvictedTable::new(&mut header, &mut chunks).adopt_last_chunk();
            }
            let evicted =
                EvictedCounter { spent: Instant::from_micros(round as i64), ..Default::default() };
            EvictedTable::new(&mut header, &mut chunks).insert(Record { key, evicted });
            expected.insert(number, evicted);
            assert_eq!(header.count, expected.len());
        }
        assert!(chunks.len() > 16 && chunks.len() * RECORDS < 250 + RECORDS);
    }

    #[test]
    fn a_record_takes_eighty_bytes() {
        assert_eq!(size_of::<Record>(), 80);
    }
}
