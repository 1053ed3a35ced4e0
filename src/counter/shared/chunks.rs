//! The memory of the evicted counters. Each chunk is a piece of dynamic shared memory, which a
//! process maps when it first needs to.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use pgrx::pg_sys;

use super::evicted_table::{Chunk, EvictedTable, Header, Record};
use crate::pg::{Local, transaction};
use crate::time::Steady;

/// Enough for the highest value of `segid.max_resting_counters`.
const MOST: usize = 512;

/// There is one, in the area. Whoever has a reference to it holds the shared lock.
pub struct Chunks {
    pub header: Header,
    /// No chunk could be had, and nobody is to try again before this time.
    pub retry_at: Steady,
    handles: [pg_sys::dsm_handle; MOST],
    count: usize,
}

/// The first chunks, as far as this process has mapped them.
static MAPPED: Local<UnsafeCell<Vec<&'static mut Chunk>>> = Local(UnsafeCell::new(Vec::new()));

impl Chunks {
    /// # Safety
    /// The result must be put in the area, where it must be the only one.
    pub(super) unsafe fn new(header: Header) -> Self {
        Self { header, retry_at: Steady::default(), handles: [0; MOST], count: 0 }
    }

    /// Maps the chunks that other processes have added. An error in that changes nothing.
    pub fn table(&mut self) -> EvictedTable<'_, 'static> {
        // SAFETY: there is one `Chunks`, so borrowing it borrows `MAPPED` and the chunks too. A
        // listed chunk is pinned and was initialised, and its mapping is kept for good.
        unsafe {
            let mapped = &mut *MAPPED.0.get();
            for &handle in &self.handles[mapped.len()..self.count] {
                let memory = pg_sys::dsm_attach(handle);
                assert!(!memory.is_null(), "a pinned chunk is gone");
                pg_sys::dsm_pin_mapping(memory);
                mapped.push(&mut *pg_sys::dsm_segment_address(memory).cast());
            }
            EvictedTable::new(&mut self.header, mapped)
        }
    }

    pub fn may_grow(&self, steady: Steady) -> bool {
        self.count < MOST && steady >= self.retry_at
    }

    /// Adds a chunk if the table is still full, and otherwise frees it.
    pub fn add(&mut self, chunk: NewChunk) {
        let is_needed = self.table().is_full() && self.count < MOST;
        // SAFETY: this process made and mapped the chunk, and `table` has mapped all earlier ones.
        unsafe {
            if !is_needed {
                return pg_sys::dsm_detach(chunk.0);
            }
            pg_sys::dsm_pin_segment(chunk.0);
            (*MAPPED.0.get()).push(&mut *pg_sys::dsm_segment_address(chunk.0).cast());
            self.handles[self.count] = pg_sys::dsm_segment_handle(chunk.0);
        }
        self.count += 1;
        self.table().adopt_last_chunk();
    }
}

/// A chunk that no other process knows yet.
pub struct NewChunk(*mut pg_sys::dsm_segment);

impl NewChunk {
    /// Fails with PostgreSQL's message if there is no memory. The shared lock must not be held.
    pub fn allocate() -> Result<Self, String> {
        if !transaction::can_attempt() {
            return Err("memory cannot be allocated during a rollback".into());
        }
        // SAFETY: the memory is large enough and aligned for a chunk, all of which is written.
        let create = || unsafe {
            let memory = pg_sys::dsm_create(size_of::<Chunk>(), 0);
            pg_sys::dsm_pin_mapping(memory);
            let chunk = pg_sys::dsm_segment_address(memory).cast::<Chunk>();
            chunk.write_bytes(0, 1);
            let records: *mut [MaybeUninit<Record>] =
                &raw mut (*chunk).records as *mut [Record] as _;
            (*records).fill(MaybeUninit::new(Record::default()));
            Ok(Self(memory))
        };
        transaction::attempt(create, |_| true).map_err(|report| report.message)
    }
}
