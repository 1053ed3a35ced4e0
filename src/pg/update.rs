//! Locking and updating one row of the extension's own, without the executor.
//!
//! The executor would see the row through the caller's snapshot, and fail above READ COMMITTED if
//! it had changed since. These functions find the row as it is now, and take no predicate lock.

use std::ffi::CStr;

use pgrx::pg_sys::{self, CommandId, Datum, Oid, TM_Result};

use super::row::{Cells, Row};
use super::table::{Key, scan, with_latest, with_open};
use super::{invalidation, transaction};
use crate::error::{Error, Result};

/// A row that [`lock`] has locked.
#[derive(Clone, Copy)]
pub struct LockedRow {
    /// Where it is, for as long as `generation` lasts. A rewrite of the table ends that.
    place: pg_sys::ItemPointerData,
    generation: u64,
    /// A command that was set aside then, for the next update. A statement sees what earlier
    /// commands wrote. So every statement that began after the lock sees that update, even one that
    /// began before the update.
    command: CommandId,
}

impl LockedRow {
    /// False once the catalog has changed, as by a TRUNCATE of the table.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.generation == invalidation::generation()
    }
}

/// The values of some `bigint` columns of a row, before and after a change.
pub struct Change<const N: usize> {
    pub old: [i64; N],
    pub new: [i64; N],
}

/// Waits for the row with this primary key, and locks it by `UPDATE … SET <columns>, updated_at =
/// now()`. If only the executor could do that, the row is locked and left as it is. Returns `None`
/// if there is no such row. The caller has locked the table.
pub fn lock<const N: usize>(
    table: Oid,
    key: &[Key],
    columns: [&CStr; N],
    change: impl Fn([i64; N]) -> [i64; N],
) -> Result<Option<(Change<N>, LockedRow)>> {
    // SAFETY: the relation is an open heap. The registered snapshot keeps the row's place from
    // being reused.
    let lock_latest = |relation| unsafe {
        // A publication of the table may be unable to carry an update. Its subscriber would stop.
        pg_sys::CheckCmdReplicaIdentity(relation, pg_sys::CmdType::CMD_UPDATE);
        // The calling statement may have written the row itself.
        pg_sys::CommandCounterIncrement();
        let (command, generation) = (pg_sys::GetCurrentCommandId(true), invalidation::generation());
        while let Some(row) = latest(relation, key)? {
            let (old, is_simple) = (numbers_of(&row, columns)?, is_simple(relation));
            let new = if is_simple { change(old) } else { old };
            let place = match is_simple {
                true => replace(relation, &row, changed(&row, columns, new)?, command),
                false => lock_only(relation, &row, command),
            };
            if let Some(place) = place {
                pg_sys::CommandCounterIncrement();
                let command = pg_sys::GetCurrentCommandId(true);
                pg_sys::CommandCounterIncrement();
                return Ok(Some((Change { old, new }, LockedRow { place, generation, command })));
            }
            transaction::check_for_interrupts();
        }
        Ok(None)
    };
    with_open(table, |relation| with_latest(table, |_| lock_latest(relation)))
}

/// What became of a call of [`again`].
#[derive(PartialEq, Eq)]
pub enum Outcome {
    Updated,
    /// There is no such row.
    Missing,
    /// The row is not the one that was locked, or `change` declined.
    Changed,
    /// An UPDATE would do more here, because of a trigger, a check or a second index.
    NeedsExecutor,
}

/// Updates a row that [`lock`] has locked, in the same way.
pub fn again<const N: usize>(
    table: Oid,
    key: &[Key],
    locked: LockedRow,
    columns: [&CStr; N],
    change: impl FnOnce([i64; N]) -> Option<[i64; N]>,
) -> Result<Outcome> {
    // SAFETY: the relation is an open heap, and a snapshot is registered.
    let update = |relation| unsafe {
        let found =
            fetch(relation, locked).map_or_else(|| latest(relation, key), |row| Ok(Some(row)));
        let Some(row) = found? else { return Ok(Outcome::Missing) };
        let Some(new) = change(numbers_of(&row, columns)?) else { return Ok(Outcome::Changed) };
        // A rewrite of the table can leave a row that is younger than the command.
        let is_younger =
            row.is_mine() && pg_sys::HeapTupleHeaderGetCmin((*row.tuple).t_data) >= locked.command;
        if is_younger || !is_simple(relation) {
            return Ok(Outcome::NeedsExecutor);
        }
        let place = replace(relation, &row, changed(&row, columns, new)?, locked.command);
        Ok(if place.is_some() { Outcome::Updated } else { Outcome::Changed })
    };
    with_open(table, |relation| with_latest(table, |_| update(relation)))
}

