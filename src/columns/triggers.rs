//! The functions that the triggers of an attachment call.

use super::passage::{self, Unused};
use super::plan::Plan;
use super::restore::Restore;
use super::{commit, removal};
use crate::error::{Error, Result};
use crate::pg::function::{CallSite, ResultMemory, sql_function};
use crate::pg::trigger::{Event, Trigger, TriggerResult};
use crate::pg::variadic::Variadic;

#[sql_function]
fn attached<'call>(
    trigger: Option<Trigger<'call>>,
    memory: ResultMemory<'call>,
    site: CallSite<'call, (Unused, Restore)>,
) -> Result<TriggerResult<'call>> {
    let trigger = trigger.ok_or(Error::BrokenAttachment)?;
    let plan = || Plan::of(&trigger);
    if let Some(row) = trigger.new_row() {
        if site.recall().is_none() {
            site.remember((Unused::default(), Restore::of(&trigger)?))?;
        }
        let (unused, restore) = site.recall().expect("just remembered").clone();
        if trigger.old_row().is_none()
            && restore.leaves_alone(|| Ok(plan()?.fields.id(&row).is_some()))?
        {
            return Ok(row.store());
        }
        return Ok(passage::begin(plan()?, unused, memory, row, trigger.old_row())?.store());
    }
    match trigger.event() {
        // The triggers `deleted` and `truncate` name an UPDATE only to list their columns.
        Event::AfterRowStored if trigger.argument_count() > 1 => {}
        Event::Statement => {}
        Event::AfterRowStored => commit::number(&*plan()?, &trigger)?,
        Event::AfterRowDeleted => {
            removal::after_delete(&*plan()?, &trigger.old_row().expect("a row was deleted"))?;
        }
        Event::BeforeTruncate => removal::before_truncate(&*plan()?)?,
        Event::Other => return Err(Error::BrokenAttachment.into()),
    }
    Ok(trigger.done())
}

/// The condition of the trigger `stored`. PostgreSQL evaluates it as soon as a row is stored, while
/// the trigger itself would fire only at the end of the statement.
#[sql_function]
fn still_needs_number<'call>(fields: Variadic<'call>, memory: ResultMemory<'call>) -> Result<bool> {
    passage::end(memory, &fields)
}
