//! The trigger `segid.assign`.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::generator::clean_name;
use crate::pg::column::{Column, Kind};
use crate::pg::function::{CallSite, sql_function};
use crate::pg::transaction;
use crate::pg::trigger::{Trigger, TriggerResult, TriggerRow, When};
use crate::runtime::cursors::Cursor;
use crate::runtime::cursors::definitions;
use crate::time::calendar::{Date, Moment};
use crate::time::zone::Zone;

/// The trigger's arguments, looked up in its table.
struct Plan {
    target: Column,
    name: String,
    scope: Option<Column>,
    date: Option<Column>,
}

#[sql_function]
fn assign<'call>(
    trigger: Option<Trigger<'call>>,
    site: CallSite<'call, Rc<Plan>>,
) -> Result<TriggerResult<'call>> {
    let trigger = trigger.ok_or(Error::Trigger("must be called as a trigger"))?;
    let row = trigger
        .new_row()
        .ok_or(Error::Trigger("must fire for each row, before an insert or update"))?;
    // Each partition has a call site of its own.
    if site.recall().is_none() {
        site.remember(Rc::new(Plan::new(&trigger)?))?;
    }
    let plan = site.recall().expect("just remembered").clone();
    if !row.is_empty(&plan.target) {
        return Ok(row.store());
    }

    transaction::require_writable("segid.assign")?;
    let scope = plan.scope.as_ref().and_then(|column| row.shown(column));
    loop {
        let cursor = Cursor::open(&plan.name, scope.as_deref(), plan.date(&row)?)?;
        if plan.target.kind == Kind::Integer {
            cursor.check_numeric()?;
        }
        if let Some(value) = cursor.next()? {
            let id = cursor.render(value, |id| Ok(String::from_utf8_lossy(id).into_owned()))?;
            return Ok(row.with(&plan.target, &id).store());
        }
    }
}

impl Plan {
    fn new(trigger: &Trigger) -> Result<Self> {
        let (arguments, table) = (trigger.arguments(), trigger.table());
        if !(2..=4).contains(&arguments.len()) {
            return Err(Error::Trigger("takes two to four arguments").into());
        }
        let column = |name: &String| match table.column(name)? {
            column if column.is_generated => Err(Error::GeneratedColumn(column.name).into()),
            column => Result::<_>::Ok(column),
        };
        let optional = |i: usize| {
            let name = arguments.get(i).filter(|name| !name.trim().is_empty());
            name.map(column).transpose()
        };
        Ok(Self {
            target: column(&arguments[0])?.for_ids()?,
            name: clean_name(Some(&arguments[1]))?.into(),
            scope: optional(2)?.map(Column::for_scopes).transpose()?,
            date: optional(3)?.map(Column::for_dates).transpose()?,
        })
    }

    fn date(&self, row: &TriggerRow) -> Result<Option<Date>> {
        let Some(column) = &self.date else { return Ok(None) };
        let local = match row.when(column) {
            None => return Ok(None),
            Some(When::Day(day)) => return super::on_date(Some(day)),
            Some(When::Local(local)) => local,
            Some(When::Instant(instant)) => {
                definitions::for_drawing(&self.name)?.zone.local(instant)
            }
        };
        let out_of_range = || Error::DateOutOfRange {
            what: "the date",
            value: row.shown(column).unwrap_or_default(),
        };
        Ok(Some(Moment::from_local(local).ok_or_else(out_of_range)?.date))
    }
}
