//! Whether an attached column suits its generator.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::listing;
use super::plan::Plan;
use crate::catalog::{Catalog, segments};
use crate::draw::open_generator::OpenGenerator;
use crate::draw::sample::{now, sample};
use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::column::{Column, Kind};
use crate::pg::{report, rights, settings};
use crate::time::calendar::{Date, Part};

/// Refuses options of an attachment that rule out this definition.
pub fn check_options(generator: &Generator, plan: &Plan) -> Result<()> {
    let (fields, roles) = (&plan.fields, plan.fields.roles());
    let name_of = |&index: &usize| fields.columns()[index].name.as_str();
    generator.scope(roles.scopes.first().map(name_of))?;
    if let Some(column) = roles.date.as_ref().map(name_of)
        && generator.template.parts().any(Part::is_time_of_day)
    {
        let hint = "The format shows the time of the draw. Attach the column without date_col.";
        return Err(Error::option("date_col", column, hint));
    }
    if plan.attachment.in_order
        && (roles.date.is_none() || !generator.spec.gapless || plan.attachment.at_commit)
    {
        let hint = "It needs date_col and a gapless generator, and rules out at_commit.";
        return Err(Error::option("in_order", true, hint));
    }
    match fields.numbered().kind() {
        Kind::Integer => generator.check_numeric(if generator.spec.scoped { "1" } else { "" }),
        _ => Ok(()),
    }
}

/// [`check_next`] for all of a generator's columns. A scope needs only one that its IDs fit, since
/// the others may be meant for other scopes.
pub fn check_next_in_all(
    generator: &Generator,
    plans: &[Plan],
    counter: (Option<&str>, Option<Date>),
) -> Result<()> {
    let mut errors =
        Vec::from_iter(plans.iter().filter_map(|plan| check_next(generator, plan, counter).err()));
    if generator.spec.scoped && errors.len() < plans.len() {
        errors.drain(..).for_each(|error| warn(&error));
    }
    errors.pop().map_or(Ok(()), Err)
}

fn warn(error: &Error) {
    let words = error.report();
    report::warning(words.message, &words.hint);
}

/// Refuses unless the next ID of a scope, or else of the generator, fits the column.
///
/// Scopes can have IDs of many lengths. So without one, this judges the first ID of the shortest,
/// and only warns if some scope has a counter or settings by which it may do better.
pub fn check_next(
    generator: &Generator,
    plan: &Plan,
    (scope, on_date): (Option<&str>, Option<Date>),
) -> Result<()> {
    let (catalog, column) = (Catalog::get()?, plan.fields.numbered());
    let check = |id: String| {
        let is_integer = column.kind() == Kind::Integer;
        if is_integer {
            generator.check_leading_zero(id.as_bytes())?;
        }
        if column.has_room_for(&id) {
            return Ok(());
        }
        Err(Error::ColumnTooSmall { column: plan.describe(), id, is_integer }.into())
    };
    if !catalog.is_member() && (scope.is_some() || !generator.spec.scoped) {
        let peek = || OpenGenerator::peek(generator.name(), scope, on_date);
        return rights::acting_as(plan.owner, peek).and_then(check);
    }
    match sample(generator, scope).map_or(Ok(()), check) {
        Err(error) if catalog.is_member() || segments::has_scopes(&catalog, generator.name())? => {
            warn(&error);
            Ok(())
        }
        result => result,
    }
}

/// How far counters can go before their IDs outgrow an attached column.
#[derive(Default)]
pub struct Room {
    columns: RefCell<BTreeMap<String, Vec<Column>>>,
    /// By the generator's name, the format and the length of the scope.
    lasts: RefCell<BTreeMap<(String, String, usize), Value>>,
}

impl Room {
    pub fn last_of(&self, generator: &Generator, scope: &str) -> Result<Value> {
        let (name, mut columns) = (generator.name(), self.columns.borrow_mut());
        if !columns.contains_key(name) {
            let own =
                listing::attached(name)?.into_iter().map(|one| one.table.column(&one.columns[0]));
            columns.insert(name.into(), own.collect::<Result<_>>()?);
        }
        if columns[name].is_empty() || !generator.can_adopt() {
            return Ok(generator.last());
        }
        let (moment, node) = (now(generator)?, settings::node_id().unwrap_or_default());
        let fits = |value| {
            let id = generator.render(value, scope, moment, node);
            id.is_ok_and(|id| columns[name].iter().all(|column| column.has_room_for(&id)))
        };
        let search = || {
            let (mut low, mut high) = (Value(0), Value::MAX);
            while low < high {
                let middle = high - (high - low) / 2;
                if fits(middle) { low = middle } else { high = middle - 1 }
            }
            low
        };
        let key = (name.into(), generator.spec.format.clone(), scope.chars().count());
        Ok(generator.last().min(*self.lasts.borrow_mut().entry(key).or_insert_with(search)))
    }
}
