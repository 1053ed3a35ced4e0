//! Updating the numbers in one row without the executor, which costs more than the update.

use std::cell::Cell;
use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, Oid, TM_Result};

use super::row::Row;
use super::table::{Key, scan, with_latest, with_open};
use super::transaction;
use crate::error::Result;
use crate::segment::counter::Owner;

/// Where a transaction has put a row. Each of its updates leaves a version that a search by key must
/// pass over, so without this a bulk load would take quadratic time.
#[derive(Default)]
pub struct Bookmark(Cell<Option<(Owner, pg_sys::ItemPointerData)>>);

/// Does what `UPDATE … SET <numbers>, updated_at = now()` does at READ COMMITTED, to the row with
/// this primary key. The caller has locked the table for writing.
///
/// Returns `None`, having changed nothing, if there is no such row, if `change` declines, or if the
/// statement would do more: at another isolation level, or with a trigger, a check or a second index.
pub fn numbers<const N: usize>(
    table: Oid,
    key: &[Key],
    bookmark: &Bookmark,
    columns: [&CStr; N],
    change: impl Fn([i64; N]) -> Option<[i64; N]>,
) -> Result<Option<[i64; N]>> {
    // SAFETY: the relation is an open heap. The row is a copy, and is updated only while this
    // transaction has it locked or has written it, and only with values of its columns' types.
    with_open(table, |relation| unsafe {
        if !is_simple(relation) {
            return Ok(None);
        }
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
            let old: Option<Vec<i64>> = columns.iter().map(|column| row.get(column)).collect();
            let new = old.and_then(|old| change(old.try_into().ok()?));
            let stamp =
                row.number(c"updated_at").filter(|&n| row.field(n).1 == pg_sys::TIMESTAMPTZOID);
            let (Some(new), Some(stamp)) = (new, stamp) else { return Ok(None) };
            if !row.is_mine() && !lock(relation, (*tuple).t_self) {
                transaction::check_for_interrupts();
                continue;
            }

            let mut places: Vec<i32> =
                columns.iter().filter_map(|c| row.number(c)).chain([stamp]).collect();
            let now = pg_sys::GetCurrentTransactionStartTimestamp();
            let mut values: Vec<Datum> = new.into_iter().chain([now]).map(Datum::from).collect();
            let (count, mut nulls) = (places.len() as i32, vec![false; places.len()]);
            let (places, values, nulls) =
                (places.as_mut_ptr(), values.as_mut_ptr(), nulls.as_mut_ptr());
            let updated =
                pg_sys::heap_modify_tuple_by_cols(tuple, row.shape, count, places, values, nulls);
            pg_sys::CatalogTupleUpdate(relation, &raw mut (*tuple).t_self, updated);
            pg_sys::CommandCounterIncrement();
            bookmark.0.set(Some((transaction::owner(), (*updated).t_self)));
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
    let (_, place) = bookmark.0.take().filter(|&(owner, _)| transaction::is_mine(owner))?;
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
            && (*(*relation).rd_rel).relchecks == 0
            && !triggers.iter().any(fires)
    }
}

/// Waits for the row's holder, and locks it. Returns false if the row has changed meanwhile.
///
/// # Safety
/// `relation` must be an open heap, in which the active snapshot keeps `place` from being reused.
unsafe fn lock(relation: pg_sys::Relation, place: pg_sys::ItemPointerData) -> bool {
    let mut tuple = pg_sys::HeapTupleData { t_self: place, ..Default::default() };
    let (mut buffer, mut failure) = (0, pg_sys::TM_FailureData::default());
    let (mode, wait) =
        (pg_sys::LockTupleMode::LockTupleNoKeyExclusive, pg_sys::LockWaitPolicy::LockWaitBlock);
    // SAFETY: the caller's promise. It leaves the buffer pinned.
    unsafe {
        let command = pg_sys::GetCurrentCommandId(true);
        let result = pg_sys::heap_lock_tuple(
            relation,
            &mut tuple,
            command,
            mode,
            wait,
            false,
            &mut buffer,
            &mut failure,
        );
        pg_sys::ReleaseBuffer(buffer);
        result == TM_Result::TM_Ok
    }
}
