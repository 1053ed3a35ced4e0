//! Restoring a generator from its declaration, or from what `segid.dump_generators` wrote.

use super::alteration::Stopped;
use super::generators::{take_over_counters, take_over_prefix};
use super::options::{checked_sample, new_scramble_key};
use crate::catalog::generators::{Definition, Origin};
use crate::catalog::{
    Catalog, copies, generators, journal, privileges, reservations, scopes, segments,
};
use crate::error::{Error, Result, excerpt};
use crate::generator::{Generator, Spec};
use crate::pg::lock::Mode;
use crate::pg::{random, rights, transaction};

/// Returns whether it changed anything.
pub fn restore(catalog: &Catalog, name: String, scope: Option<&str>, json: &str) -> Result<bool> {
    if let Some(scope) = scope {
        return restore_scope(catalog, name, scope, json);
    }
    loop {
        let old = generators::read(catalog, &name)?;
        let key = new_scramble_key(catalog, &name, true)?.expect("it scrambles");
        let spec = reading(json, || {
            let old = old.as_ref().map(|old| &old.generator.spec);
            copies::read(catalog, &name, json, old, [random::next() as i64, key])
        })?;
        let new = Definition::new(Generator::compile(spec)?, Origin::Local, true)?.generator;
        let Some(old) = old else {
            reservations::check(catalog, &new, None)?;
            // A dump brings the journal's entry, unless it is meant to have no data.
            let is_journalled = !rights::is_restore_by(rights::current_role());
            if generators::insert(catalog, &new.spec, is_journalled)? {
                return take_over_counters(catalog, &new).map(|()| true);
            }
            continue;
        };
        if old.origin != Origin::Local {
            return Err(Error::Retired { name }.into());
        }
        return match take_over_prefix(catalog, &new)? {
            true => Ok(true),
            false => restore_over(catalog, &old.generator.spec, new.spec),
        };
    }
}

/// The same migrations give another database the same options, but another scrambling key and no
/// ended series. Its generator takes those of the dump, unless it has issued IDs of its own.
fn restore_over(catalog: &Catalog, old: &Spec, new: Spec) -> Result<bool> {
    let name = &old.name;
    let options = |spec: &Spec| {
        Spec { scramble_key: spec.scramble_key.and(Some(0)), ..spec.clone() }.columns()
    };
    if options(old) != options(&new) {
        return Err(Error::OtherDefinition { name: name.clone(), scope: None }.into());
    }
    let new = Spec { nonce: old.nonce, further_managers: old.further_managers.clone(), ..new };
    if new == *old {
        return Ok(false);
    }
    privileges::require_owner(name, "restore")?;
    generators::lock_row(catalog, name)?;
    catalog.generator_lock(name).take(Mode::Exclusive);
    let is_used = old.has_ended_series()
        || !segments::of(catalog, name)?.is_empty()
        || reservations::may_exist(catalog, name)?;
    let is_unchanged =
        generators::read(catalog, name)?.is_some_and(|now| now.generator.spec == *old);
    Ok(!is_used && is_unchanged && generators::update(catalog, &new)?)
}

/// No rule judges the settings, so they are only for a scope that has not been used.
fn restore_scope(catalog: &Catalog, name: String, scope: &str, settings: &str) -> Result<bool> {
    let (base, scope) =
        super::scopes::lock("segid.restore_definition", catalog, &name, Some(scope))?;
    if reading(settings, || copies::scope_has(catalog, &base.generator.spec, &scope, settings))? {
        return Ok(false);
    }
    let old = scopes::definition(catalog, &base, &scope)?;
    if old.generator.settings.is_some() || !Stopped::of_scope(catalog, &old, &scope)?.is_empty() {
        return Err(Error::OtherDefinition { name, scope: Some(scope) }.into());
    }
    reading(settings, || copies::restore_scope(catalog, &base.generator.spec, &scope, settings))?;
    let restored = scopes::definition(catalog, &base, &scope)?;
    checked_sample(catalog, &restored.generator, None, Some(&scope))?;
    journal::record_settings(&name, &scope).map(|()| true)
}

/// PostgreSQL parses a definition and checks its row, so its complaints about data (class 22) and
/// constraints (class 23) are complaints about that argument.
fn reading<T>(definition: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    transaction::attempt(work, |_| true).map_err(|report| {
        let is_own = report.message.starts_with("invalid value for definition");
        if is_own || !["22", "23"].iter().any(|class| report.code.starts_with(class)) {
            return Error::Relayed(report).into();
        }
        let complaint = excerpt(&report.message);
        let hint =
            format!("Give it as segid.dump_generators wrote it. PostgreSQL says: {complaint}");
        Error::option("definition", definition, hint)
    })
}
