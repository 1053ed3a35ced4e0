//! The triggers that a table has.

use pgrx::pg_sys::{self, Oid};

use super::text;
use super::user_table::Table;

pub struct Listed {
    pub name: String,
    pub arguments: Vec<String>,
    /// The numbers of the columns after `UPDATE OF`.
    pub columns: Vec<i16>,
    /// Whether a partition has it from its parent.
    pub is_copy: bool,
    /// Whether it fires in an ordinary session.
    pub is_enabled: bool,
    events: u32,
}

impl Listed {
    /// # Safety
    /// `trigger` must belong to an open relation.
    pub(super) unsafe fn of(trigger: &pg_sys::Trigger) -> Self {
        // SAFETY: a trigger has `tgnargs` C strings and `tgnattr` numbers of columns.
        unsafe {
            let argument = |i| text::from_c(*trigger.tgargs.add(i));
            Self {
                name: text::from_c(trigger.tgname),
                arguments: (0..trigger.tgnargs as usize).map(argument).collect(),
                columns: (0..trigger.tgnattr as usize).map(|i| *trigger.tgattr.add(i)).collect(),
                is_copy: trigger.tgisclone,
                is_enabled: [pg_sys::TRIGGER_FIRES_ON_ORIGIN, pg_sys::TRIGGER_FIRES_ALWAYS]
                    .contains(&(trigger.tgenabled as u8)),
                events: trigger.tgtype as u32,
            }
        }
    }

    /// Its first argument.
    pub fn key(&self) -> Option<&String> {
        self.arguments.first()
    }

    pub fn fires_for_truncate(&self) -> bool {
        self.events & pg_sys::TRIGGER_TYPE_TRUNCATE != 0
    }

    pub fn fires_after_each_insert_and_update(&self) -> bool {
        let events =
            pg_sys::TRIGGER_TYPE_ROW | pg_sys::TRIGGER_TYPE_INSERT | pg_sys::TRIGGER_TYPE_UPDATE;
        self.events == events && self.columns.is_empty()
    }
}

/// `ENABLE ALWAYS TRIGGER` for one table, which the caller has locked. Unlike `ALTER TABLE`, it works
/// while deferred foreign keys of the table are yet to be checked.
pub fn enable_always(table: Table, name: &str) {
    let (name, mode) = (text::encode(name), pg_sys::TRIGGER_FIRES_ALWAYS as _);
    let lock = pg_sys::ShareRowExclusiveLock as i32;
    // SAFETY: the relation is open, and the name is a C string.
    table.with_open(|open| unsafe {
        #[cfg(feature = "pg15")]
        pg_sys::EnableDisableTrigger(open, name.as_ptr(), mode, false, lock);
        #[cfg(not(feature = "pg15"))]
        pg_sys::EnableDisableTrigger(open, name.as_ptr(), Oid::INVALID, mode, false, false, lock);
        pg_sys::CommandCounterIncrement();
    });
}

pub fn all(table: Table) -> Vec<Listed> {
    list(table, |_| true)
}

pub fn calling(table: Table, function: Oid) -> Vec<Listed> {
    list(table, |trigger| trigger.tgfoid == function)
}

fn list(table: Table, is_wanted: impl Fn(&pg_sys::Trigger) -> bool) -> Vec<Listed> {
    // SAFETY: the relation is open. The copy of its list cannot be freed by an invalidation.
    table.with_open(|relation| unsafe {
        let Some(list) = pg_sys::CopyTriggerDesc((*relation).trigdesc).as_mut() else {
            return vec![];
        };
        let triggers = std::slice::from_raw_parts(list.triggers, list.numtriggers as usize);
        let wanted = triggers.iter().filter(|trigger| is_wanted(trigger));
        let listed = wanted.map(|trigger| Listed::of(trigger)).collect();
        pg_sys::FreeTriggerDesc(list);
        listed
    })
}
