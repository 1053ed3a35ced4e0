//! Numbering rows after they were stored, which with `at_commit` is when their transaction commits.
//!
//! The numbering is an UPDATE that changes nothing by itself; the trigger `number` draws. A
//! transaction first locks all its waiting rows, and only then takes its counters. So it holds up no
//! other writer of a counter while it waits for a row.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::catch_up;
use super::plan::Plan;
use super::waiting::{self, Batch};
use crate::catalog::segments::Address;
use crate::catalog::{Catalog, definitions, privileges};
use crate::error::{Error, Result};
use crate::gapless::{self, Counter};
use crate::pg::datum::Day;
use crate::pg::row::{Cells, Row, RowPlace};
use crate::pg::row_version::{Passed, Versions};
use crate::pg::trigger::{Trigger, TriggerRow};
use crate::pg::{Local, clock, invalidation, rights, spi, statement_timeout, undo};

/// A generator, a scope, and a period unless that is the one in which the transaction commits.
type Expected = (String, String, Option<Day>);

/// The gapless counters that this transaction is going to draw from.
static EXPECTED: Local<RefCell<BTreeSet<Expected>>> = Local(RefCell::new(BTreeSet::new()));

/// The key of an attachment, and rows in the order of their places.
type Numbering = Option<(String, Rc<[RowPlace]>)>;

/// What [`update`] is numbering.
static NUMBERING: Local<RefCell<Numbering>> = Local(RefCell::new(None));

/// Notes a stored row for which the trigger `stored` is going to fire, and the counter that it will
/// need. A row that cannot be numbered fails now, and not at the commit. `old` is the row before an
/// update, unless that has moved it to another partition.
pub fn expect(plan: &Rc<Plan>, row: &dyn Cells, old: Option<RowPlace>) -> Result<()> {
    waiting::add(plan, old);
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
    BTreeSet::from_iter(expected.iter().map(|(name, ..)| &**name))
        .into_iter()
        .try_for_each(catch_up::before_commit)?;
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

/// Has the row that the trigger fired for numbered, with others that its statement stored. `passed`
/// is kept by the trigger's call site.
pub fn number(plan: Rc<Plan>, trigger: &Trigger, passed: Passed) -> Result<()> {
    waiting::fire(plan, trigger, passed).into_iter().try_for_each(|batch| {
        statement_timeout::during(|| {
            lock_waiting_rows();
            hold_expected()?;
            number_batch(batch)
        })
    })
}

/// False once the row has become a draft again, or has got a number.
fn still_waits(plan: &Plan, row: &Row) -> bool {
    plan.fields.id(row).is_none() && plan.is_due(&plan.fields, row)
}

fn lock_waiting_rows() {
    let mut passed_by_column = BTreeMap::<i32, Passed>::new();
    waiting::lock_updated(|plan, old| {
        let column = plan.fields.numbered();
        let passed = passed_by_column.entry(column.number()).or_default();
        Versions::of(plan.fired_on, |versions| {
            if let Some(row) = versions.latest(old, passed, |row| still_waits(plan, row)) {
                versions.lock_for_update(row, column);
            }
        });
    });
}

/// An UPDATE takes its rows in the order of their places. So a row that lies before the previous one
/// begins another UPDATE.
pub fn number_batch(Batch { plan, mut rows, passed, caller }: Batch) -> Result<()> {
    let mut rest = rows.iter_mut().peekable();
    while rest.peek().is_some() {
        let mut ascending = Vec::new();
        Versions::of(plan.fired_on, |versions| {
            while let Some(row) = rest.peek_mut() {
                if let Some(latest) = versions.latest(**row, &passed, |row| still_waits(&plan, row))
                {
                    if ascending.last().is_some_and(|&previous| latest <= previous) {
                        // It is looked up again from here, since the UPDATE's triggers may change it.
                        **row = latest;
                        break;
                    }
                    ascending.push(latest);
                }
                rest.next();
            }
        });
        if !ascending.is_empty() {
            rights::as_caller(caller.as_ref(), || update(&plan, ascending.into()))?;
        }
    }
    Ok(())
}

fn update(plan: &Plan, rows: Rc<[RowPlace]>) -> Result<()> {
    let (table, column) = (plan.fired_on.quoted()?, plan.fields.numbered().quoted());
    let sql = format!(
        "UPDATE ONLY {table} SET {column} = {column} WHERE ctid OPERATOR(pg_catalog.=) ANY ($1) \
         RETURNING {column}"
    );
    let _outer = Restore(NUMBERING.0.replace(Some((plan.attachment.key.clone(), rows.clone()))));
    let has_number = |row: &Row| plan.listed.numbered().is_in(row) && plan.listed.id(row).is_some();
    let is_stored = spi::count_on_rows(&sql, &rows, has_number)? == rows.len();
    if is_stored { Ok(()) } else { Err(Error::NumberNotStored(plan.describe()).into()) }
}

/// Whether the update of this row is the one that [`number`] runs.
pub fn is_numbering(plan: &Plan, old: &TriggerRow) -> bool {
    NUMBERING.0.borrow().as_ref().is_some_and(|(key, rows)| {
        *key == plan.attachment.key && rows.binary_search(&old.place()).is_ok()
    })
}

/// Puts back what [`NUMBERING`] held before, also after an error.
struct Restore(Numbering);

impl Drop for Restore {
    fn drop(&mut self) {
        NUMBERING.0.replace(self.0.take());
    }
}
