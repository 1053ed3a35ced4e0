//! Reading the extension's own tables, without SQL.
//!
//! A scan looks at every version of a row, and then asks whether it is the latest. That takes no
//! predicate lock and keeps no table lock, so it ties the caller's transaction to no other.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid, TransactionId, TupleTableSlot};

use super::datum::{Day, ToDatum};
use super::row::Row;
use super::transaction;
use crate::error::{Error, Result};

/// The value of a column of the primary key, which must be the table's first columns.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Text(&'a str),
    /// This text, or any that sorts later.
    TextFrom(&'a str),
    /// Any text that sorts later than this.
    TextAfter(&'a str),
    Day(Day),
}

impl<'a> Key<'a> {
    /// A key of one or two texts.
    pub fn texts(first: &'a str, second: Option<&'a str>) -> Vec<Self> {
        [first].into_iter().chain(second).map(Self::Text).collect()
    }
}

/// Reads the rows that begin with `key` as they are now: committed, or written by this transaction.
pub fn read<T>(table: Oid, key: &[Key], mut read: impl FnMut(&Row) -> T) -> Result<Vec<T>> {
    let mut found = vec![];
    first_of(table, key, |row| {
        found.push(read(row));
        None::<()>
    })?;
    Ok(found)
}

/// Reads the first of those rows.
pub fn first<T>(table: Oid, key: &[Key], read: impl Fn(&Row) -> T) -> Result<Option<T>> {
    first_of(table, key, |row| Some(read(row)))
}

/// Visits those rows, however many there are. A cancel ends it.
pub fn each(table: Oid, key: &[Key], mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let failure = first_of(table, key, |row| {
        transaction::check_for_interrupts();
        visit(row).err()
    });
    failure?.map_or(Ok(()), Err)
}

/// Visits those rows until `visit` returns something.
pub fn first_of<T>(
    table: Oid,
    key: &[Key],
    mut visit: impl FnMut(&Row) -> Option<T>,
) -> Result<Option<T>> {
    with_latest(table, |snapshot| {
        // SAFETY: a slot that a scan has filled holds a tuple of its relation.
        find_version(table, key, |relation, slot, tuple| unsafe {
            let is_visible =
                (*(*relation).rd_tableam).tuple_satisfies_snapshot.expect("a heap has it");
            pg_sys::ffi::pg_guard_ffi_boundary(|| is_visible(relation, slot, snapshot))
                .then(|| visit(&Row { tuple, shape: (*relation).rd_att }))?
        })
    })
}

/// A transaction that is writing or locking a row.
#[derive(Clone, Copy)]
pub struct Holder(TransactionId);

impl Holder {
    pub fn is_me(self) -> bool {
        // SAFETY: any transaction ID may be asked about.
        unsafe { pg_sys::TransactionIdIsCurrentTransactionId(self.0) }
    }

    /// Waits for it to end, in sight of the deadlock detector. It must be another transaction.
    pub fn wait(self) {
        transaction::assert_open();
        // SAFETY: with no operation named, the relation and the tuple are not read.
        unsafe {
            pg_sys::XactLockTableWait(self.0, null_mut(), null_mut(), pg_sys::XLTW_Oper::XLTW_None)
        };
    }
}

/// Whether any row begins with `key`, or did so lately, or is about to.
pub fn has_version(table: Oid, key: &[Key]) -> Result<bool> {
    Ok(find_version(table, key, |_, _, _| Some(()))?.is_some())
}

/// The open transactions that a writer of this row would have to wait for.
pub fn holders(table: Oid, key: &[Key]) -> Result<Vec<Holder>> {
    let mut ids = vec![];
    // SAFETY: a heap's slot pins the buffer of its tuple, whose header is copied under the
    // buffer's lock. A multixact has as many members as its lookup returns.
    unsafe {
        each_version(table, key, |_, slot, tuple| {
            let buffer = (*slot.cast::<pg_sys::BufferHeapTupleTableSlot>()).buffer;
            pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_SHARE as i32);
            let (fields, flags) =
                ((*(*tuple).t_data).t_choice.t_heap, (*(*tuple).t_data).t_infomask);
            pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_UNLOCK as i32);

            let has = |flag: u32| u32::from(flags) & flag != 0;
            if !has(pg_sys::HEAP_XMIN_COMMITTED | pg_sys::HEAP_XMIN_INVALID) {
                ids.push(fields.t_xmin);
            }
            if has(pg_sys::HEAP_XMAX_COMMITTED | pg_sys::HEAP_XMAX_INVALID) {
                return;
            }
            if !has(pg_sys::HEAP_XMAX_IS_MULTI) {
                return ids.push(fields.t_xmax);
            }
            let (mut members, only_locks) = (null_mut(), has(pg_sys::HEAP_XMAX_LOCK_ONLY));
            let count =
                pg_sys::GetMultiXactIdMembers(fields.t_xmax, &mut members, false, only_locks);
            ids.extend((0..count.max(0) as usize).map(|i| (*members.add(i)).xid));
        })?;
        Ok(ids
            .into_iter()
            .filter(|&id| pg_sys::TransactionIdIsInProgress(id))
            .map(Holder)
            .collect())
    }
}

