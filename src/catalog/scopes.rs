//! `segid.scopes`: the settings in which a scope differs from its generator.
//!
//! A transaction that changes a scope must keep all others from its counters, and nobody from those
//! of another scope. A lock that lasted until the commit would do, but a transaction that uses
//! thousands of scopes would run out of room for such locks. So rows serve as the locks:
//!
//! - Whoever changes a scope first writes its row here, and then waits for all who hold one of its
//!   counters ([`lock`]).
//! - Whoever moves a counter first waits for the writer of that row, and then reads the settings and
//!   locks the counter's row ([`while_unchanged`]).
//! - Each does its first step under the scope's advisory lock, so that one of the two sees the
//!   other. That lock is released right after.

use std::rc::Rc;

use super::Catalog;
use super::generators::{self, Definition};
use crate::error::{Error, Result, excerpt};
use crate::generator::{Generator, Options, SCOPE_OPTIONS, Settings, Spec};
use crate::pg::datum::ToDatum;
use crate::pg::lock::{Lock, Mode};
use crate::pg::row::Row;
use crate::pg::table::{self, Holder, Key};

/// What `read` makes of each scope that may have settings, unless there are more than `most`.
pub fn names<T>(
    catalog: &Catalog,
    spec: &Spec,
    most: usize,
    read: fn(&str) -> T,
) -> Result<Option<Vec<T>>> {
    let mut all = vec![];
    let has_more = table::first_of(catalog.scopes.oid, &[Key::Text(&spec.name)], |row| {
        all.push(read(&row.required::<String>(c"scope")));
        (all.len() > most).then_some(())
    })?;
    Ok(has_more.is_none().then_some(all))
}

/// The latest settings of a scope, if it has any.
pub fn read(catalog: &Catalog, spec: &Spec, scope: &str) -> Result<Option<Settings>> {
    if scope.is_empty() {
        return Ok(None);
    }
    let key = [Key::Text(&spec.name), Key::Text(scope)];
    let found =
        table::read(catalog.scopes.oid, &key, |row| belongs_to(spec, row).then(|| settings(row)))?;
    found.into_iter().flatten().next().transpose().map_err(|why| corrupt(spec, scope, &why))
}

/// The scopes of a generator that have settings, in order.
pub fn all(catalog: &Catalog, spec: &Spec) -> Result<Vec<(String, Settings)>> {
    let read = |row: &Row| {
        let scope: String = row.get(c"scope").filter(|_| belongs_to(spec, row))?;
        let settings = settings(row).map_err(|why| corrupt(spec, &scope, &why));
        Some(settings.map(|settings| (scope, settings)))
    };
    table::read(catalog.scopes.oid, &[Key::Text(&spec.name)], read)?.into_iter().flatten().collect()
}

/// The latest definition that a scope draws under. Without settings it is the generator's own.
pub fn definition(catalog: &Catalog, base: &Rc<Definition>, scope: &str) -> Result<Rc<Definition>> {
    let spec = &base.generator.spec;
    let Some(settings) = read(catalog, spec, scope)? else { return Ok(base.clone()) };
    let generator = base.generator.with_settings(&settings);
    let definition =
        generator.and_then(|generator| Definition::new(generator, base.origin, base.was_mine));
    definition.map(Rc::new).map_err(|why| corrupt(spec, scope, &why))
}

/// The latest definition that a scope draws under, if the generator exists.
pub fn read_definition(
    catalog: &Catalog,
    name: &str,
    scope: &str,
) -> Result<Option<Rc<Definition>>> {
    generators::read(catalog, name)?
        .map(|base| definition(catalog, &base.into(), scope))
        .transpose()
}

fn belongs_to(spec: &Spec, row: &Row) -> bool {
    row.get(c"nonce") == Some(spec.nonce)
}

fn corrupt(spec: &Spec, scope: &str, why: &Error) -> Box<Error> {
    let why = format!("in scope \"{}\": {}", excerpt(scope), excerpt(&why.report().message));
    Error::Corrupt { name: spec.name.clone(), why }.into()
}

fn settings(row: &Row) -> Result<Settings> {
    let column = |option: &str, null| match SCOPE_OPTIONS.contains(&option) {
        true => row.option(option, null),
        false => null,
    };
    Ok(Settings {
        own: Options::read(column)?,
        former_formats: generators::texts(row, c"former_formats")?,
        history: generators::texts(row, c"history")?,
    })
}

