//! Numbering a row after it was stored, which with `at_commit` is when its transaction commits.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::plan::Plan;
use crate::catalog::segments::Address;
use crate::catalog::{Catalog, definitions, privileges};
use crate::error::{Error, Result};
use crate::gapless::{self, Counter};
use crate::pg::datum::Day;
use crate::pg::row::{Cells, Row, RowPlace};
use crate::pg::trigger::{Trigger, TriggerRow};
use crate::pg::{Local, clock, invalidation, rights, spi, undo};

/// A generator, a scope, and a period unless that is the one in which the transaction commits.
type Expected = (String, String, Option<Day>);

/// The gapless counters that this transaction is going to draw from.
static EXPECTED: Local<RefCell<BTreeSet<Expected>>> = Local(RefCell::new(BTreeSet::new()));

/// The key of the attachment, and the row, for which [`number`] is running its UPDATE.
static NUMBERING: Local<RefCell<Option<(String, RowPlace)>>> = Local(RefCell::new(None));

/// Notes the counter that a stored row will need. A row that cannot be numbered fails now, and not
/// at the commit.
pub fn expect(plan: &Plan, row: &dyn Cells) -> Result<()> {
    let definition = plan.definition()?;
    let (generator, scope) = (&definition.generator, plan.listed.required_scope(row)?);
    let date = plan.listed.date(row, || Ok(definition.clone()))?;
    let scope = generator.scope(scope.as_deref())?.to_owned();
    rights::acting_as(plan.owner, || privileges::require_usage(generator))?;
    let of_scope = definitions::of_scope(&definition, &scope)?;
    let period = date.map(|date| Day::of(of_scope.generator.period(date)));
    let expected = (generator.name().to_owned(), scope, period);
    if generator.spec.gapless && EXPECTED.0.borrow_mut().insert(expected.clone()) {
        undo::on_rollback(move || _ = EXPECTED.0.borrow_mut().remove(&expected));
    }
    Ok(())
}

/// Takes hold of the expected counters in the order of their keys, so that two transactions which
/// stored their rows in different orders do not deadlock.
fn hold_expected() -> Result<()> {
    let expected = EXPECTED.0.take();
    if !expected.is_empty() {
        let undo = expected.clone();
        undo::on_rollback(move || EXPECTED.0.borrow_mut().extend(undo));
    }
    // A single counter is best held as late as possible, which is by the draw.
    if expected.len() < 2 {
        return Ok(());
    }
    let find = |name: &str, scope: &str| {
        definitions::find(name)?.map(|base| definitions::of_scope(&base, scope)).transpose()
    };
    let (mut counters, now) = (BTreeSet::new(), clock::now());
    for (name, scope, period) in expected {
        if let Some(definition) = find(&name, &scope)? {
            let current = Day::of(definition.generator.period(definition.today(now)?));
            counters.insert((name, scope, period.unwrap_or(current)));
        }
    }
    for (name, scope, period) in &counters {
        while let Some(definition) = find(name, scope)?
            && definition.generator.spec.gapless
            && let (catalog_version, catalog) = (invalidation::catalog_version(), Catalog::get()?)
            && let counter = Counter::at(&catalog, Address { name, scope, period: *period })
            && gapless::hold(&counter, &catalog, catalog_version, &definition.generator)?.is_none()
        {
        }
    }
    Ok(())
}

/// Numbers the row that the trigger fired for, unless it has been deleted, has become a draft again
/// or has got a number since. The UPDATE changes nothing by itself; the trigger `number` draws.
pub fn number(plan: &Plan, trigger: &Trigger) -> Result<()> {
    hold_expected()?;
    let Some(row) = trigger.latest_row() else { return Ok(()) };
    if plan.fields.id(&row).is_some() || !plan.is_due(&plan.fields, &row) {
        return Ok(());
    }
    let (table, column) = (trigger.table(), plan.fields.numbered().quoted());
    let sql = format!(
        "UPDATE ONLY {} SET {column} = {column} WHERE ctid OPERATOR(pg_catalog.=) $1 \
         RETURNING {column}",
        table.quoted()?
    );
    let _outer = Restore(NUMBERING.0.replace(Some((plan.attachment.key.clone(), row.place()))));
    let has_number = |row: &Row| plan.listed.numbered().is_in(row) && plan.listed.id(row).is_some();
    let update = || spi::on_row(&sql, row.place(), has_number);
    let stored = rights::firing_triggers_as(table.owner()?, &plan.table.schema()?, update);
    if stored == [true] { Ok(()) } else { Err(Error::NumberNotStored(plan.describe()).into()) }
}

/// Whether the update of this row is the one that [`number`] runs.
pub fn is_numbering(plan: &Plan, old: &TriggerRow) -> bool {
    let numbering = NUMBERING.0.borrow();
    numbering.as_ref().is_some_and(|(key, row)| *key == plan.attachment.key && *row == old.place())
}

/// Puts back what [`NUMBERING`] held before, also after an error.
struct Restore(Option<(String, RowPlace)>);

impl Drop for Restore {
    fn drop(&mut self) {
        NUMBERING.0.replace(self.0.take());
    }
}
