//! Locking and updating one row of the extension's own, without the executor.
//!
//! The executor would see the row through the caller's snapshot, and fail above READ COMMITTED if
//! it had changed since. These functions find the row as it is now, and take no predicate lock.

use std::ffi::CStr;

use pgrx::itemptr::item_pointer_get_block_number_no_check;
use pgrx::pg_sys::{self, CommandId, Datum, Oid, TM_Result};

use super::row::{Cells, Row};
use super::table::{Key, blocks, scan, with_latest, with_open};
use super::{invalidation, text, transaction};
use crate::error::{Error, Result};

/// Where a row was last seen, if it was. Looking there is quicker than searching the index, but
/// the place may hold another row by now, or be gone.
#[derive(Clone, Copy, Default)]
pub struct Place(Option<pg_sys::ItemPointerData>);

/// A row that [`lock`] has locked.
#[derive(Clone, Copy)]
pub struct LockedRow {
    pub place: Place,
    catalog_version: u64,
    /// A command that was set aside then, for the next update. A statement sees what earlier
    /// commands wrote. So every statement that began after the lock sees that update, even one that
    /// began before the update.
    command: CommandId,
}

impl LockedRow {
    /// False once the catalog has changed, as by a TRUNCATE of the table.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.catalog_version == invalidation::catalog_version()
    }
}

/// The values of the three `bigint` columns that an update sets.
pub type Numbers = [i64; 3];

pub struct Change {
    pub old: Numbers,
    pub new: Numbers,
}

/// Waits for the row with this primary key, and locks it by `UPDATE … SET <columns>, updated_at =
/// now()`. If only the executor could do that, the row is locked and left as it is. Returns `None`
/// if there is no such row. The caller has locked the table.
pub fn lock(
    table: Oid,
    key: &[Key],
    last_seen: Place,
    columns: [&CStr; 3],
    change: impl Fn(Numbers) -> Numbers,
) -> Result<Option<(Change, LockedRow)>> {
    // SAFETY: the relation is an open heap. A snapshot keeps the row's place from being reused.
    let lock_latest = |relation| unsafe {
        // A publication of the table may be unable to carry an update. Its subscriber would stop.
        pg_sys::CheckCmdReplicaIdentity(relation, pg_sys::CmdType::CMD_UPDATE);
        // The calling statement may have written the row itself.
        pg_sys::CommandCounterIncrement();
        let (command, catalog_version) =
            (pg_sys::GetCurrentCommandId(true), invalidation::catalog_version());
        while let Some(mut found) = latest(relation, key, last_seen)? {
            let (old, is_simple) = (found.numbers(columns)?, is_simple(relation));
            let new = if is_simple { change(old) } else { old };
            let place = match is_simple {
                true => replace(relation, found.changed(columns, new)?, &found.row, command),
                false => lock_only(relation, &found.row, command),
            };
            if place.is_some() {
                pg_sys::CommandCounterIncrement();
                let command = pg_sys::GetCurrentCommandId(true);
                pg_sys::CommandCounterIncrement();
                let locked = LockedRow { place: Place(place), catalog_version, command };
                return Ok(Some((Change { old, new }, locked)));
            }
            transaction::check_for_interrupts();
        }
        Ok(None)
    };
    with_locked(table, lock_latest)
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
pub fn again(
    table: Oid,
    key: &[Key],
    locked: LockedRow,
    columns: [&CStr; 3],
    change: impl FnOnce(Numbers) -> Option<Numbers>,
) -> Result<Outcome> {
    // SAFETY: the relation is an open heap, and a snapshot is in use.
    let update = |relation| unsafe {
        let Some(mut found) = latest(relation, key, locked.place)? else {
            return Ok(Outcome::Missing);
        };
        let Some(new) = change(found.numbers(columns)?) else { return Ok(Outcome::Changed) };
        let row = &found.row;
        // A rewrite of the table can leave a row that is younger than the command.
        let is_younger =
            row.is_mine() && pg_sys::HeapTupleHeaderGetCmin((*row.tuple).t_data) >= locked.command;
        if is_younger || !is_simple(relation) {
            return Ok(Outcome::NeedsExecutor);
        }
        let place = replace(relation, found.changed(columns, new)?, &found.row, locked.command);
        Ok(if place.is_some() { Outcome::Updated } else { Outcome::Changed })
    };
    with_locked(table, update)
}

/// Runs `work` on a heap that this transaction has locked, and under a snapshot. Any snapshot that is
/// active or registered keeps the places of the rows that are current from being reused.
fn with_locked<T>(table: Oid, work: impl FnOnce(pg_sys::Relation) -> Result<T>) -> Result<T> {
    with_open(table, pg_sys::NoLock, |relation| {
        // SAFETY: it only reads the state of this process.
        let has_snapshot = unsafe { pg_sys::ActiveSnapshotSet() };
        if has_snapshot { work(relation) } else { with_latest(table, |_| work(relation)) }
    })
}

/// A copy of a row that is about to be updated. It is taken apart once, since finding a single
/// column means stepping over all that come before it.
struct Found {
    row: Row,
    values: Vec<Datum>,
    nulls: Vec<bool>,
}

// SAFETY: the values are those of the row, which gives the types.
unsafe impl Cells for Found {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        let index = (number - 1) as usize;
        let value = (self.nulls.get(index) == Some(&false)).then(|| self.values[index]);
        (value, self.row.kind(number))
    }
}

