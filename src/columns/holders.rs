//! The columns whose rows hold a generator's numbers.

use std::rc::Rc;

use super::facts::{self, Content, Source};
use super::fields::Fields;
use super::listing;
use super::numbered::{Kind, Numbered};
use super::reading::CounterRef;
use crate::catalog::generators::Definition;
use crate::catalog::privileges;
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::user_table::Table;

/// The generator's `segid.columns`, to be read for one scope or else for all. Also returns the
/// columns that name it and do not count, since their owner lacks the rights.
pub fn sources(generator: &Generator, scope: Option<&str>) -> Result<(Vec<Source>, Vec<Numbered>)> {
    let (own, ignored): (Vec<_>, Vec<_>) =
        columns(generator)?.partition(listing::has_rightful_owner);
    let source = |one: Numbered| {
        source(generator, one, |table, fields| Source::of_scope(table, fields, scope))
    };
    Ok((own.into_iter().map(source).collect::<Result<_>>()?, ignored))
}

/// All that may hold a number: also an attached column whose owner has lost its rights, and the rows
/// of a scope however many spaces stand around it.
pub fn all_sources(generator: &Generator, scope: Option<&str>) -> Result<Vec<Source>> {
    columns(generator)?
        .filter(|one| one.kind == Kind::Attached || listing::has_rightful_owner(one))
        .map(|one| {
            source(generator, one, |table, fields| Source::numbered_rows(table, fields, scope))
        })
        .collect()
}

fn columns(generator: &Generator) -> Result<impl Iterator<Item = Numbered>> {
    Ok(listing::all()?.into_iter().filter(|one| one.generator == generator.name()))
}

fn source(
    generator: &Generator,
    one: Numbered,
    rows: impl Fn(Table, &Fields) -> Result<Source>,
) -> Result<Source> {
    if generator.spec.scoped
        && !generator.template.has(&Field::Scope)
        && one.roles.scopes.is_empty()
    {
        return Err(Error::ScopeNotStored(one.describe()?).into());
    }
    let mut source = rows(one.table, &one.fields(one.table)?)?;
    source.when_values = one.attachment.when_values;
    if one.kind == Kind::Attached && privileges::may_manage(generator.name()) {
        source.reader = Some(one.table.owner()?);
    }
    Ok(source)
}

/// Visits each number of one counter that a row holds now, and the column that has it.
pub fn each_held(
    base: &Rc<Definition>,
    sources: &[Source],
    counter: &CounterRef,
    mut visit: impl FnMut(Value, &Source) -> Result<()>,
) -> Result<()> {
    facts::with_snapshot(sources, |now| {
        sources.iter().try_for_each(|source| {
            source.each(now, base, |content| match content {
                Content::Number(number, _) if number.counter == *counter => {
                    visit(number.value, source)
                }
                _ => Ok(()),
            })
        })
    })
}
