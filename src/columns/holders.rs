//! The columns whose rows hold a generator's numbers.

use std::rc::Rc;

use super::facts::{self, Content, Source};
use super::listing;
use super::numbered::{Kind, Numbered};
use super::reading::CounterRef;
use crate::catalog::generators::Definition;
use crate::catalog::privileges;
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::generator::Generator;
use crate::number::Value;

/// The generator's `segid.columns`, to be read for one scope or else for all. Also returns the
/// columns that name it and do not count, since their owner lacks the rights.
pub fn sources(generator: &Generator, scope: Option<&str>) -> Result<(Vec<Source>, Vec<Numbered>)> {
    let needs_scope = generator.spec.scoped && !generator.template.has(&Field::Scope);
    let own = listing::all()?.into_iter().filter(|one| one.generator == generator.name());
    let (own, ignored): (Vec<_>, Vec<_>) = own.partition(listing::has_rightful_owner);
    let source = |one: Numbered| {
        if needs_scope && one.roles.scopes.is_empty() {
            return Err(Error::ScopeNotStored(one.describe()?).into());
        }
        let fields = one.fields(one.table)?;
        let mut source = Source::of_scope(one.table, &fields, scope)?;
        source.when_values = one.attachment.when_values;
        if one.kind == Kind::Attached && privileges::may_manage(generator.name()) {
            source.reader = Some(one.table.owner()?);
        }
        Ok(source)
    };
    Ok((own.into_iter().map(source).collect::<Result<_>>()?, ignored))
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