impl Found {
    /// # Safety
    /// `tuple` must be a row of `relation`, which must stay open while the copy is in use.
    unsafe fn copy(relation: pg_sys::Relation, tuple: pg_sys::HeapTuple) -> Self {
        // SAFETY: the caller's promise. There is room for each column.
        unsafe {
            let (tuple, shape) = (pg_sys::heap_copytuple(tuple), (*relation).rd_att);
            let count = (*shape).natts as usize;
            let (mut values, mut nulls) = (vec![Datum::null(); count], vec![true; count]);
            pg_sys::heap_deform_tuple(tuple, shape, values.as_mut_ptr(), nulls.as_mut_ptr());
            Self { row: Row { tuple, shape }, values, nulls }
        }
    }

    fn has_key(&self, key: &[Key]) -> bool {
        key.iter().zip(1..).all(|(part, number)| match *part {
            Key::Text(wanted) => match self.field(number) {
                // SAFETY: it is a text, which lasts as long as the row.
                (Some(datum), pg_sys::TEXTOID) => text::is(unsafe { text::bytes(datum) }, wanted),
                _ => false,
            },
            Key::Day(day) => self.at(number) == Some(day),
            Key::TextFrom(_) | Key::TextAfter(_) => false,
        })
    }

    /// The column of this name and type, which must have a value.
    fn column(&mut self, name: &CStr, kind: Oid) -> Result<&mut Datum> {
        let is_fit = |&number: &i32| matches!(self.field(number), (Some(_), own) if own == kind);
        let number = self.row.number(name).filter(is_fit).ok_or(Error::NoCatalog)?;
        Ok(&mut self.values[number as usize - 1])
    }

    fn numbers(&mut self, columns: [&CStr; 3]) -> Result<Numbers> {
        let mut numbers = [0; 3];
        for (number, name) in numbers.iter_mut().zip(columns) {
            *number = self.column(name, pg_sys::INT8OID)?.value() as i64;
        }
        Ok(numbers)
    }

    /// A new row with these numbers, and with the transaction's time in `updated_at`.
    fn changed(&mut self, columns: [&CStr; 3], numbers: Numbers) -> Result<pg_sys::HeapTuple> {
        for (number, name) in numbers.into_iter().zip(columns) {
            *self.column(name, pg_sys::INT8OID)? = number.into();
        }
        // SAFETY: each column has a value of its type.
        unsafe {
            let now = pg_sys::GetCurrentTransactionStartTimestamp();
            *self.column(c"updated_at", pg_sys::TIMESTAMPTZOID)? = now.into();
            Ok(pg_sys::heap_form_tuple(
                self.row.shape,
                self.values.as_mut_ptr(),
                self.nulls.as_mut_ptr(),
            ))
        }
    }
}

/// Waits for the row's holder, and locks it. Returns its place, unless it has changed meanwhile.
///
/// # Safety
/// `relation` must be an open heap, in which a snapshot keeps the place of `row` from being reused.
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