fn numbers_of<const N: usize>(row: &Row, columns: [&CStr; N]) -> Result<[i64; N]> {
    let mut numbers = [0; N];
    for (number, column) in numbers.iter_mut().zip(columns) {
        *number = row.get(column).ok_or(Error::NoCatalog)?;
    }
    Ok(numbers)
}

/// A copy of the row with these numbers, and with the transaction's time in `updated_at`.
fn changed<const N: usize>(
    row: &Row,
    columns: [&CStr; N],
    numbers: [i64; N],
) -> Result<pg_sys::HeapTuple> {
    let kinds = columns.map(|column| (column, pg_sys::INT8OID));
    let kinds = kinds.into_iter().chain([(c"updated_at", pg_sys::TIMESTAMPTZOID)]);
    let place = |(column, kind)| row.number(column).filter(|&place| row.kind(place) == Some(kind));
    let mut places: Vec<i32> = kinds.map(place).collect::<Option<_>>().ok_or(Error::NoCatalog)?;
    let (count, mut nulls) = (places.len() as i32, vec![false; places.len()]);
    // SAFETY: each place has a value, which is of the type that its column was found to have.
    unsafe {
        let now = pg_sys::GetCurrentTransactionStartTimestamp();
        let mut values: Vec<Datum> = numbers.into_iter().chain([now]).map(Datum::from).collect();
        let (places, values, nulls) =
            (places.as_mut_ptr(), values.as_mut_ptr(), nulls.as_mut_ptr());
        Ok(pg_sys::heap_modify_tuple_by_cols(row.tuple, row.shape, count, places, values, nulls))
    }
}

/// Waits for the row's holder, and locks it. Returns its place, unless it has changed meanwhile.
///
/// # Safety
/// `relation` must be an open heap, in which a registered snapshot keeps `row` from being reused.
unsafe fn lock_only(
    relation: pg_sys::Relation,
    row: &Row,
    command: CommandId,
) -> Option<pg_sys::ItemPointerData> {
    // SAFETY: the caller's promise. The buffer that the lock has pinned is released once.
    unsafe {
        let (mut tuple, mut buffer) = (*row.tuple, 0);
        let result = pg_sys::heap_lock_tuple(
            relation,
            &mut tuple,
            command,
            pg_sys::LockTupleMode::LockTupleNoKeyExclusive,
            pg_sys::LockWaitPolicy::LockWaitBlock,
            false,
            &mut buffer,
            &mut pg_sys::TM_FailureData::default(),
        );
        pg_sys::ReleaseBuffer(buffer);
        (result == TM_Result::TM_Ok).then_some(tuple.t_self)
    }
}

/// A copy of the locked row, if it is still in its place.
///
/// # Safety
/// `relation` must be an open heap, and must stay open while the row is in use.
unsafe fn fetch(relation: pg_sys::Relation, locked: LockedRow) -> Option<Row> {
    let (mut tuple, mut buffer) =
        (pg_sys::HeapTupleData { t_self: locked.place, ..Default::default() }, 0);
    // SAFETY: the caller's promise. PostgreSQL checks the place, and the row is copied while its
    // buffer is pinned.
    unsafe {
        let now = &raw mut pg_sys::SnapshotSelfData;
        let is_there = locked.is_current()
            && pg_sys::heap_fetch(relation, now, &mut tuple, &mut buffer, false);
        is_there.then(|| {
            let tuple = pg_sys::heap_copytuple(&mut tuple);
            pg_sys::ReleaseBuffer(buffer);
            Row { tuple, shape: (*relation).rd_att }
        })
    }
}

