//! Running SQL.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::c_char;
use std::ptr::{null, null_mut};

use pgrx::pg_sys::{self, Oid, SPIPlanPtr};

use super::datum::{ToDatum, datums};
use super::report::faithfully;
use super::row::{Row, RowPlace};
use super::{Local, memory, rights, text, transaction};
use crate::error::Result;

/// Runs a statement on all that is committed now, whatever the transaction's isolation level.
pub fn run<T>(sql: &str, values: &[&dyn ToDatum], read: impl Fn(&Row) -> T) -> Result<Vec<T>> {
    // SAFETY: `execute` calls this in a transaction.
    execute(sql, || unsafe { pg_sys::GetLatestSnapshot() }, values, read)
}

/// Runs a statement as the transaction would run any.
pub fn run_isolated<T>(
    sql: &str,
    values: &[&dyn ToDatum],
    read: impl Fn(&Row) -> T,
) -> Result<Vec<T>> {
    execute(sql, null_mut, values, read)
}

/// Runs an `INSERT … VALUES … ON CONFLICT DO NOTHING`. Above READ COMMITTED that fails unless its
/// snapshot sees the row in its way, so it gets one that sees all rows. It reads no other.
pub fn insert_unless_taken(sql: &str, values: &[&dyn ToDatum]) -> Result<()> {
    execute(sql, || &raw mut pg_sys::SnapshotAnyData, values, |_| ()).map(drop)
}

fn execute<T>(
    sql: &str,
    snapshot: impl FnOnce() -> pg_sys::Snapshot,
    values: &[&dyn ToDatum],
    read: impl Fn(&Row) -> T,
) -> Result<Vec<T>> {
    connected(|| {
        let kinds = Vec::from_iter(values.iter().map(|value| value.kind()));
        let (mut values, nulls) = parameters(values, &kinds)?;
        // SAFETY: SPI is connected, and there is a value of the planned type for each parameter.
        // SPI copies the snapshot.
        unsafe {
            let (plan, values, nulls) = (plan(sql, kinds), values.as_mut_ptr(), nulls.as_ptr());
            let (now, check) = (snapshot(), null_mut());
            let status =
                pg_sys::SPI_execute_snapshot(plan, values, nulls, now, check, false, true, 0);
            assert!(status > 0, "SPI failed with {status}");
            Ok(last_rows().iter().map(read).collect())
        }
    })
}

/// Each process plans a statement once. PostgreSQL itself renews the plan when that is needed.
///
/// # Safety
/// SPI must be connected.
unsafe fn plan(sql: &str, mut kinds: Vec<Oid>) -> SPIPlanPtr {
    type Plans = HashMap<(String, Vec<Oid>), SPIPlanPtr>;
    static PLANS: Local<RefCell<Option<Plans>>> = Local(RefCell::new(None));
    let key = (sql.to_owned(), kinds.clone());
    if let Some(&plan) = PLANS.0.borrow_mut().get_or_insert_default().get(&key) {
        return plan;
    }
    let (sql, count) = (text::encode(sql), kinds.len() as i32);
    // SAFETY: the caller's promise. SPI copies the types, and a kept plan lasts for good.
    unsafe {
        let generic = pg_sys::CURSOR_OPT_GENERIC_PLAN as i32;
        let plan = pg_sys::SPI_prepare_cursor(sql.as_ptr(), count, kinds.as_mut_ptr(), generic);
        assert_eq!(pg_sys::SPI_keepplan(plan), 0);
        PLANS.0.borrow_mut().get_or_insert_default().insert(key, plan);
        plan
    }
}

/// The datums of `values`, and SPI's marks for those that are NULL.
fn parameters(values: &[&dyn ToDatum], kinds: &[Oid]) -> Result<(Vec<pg_sys::Datum>, Vec<c_char>)> {
    let (values, nulls) = datums(values, kinds)?;
    Ok((values, nulls.into_iter().map(|null| if null { b'n' } else { b' ' } as c_char).collect()))
}