/// Gives these settings to a scope of the generator `spec`. The scope's row must exist.
pub fn write(catalog: &Catalog, spec: &Spec, scope: &str, settings: &Settings) -> Result<()> {
    let options = SCOPE_OPTIONS.map(|option| (option, settings.own.cell(option)));
    let [formats, history] = [&settings.former_formats, &settings.history]
        .map(|texts| Some(texts.clone()).filter(|texts| !texts.is_empty()));
    let mut columns: Vec<(&str, &dyn ToDatum)> =
        vec![("nonce", &spec.nonce), ("former_formats", &formats), ("history", &history)];
    columns.extend(options.iter().map(|(option, cell)| (*option, cell as _)));
    let key: [&dyn ToDatum; 2] = [&spec.name, &scope];
    let (names, parameters, values) = super::lists(&key, &columns);
    let sql = format!(
        "UPDATE segid.scopes SET ({names}) = ({parameters}) WHERE name = $1 AND scope = $2"
    );
    catalog.scopes.execute(&sql, &values)
}

/// Removes the settings of a scope that the caller has locked. Returns whether it had any.
pub fn delete(catalog: &Catalog, spec: &Spec, scope: &str) -> Result<bool> {
    const DELETE: &str = "DELETE FROM segid.scopes WHERE name = $1 AND scope = $2 RETURNING nonce";
    Ok(catalog.scopes.run(DELETE, &[&spec.name, &scope], |row| belongs_to(spec, row))? == [true])
}

pub fn delete_all(catalog: &Catalog, name: &str) -> Result<()> {
    const DELETE: &str = "DELETE FROM segid.scopes WHERE name = $1";
    catalog.scopes.execute(DELETE, &[&name])
}

/// Keeps all others from the counters of a scope, and from changing it, until the transaction ends.
/// The caller must then [`write`] or [`delete`] its row.
pub fn lock(catalog: &Catalog, name: &str, scope: &str) -> Result<()> {
    const WRITE: &str = "INSERT INTO segid.scopes AS s (name, scope) VALUES ($1, $2)
          ON CONFLICT (name, scope) DO UPDATE SET nonce = s.nonce WHERE false";
    // The tables are locked first, so that nobody waits for them under the scope's lock.
    catalog.scopes.lock()?;
    catalog.segments.lock()?;
    let write = || match other(writers(catalog, name, scope)?) {
        None => catalog.scopes.finds(WRITE, &[&name, &scope]).map(|_| None),
        writer => Ok(writer),
    };
    while let Some(writer) = advisory_lock(catalog, name, scope).during(Mode::Exclusive, write)? {
        writer.wait();
    }
    while let Some(holder) = other(counter_holders(catalog, name, scope)?) {
        holder.wait();
    }
    Ok(())
}

/// Runs `work` at a time when no other transaction can change the scope. Once `work` has locked a
/// counter of the scope, that holds until the transaction ends. It is told whether the scope may
/// have a row here, which most scopes have not.
pub fn while_unchanged<T>(
    catalog: &Catalog,
    name: &str,
    scope: &str,
    mut work: impl FnMut(bool) -> Result<T>,
) -> Result<T> {
    if scope.is_empty() {
        return work(false);
    }
    let mut attempt = || {
        if !table::has_version(catalog.scopes.oid, &[Key::Text(name), Key::Text(scope)])? {
            return work(false).map(Ok);
        }
        match other(writers(catalog, name, scope)?) {
            // If this transaction holds one of the counters, then it is the writer who waits.
            Some(writer)
                if !counter_holders(catalog, name, scope)?.into_iter().any(Holder::is_me) =>
            {
                Ok(Err(writer))
            }
            _ => work(true).map(Ok),
        }
    };
    loop {
        match advisory_lock(catalog, name, scope).during(Mode::Shared, &mut attempt)? {
            Ok(result) => return Ok(result),
            Err(writer) => writer.wait(),
        }
    }
}

/// [`while_unchanged`], for work under the definition `generator`. Returns `None`, and does nothing,
/// if the scope's settings are no longer those.
pub fn while_as_in<T>(
    catalog: &Catalog,
    generator: &Generator,
    scope: &str,
    mut work: impl FnMut() -> Result<T>,
) -> Result<Option<T>> {
    while_unchanged(catalog, generator.name(), scope, |may_have_row| {
        let settings = if may_have_row { read(catalog, &generator.spec, scope)? } else { None };
        (settings == generator.settings).then(&mut work).transpose()
    })
}

/// The open transactions that are changing a scope.
pub fn writers(catalog: &Catalog, name: &str, scope: &str) -> Result<Vec<Holder>> {
    let key = [Key::Text(name), Key::Text(scope)];
    if scope.is_empty() { Ok(vec![]) } else { table::holders(catalog.scopes.oid, &key) }
}

fn counter_holders(catalog: &Catalog, name: &str, scope: &str) -> Result<Vec<Holder>> {
    table::holders(catalog.segments.oid, &[Key::Text(name), Key::Text(scope)])
}

fn other(holders: Vec<Holder>) -> Option<Holder> {
    holders.into_iter().find(|holder| !holder.is_me())
}

pub fn advisory_lock(catalog: &Catalog, name: &str, scope: &str) -> Lock {
    // No text holds a zero byte, so no other name and scope give the same.
    Lock::name(catalog.generators.oid, &[name, "\0", scope].concat())
}