/// A copy of the row as it is now. It can miss a row that another transaction is just updating.
///
/// # Safety
/// `relation` must be an open heap, and must stay open while the row is in use.
unsafe fn latest(relation: pg_sys::Relation, key: &[Key]) -> Result<Option<Row>> {
    // SAFETY: the caller's promise. That snapshot is static.
    unsafe {
        let copy = |_, tuple| Some(pg_sys::heap_copytuple(tuple));
        let tuple = scan(relation, &raw mut pg_sys::SnapshotSelfData, key, copy)?;
        Ok(tuple.map(|tuple| Row { tuple, shape: (*relation).rd_att }))
    }
}

/// Whether an UPDATE would do no more than change the row and its primary key's index. The trigger
/// for replicas does not count, since it ignores a row that this transaction has stamped.
///
/// # Safety
/// `relation` must be open.
unsafe fn is_simple(relation: pg_sys::Relation) -> bool {
    // SAFETY: the caller's promise. Each pointer is NULL or valid.
    unsafe {
        let indexes = pg_sys::RelationGetIndexList(relation).as_ref().map_or(0, |list| list.length);
        let triggers = (*relation).trigdesc.as_ref().map_or(&[][..], |all| {
            std::slice::from_raw_parts(all.triggers, all.numtriggers as usize)
        });
        let fires = |trigger: &pg_sys::Trigger| {
            trigger.tgtype as u32 & pg_sys::TRIGGER_TYPE_UPDATE != 0
                && CStr::from_ptr(trigger.tgname) != c"replicated"
        };
        indexes == 1
            && (*relation).rd_pkindex != Oid::INVALID
            && (*(*relation).rd_rel).relchecks == 0
            && !triggers.iter().any(fires)
    }
}

/// Waits for the holder of `old`, and stores `new` as its next version. Returns where, unless `old`
/// has changed meanwhile.
///
/// # Safety
/// `relation` must be an open heap that [`is_simple`], in which a registered snapshot keeps `old`
/// from being reused. `new` must be a row of it with the same key.
unsafe fn replace(
    relation: pg_sys::Relation,
    old: &Row,
    new: pg_sys::HeapTuple,
    command: CommandId,
) -> Option<pg_sys::ItemPointerData> {
    let (mut failure, mut mode) = (pg_sys::TM_FailureData::default(), 0);
    // SAFETY: the caller's promise. The index gets a value for each of its columns.
    unsafe {
        let primary_key = (*relation).rd_pkindex;
        let result = pg_sys::heap_update(
            relation,
            &raw mut (*old.tuple).t_self,
            new,
            command,
            std::ptr::null_mut(),
            true,
            &mut failure,
            &mut mode,
            #[cfg(not(feature = "pg15"))]
            &mut 0,
        );
        if result == TM_Result::TM_Ok && !pg_sys::HeapTupleHeaderIsHeapOnly((*new).t_data) {
            let index = pg_sys::index_open(primary_key, pg_sys::RowExclusiveLock as i32);
            let info = pg_sys::BuildIndexInfo(index);
            let row = Row { tuple: new, shape: (*relation).rd_att };
            let columns =
                (*info).ii_IndexAttrNumbers.into_iter().take((*info).ii_NumIndexAttrs as usize);
            let mut values: Vec<Datum> = columns
                .map(|column| row.field(column.into()).0.expect("a key is never NULL"))
                .collect();
            let (mut nulls, unique) =
                (vec![false; values.len()], pg_sys::IndexUniqueCheck::UNIQUE_CHECK_YES);
            let (values, nulls) = (values.as_mut_ptr(), nulls.as_mut_ptr());
            pg_sys::index_insert(
                index,
                values,
                nulls,
                &raw mut (*new).t_self,
                relation,
                unique,
                true,
                info,
            );
            pg_sys::index_close(index, pg_sys::NoLock as i32);
        }
        (result == TM_Result::TM_Ok).then_some((*new).t_self)
    }
}
