//! Running SQL.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_void};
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
            let plan = plan(sql, kinds, |sql, kinds| {
                pg_sys::SPI_prepare_cursor(sql, kinds.len() as i32, kinds.as_mut_ptr(), GENERIC)
            });
            let (values, nulls) = (values.as_mut_ptr(), nulls.as_ptr());
            let (now, check) = (snapshot(), null_mut());
            let status =
                pg_sys::SPI_execute_snapshot(plan, values, nulls, now, check, false, true, 0);
            assert!(status > 0, "SPI failed with {status}");
            Ok(last_rows().iter().map(read).collect())
        }
    })
}

const GENERIC: i32 = pg_sys::CURSOR_OPT_GENERIC_PLAN as i32;

/// Each process plans a statement once. PostgreSQL itself renews the plan when that is needed.
///
/// # Safety
/// SPI must be connected, and `prepare` must return a new plan.
unsafe fn plan(
    sql: &str,
    mut kinds: Vec<Oid>,
    prepare: impl FnOnce(*const c_char, &mut [Oid]) -> SPIPlanPtr,
) -> SPIPlanPtr {
    type Plans = HashMap<(String, Vec<Oid>), SPIPlanPtr>;
    static PLANS: Local<RefCell<Option<Plans>>> = Local(RefCell::new(None));
    let key = (sql.to_owned(), kinds.clone());
    if let Some(&plan) = PLANS.0.borrow_mut().get_or_insert_default().get(&key) {
        return plan;
    }
    let plan = prepare(text::encode(sql).as_ptr(), &mut kinds);
    // SAFETY: the caller's promise. A kept plan lasts for good.
    assert_eq!(unsafe { pg_sys::SPI_keepplan(plan) }, 0);
    PLANS.0.borrow_mut().get_or_insert_default().insert(key, plan);
    plan
}

/// The datums of `values`, and SPI's marks for those that are NULL.
fn parameters(values: &[&dyn ToDatum], kinds: &[Oid]) -> Result<(Vec<pg_sys::Datum>, Vec<c_char>)> {
    let (values, nulls) = datums(values, kinds)?;
    Ok((values, nulls.into_iter().map(|null| if null { b'n' } else { b' ' } as c_char).collect()))
}

/// Runs an `UPDATE … RETURNING` of a user's table, whose one parameter is the `ctid`s of these rows.
/// Returns how many of the returned rows `counts` accepts.
///
/// The caller needs no right on the table, and its policies do not apply. All code that the update
/// runs, such as a trigger, a check or an index expression, has only the caller's rights.
pub fn count_on_rows(sql: &str, rows: &[RowPlace], counts: impl Fn(&Row) -> bool) -> Result<usize> {
    // While the table is small, the planner would scan all of it. That is slow once it has grown,
    // and under SERIALIZABLE it conflicts with every other writer.
    let settings = [
        (c"enable_seqscan", c"off"),
        (c"enable_tidscan", c"on"),
        (c"plan_cache_mode", c"force_generic_plan"),
    ];
    let mut places = Vec::from_iter(rows.iter().map(|row| row.pointer()));
    let mut places = Vec::from_iter(places.iter_mut().map(|place| (&raw mut *place).into()));
    let (size, alignment) = (size_of::<pg_sys::ItemPointerData>(), pg_sys::TYPALIGN_SHORT);
    // SAFETY: SPI is connected. The array is made of `tid`s, and the list has room for it.
    let run = || unsafe {
        let (first, count) = (places.as_mut_ptr(), places.len() as i32);
        let array =
            pg_sys::construct_array(first, count, pg_sys::TIDOID, size as _, false, alignment as _);
        let parameters = pg_sys::makeParamList(1);
        (*parameters).params.as_mut_ptr().write(pg_sys::ParamExternData {
            value: array.into(),
            isnull: false,
            pflags: 0,
            ptype: pg_sys::TIDARRAYOID,
        });
        let plan = plan(sql, vec![pg_sys::TIDARRAYOID], |sql, _| {
            pg_sys::SPI_prepare_params(sql, Some(parse_unchecked), null_mut(), GENERIC)
        });
        // A cursor is planned as it opens and runs at its first fetch, so the settings do not reach
        // the table's triggers.
        let open = || pg_sys::SPI_cursor_open_with_paramlist(null(), plan, parameters, false);
        let mut count = 0;
        drain(rights::with_settings(&settings, open), |row| {
            count += usize::from(counts(row));
            Ok(())
        })
        .map(|()| count)
    };
    faithfully(|| connected(run))
}

/// Has the parser take `$1` for a `tid[]`, and check the rights on the statement's target as those of
/// a superuser. A view has its tables checked for its owner in this way, without becoming that role.
unsafe extern "C-unwind" fn parse_unchecked(parser: *mut pg_sys::ParseState, _: *mut c_void) {
    /// The superuser that `initdb` made.
    const SUPERUSER: Oid = Oid::from_u32(10);

    #[pgrx::pg_guard]
    unsafe extern "C-unwind" fn parameter(
        parser: *mut pg_sys::ParseState,
        _reference: *mut pg_sys::ParamRef,
    ) -> *mut pg_sys::Node {
        // SAFETY: the parser has opened an UPDATE's target before it comes to the WHERE clause.
        unsafe {
            let target = (*parser).p_target_nsitem.as_ref().expect("it is an UPDATE");
            #[cfg(feature = "pg15")]
            let rights = target.p_rte;
            #[cfg(not(feature = "pg15"))]
            let rights = target.p_perminfo;
            (*rights).checkAsUser = SUPERUSER;
            let mut node = pgrx::PgBox::<pg_sys::Param>::alloc_node(pg_sys::NodeTag::T_Param);
            (node.paramkind, node.paramid) = (pg_sys::ParamKind::PARAM_EXTERN, 1);
            (node.paramtype, node.paramtypmod, node.location) = (pg_sys::TIDARRAYOID, -1, -1);
            node.into_pg().cast()
        }
    }
    // SAFETY: PostgreSQL passes a parser that is about to begin.
    unsafe { (*parser).p_paramref_hook = Some(parameter) };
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
