//! Values that last while PostgreSQL is busy with one row.
//!
//! A row's triggers and their conditions all run in one memory context, which PostgreSQL resets
//! before it goes on to the next row, and deletes when the statement ends. So that context tells
//! one row from another, and its reset says that the row is done with.

use std::cell::RefCell;

use super::Local;
use super::function::Call;

/// Each value with the address of its row's memory. Nested statements add to the end.
pub struct RowLocal<T>(Local<RefCell<Vec<(usize, T)>>>);

impl<T> RowLocal<T> {
    pub const fn new() -> Self {
        Self(Local(RefCell::new(Vec::new())))
    }

    /// Keeps `value` until it is taken, or the row is done with. Its `Drop` must not call PostgreSQL.
    pub fn put(&'static self, row: Call, value: T) {
        let address = row.memory.addr();
        row.on_reset(move || self.0.0.borrow_mut().retain(|(own, _)| *own != address));
        self.0.0.borrow_mut().push((address, value));
    }

    /// Takes the latest of the row's values that `is_it` accepts.
    pub fn take(&self, row: Call, is_it: impl Fn(&T) -> bool) -> Option<T> {
        let mut all = self.0.0.borrow_mut();
        let index =
            all.iter().rposition(|(own, value)| *own == row.memory.addr() && is_it(value))?;
        Some(all.remove(index).1)
    }
}
