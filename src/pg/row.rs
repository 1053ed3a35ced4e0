//! A row that a scan or a statement returned.

use std::ffi::CStr;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Datum, FormData_pg_attribute, HeapTuple, Oid, TupleDesc};

use super::datum::FromDatum;

/// One version of a row of a user's table: the table, and the block and the item there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowVersion {
    pub(super) table: u32,
    pub(super) place: (u32, u16),
}

pub struct Row {
    pub(super) tuple: HeapTuple,
    pub(super) shape: TupleDesc,
}

impl Row {
    /// `None` if the column is NULL, absent or of another type.
    pub fn get<T: FromDatum>(&self, column: &CStr) -> Option<T> {
        self.at(self.number(column)?)
    }

    pub(super) fn at<T: FromDatum>(&self, number: i32) -> Option<T> {
        let (datum, kind) = self.field(number);
        // SAFETY: the type has been compared.
        datum.filter(|_| kind == T::KIND).map(|datum| unsafe { T::from_datum(datum) })
    }

    pub fn is_null(&self, column: &CStr) -> bool {
        self.number(column).is_none_or(|number| self.field(number).0.is_none())
    }

    /// The number of a column that is not a system column.
    pub(super) fn number(&self, column: &CStr) -> Option<i32> {
        let name = column.to_bytes_with_nul();
        let is_it = |other: &FormData_pg_attribute| {
            let own = other.attname.data.iter().map(|&letter| letter as u8);
            own.take(name.len()).eq(name.iter().copied()) && !other.attisdropped
        };
        self.columns().iter().position(is_it).map(|index| index as i32 + 1)
    }

    /// The type of the column of this number, if there is one.
    pub(super) fn kind(&self, number: i32) -> Option<Oid> {
        Some(self.columns().get(usize::try_from(number - 1).ok()?)?.atttypid)
    }

    fn columns(&self) -> PgTupleDesc<'_> {
        // SAFETY: a row is only lent while its shape is valid. This neither frees nor releases it.
        unsafe { PgTupleDesc::from_pg_unchecked(self.shape) }
    }

    /// The transaction that wrote the row, even if the row is frozen. For rows of a scan only.
    pub fn writer(&self) -> u32 {
        // SAFETY: the tuple has a header.
        unsafe { (*(*self.tuple).t_data).t_choice.t_heap.t_xmin.into_inner() }
    }

    /// Whether this transaction wrote the row. For rows of a scan only.
    pub fn is_mine(&self) -> bool {
        // SAFETY: the tuple has a header.
        unsafe {
            pg_sys::TransactionIdIsCurrentTransactionId(pg_sys::HeapTupleHeaderGetXmin(
                (*self.tuple).t_data,
            ))
        }
    }
}

/// Values that are found by the number of their column, from 1.
///
/// # Safety
/// `field` must return a datum of the type that it names, which lasts as long as `self`.
pub unsafe trait Cells {
    /// The value unless it is NULL, and its type. A column that does not exist has no type.
    fn field(&self, number: i32) -> (Option<Datum>, Oid);
}

// SAFETY: both come from the row's shape.
unsafe impl Cells for Row {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        let Some(kind) = self.kind(number) else { return (None, Oid::INVALID) };
        let mut is_null = true;
        // SAFETY: a row is only lent while its tuple is valid.
        let datum = unsafe { pg_sys::SPI_getbinval(self.tuple, self.shape, number, &mut is_null) };
        ((!is_null).then_some(datum), kind)
    }
}
