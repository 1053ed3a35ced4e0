//! Restoring what `segid.dump_generators` wrote.

use super::alteration::Stopped;
use super::generators::take_over_counters;
use super::options::checked_sample;
use crate::catalog::journal::{self, Action};
use crate::catalog::{Catalog, copies, generators, scopes};
use crate::error::{Error, Result, excerpt};
use crate::pg::transaction;

/// Returns whether it changed anything.
pub fn restore(
    catalog: &Catalog,
    name: String,
    scope: Option<&str>,
    definition: &str,
) -> Result<bool> {
    if let Some(scope) = scope {
        return restore_scope(catalog, name, scope, definition);
    }
    match reading(definition, || copies::restore_generator(catalog, &name, definition))? {
        Some(true) => Ok(false),
        Some(false) => Err(Error::OtherDefinition { name, scope: None }.into()),
        None => {
            let restored = generators::read(catalog, &name)?.ok_or(Error::NoCatalog)?;
            checked_sample(catalog, &restored.generator, None, None)?;
            take_over_counters(catalog, &restored.generator)?;
            journal::record_definition(Action::Create, &name).map(|()| true)
        }
    }
}

/// No rule judges the settings, so they are only for a scope that has not been used.
fn restore_scope(catalog: &Catalog, name: String, scope: &str, settings: &str) -> Result<bool> {
    let (base, scope) =
        super::scopes::lock("segid.restore_definition", catalog, &name, Some(scope))?;
    if reading(settings, || copies::scope_has(catalog, &name, &scope, settings))? {
        return Ok(false);
    }
    let old = scopes::definition(catalog, &base, &scope)?;
    if old.generator.settings.is_some() || !Stopped::of_scope(catalog, &old, &scope)?.is_empty() {
        return Err(Error::OtherDefinition { name, scope: Some(scope) }.into());
    }
    reading(settings, || copies::restore_scope(catalog, &name, &scope, settings))?;
    let restored = scopes::definition(catalog, &base, &scope)?;
    if restored.generator.settings.is_none() {
        return Err(Error::OtherDefinition { name, scope: None }.into());
    }
    checked_sample(catalog, &restored.generator, None, Some(&scope))?;
    journal::record_settings(&name, &scope).map(|()| true)
}

/// PostgreSQL parses a definition and checks its row, so its complaints about data (class 22) and
/// constraints (class 23) are complaints about that argument.
fn reading<T>(definition: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    transaction::attempt(work, |_| true).map_err(|report| {
        if !["22", "23"].iter().any(|class| report.code.starts_with(class)) {
            return Error::Relayed(report).into();
        }
        let complaint = excerpt(&report.message);
        let hint =
            format!("Give it as segid.dump_generators wrote it. PostgreSQL says: {complaint}");
        Error::option("definition", definition, hint)
    })
}
