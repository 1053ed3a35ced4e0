//! Following a row of a user's table through this transaction's updates, and locking it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ptr::null_mut;
use std::rc::Rc;

use pgrx::itemptr::item_pointer_get_both;
use pgrx::pg_sys;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary as guard;

use super::column::Column;
use super::report::faithfully;
use super::row::{Row, RowPlace};
use super::transaction;
use super::user_table::Table;

/// The outdated versions that [`Versions::latest`] has come through. It must not outlast a rollback
/// of their updates, or a rewrite of their table.
pub type Passed = Rc<RefCell<BTreeSet<RowPlace>>>;

/// An open table, in which to look at versions that this transaction has written or updated. Those
/// stay in their places until it ends.
pub struct Versions {
    relation: pg_sys::Relation,
    slot: *mut pg_sys::TupleTableSlot,
}

impl Versions {
    pub fn of<T>(table: Table, work: impl FnOnce(&Self) -> T) -> T {
        // SAFETY: the relation is open for as long as the slot lasts.
        table.with_open(|relation| unsafe {
            let slot = pg_sys::table_slot_create(relation, null_mut());
            let result = work(&Self { relation, slot });
            pg_sys::ExecDropSingleTupleTableSlot(slot);
            result
        })
    }

    /// Where the row is now, if it `is_wanted`. It is `None` if the row has been deleted or has
    /// moved to another partition.
    ///
    /// It is also `None` if an earlier call has followed the row through this version. So the calls
    /// for all versions of a row together take one step for each.
    pub fn latest(
        &self,
        mut row: RowPlace,
        passed: &Passed,
        is_wanted: impl FnOnce(&Row) -> bool,
    ) -> Option<RowPlace> {
        /// The item that a version links to if its row has moved to another partition.
        const MOVED: u16 = 0xfffd;
        loop {
            transaction::check_for_interrupts();
            if let Some(current) = self.fetch(row, &raw mut pg_sys::SnapshotSelfData) {
                return is_wanted(&current).then_some(row);
            }
            // The last version of a deleted row links to itself, and so ends the loop here too.
            if !passed.borrow_mut().insert(row) {
                return None;
            }
            let outdated = self.fetch(row, &raw mut pg_sys::SnapshotAnyData);
            let outdated = outdated.expect("the version is still there");
            // SAFETY: a tuple has a header.
            row.place = unsafe { item_pointer_get_both((*(*outdated.tuple).t_data).t_ctid) };
            if row.place.1 == MOVED {
                return None;
            }
        }
    }

    /// The version, if the snapshot sees it. It lasts until the slot is next used.
    fn fetch(&self, row: RowPlace, snapshot: pg_sys::Snapshot) -> Option<Row> {
        let (relation, slot, mut place) = (self.relation, self.slot, row.pointer());
        // SAFETY: the relation is open, and the slot was made for it.
        unsafe {
            assert_eq!(row.table, u32::from((*relation).rd_id), "the row is of another table");
            let fetch = self.methods().tuple_fetch_row_version.expect("every table has it");
            guard(|| fetch(relation, &mut place, snapshot, slot)).then(|| Row {
                tuple: pg_sys::ExecFetchSlotHeapTuple(slot, false, null_mut()),
                shape: (*relation).rd_att,
            })
        }
    }

    fn methods(&self) -> &pg_sys::TableAmRoutine {
        // SAFETY: the relation is open, and the pointer is NULL or valid.
        unsafe { (*self.relation).rd_tableam.as_ref().expect("the table stores its rows") }
    }

    /// Takes the row locks that an update of `column` would wait for, in the latest version of a
    /// row that this transaction has updated before.
    pub fn lock_for_update(&self, row: RowPlace, column: &Column) {
        faithfully(|| {
            if self.is_in_key(column) {
                self.lock_exclusively(row);
            }
            self.lock_referenced_rows(row);
        });
    }

    /// Whether it is part of a key that a foreign key could refer to.
    fn is_in_key(&self, column: &Column) -> bool {
        let kind = pg_sys::IndexAttrBitmapKind::INDEX_ATTR_BITMAP_KEY;
        let member = column.number - pg_sys::FirstLowInvalidHeapAttributeNumber;
        // SAFETY: the relation is open. The set is a copy.
        unsafe {
            let keys = pg_sys::RelationGetIndexAttrBitmap(self.relation, kind);
            let is_in_key = pg_sys::bms_is_member(member, keys);
            pg_sys::bms_free(keys);
            is_in_key
        }
    }

    /// Waits for those who have locked the row through a foreign key.
    fn lock_exclusively(&self, row: RowPlace) {
        let (relation, slot, mut place) = (self.relation, self.slot, row.pointer());
        let (mode, wait) =
            (pg_sys::LockTupleMode::LockTupleExclusive, pg_sys::LockWaitPolicy::LockWaitBlock);
        // SAFETY: the relation is open, and the slot was made for it. A trigger has a snapshot.
        let result = unsafe {
            pg_sys::CommandCounterIncrement();
            let (snapshot, command) =
                (pg_sys::GetActiveSnapshot(), pg_sys::GetCurrentCommandId(true));
            let (lock, failure) = (self.methods().tuple_lock, &mut Default::default());
            let lock = lock.expect("every table has it");
            guard(|| lock(relation, &mut place, snapshot, slot, command, mode, wait, 0, failure))
        };
        assert_eq!(result, pg_sys::TM_Result::TM_Ok, "nobody else can have changed the row");
    }

    /// A second update of a row in one transaction checks its foreign keys, changed or not, and so
    /// locks the rows that they refer to. This runs those checks now, unless they may be deferred.
    fn lock_referenced_rows(&self, row: RowPlace) {
        // SAFETY: the relation is open, and the copy of its triggers cannot be freed by an
        // invalidation. Each check gets what an AFTER INSERT trigger has, and takes no argument.
        unsafe {
            let Some(list) = pg_sys::CopyTriggerDesc((*self.relation).trigdesc).as_mut() else {
                return;
            };
            for trigger in std::slice::from_raw_parts_mut(list.triggers, list.numtriggers as usize)
            {
                if u32::from(trigger.tgfoid) != pg_sys::F_RI_FKEY_CHECK_INS
                    || trigger.tgdeferrable
                    || trigger.tgenabled as u8 != pg_sys::TRIGGER_FIRES_ON_ORIGIN
                {
                    continue;
                }
                let current = self.fetch(row, &raw mut pg_sys::SnapshotSelfData);
                let mut data = pg_sys::TriggerData {
                    type_: pg_sys::NodeTag::T_TriggerData,
                    tg_event: pg_sys::TRIGGER_EVENT_INSERT | pg_sys::TRIGGER_EVENT_ROW,
                    tg_relation: self.relation,
                    tg_trigtuple: current.expect("it is the latest version").tuple,
                    tg_trigslot: self.slot,
                    tg_trigger: trigger,
                    ..Default::default()
                };
                let context = (&raw mut data).cast();
                pg_sys::RI_FKey_check_ins(&mut pg_sys::FunctionCallInfoBaseData {
                    context,
                    ..Default::default()
                });
            }
            pg_sys::FreeTriggerDesc(list);
        }
    }
}
