//! Sorting strings of bytes within `work_mem`, and in temporary files beyond it.
//!
//! Each string is sorted as a row of one column. From version 17 on, PostgreSQL does not count the
//! bytes of bare values against `work_mem`.

use std::ptr::{null, null_mut};

use pgrx::pg_sys::{self, Oid, TupleTableSlot, Tuplesortstate};

use super::{text, transaction};
use crate::error::Result;

/// An open sort, and the slot through which its rows go in and come out.
#[derive(Clone, Copy)]
struct Sort {
    state: *mut Tuplesortstate,
    slot: *mut TupleTableSlot,
}

/// Takes the strings to sort.
pub struct Unsorted(Sort);

impl Unsorted {
    pub fn push(&self, bytes: &[u8]) -> Result<()> {
        let Sort { state, slot } = self.0;
        // SAFETY: the sort is open, and copies the row. The slot has one column, a `bytea`, and is
        // not read again before it gets another row.
        unsafe {
            let datum = text::varlena_in(pg_sys::CurrentMemoryContext, bytes)?;
            pg_sys::ExecStoreAllNullTuple(slot);
            (*(*slot).tts_values, *(*slot).tts_isnull) = (datum, false);
            pg_sys::tuplesort_puttupleslot(state, slot);
            pg_sys::pfree(datum.cast_mut_ptr());
        }
        Ok(())
    }
}

/// Gives the strings back in order.
struct Sorted(Sort);

impl Iterator for Sorted {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        transaction::check_for_interrupts();
        let Sort { state, slot } = self.0;
        // SAFETY: the sort is open and finished. It lends a row of one `bytea` until its next call.
        unsafe {
            pg_sys::tuplesort_gettupleslot(state, true, false, slot, null_mut()).then(|| {
                pg_sys::slot_getsomeattrs_int(slot, 1);
                text::bytes(*(*slot).tts_values).to_vec()
            })
        }
    }
}

/// Sorts what `fill` pushes, and lends the result to `read`.
pub fn sort<T>(
    fill: impl FnOnce(&Unsorted) -> Result<()>,
    read: impl FnOnce(&mut dyn Iterator<Item = Vec<u8>>) -> Result<T>,
) -> Result<T> {
    transaction::assert_open();
    let (mut column, mut nulls_first) = (1, false);
    let (mut operator, mut collation) = (Oid::from(pg_sys::ByteaLessOperator), Oid::INVALID);
    // SAFETY: the sort is only lent between its beginning and its end. After an error, the
    // rollback frees it.
    unsafe {
        let shape = pg_sys::CreateTemplateTupleDesc(1);
        pg_sys::TupleDescInitEntry(shape, column, null(), pg_sys::BYTEAOID, -1, 0);
        let slot = pg_sys::MakeSingleTupleTableSlot(shape, &raw const pg_sys::TTSOpsMinimalTuple);
        let state = pg_sys::tuplesort_begin_heap(
            shape,
            1,
            &mut column,
            &mut operator,
            &mut collation,
            &mut nulls_first,
            pg_sys::work_mem,
            null_mut(),
            0,
        );
        fill(&Unsorted(Sort { state, slot }))?;
        pg_sys::tuplesort_performsort(state);
        let result = read(&mut Sorted(Sort { state, slot }).fuse());
        pg_sys::ExecDropSingleTupleTableSlot(slot);
        pg_sys::tuplesort_end(state);
        pg_sys::FreeTupleDesc(shape);
        result
    }
}
