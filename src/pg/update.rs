//! Updating the numbers in one row without the executor, which costs more than the update.

use std::cell::Cell;
use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, Oid, TM_Result};

use super::row::Row;
use super::table::{Key, scan, with_latest, with_open};
use super::{Local, transaction};
use crate::error::Result;
use crate::hash::Digest;
use crate::segment::counter::Owner;

/// Where a transaction has put a row. Each of its updates leaves a version that a search by key
/// must pass over, so without this a bulk load would take quadratic time.
type Bookmark = Cell<Option<(Owner, pg_sys::ItemPointerData)>>;

/// Keys may share a bookmark: the row is checked.
fn bookmark(key: &[Key]) -> &'static Bookmark {
    static ALL: Local<[Bookmark; 4096]> = Local([const { Cell::new(None) }; 4096]);
    let digest = key.iter().fold(Digest(0), |digest, part| match part {
        Key::Text(text) => digest.text(text),
        Key::Day(day) => digest.number(day.number()),
    });
    &ALL.0[digest.0 as usize % ALL.0.len()]
}

/// Does what `UPDATE … SET <numbers>, updated_at = now()` does at READ COMMITTED, to the row with
/// this primary key. The caller has locked the table for writing.
///
/// Returns `None`, having changed nothing, if there is no such row, if `change` declines, or if the
/// statement would do more: at another isolation level, or with a trigger, a check or a second
/// index.
pub fn numbers<const N: usize>(
    table: Oid,
    key: &[Key],
    columns: [&CStr; N],
    change: impl Fn([i64; N]) -> Option<[i64; N]>,
) -> Result<Option<[i64; N]>> {
    let bookmark = bookmark(key);
    // SAFETY: the relation is an open heap. The row is a copy, and gets only values of its
    // columns' types.
    with_open(table, |relation| unsafe {
        if !is_simple(relation) {
            return Ok(None);
        }
        // A publication of the table may be unable to carry an update. Its subscriber would stop.
        pg_sys::CheckCmdReplicaIdentity(relation, pg_sys::CmdType::CMD_UPDATE);
        let primary_key = (*relation).rd_pkindex;
        // The calling statement may have written the row itself.
        pg_sys::CommandCounterIncrement();
        loop {
            let copy = |_, tuple| Some(pg_sys::heap_copytuple(tuple));
            let find = |snapshot| match fetch(relation, snapshot, key, bookmark) {
                None => scan(relation, snapshot, key, copy),
                found => Ok(found),
            };
            let Some(tuple) = with_latest(table, find)? else {
                return Ok(None);
            };
            let row = Row { tuple, shape: (*relation).rd_att };
            let places = columns.map(|column| row.number(column).unwrap_or_default());
            let old: Option<Vec<i64>> =
                places.iter().map(|&place| (place > 0).then(|| row.at(place))?).collect();
            let new = old.and_then(|old| change(old.try_into().ok()?));
            let stamp =
                row.number(c"updated_at").filter(|&n| row.field(n).1 == pg_sys::TIMESTAMPTZOID);
            let (Some(new), Some(stamp)) = (new, stamp) else { return Ok(None) };

            let mut places: Vec<i32> = places.into_iter().chain([stamp]).collect();
            let now = pg_sys::GetCurrentTransactionStartTimestamp();
            let mut values: Vec<Datum> = new.into_iter().chain([now]).map(Datum::from).collect();
            let (count, mut nulls) = (places.len() as i32, vec![false; places.len()]);
            let (places, values, nulls) =
                (places.as_mut_ptr(), values.as_mut_ptr(), nulls.as_mut_ptr());
            let updated =
                pg_sys::heap_modify_tuple_by_cols(tuple, row.shape, count, places, values, nulls);
            if !replace(relation, primary_key, (*tuple).t_self, updated) {
                transaction::check_for_interrupts();
                continue;
            }
            pg_sys::CommandCounterIncrement();
            bookmark.set(Some((transaction::owner(), (*updated).t_self)));
            return Ok(Some(new));
        }
    })
}

/// A copy of the bookmarked row, if it is still there, is visible and has this key.
///
/// # Safety
/// `relation` must be an open heap, and `snapshot` valid.
unsafe fn fetch(
    relation: pg_sys::Relation,
    snapshot: pg_sys::Snapshot,
    key: &[Key],
    bookmark: &Bookmark,
) -> Option<pg_sys::HeapTuple> {
    let (_, place) = bookmark.take().filter(|&(owner, _)| transaction::is_mine(owner))?;
    let (mut tuple, mut buffer) =
        (pg_sys::HeapTupleData { t_self: place, ..Default::default() }, 0);
    // SAFETY: the caller's promise. The table may have been rewritten since, so the block is
    // checked. The row is copied while its buffer is pinned.
    unsafe {
        let blocks =
            pg_sys::RelationGetNumberOfBlocksInFork(relation, pg_sys::ForkNumber::MAIN_FORKNUM);
        if pgrx::itemptr::item_pointer_get_both(place).0 >= blocks
            || !pg_sys::heap_fetch(relation, snapshot, &mut tuple, &mut buffer, false)
        {
            return None;
        }
        let row = Row { tuple: pg_sys::heap_copytuple(&mut tuple), shape: (*relation).rd_att };
        pg_sys::ReleaseBuffer(buffer);
        let matches = |(part, number): (&Key, i32)| match *part {
            Key::Text(text) => row.at::<String>(number).is_some_and(|found| found == text),
            Key::Day(day) => row.at(number) == Some(day),
        };
        key.iter().zip(1..).all(matches).then_some(row.tuple)
    }
}

/// # Safety
/// `relation` must be open.
unsafe fn is_simple(relation: pg_sys::Relation) -> bool {
    // SAFETY: the caller's promise. Each pointer is NULL or valid.
    unsafe {
        let indexes = pg_sys::RelationGetIndexList(relation).as_ref().map_or(0, |list| list.length);
        let triggers = (*relation).trigdesc.as_ref().map_or(&[][..], |all| {
            std::slice::from_raw_parts(all.triggers, all.numtriggers as usize)
        });
        let is_replica =
            pg_sys::SessionReplicationRole == pg_sys::SESSION_REPLICATION_ROLE_REPLICA as i32;
        let fires = |trigger: &pg_sys::Trigger| {
            trigger.tgtype as u32 & pg_sys::TRIGGER_TYPE_UPDATE != 0
                && (is_replica || trigger.tgenabled as u8 != pg_sys::TRIGGER_FIRES_ON_REPLICA)
        };
        pg_sys::XactIsoLevel <= pg_sys::XACT_READ_COMMITTED as i32
            && indexes == 1
            && (*relation).rd_pkindex != Oid::INVALID
            && (*(*relation).rd_rel).relchecks == 0
            && !triggers.iter().any(fires)
    }
}

/// Waits for the row's holder, and stores `new`. Returns false if the row has changed meanwhile.
///
/// # Safety
/// `relation` must be an open heap that [`is_simple`], in which the active snapshot keeps `old`
/// from being reused. `new` must be a row of it with the same key.
unsafe fn replace(
    relation: pg_sys::Relation,
    primary_key: Oid,
    mut old: pg_sys::ItemPointerData,
    new: pg_sys::HeapTuple,
) -> bool {
    let (mut failure, mut mode) = (pg_sys::TM_FailureData::default(), 0);
    // SAFETY: the caller's promise. The index gets a value for each of its columns.
    unsafe {
        let result = pg_sys::heap_update(
            relation,
            &raw mut old,
            new,
            pg_sys::GetCurrentCommandId(true),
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
        result == TM_Result::TM_Ok
    }
}
