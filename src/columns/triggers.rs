//! What the triggers of an attachment do when they fire.

use super::pending_row::{self, Unused};
use super::plan::{Plan, has_options};
use super::{commit, removal, unseen};
use crate::error::{Error, Result};
use crate::pg::function::CallSite;
use crate::pg::row_version::Passed;
use crate::pg::trigger::{Event, Trigger, TriggerResult};
use crate::pg::trigger_list;

pub type Site<'call> = CallSite<'call, (Unused, Passed)>;

pub fn fire<'call>(trigger: Trigger<'call>, site: Site<'call>) -> Result<TriggerResult<'call>> {
    let plan = || Plan::of(&trigger);
    let kept = || site.recall_or(|| Ok(Default::default()));
    if let Some(row) = trigger.new_row() {
        if unseen::take(&trigger, &row)? {
            return Ok(row.store());
        }
        return Ok(pending_row::begin(plan()?, kept()?.0, site.call, row, &trigger)?.store());
    }
    match trigger.event() {
        // The triggers `deleted` and `truncate` name an UPDATE only to list their columns.
        Event::AfterRowStored if trigger.argument_count() > 1 => {}
        Event::Statement => {}
        Event::AfterRowStored => commit::number(plan()?, &trigger, kept()?.1)?,
        Event::AfterRowDeleted => {
            removal::after_delete(&*plan()?, &trigger.old_row().expect("a row was deleted"))?;
        }
        Event::BeforeTruncate if is_attached(&trigger) => removal::before_truncate(&*plan()?)?,
        Event::BeforeTruncate => {}
        Event::Other => return Err(Error::BrokenAttachment.into()),
    }
    Ok(trigger.done())
}

/// A partition's own trigger for TRUNCATE stays when its parent's triggers are disabled, and when a
/// dump has it without its parent.
fn is_attached(trigger: &Trigger) -> bool {
    let (own, all) = (trigger.listed(), trigger_list::calling(trigger.table(), trigger.function()));
    all.iter().any(|other| other.key() == own.key() && has_options(other) && other.is_enabled)
}
