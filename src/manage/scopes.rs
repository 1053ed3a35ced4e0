//! `segid.alter_scope` and `segid.drop_scope`.

use std::rc::Rc;

use super::alteration::{Alteration, Stopped};
use super::options::{checked_sample, refuse_mistakes, warn_of_doubtful_zone};
use crate::catalog::generators::{self, Definition};
use crate::catalog::journal::{self, Action, Entry};
use crate::catalog::{Catalog, privileges, reservations, scopes};
use crate::columns::altered;
use crate::error::{Error, Result};
use crate::generator::{Options, Settings, looks_like_uuid};
use crate::pg::datum::Day;
use crate::pg::report;

/// Returns a sample ID.
pub fn alter(
    catalog: &Catalog,
    name: &str,
    scope: Option<&str>,
    mut given: Options,
    restarts: bool,
    inherit: &[String],
) -> Result<String> {
    let (base, scope) = lock("segid.alter_scope", catalog, name, scope)?;
    if given.format.is_none() && scope.to_ascii_lowercase().contains("{seq") {
        return Err(Error::option("scope", scope, "Give the scope first, and then its format."));
    }
    given.format = given.format.map(|format| format.trim().into());
    let old = scopes::definition(catalog, &base, &scope)?;
    let own =
        old.generator.settings.as_ref().map(|settings| settings.own.clone()).unwrap_or_default();
    let own = own.changed_by(&given, inherit)?;
    let new = base.generator.with_settings(&Settings::new(own.clone(), &old.generator.spec))?;
    if given.format.is_some() {
        refuse_mistakes(&new, Some(&old.generator))?;
    }
    let first = checked_sample(catalog, &new, Some(&old.generator), Some(&scope))?;

    let counters = Stopped::of_scope(catalog, &old, &scope)?;
    let alteration = Alteration::judge(catalog, old.clone(), &new, restarts, counters)?;
    alteration.apply(catalog)?;
    scopes::write(catalog, &base.generator.spec, &scope, &Settings::new(own, alteration.spec()))?;
    journal::record_settings(new.name(), &scope)?;
    altered::after_alteration(catalog, (&old.generator, &new), Some(&scope))?;
    if looks_like_uuid(&scope) && scope != scope.to_ascii_lowercase() {
        let message = format!("scope \"{scope}\" is not that of a uuid, which is in lower case");
        report::warning(message, "If the scope is a uuid, cast it with ::uuid.");
    }
    given.time_zone.iter().for_each(|zone| warn_of_doubtful_zone(zone));
    Ok(first)
}

/// Returns whether it had settings or counters.
pub fn remove(catalog: &Catalog, name: &str, scope: Option<&str>) -> Result<bool> {
    privileges::require_manager_of(name, "manage")?;
    altered::before_drop(name)?;
    let (base, scope) = lock("segid.drop_scope", catalog, name, scope)?;
    // Nothing can be drawn under settings that are invalid, and they must be droppable.
    let definition = scopes::definition(catalog, &base, &scope).unwrap_or(base.clone());
    let (generator, stopped) =
        (&definition.generator, Stopped::of_scope(catalog, &definition, &scope)?);
    if scopes::definition(catalog, &base, &scope).is_ok() {
        altered::refuse_held("scope", (name, &scope), |_| true)?;
    }
    stopped.iter().try_for_each(|counter| counter.remove(catalog, generator))?;
    reservations::delete(catalog, generator.name(), Some(&scope))?;
    let existed = scopes::delete(catalog, &generator.spec, &scope)? || !stopped.is_empty();
    if existed {
        let note = format!("counters dropped: {}", stopped.len());
        Entry::new(Action::DropScope, &generator.spec, &scope, Day::NONE, note).record()?;
    }
    Ok(existed)
}

/// Begins a change of one scope. Returns its generator, and the scope as the catalog stores it.
pub fn lock(
    function: &'static str,
    catalog: &Catalog,
    name: &str,
    scope: Option<&str>,
) -> Result<(Rc<Definition>, String)> {
    generators::share_row(catalog, name)?;
    let base =
        generators::read(catalog, name)?.ok_or_else(|| Error::UnknownGenerator(name.into()))?;
    privileges::require_manager_of(name, "manage")?;
    if !base.generator.spec.scoped {
        let hint = "Change it with segid.alter_generator, or give it scopes with scoped => true.";
        return Err(
            Error::Unsupported { function, name: name.into(), why: "has no scopes", hint }.into()
        );
    }
    let scope = base.generator.scope(scope)?.to_owned();
    scopes::lock(catalog, name, &scope)?;
    Ok((base.into(), scope))
}
