//! A generator's attached columns, when it is altered or one of its counters is moved or dropped.

use super::adopt::move_counters;
use super::facts::{self, Content, Source};
use super::plan::Plan;
use super::reading::CounterRef;
use super::{catch_up, fit, listing};
use crate::catalog::{Catalog, attachments, definitions};
use crate::error::{Error, Result, excerpt};
use crate::generator::Generator;
use crate::pg::{invalidation, rights, spi};
use crate::time::calendar::Date;

/// A stored value that the generator could not issue may be one of its IDs now, and must not be
/// issued again. The column must also have room for the next ID. The alteration's locks keep
/// `attach` out.
pub fn after_alteration(
    catalog: &Catalog,
    (old, new): (&Generator, &Generator),
    scope: Option<&str>,
) -> Result<()> {
    let (name, reach) =
        (new.name(), |one: &Generator| (one.spec.start, one.limit(), one.spec.max_length));
    let plans = plans(name)?;
    listing::leave_ignored_unread(catalog, name)?;
    plans.iter().try_for_each(|plan| fit::check_options(new, plan))?;
    if plans.is_empty() || (old.is_free_change(new) && reach(old) == reach(new)) {
        return Ok(());
    }
    invalidation::forget();
    if new.can_adopt() {
        for plan in &plans {
            let (base, source) = (
                definitions::require(name)?,
                Source::numbered_rows(plan.table, &plan.fields, scope)?,
            );
            rights::as_role(plan.owner, || move_counters(catalog, &base, source))?;
        }
    } else {
        attachments::add_all_unread(catalog, name)?;
        catch_up::read(name, None)?;
    }
    fit::check_next_in_all(new, &plans, (scope, None))
}

pub fn after_advance(generator: &Generator, counter: (Option<&str>, Option<Date>)) -> Result<()> {
    fit::check_next_in_all(generator, &plans(generator.name())?, counter)
}

/// Waits for the rows that have drawn from a generator and are not committed. Those of a gapless one
/// hold their counters, for which a drop waits by itself.
pub fn before_drop(name: &str) -> Result<()> {
    listing::leave_ignored_unread(&*Catalog::get()?, name)?;
    if definitions::find(name).ok().flatten().is_none_or(|found| found.generator.spec.gapless) {
        return Ok(());
    }
    plans(name)?.iter().try_for_each(|plan| {
        let lock = format!("LOCK TABLE {} IN SHARE MODE", plan.table.quoted()?);
        rights::as_role(plan.owner, || spi::command(&lock));
        Ok(())
    })
}

/// Refuses if a row has a number of one of a scope's counters that `is_dropped` accepts.
pub fn refuse_held(
    what: &'static str,
    (name, scope): (&str, &str),
    is_dropped: impl Fn(&CounterRef) -> bool,
) -> Result<()> {
    plans(name)?.iter().try_for_each(|plan| {
        let only = Some(scope).filter(|scope| !scope.is_empty());
        let mut source = Source::numbered_rows(plan.table, &plan.fields, only)?;
        source.reader = Some(plan.owner);
        let (base, column) = (definitions::require(name)?, plan.describe());
        let refuse = |content| match content {
            Content::Number(number, row)
                if number.counter.scope == scope && is_dropped(&number.counter) =>
            {
                Err(Error::HoldsNumbers { what, column: column.clone(), id: excerpt(&row.id) }
                    .into())
            }
            _ => Ok(()),
        };
        facts::with_snapshot(std::slice::from_ref(&source), |now| source.each(now, &base, refuse))
    })
}

fn plans(name: &str) -> Result<Vec<Plan>> {
    listing::attached(name)?.iter().map(|one| Plan::of_column(one, one.table)).collect()
}