/// Runs a statement on a user's table, whose one parameter is the `ctid` of a row. Like those of a
/// foreign key, its plan is kept for as long as the process lasts.
pub fn on_row<T>(sql: &str, row: RowPlace, read: impl Fn(&Row) -> T) -> Vec<T> {
    let mut place = pg_sys::ItemPointerData::default();
    pgrx::itemptr::item_pointer_set_all(&mut place, row.place.0, row.place.1);
    // SAFETY: SPI is connected, and the parameter is a `tid` that outlives the statement.
    let run = || unsafe {
        let plan = plan(sql, vec![pg_sys::TIDOID]);
        // While the table is small, the planner would scan all of it. So the plan is made or renewed
        // here, where the setting cannot reach the table's triggers.
        rights::with_settings(&[(c"enable_seqscan", c"off")], || {
            let cached = pg_sys::SPI_plan_get_cached_plan(plan);
            assert!(!cached.is_null(), "it is a single statement");
            pg_sys::ReleaseCachedPlan(cached, pg_sys::CurrentResourceOwner);
        });
        let status = pg_sys::SPI_execute_plan(plan, &mut (&raw mut place).into(), null(), false, 0);
        assert!(status > 0, "SPI failed with {status}");
        last_rows().iter().map(read).collect()
    };
    faithfully(|| connected(run))
}

/// Runs a command that returns nothing.
pub fn command(sql: &str) {
    let sql = text::encode(sql);
    // SAFETY: SPI is connected.
    let run = || unsafe { pg_sys::SPI_execute(sql.as_ptr(), false, 0) };
    faithfully(|| connected(run));
}

/// All that was committed at one moment.
pub struct Snapshot(pg_sys::Snapshot);

/// Lends `work` a snapshot. The caller has locked any user's table that it will read.
pub fn with_snapshot<T>(work: impl FnOnce(&Snapshot) -> T) -> T {
    transaction::assert_open();
    // SAFETY: the snapshot is only lent while it is registered.
    unsafe {
        pg_sys::CommandCounterIncrement();
        let snapshot = pg_sys::RegisterSnapshot(pg_sys::GetLatestSnapshot());
        let result = work(&Snapshot(snapshot));
        pg_sys::UnregisterSnapshot(snapshot);
        result
    }
}

impl Snapshot {
    /// Visits the rows of a query. Memory holds a few of them at a time.
    pub fn stream(
        &self,
        query: &str,
        values: &[&dyn ToDatum],
        visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let (sql, mut kinds) =
            (text::encode(query), Vec::from_iter(values.iter().map(|v| v.kind())));
        // SAFETY: SPI is connected, and there is a value of the given type for each parameter. A
        // read-only cursor keeps the snapshot that is active when it opens.
        let run = || unsafe {
            let (mut values, nulls) = parameters(values, &kinds)?;
            let (count, kinds) = (kinds.len() as i32, kinds.as_mut_ptr());
            let (sql, values, nulls) = (sql.as_ptr(), values.as_mut_ptr(), nulls.as_ptr());
            pg_sys::PushActiveSnapshot(self.0);
            let cursor = pg_sys::SPI_cursor_open_with_args(
                null(),
                sql,
                count,
                kinds,
                values,
                nulls,
                true,
                0,
            );
            pg_sys::PopActiveSnapshot();
            drain(cursor, visit)
        };
        faithfully(|| connected(run))
    }
}

/// Visits the rows of a cursor, and closes it.
///
/// # Safety
/// SPI must be connected, and the cursor open.
unsafe fn drain(cursor: pg_sys::Portal, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    // SAFETY: the caller's promise. Each batch is freed after it has been visited, with what the
    // visits allocated. The cursor is pinned, so that SQL which a visit runs cannot close it.
    unsafe {
        pg_sys::PinPortal(cursor);
        loop {
            pg_sys::SPI_cursor_fetch(cursor, true, 1000);
            let (batch, rows) = (pg_sys::SPI_tuptable, last_rows());
            let outer = pg_sys::MemoryContextSwitchTo((*batch).tuptabcxt);
            let result = rows.iter().try_for_each(&mut visit);
            pg_sys::MemoryContextSwitchTo(outer);
            pg_sys::SPI_freetuptable(batch);
            if rows.is_empty() || result.is_err() {
                pg_sys::UnpinPortal(cursor);
                pg_sys::SPI_cursor_close(cursor);
                return result;
            }
        }
    }
}

/// All that `work` allocates in PostgreSQL's memory is freed when it ends.
fn connected<T>(work: impl FnOnce() -> T) -> T {
    transaction::assert_open();
    transaction::check_for_interrupts();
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
        memory::require(table.numvals as usize * size_of::<Row>());
        let row = |i| Row { tuple: *table.vals.add(i), shape: table.tupdesc };
        (0..table.numvals as usize).map(row).collect()
    }
}
