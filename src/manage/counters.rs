//! `segid.advance` and `segid.drop_counter`.

use std::sync::Arc;

use crate::api::arguments::{self, lock_definition, refuse_cycling};
use crate::catalog::generators::Definition;
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{Catalog, reservations, scopes, segments};
use crate::counter::shared::key::CounterKey;
use crate::counter::{adjust, inspect};
use crate::draw::definitions;
use crate::error::{Error, Result};
use crate::gapless;
use crate::generator::Generator;
use crate::number::{Position, Value};
use crate::pg::clock;
use crate::pg::datum::Day;
use crate::pg::function::{Scope, sql_function};

#[sql_function]
fn advance(
    name: String,
    past: Option<Value>,
    scope: Option<Scope>,
    on_date: Option<Day>,
) -> Result<bool> {
    let function = "segid.advance";
    let catalog = arguments::manage_one(function, &name)?;
    let definition = lock_for_scope(&catalog, &name, scope.as_deref())?;
    let generator = &definition.generator;
    refuse_cycling(function, generator)?;
    let key = key(&catalog, &definition, scope, on_date)?;
    let Some(past) = past else { return Ok(false) };
    if past > generator.limit() {
        let hint = format!("The counter ends at {}.", generator.limit());
        return Err(Error::option("past", past, hint));
    }
    let note = format!("advanced past {past}");
    let mut entry = Entry::new(Action::Advance, &generator.spec, &key.scope, key.period, note);
    let mut has_moved = false;
    if past >= generator.spec.start {
        let first = first_unissued(&catalog, generator, &key)?.filter(|&first| first <= past);
        first.map_or(Ok(()), |first| entry.explain(first..=past))?;
        has_moved = move_past(&catalog, &key, past)?;
    }
    entry.record().map(|()| has_moved)
}

#[sql_function]
fn drop_counter(name: String, scope: Option<Scope>, on_date: Option<Day>) -> Result<bool> {
    let catalog = arguments::manage("segid.drop_counter")?;
    let definition = lock_for_scope(&catalog, &name, scope.as_deref())?;
    let key = key(&catalog, &definition, scope, on_date)?;
    gapless::write(&catalog, key.address())?;
    let (generator, at) = (&definition.generator, key.address());
    let row = under(&catalog, generator, &key, || segments::delete(&catalog, at))?;
    let was_reserved = reservations::delete_covered(&catalog, generator, at, Position::MAX)?;
    let Some(row) = row else { return Ok(was_reserved) };
    let note = format!("dropped at {}", row.max_id);
    Entry::new(Action::DropCounter, &generator.spec, &row.scope, row.period, note).record()?;
    adjust::restart(&key).map(|()| true)
}

/// Locks a counter's row, and returns the value that a draw would give next, unless there is none.
pub fn first_unissued(
    catalog: &Catalog,
    generator: &Generator,
    key: &CounterKey,
) -> Result<Option<Value>> {
    gapless::write(catalog, key.address())?;
    under(catalog, generator, key, || {
        segments::advance(catalog, key.address(), generator.before_start())
    })?;
    let reserved = segments::max_id(catalog, key.address())?.ok_or(Error::NoCatalog)?;
    let mark = segments::mark(catalog, key.address())?;
    let buffered = inspect::state(key)?.next(mark).filter(|_| !generator.spec.gapless);
    Ok(buffered.or((reserved < Position::MAX).then(|| reserved + 1)).map(Position::value))
}

/// Returns whether the row has moved. [`first_unissued`] has locked it, so no bump from before
/// can be published after the skip.
pub fn move_past(catalog: &Catalog, key: &CounterKey, past: Value) -> Result<bool> {
    let has_moved = segments::advance(catalog, key.address(), past.position())?;
    if !has_moved {
        let [found, left] = segments::raise_version(catalog, key.address())?;
        adjust::follow_row(key, found, left)?;
    }
    adjust::skip_through(key, past.position())?;
    Ok(has_moved)
}

/// As [`lock_definition`], for the definition that a scope draws under.
fn lock_for_scope(catalog: &Catalog, name: &str, scope: Option<&str>) -> Result<Arc<Definition>> {
    let base = lock_definition(catalog, &arguments::clean(name)?)?;
    definitions::of_scope(&base, scope.unwrap_or_default().trim())
}

/// Runs `lock_row`, unless the scope has been altered since `generator` was read.
fn under<T>(
    catalog: &Catalog,
    generator: &Generator,
    key: &CounterKey,
    lock_row: impl FnMut() -> Result<T>,
) -> Result<T> {
    let changed =
        || Error::ScopeChanged { name: key.name.to_string(), scope: key.scope.to_string() };
    Ok(scopes::while_as_in(catalog, generator, &key.scope, lock_row)?.ok_or_else(changed)?)
}

/// The counter that the arguments `scope` and `on_date` pick.
fn key(
    catalog: &Catalog,
    definition: &Definition,
    scope: Option<Scope>,
    on_date: Option<Day>,
) -> Result<CounterKey> {
    let (generator, on_date) = (&definition.generator, arguments::on_date(on_date)?);
    generator.check_on_date(on_date)?;
    let date = on_date.map_or_else(|| definition.today(clock::now()), Ok)?;
    Ok(CounterKey::new(
        catalog,
        generator,
        generator.scope(scope.as_deref())?,
        Day::of(generator.period(date)),
    ))
}
