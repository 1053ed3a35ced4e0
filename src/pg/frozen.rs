//! Rows of the extension's own that no rollback removes.
//!
//! PostgreSQL takes a frozen row for committed, whichever transaction wrote it. The log has that
//! flag too, so the row also outlasts a crash and reaches the physical standbys.

use pgrx::pg_sys::{self, Oid};

use super::datum::{ToDatum, datums};
use super::row::Row;
use super::table::{self, Key, is_rewritten, with_latest, with_open};
use super::{transaction, update};
use crate::error::{Error, Result};

/// Inserts a frozen row, and deletes it in the ordinary way. So the row stays unless the current
/// transaction and subtransaction commit. There must be a value for each column.
pub fn insert_unless_committed(table: Oid, values: &[&dyn ToDatum]) -> Result<()> {
    // SAFETY: the relation is an open heap, and the values are compared with its columns' types.
    with_open(table, pg_sys::RowExclusiveLock, |relation| unsafe {
        let shape = (*relation).rd_att;
        let kinds = Vec::from_iter((1..=(*shape).natts).map(|n| pg_sys::SPI_gettypeid(shape, n)));
        if !values.iter().map(|value| value.kind()).eq(kinds.iter().copied()) {
            return Err(Error::NoCatalog.into());
        }
        let (mut values, mut nulls) = datums(values, &kinds)?;
        let row = pg_sys::heap_form_tuple(shape, values.as_mut_ptr(), nulls.as_mut_ptr());
        let (command, frozen) = (pg_sys::GetCurrentCommandId(true), pg_sys::TABLE_INSERT_FROZEN);
        update::each_index(relation, |_| ());
        // No rollback would remove a row that a cancel had kept out of the index. The indexes are
        // locked already, and an error resets this count.
        pg_sys::InterruptHoldoffCount += 1;
        pg_sys::heap_insert(relation, row, command, frozen as i32, std::ptr::null_mut());
        update::add_to_indexes(relation, row);
        pg_sys::InterruptHoldoffCount -= 1;
        delete_at(relation, (*row).t_self, true);
        pg_sys::heap_freetuple(row);
        pg_sys::CommandCounterIncrement();
        Ok(())
    })
}

/// Whether this transaction has created a table.
pub fn is_new(table: Oid) -> Result<bool> {
    with_open(table, pg_sys::AccessShareLock, |relation| {
        // SAFETY: the relation is open.
        Ok(unsafe { (*relation).rd_createSubid } != 0)
    })
}

/// Whether this transaction has created or rewritten a table or one of its indexes. A rollback would
/// remove those files, frozen rows and all.
pub fn has_new_files(table: Oid) -> Result<bool> {
    // SAFETY: the relations are open.
    with_open(table, pg_sys::RowExclusiveLock, |relation| unsafe {
        let is_new = |open: pg_sys::Relation| (*open).rd_createSubid != 0 || is_rewritten(open);
        let mut has_any = is_new(relation);
        update::each_index(relation, |index| has_any |= is_new(index));
        Ok(has_any)
    })
}

/// Deletes the rows that begin with `key`, and any that replace them meanwhile. Unlike a DELETE, it
/// works at every isolation level. Returns whether there were any.
pub fn delete(table: Oid, key: &[Key]) -> Result<bool> {
    let mut has_found = false;
    while delete_rows(table, key, true, |_| true)? {
        has_found = true;
    }
    Ok(has_found)
}

/// Deletes those of them that `is_wanted` accepts, unless another transaction is deleting them.
pub fn delete_unless_busy(
    table: Oid,
    key: &[Key],
    is_wanted: impl Fn(&Row) -> bool,
) -> Result<bool> {
    delete_rows(table, key, false, is_wanted)
}

fn delete_rows(
    table: Oid,
    key: &[Key],
    waits: bool,
    is_wanted: impl Fn(&Row) -> bool,
) -> Result<bool> {
    // SAFETY: the relation is an open heap. The snapshot, which is older than that of the read,
    // and the lock keep the places from being reused.
    let delete = |relation| unsafe {
        let places = table::read(table, key, |row| is_wanted(row).then(|| (*row.tuple).t_self))?;
        for &place in places.iter().flatten() {
            transaction::check_for_interrupts();
            delete_at(relation, place, waits);
        }
        pg_sys::CommandCounterIncrement();
        Ok(places.iter().any(Option::is_some))
    };
    with_open(table, pg_sys::RowExclusiveLock, |relation| {
        // SAFETY: the relation is open. A writer keeps its lock until the transaction ends.
        unsafe { pg_sys::LockRelation(relation, pg_sys::RowExclusiveLock as i32) };
        with_latest(table, |_| delete(relation))
    })
}

/// # Safety
/// `relation` must be an open heap, with a row at `place` that is or was visible.
unsafe fn delete_at(relation: pg_sys::Relation, mut place: pg_sys::ItemPointerData, waits: bool) {
    let (no_snapshot, mut failure) = (std::ptr::null_mut(), pg_sys::TM_FailureData::default());
    // SAFETY: the caller's promise.
    unsafe {
        let command = pg_sys::GetCurrentCommandId(true);
        pg_sys::heap_delete(relation, &mut place, command, no_snapshot, waits, &mut failure, false);
    }
}