/// Runs `work` on an open heap, which it locks meanwhile in this mode.
pub(super) fn with_open<T>(
    table: Oid,
    mode: u32,
    work: impl FnOnce(pg_sys::Relation) -> Result<T>,
) -> Result<T> {
    transaction::assert_open();
    // SAFETY: it returns NULL or an open relation, which is closed once.
    unsafe {
        let relation = pg_sys::try_relation_open(table, mode as i32);
        if relation.is_null() || (*relation).rd_tableam != pg_sys::GetHeapamTableAmRoutine() {
            return Err(Error::NoCatalog.into());
        }
        let result = work(relation);
        pg_sys::relation_close(relation, mode as i32);
        result
    }
}

/// Runs `work` with a snapshot of all that is committed now. What it sees is not pruned meanwhile.
///
/// A catalog snapshot is new each time for a table that has no system cache, and unlike
/// `GetLatestSnapshot` it may be taken in a parallel plan, as by `is_valid` in a domain's check.
pub(super) fn with_latest<T>(table: Oid, work: impl FnOnce(pg_sys::Snapshot) -> T) -> T {
    transaction::assert_open();
    // SAFETY: the two calls pair up.
    unsafe {
        let snapshot = pg_sys::RegisterSnapshot(pg_sys::GetCatalogSnapshot(table));
        let result = work(snapshot);
        pg_sys::UnregisterSnapshot(snapshot);
        result
    }
}

/// Visits the rows that begin with `key` and that `snapshot` sees, until `visit` returns something.
///
/// # Safety
/// `relation` must be an open heap, and `snapshot` valid.
pub(super) unsafe fn scan<T>(
    relation: pg_sys::Relation,
    snapshot: pg_sys::Snapshot,
    key: &[Key],
    mut visit: impl FnMut(*mut TupleTableSlot, pg_sys::HeapTuple) -> Option<T>,
) -> Result<Option<T>> {
    let mut conditions = vec![pg_sys::ScanKeyData::default(); key.len()];
    // SAFETY: the caller's promise. Each condition compares a column with a value of its type.
    unsafe {
        for ((condition, part), column) in conditions.iter_mut().zip(key).zip(1..) {
            let (strategy, compare, value): (_, _, &dyn ToDatum) = match part {
                Key::Text(text) => (pg_sys::BTEqualStrategyNumber, pg_sys::F_TEXTEQ, text),
                Key::TextFrom(text) => {
                    (pg_sys::BTGreaterEqualStrategyNumber, pg_sys::F_TEXT_GE, text)
                }
                Key::TextAfter(text) => (pg_sys::BTGreaterStrategyNumber, pg_sys::F_TEXT_GT, text),
                Key::Day(day) => (pg_sys::BTEqualStrategyNumber, pg_sys::F_DATE_EQ, day),
            };
            if pg_sys::SPI_gettypeid((*relation).rd_att, column.into()) != value.kind() {
                return Err(Error::NoCatalog.into());
            }
            let value = value.to_datum()?.expect("never NULL");
            pg_sys::ScanKeyInit(condition, column, strategy as u16, compare.into(), value);
        }
        let mut index = Oid::INVALID;
        if !key.is_empty() {
            pg_sys::list_free(pg_sys::RelationGetIndexList(relation));
            index = (*relation).rd_pkindex;
        }
        let (count, first) = (key.len() as i32, conditions.as_mut_ptr());
        let is_indexed = index != Oid::INVALID;
        let scan = pg_sys::systable_beginscan(relation, index, is_indexed, snapshot, count, first);
        let mut tuples = std::iter::from_fn(|| pg_sys::systable_getnext(scan).as_mut());
        let found = tuples.find_map(|tuple| visit((*scan).slot, tuple));
        pg_sys::systable_endscan(scan);
        Ok(found)
    }
}

/// # Safety
/// `relation` must be an open heap.
pub(super) unsafe fn blocks(relation: pg_sys::Relation) -> pg_sys::BlockNumber {
    // SAFETY: the caller's promise.
    unsafe { pg_sys::RelationGetNumberOfBlocksInFork(relation, pg_sys::ForkNumber::MAIN_FORKNUM) }
}

/// Whether this transaction has given a relation new files, as TRUNCATE and REINDEX do.
///
/// # Safety
/// `relation` must be open.
pub(super) unsafe fn is_rewritten(relation: pg_sys::Relation) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(feature = "pg15")]
        return (*relation).rd_firstRelfilenodeSubid != 0;
        #[cfg(not(feature = "pg15"))]
        return (*relation).rd_firstRelfilelocatorSubid != 0;
    }
}

/// Visits every version of the rows that begin with `key`.
fn each_version(
    table: Oid,
    key: &[Key],
    mut visit: impl FnMut(pg_sys::Relation, *mut TupleTableSlot, pg_sys::HeapTuple),
) -> Result<()> {
    let visit = |relation, slot, tuple| {
        visit(relation, slot, tuple);
        None::<()>
    };
    find_version(table, key, visit).map(drop)
}

/// Visits those versions until `visit` returns something.
fn find_version<T>(
    table: Oid,
    key: &[Key],
    mut visit: impl FnMut(pg_sys::Relation, *mut TupleTableSlot, pg_sys::HeapTuple) -> Option<T>,
) -> Result<Option<T>> {
    with_open(table, pg_sys::AccessShareLock, |relation| {
        let (any, visit) =
            (&raw mut pg_sys::SnapshotAnyData, |slot, tuple| visit(relation, slot, tuple));
        // SAFETY: the relation is open, and that snapshot is static.
        unsafe { if blocks(relation) == 0 { Ok(None) } else { scan(relation, any, key, visit) } }
    })
}
