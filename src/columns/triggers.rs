//! What the triggers of an attachment do when they fire.

use super::pending_row::{self, Unused};
use super::plan::Plan;
use super::restore::Restore;
use super::{commit, removal};
use crate::error::{Error, Result};
use crate::pg::function::CallSite;
use crate::pg::row_version::Passed;
use crate::pg::trigger::{Event, Trigger, TriggerResult};

pub type Site<'call> = CallSite<'call, (Unused, Restore, Passed)>;

pub fn fire<'call>(trigger: Trigger<'call>, site: Site<'call>) -> Result<TriggerResult<'call>> {
    let plan = || Plan::of(&trigger);
    let kept =
        || site.recall_or(|| Ok((Unused::default(), Restore::of(&trigger)?, Passed::default())));
    if let Some(row) = trigger.new_row() {
        let (unused, restore, _) = kept()?;
        if trigger.old_row().is_none()
            && restore.leaves_alone(|| Ok(plan()?.fields.id(&row).is_some()))?
        {
            return Ok(row.store());
        }
        return Ok(pending_row::begin(plan()?, unused, site.call, row, trigger.old_row())?.store());
    }
    match trigger.event() {
        // The triggers `deleted` and `truncate` name an UPDATE only to list their columns.
        Event::AfterRowStored if trigger.argument_count() > 1 => {}
        Event::Statement => {}
        Event::AfterRowStored => commit::number(plan()?, &trigger, kept()?.2)?,
        Event::AfterRowDeleted => {
            removal::after_delete(&*plan()?, &trigger.old_row().expect("a row was deleted"))?;
        }
        Event::BeforeTruncate => removal::before_truncate(&*plan()?)?,
        Event::Other => return Err(Error::BrokenAttachment.into()),
    }
    Ok(trigger.done())
}
