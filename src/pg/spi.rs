//! Running SQL.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

use pgrx::pg_sys::{self, Oid, SPIPlanPtr};

use super::datum::{ToDatum, datums};
use super::report::faithfully;
use super::row::Row;
use super::{Local, text, transaction};
use crate::error::Result;

pub use pg_sys::{
    BOOLOID as BOOL, DATEOID as DATE, INT8OID as INT, TEXTARRAYOID as TEXTS, TEXTOID as TEXT,
};

/// A statement that each process plans once.
pub struct Statement {
    sql: &'static CStr,
    kinds: &'static [Oid],
    plan: Local<Cell<SPIPlanPtr>>,
}

impl Statement {
    /// `kinds` are the types of its parameters.
    pub const fn new(kinds: &'static [Oid], sql: &'static CStr) -> Self {
        Self { sql, kinds, plan: Local(Cell::new(null_mut())) }
    }

    /// Runs it on all that is committed now, whatever the transaction's isolation level.
    pub fn run<T>(&self, values: &[&dyn ToDatum], read: impl Fn(&Row) -> T) -> Result<Vec<T>> {
        self.execute(true, values, read)
    }

    /// [`Self::run`], for whether it returns a row.
    pub fn finds(&self, values: &[&dyn ToDatum]) -> Result<bool> {
        Ok(!self.run(values, |_| ())?.is_empty())
    }

    /// Runs it as the transaction would run any statement.
    pub fn run_isolated<T>(
        &self,
        values: &[&dyn ToDatum],
        read: impl Fn(&Row) -> T,
    ) -> Result<Vec<T>> {
        self.execute(false, values, read)
    }

    fn execute<T>(
        &self,
        is_fresh: bool,
        values: &[&dyn ToDatum],
        read: impl Fn(&Row) -> T,
    ) -> Result<Vec<T>> {
        connected(|| {
            let (mut values, nulls) = datums(values, self.kinds)?;
            let nulls: Vec<_> =
                nulls.into_iter().map(|null| if null { b'n' } else { b' ' } as c_char).collect();
            // SAFETY: SPI is connected, and there is a value of the declared type for each
            // parameter. SPI copies the snapshot.
            unsafe {
                let plan = self.plan();
                let snapshot = if is_fresh { pg_sys::GetLatestSnapshot() } else { null_mut() };
                let (values, nulls) = (values.as_mut_ptr(), nulls.as_ptr());
                let status = pg_sys::SPI_execute_snapshot(
                    plan,
                    values,
                    nulls,
                    snapshot,
                    null_mut(),
                    false,
                    true,
                    0,
                );
                assert!(status > 0, "SPI failed with {status}");
                Ok(last_rows().iter().map(read).collect())
            }
        })
    }

    /// # Safety
    /// SPI must be connected.
    unsafe fn plan(&self) -> SPIPlanPtr {
        if self.plan.0.get().is_null() {
            let (count, kinds) = (self.kinds.len() as i32, self.kinds.as_ptr().cast_mut());
            // SAFETY: the caller's promise. SPI only reads the types, and a kept plan lasts for
            // good.
            unsafe {
                let generic = pg_sys::CURSOR_OPT_GENERIC_PLAN as i32;
                let plan = pg_sys::SPI_prepare_cursor(self.sql.as_ptr(), count, kinds, generic);
                assert_eq!(pg_sys::SPI_keepplan(plan), 0);
                self.plan.0.set(plan);
            }
        }
        self.plan.0.get()
    }
}

/// Runs a command that returns nothing.
pub fn command(sql: &str) {
    let sql = text::encode(sql);
    // SAFETY: SPI is connected.
    let run = || unsafe { pg_sys::SPI_execute(sql.as_ptr(), false, 0) };
    faithfully(|| connected(run));
}

/// Visits the rows of a query on all that is committed now. Memory holds a few of them at a time.
pub fn stream(sql: &str, mut visit: impl FnMut(&Row)) {
    // The locks come before the snapshot, to which a table that was rewritten since would be empty.
    command(&format!("{sql} LIMIT 0"));
    let sql = text::encode(sql);
    // SAFETY: SPI is connected. A read-only cursor keeps the snapshot that is active when it
    // opens. Each batch is freed after it has been visited, with what the visits allocated. The
    // cursor is pinned, so that SQL which a visit runs cannot close it.
    let run = || unsafe {
        pg_sys::PushActiveSnapshot(pg_sys::GetLatestSnapshot());
        let cursor = pg_sys::SPI_cursor_open_with_args(
            null(),
            sql.as_ptr(),
            0,
            null_mut(),
            null_mut(),
            null(),
            true,
            0,
        );
        pg_sys::PopActiveSnapshot();
        pg_sys::PinPortal(cursor);
        loop {
            pg_sys::SPI_cursor_fetch(cursor, true, 1000);
            let (batch, rows) = (pg_sys::SPI_tuptable, last_rows());
            let outer = pg_sys::MemoryContextSwitchTo((*batch).tuptabcxt);
            rows.iter().for_each(&mut visit);
            pg_sys::MemoryContextSwitchTo(outer);
            pg_sys::SPI_freetuptable(batch);
            if rows.is_empty() {
                pg_sys::UnpinPortal(cursor);
                return pg_sys::SPI_cursor_close(cursor);
            }
        }
    };
    faithfully(|| connected(run));
}

/// All that `work` allocates in PostgreSQL's memory is freed when it ends.
fn connected<T>(work: impl FnOnce() -> T) -> T {
    transaction::assert_open();
    // SAFETY: the two calls pair up.
    unsafe { pg_sys::SPI_connect() };
    let result = work();
    // SAFETY: as above.
    unsafe { pg_sys::SPI_finish() };
    result
}

/// # Safety
/// A statement must just have run. The rows last until its result is freed.
unsafe fn last_rows() -> Vec<Row> {
    // SAFETY: the caller's promise. A statement that returns no columns leaves no table.
    unsafe {
        let Some(table) = pg_sys::SPI_tuptable.as_ref() else { return vec![] };
        let row = |i| Row { tuple: *table.vals.add(i), shape: table.tupdesc };
        (0..table.numvals as usize).map(row).collect()
    }
}
