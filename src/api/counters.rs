//! `segid.advance` and `segid.drop_counter`.

use std::sync::Arc;

use crate::catalog::generators::Definition;
use crate::catalog::{Catalog, segments};
use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::clock;
use crate::pg::datum::Day;
use crate::pg::function::{Scope, sql_function};
use crate::pg::lock::Mode;
use crate::runtime::counters;
use crate::runtime::cursors::definitions;
use crate::runtime::shared::key::CounterKey;

#[sql_function]
fn advance(
    name: String,
    past: Option<Value>,
    scope: Option<Scope>,
    on_date: Option<Day>,
) -> Result<bool> {
    let function = "segid.advance";
    let catalog = super::manage(function)?;
    let definition = lock_definition(&catalog, &super::clean(&name)?)?;
    let generator = &definition.generator;
    refuse_cycling(function, generator)?;
    let key = key(&catalog, &definition, scope, on_date)?;
    match past {
        Some(past) if past > generator.limit() => {
            Err(Error::option("past", past, format!("The counter ends at {}.", generator.limit())))
        }
        Some(past) => move_past(&catalog, generator, &key, past),
        None => Ok(false),
    }
}

#[sql_function]
fn drop_counter(name: String, scope: Option<Scope>, on_date: Option<Day>) -> Result<bool> {
    let catalog = super::manage("segid.drop_counter")?;
    let key = key(&catalog, &*lock_definition(&catalog, &super::clean(&name)?)?, scope, on_date)?;
    let deleted = segments::delete(&catalog, key.address())?;
    if deleted.is_some() && counters::is_unsettled(&key)? {
        // On a rollback the row is free before the counter is told, but this lock is not.
        catalog.generator_lock(&key.name).take(Mode::Exclusive);
    }
    counters::restart(&catalog, &key.name, deleted.as_slice())?;
    Ok(deleted.is_some())
}

/// A definition that will be neither dropped nor given other terms before this transaction ends.
pub fn lock_definition(catalog: &Catalog, name: &str) -> Result<Arc<Definition>> {
    catalog.generator_lock(name).take(Mode::Shared);
    definitions::require(name)
}

/// The row is locked first, so no bump from before it can be published after the skip.
pub fn move_past(
    catalog: &Catalog,
    generator: &Generator,
    key: &CounterKey,
    past: Value,
) -> Result<bool> {
    if past < generator.spec.start {
        return Ok(false);
    }
    let has_moved = segments::advance(catalog, key.address(), past.position())?;
    counters::skip_through(key, past.position())?;
    Ok(has_moved)
}

pub fn refuse_cycling(function: &'static str, generator: &Generator) -> Result<()> {
    let hint = "Its timestamps keep its IDs apart, so its counter says nothing by itself.";
    match generator.cycle() {
        Some(_) => {
            Err(Error::Unsupported { function, name: generator.name().into(), why: "cycles", hint }
                .into())
        }
        None => Ok(()),
    }
}

/// The counter that the arguments `scope` and `on_date` pick.
fn key(
    catalog: &Catalog,
    definition: &Definition,
    scope: Option<Scope>,
    on_date: Option<Day>,
) -> Result<CounterKey> {
    let (generator, on_date) = (&definition.generator, super::on_date(on_date)?);
    generator.check_on_date(on_date)?;
    let date =
        on_date.map_or_else(|| definition.moment(clock::now()).map(|moment| moment.date), Ok)?;
    Ok(CounterKey::new(
        catalog,
        generator,
        generator.scope(scope.as_deref())?,
        Day::of(generator.period(date)),
    ))
}
