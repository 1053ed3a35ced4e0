//! A value that the client gives or edits in an attached column.

use super::attachment::Supplied;
use super::fields::StoredId;
use super::follow::{Cause, follow};
use super::in_order;
use super::plan::Plan;
use crate::catalog::definitions;
use crate::error::{Error, Result, excerpt};
use crate::pg::clock;
use crate::pg::datum::Day;
use crate::pg::row::Cells;

/// Checks a row that has an ID which was not drawn for it. `before` is the row before an update, if
/// it had an ID, and that ID. A new value is judged only once its row is stored, since an upsert may
/// never store it.
pub fn before_store(
    plan: &Plan,
    (row, stored): (&dyn Cells, &StoredId),
    before: Option<(&dyn Cells, &StoredId)>,
) -> Result<()> {
    let is_refused = plan.attachment.supplied == Supplied::Refuse;
    match before {
        Some((old, former)) if former == stored => {
            if plan.attachment.in_order {
                in_order::refuse_other_day(plan, (row, old), stored)?;
            }
            let is_moved = is_refused && has_other_period(plan, row, (old, former))?;
            if is_moved { Err(refusal(plan, stored)) } else { Ok(()) }
        }
        _ if is_refused => Ok(()),
        _ => plan.fields.scope(row).and_then(|_| follow(plan, stored, Cause::Arriving)),
    }
}

/// Refuses or follows the value of a row that has been stored.
pub fn after_store(plan: &Plan, stored: &StoredId) -> Result<()> {
    match plan.attachment.supplied {
        Supplied::Follow => follow(plan, stored, Cause::Supplied),
        Supplied::Refuse => Err(refusal(plan, stored)),
    }
}

fn refusal(plan: &Plan, stored: &StoredId) -> Box<Error> {
    Error::SuppliedValue { column: plan.describe(), id: excerpt(&stored.id) }.into()
}

/// Whether an update takes a row with the ID `former` to another scope or period.
pub fn moves(plan: &Plan, row: &dyn Cells, (old, former): (&dyn Cells, &StoredId)) -> Result<bool> {
    Ok(plan.fields.scope(row)? != former.scope || has_other_period(plan, row, (old, former))?)
}

fn has_other_period(
    plan: &Plan,
    row: &dyn Cells,
    (old, former): (&dyn Cells, &StoredId),
) -> Result<bool> {
    let fields = &plan.fields;
    if fields.when(row) == fields.when(old) {
        return Ok(false);
    }
    let base = plan.definition()?;
    let definition = definitions::of_scope(&base, former.scope.as_deref().unwrap_or_default())?;
    let period = |date| Day::of(definition.generator.period(date));
    let date_of = |row: &dyn Cells| fields.date(row, || Ok(base.clone()));
    let after = period(date_of(row)?.map_or_else(|| definition.today(clock::now()), Ok)?);
    // The ID shows the period that it was numbered in, which an older row's date may not match.
    let shown = fields.number(&base, former)?.map(|number| number.counter.period);
    let before = [date_of(old).ok().flatten().map(period), shown];
    Ok(before != [None, None] && !before.contains(&Some(after)))
}
