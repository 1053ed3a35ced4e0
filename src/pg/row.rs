//! A row that a scan or a statement returned.

use std::ffi::{CStr, CString};

use pgrx::pg_sys::{self, Datum, HeapTuple, Oid, TupleDesc};

use super::datum::{FromDatum, TimeOfDay, ToDatum};
use super::report;
use crate::error::Error;
use crate::generator::Cell;

/// One version of a row of a user's table: the table, and the block and the item there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowPlace {
    pub(super) table: u32,
    pub(super) place: (u32, u16),
}

impl RowPlace {
    pub fn new(table: Oid, block: u32, item: u16) -> Self {
        Self { table: table.into(), place: (block, item) }
    }

    /// Its `ctid`.
    pub(super) fn pointer(self) -> pg_sys::ItemPointerData {
        let mut pointer = pg_sys::ItemPointerData::default();
        pgrx::itemptr::item_pointer_set_all(&mut pointer, self.place.0, self.place.1);
        pointer
    }
}

pub struct Row {
    pub(super) tuple: HeapTuple,
    pub(super) shape: TupleDesc,
}

impl Row {
    /// `None` if the column is NULL. Raises an error if it is absent or of another type.
    pub fn get<T: FromDatum>(&self, column: &CStr) -> Option<T> {
        let number = self.number(column).filter(|&number| self.kind(number) == T::KIND);
        self.at(number.unwrap_or_else(|| damaged(column)))
    }

    /// As [`Self::get`], for a column that is declared NOT NULL.
    pub fn required<T: FromDatum>(&self, column: &CStr) -> T {
        self.get(column).unwrap_or_else(|| damaged(column))
    }

    /// The column of an option. `null` is of the type that it must have.
    pub fn option(&self, option: &str, null: Cell) -> Cell {
        let column = CString::new(option).expect("it is the name of an option");
        let number = self.number(&column).filter(|&number| self.kind(number) == null.kind());
        self.cell(number.unwrap_or_else(|| damaged(&column)), null)
    }

    pub fn is_null(&self, column: &CStr) -> bool {
        self.field(self.number(column).unwrap_or_else(|| damaged(column))).0.is_none()
    }

    /// The number of a column that is not a system column.
    pub(super) fn number(&self, column: &CStr) -> Option<i32> {
        // SAFETY: a row is only lent while its shape is valid.
        Some(unsafe { pg_sys::SPI_fnumber(self.shape, column.as_ptr()) })
            .filter(|&number| number > 0)
    }

    /// The type of the column of this number. One that does not exist has none.
    pub(super) fn kind(&self, number: i32) -> Oid {
        // SAFETY: a row is only lent while its shape is valid. The function checks the number.
        unsafe { pg_sys::SPI_gettypeid(self.shape, number) }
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

/// This unwinds like an error of PostgreSQL's own, so no caller can take it for a bad row.
pub fn damaged(column: &CStr) -> ! {
    report::throw(Error::DamagedColumn(column.to_string_lossy().into()))
}

/// Values that are found by the number of their column, from 1.
///
/// # Safety
/// `field` must return a datum of the type that it names, which lasts as long as `self`.
pub unsafe trait Cells {
    /// The value unless it is NULL, and its type. A column that does not exist has no type.
    fn field(&self, number: i32) -> (Option<Datum>, Oid);

    /// `None` if the column is NULL, absent or of another type.
    fn at<T: FromDatum>(&self, number: i32) -> Option<T>
    where
        Self: Sized,
    {
        let (datum, kind) = self.field(number);
        // SAFETY: the type has been compared.
        datum.filter(|_| kind == T::KIND).map(|datum| unsafe { T::from_datum(datum) })
    }

    /// As [`Self::at`], for the type of `null`.
    fn cell(&self, number: i32, null: Cell) -> Cell
    where
        Self: Sized,
    {
        match null {
            Cell::Text(_) => Cell::Text(self.at(number)),
            Cell::Number(_) => Cell::Number(self.at(number)),
            Cell::Flag(_) => Cell::Flag(self.at(number)),
            Cell::Time(_) => Cell::Time(self.at(number).map(|TimeOfDay(time)| time)),
        }
    }
}

// SAFETY: both come from the row's shape.
unsafe impl Cells for Row {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        let mut is_null = true;
        // SAFETY: a row is only lent while its tuple is valid. The function checks the number.
        let datum = unsafe { pg_sys::SPI_getbinval(self.tuple, self.shape, number, &mut is_null) };
        ((!is_null).then_some(datum), self.kind(number))
    }
}
