//! Sorting strings of bytes within `work_mem`, and in temporary files beyond it.

use pgrx::pg_sys::{self, Datum, Oid, Tuplesortstate};

use super::{text, transaction};
use crate::error::Result;

/// Takes the strings to sort.
pub struct Unsorted(*mut Tuplesortstate);

impl Unsorted {
    pub fn push(&self, bytes: &[u8]) -> Result<()> {
        // SAFETY: the sort is open, and copies the `bytea`.
        unsafe {
            let datum = text::varlena_in(pg_sys::CurrentMemoryContext, bytes)?;
            pg_sys::tuplesort_putdatum(self.0, datum, false);
            pg_sys::pfree(datum.cast_mut_ptr());
        }
        Ok(())
    }
}

/// Gives the strings back in order.
struct Sorted(*mut Tuplesortstate);

impl Iterator for Sorted {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        transaction::check_for_interrupts();
        let (mut datum, mut is_null) = (Datum::null(), false);
        // SAFETY: the sort is open and finished. It returns a copy of a `bytea`, which is ours.
        unsafe {
            let is_found = pg_sys::tuplesort_getdatum(
                self.0,
                true,
                #[cfg(not(feature = "pg15"))]
                true,
                &mut datum,
                &mut is_null,
                std::ptr::null_mut(),
            );
            let bytes = is_found.then(|| text::bytes(datum).to_vec())?;
            pg_sys::pfree(datum.cast_mut_ptr());
            Some(bytes)
        }
    }
}

/// Sorts what `fill` pushes, and lends the result to `read`.
pub fn sort<T>(
    fill: impl FnOnce(&Unsorted) -> Result<()>,
    read: impl FnOnce(&mut dyn Iterator<Item = Vec<u8>>) -> Result<T>,
) -> Result<T> {
    transaction::assert_open();
    // SAFETY: the sort is only lent between its beginning and its end. After an error, the
    // rollback frees it.
    unsafe {
        let state = pg_sys::tuplesort_begin_datum(
            pg_sys::BYTEAOID,
            Oid::from(pg_sys::ByteaLessOperator),
            Oid::INVALID,
            false,
            pg_sys::work_mem,
            std::ptr::null_mut(),
            0,
        );
        fill(&Unsorted(state))?;
        pg_sys::tuplesort_performsort(state);
        let result = read(&mut Sorted(state).fuse());
        pg_sys::tuplesort_end(state);
        result
    }
}
