//! `segid.void`, which records why no row has a number.

use super::explanations;
use super::fields::{Number, Spelling, StoredId};
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{Catalog, definitions, segments};
use crate::error::{Error, Result, excerpt};
use crate::format::template::Field;
use crate::gapless;

/// Returns false if it is void already.
pub fn void(
    catalog: &Catalog,
    name: &str,
    id: String,
    reason: &str,
    scope: Option<&str>,
) -> Result<bool> {
    let definition = definitions::lock(catalog, name)?;
    let (generator, spec, note) =
        (&definition.generator, &definition.generator.spec, reason.trim());
    generator.require_traceable("segid.void")?;
    if note.is_empty() {
        return Err(Error::option("reason", reason, "Say why the number is void."));
    }
    let given = scope.map(str::trim).filter(|scope| !scope.is_empty());
    if given.is_some() || !generator.template.has(&Field::Scope) {
        generator.scope(given)?;
    }
    let (name, format) = (spec.name.clone(), spec.format.clone());
    let read = |spelling| Number::of(&definition, id.trim(), given, spelling);
    let number = read(Spelling::Exact)?.or(read(Spelling::AsNumber)?);
    let stored = StoredId { id: id.trim().into(), scope: given.map(String::from) };
    if number.is_none() && stored.has_ended(&definition)? {
        let hint = "Its series has ended, and only numbers of the present one can be void.";
        return Err(Error::option("id", id, hint));
    }
    let number = number.ok_or_else(|| Error::InvalidId { name, id: excerpt(&id), format })?;
    if let Some(other) = given.filter(|&given| given != number.scope) {
        let hint = format!("The ID shows the scope \"{}\". Leave scope out.", number.scope);
        return Err(Error::option("scope", other, hint));
    }

    let (at, start) = (number.address(), number.definition.generator.spec.start);
    gapless::write(catalog, at)?;
    let began = segments::began_after(catalog, at)?;
    let start = began.map_or(start, |last| start.min(last.saturating_add(1).value()));
    let reserved = segments::max_id(catalog, at)?;
    if !reserved.is_some_and(|last| (start..=last.value()).contains(&number.value)) {
        return Err(Error::NotIssued { name: spec.name.clone(), id }.into());
    }
    if explanations::is_void(spec, at, number.value)? {
        return Ok(false);
    }
    let mut entry = Entry::new(Action::Void, spec, at.scope, at.period, note.into());
    entry.explain(number.value..=number.value)?;
    entry.record().map(|()| true)
}
