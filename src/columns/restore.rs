//! Rows that `pg_restore` loads while an attachment's triggers are in place.
//!
//! A data-only restore does that. So does a parallel one, which waits for a table's own rows before
//! it makes the triggers, but not for the rows of its partitions.

use super::numbered;
use crate::error::Result;
use crate::pg::trigger::Trigger;
use crate::pg::{rights, settings};

/// What a statement's inserts into one table are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restore {
    No,
    /// A restore's rows. Their IDs count as supplied, but a row without one is left so, since the
    /// dump's counters may be yet to come.
    Rows,
    /// The rows of a partition, which the restore was to load before it made the triggers.
    BeforeTriggers,
}

impl Restore {
    pub fn of(trigger: &Trigger) -> Result<Self> {
        // An owner gains nothing by posing as a restore, since it can disable the triggers.
        if !settings::application_is(c"pg_restore")
            || !rights::session_has_rights_of(trigger.table().owner()?)
        {
            return Ok(Self::No);
        }
        // A parallel restore empties only the tables that it has made. If the partition is also
        // older than the attachment, then this restore has made that too.
        let listed = trigger.listed();
        let is_early = listed.is_copy
            && trigger.was_table_emptied()
            && numbered::is_as_old_as_on_ancestors(trigger.table(), &listed.name)?;
        Ok(if is_early { Self::BeforeTriggers } else { Self::Rows })
    }

    /// Whether an inserted row is stored as it is, with no number drawn or followed.
    pub fn leaves_alone(self, has_id: impl FnOnce() -> Result<bool>) -> Result<bool> {
        Ok(match self {
            Self::No => false,
            Self::Rows => !has_id()?,
            Self::BeforeTriggers => true,
        })
    }
}
