//! The option `in_order`, by which the dates of a counter's rows never fall.

use super::fields::StoredId;
use super::plan::Plan;
use super::reading::CounterRef;
use crate::catalog::{Catalog, attachments, segments};
use crate::error::{Error, Result, excerpt};
use crate::gapless;
use crate::pg::clock;
use crate::pg::datum::Day;
use crate::pg::row::Cells;
use crate::time::calendar::Date;

/// Has the latest dates read from the rows anew, so that those of deleted rows no longer count.
pub fn begin(catalog: &Catalog, name: &str) -> Result<()> {
    gapless::write_all(catalog, name, None)?;
    segments::forget_latest_days(catalog, name)?;
    attachments::add_all_unread(catalog, name)
}

/// Judges a row that has just been stored with a new number, whose counter is held. The rows that
/// came unseen must have been read.
pub fn after_store(plan: &Plan, row: &dyn Cells, stored: &StoredId) -> Result<()> {
    let base = plan.definition()?;
    let Some(number) = plan.listed.own_number(&base, stored)? else { return Ok(()) };
    let today = || number.counter.definition.today(clock::now());
    let date = plan.listed.date(row, || Ok(base.clone()))?.map_or_else(today, Ok)?;
    match latest(&number.counter)? {
        Some(latest) if date < latest => {
            Err(Error::OutOfOrder { column: plan.describe(), date, latest }.into())
        }
        _ => raise(plan, &number.counter, date),
    }
}

pub fn refuse_other_day(
    plan: &Plan,
    (row, old): (&dyn Cells, &dyn Cells),
    stored: &StoredId,
) -> Result<()> {
    let day = |row| plan.fields.date(row, || plan.definition());
    if plan.fields.when(row) == plan.fields.when(old) || Some(day(row)?) == day(old).ok() {
        return Ok(());
    }
    Err(Error::Redated { column: plan.describe(), id: excerpt(&stored.id) }.into())
}

pub fn raise(plan: &Plan, counter: &CounterRef, date: Date) -> Result<()> {
    if latest(counter)? >= Some(date) {
        return Ok(());
    }
    plan.require_managing_owner(&counter.definition.generator)?;
    let catalog = Catalog::get()?;
    gapless::write(&catalog, counter.address())?;
    segments::raise_latest_day(&catalog, counter.address(), Day::of(Some(date)))
}

fn latest(counter: &CounterRef) -> Result<Option<Date>> {
    Ok(segments::latest_day(&*Catalog::get()?, counter.address())?.and_then(Day::date))
}
