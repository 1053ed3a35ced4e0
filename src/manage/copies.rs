//! `segid.dump_generators`, and the function that its statements call.

use super::alteration::Stopped;
use super::options::checked_sample;
use super::scopes::lock_scope;
use crate::api::arguments;
use crate::catalog::journal::{self, Action};
use crate::catalog::{Catalog, copies, generators, scopes};
use crate::error::{Error, Result, excerpt};
use crate::pg::function::{Record, Rows, sql_function};
use crate::pg::transaction;

const RESTORE: &str = "segid.restore_definition";

#[derive(Record)]
struct Line {
    statement: String,
}

#[sql_function]
fn dump_generators(mut rows: Rows<'_, Line>) -> Result<()> {
    arguments::require_manager("dump generators")?;
    copies::each_statement(&*Catalog::get()?, |statement| rows.push(Line { statement }))
}

#[sql_function]
fn restore_definition(name: String, scope: Option<String>, definition: String) -> Result<bool> {
    let (catalog, name) = (arguments::manage(RESTORE)?, arguments::clean(&name)?);
    if let Some(scope) = scope {
        return restore_scope(name, &scope, &definition);
    }
    match reading(&definition, || copies::restore_generator(&catalog, &name, &definition))? {
        Some(true) => Ok(false),
        Some(false) => Err(Error::OtherDefinition { name, scope: None }.into()),
        None => {
            let restored = generators::read(&catalog, &name)?.ok_or(Error::NoCatalog)?;
            checked_sample(&catalog, &restored.generator, None, None)?;
            journal::record_definition(Action::Create, &name).map(|()| true)
        }
    }
}

/// No rule judges the settings, so they are only for a scope that has not been used.
fn restore_scope(name: String, scope: &str, settings: &str) -> Result<bool> {
    let (catalog, base, scope) = lock_scope(RESTORE, &name, Some(scope))?;
    if reading(settings, || copies::scope_has(&catalog, &name, &scope, settings))? {
        return Ok(false);
    }
    let old = scopes::definition(&catalog, &base, &scope)?;
    if old.generator.settings.is_some() || !Stopped::of_scope(&catalog, &old, &scope)?.is_empty() {
        return Err(Error::OtherDefinition { name, scope: Some(scope) }.into());
    }
    reading(settings, || copies::restore_scope(&catalog, &name, &scope, settings))?;
    let restored = scopes::definition(&catalog, &base, &scope)?;
    if restored.generator.settings.is_none() {
        return Err(Error::OtherDefinition { name, scope: None }.into());
    }
    checked_sample(&catalog, &restored.generator, None, Some(&scope))?;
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
