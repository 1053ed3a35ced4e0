//! `segid.void`, which records why no row has a number.

use std::rc::Rc;

use super::findings::Reason;
use super::reading::{CounterRef, Number};
use super::{explanations, holders};
use crate::catalog::generators::Definition;
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{Catalog, definitions, segments};
use crate::counter::advance::first_unissued;
use crate::counter::shared::key::CounterKey;
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::generator::Spelling;
use crate::number::Value;
use crate::pg::spi;

/// Returns false if it is void already.
pub fn void(
    catalog: &Catalog,
    name: &str,
    id: String,
    reason: &str,
    scope: Option<&str>,
) -> Result<bool> {
    let base = definitions::lock(catalog, name)?;
    let (generator, note) = (&base.generator, reason.trim());
    generator.require_traceable("segid.void")?;
    if note.is_empty() {
        return Err(Error::option("reason", reason, "Say why the number is void."));
    }
    let given = scope.map(str::trim).filter(|scope| !scope.is_empty());
    if given.is_some() || !generator.template.has(&Field::Scope) {
        generator.scope(given)?;
    }
    let number =
        Number::of(&base, &generator.with_leading_zeros(id.trim()), given, Spelling::Padded)?
            .map_err(|unread| unread.error(&base, &id))?;
    let Number { counter, value, .. } = &number;
    if let Some(other) = given.filter(|_| !number.is_of(given)) {
        let hint = format!("The ID shows the scope \"{}\". Leave scope out.", counter.scope);
        return Err(Error::option("scope", other, hint));
    }
    if !is_issued(catalog, &number)? {
        return Err(Error::NotIssued { name: name.into(), id }.into());
    }
    let own_scope = Some(&*counter.scope).filter(|scope| !scope.is_empty());
    holders::each_held(
        &base,
        &holders::all_sources(generator, own_scope)?,
        counter,
        |held, source| {
            let refusal = || Error::NumberHeld { id: id.clone(), column: source.describe() };
            if held == *value { Err(refusal().into()) } else { Ok(()) }
        },
    )?;
    let mut is_void = false;
    each_explained(&base, counter, &[Reason::Void], |void| is_void |= void == *value)?;
    if is_void {
        return Ok(false);
    }
    let entry =
        Entry::new(Action::Void, &generator.spec, &counter.scope, counter.period, note.into());
    let mut entry = counter.mark(entry);
    entry.explain(*value..=*value)?;
    entry.record().map(|()| true)
}

/// Visits the last number of each range of a counter that is absent for one of these reasons.
pub fn each_explained(
    base: &Rc<Definition>,
    counter: &CounterRef,
    reasons: &[Reason],
    mut visit: impl FnMut(Value),
) -> Result<()> {
    spi::with_snapshot(|now| {
        explanations::each(
            now,
            base,
            Some(&counter.scope),
            |_| false,
            |own, _, explanation| {
                if own == counter && reasons.contains(&explanation.reason) {
                    visit(explanation.last);
                }
                Ok(())
            },
        )
    })
}

/// Whether its counter has reached it. This locks a gapless counter, so that nobody can rewind that
/// or supply the number before the transaction ends.
fn is_issued(catalog: &Catalog, Number { counter, value, .. }: &Number) -> Result<bool> {
    let (generator, start) = (&counter.definition.generator, counter.series().terms.start);
    let last = if counter.has_ended() {
        match counter.numbers_at_end()? {
            None if !counter.series().is_recorded => return Ok(true),
            numbers => numbers.map(|(_, last)| last),
        }
    } else {
        if generator.spec.gapless {
            let key = CounterKey::new(catalog, generator, &counter.scope, counter.period);
            first_unissued(catalog, generator, &key)?;
        }
        segments::max_id(catalog, counter.address())?.map(|last| last.value())
    };
    let first = counter.first()?.map_or(start, |first| first.min(start));
    Ok(last.is_some_and(|last| (first..=last).contains(value)))
}