/// A copy of the row as it is now. It can miss a row that another transaction is just updating.
///
/// # Safety
/// `relation` must be an open heap, and must stay open while the row is in use.
unsafe fn latest(relation: pg_sys::Relation, key: &[Key], guess: Place) -> Result<Option<Found>> {
    // SAFETY: the caller's promise. That snapshot is static.
    unsafe {
        if let Some(found) = fetch(relation, guess).filter(|found| found.has_key(key)) {
            return Ok(Some(found));
        }
        scan(relation, &raw mut pg_sys::SnapshotSelfData, key, |_, tuple| {
            Some(Found::copy(relation, tuple))
        })
    }
}

/// A copy of whatever row is in this place now.
///
/// # Safety
/// As for [`latest`].
unsafe fn fetch(relation: pg_sys::Relation, Place(place): Place) -> Option<Found> {
    let (mut tuple, mut buffer) =
        (pg_sys::HeapTupleData { t_self: place?, ..Default::default() }, 0);
    // SAFETY: the caller's promise. PostgreSQL checks the place within the block. The row is copied
    // while its buffer is pinned, and before pruning can move it.
    unsafe {
        let now = &raw mut pg_sys::SnapshotSelfData;
        let is_there = item_pointer_get_block_number_no_check(tuple.t_self) < blocks(relation)
            && pg_sys::heap_fetch(relation, now, &mut tuple, &mut buffer, false);
        is_there.then(|| {
            let found = Found::copy(relation, &mut tuple);
            // A scan would make room for the next version in the same way.
            pg_sys::heap_page_prune_opt(relation, buffer);
            pg_sys::ReleaseBuffer(buffer);
            found
        })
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
/// `relation` must be an open heap that [`is_simple`], in which a snapshot keeps the place of `old`
/// from being reused. `new` must be a row of it with the same key.
unsafe fn replace(
    relation: pg_sys::Relation,
    new: pg_sys::HeapTuple,
    old: &Row,
    command: CommandId,
) -> Option<pg_sys::ItemPointerData> {
    let (mut failure, mut mode) = (pg_sys::TM_FailureData::default(), 0);
    // SAFETY: the caller's promise.
    unsafe {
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
            add_to_indexes(relation, new);
        }
        (result == TM_Result::TM_Ok).then_some((*new).t_self)
    }
}

/// Adds a stored row to each index. Its key is known to be unique.
///
/// # Safety
/// `relation` must be an open heap, which has `tuple` at its `t_self`.
pub(super) unsafe fn add_to_indexes(relation: pg_sys::Relation, tuple: pg_sys::HeapTuple) {
    // SAFETY: the caller's promise. An index gets a value for each column.
    unsafe {
        let row = Row { tuple, shape: (*relation).rd_att };
        each_index(relation, |index| {
            let info = pg_sys::BuildIndexInfo(index);
            assert!((*info).ii_Expressions.is_null(), "segid's tables cannot index an expression");
            let columns =
                (*info).ii_IndexAttrNumbers.into_iter().take((*info).ii_NumIndexAttrs as usize);
            let (mut values, mut nulls): (Vec<_>, Vec<_>) = columns
                .map(|column| row.field(column.into()).0)
                .map(|value| (value.unwrap_or(Datum::null()), value.is_none()))
                .unzip();
            // REINDEX CONCURRENTLY has a second index for a while, which is not ready at first.
            if (*info).ii_ReadyForInserts {
                let (values, nulls) = (values.as_mut_ptr(), nulls.as_mut_ptr());
                let (place, check) =
                    (&raw mut (*tuple).t_self, pg_sys::IndexUniqueCheck::UNIQUE_CHECK_NO);
                pg_sys::index_insert(index, values, nulls, place, relation, check, false, info);
            }
        });
    }
}

/// Lends `visit` each index, and keeps them locked for writing.
///
/// # Safety
/// `relation` must be open.
pub(super) unsafe fn each_index(
    relation: pg_sys::Relation,
    mut visit: impl FnMut(pg_sys::Relation),
) {
    // SAFETY: the caller's promise. The list holds OIDs.
    unsafe {
        let Some(list) = pg_sys::RelationGetIndexList(relation).as_ref() else { return };
        for cell in std::slice::from_raw_parts(list.elements, list.length as usize) {
            let index = pg_sys::index_open(cell.oid_value, pg_sys::RowExclusiveLock as i32);
            visit(index);
            pg_sys::index_close(index, pg_sys::NoLock as i32);
        }
    }
}
