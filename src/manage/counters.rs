//! `segid.advance` and `segid.drop_counter`.

use std::rc::Rc;

use crate::catalog::generators::Definition;
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{Catalog, definitions, privileges, reservations, segments};
use crate::columns::altered;
use crate::columns::reading::CounterRef;
use crate::counter::adjust;
use crate::counter::advance::{first_unissued, move_past, note_jump, under};
use crate::counter::shared::key::CounterKey;
use crate::error::{Error, Result};
use crate::gapless;
use crate::number::{Position, Value};
use crate::pg::clock;
use crate::pg::datum::Day;
use crate::time::calendar::Date;

/// Returns whether the row has moved.
pub fn advance(
    catalog: &Catalog,
    name: &str,
    past: Option<Value>,
    scope: Option<&str>,
    on_date: Option<Date>,
) -> Result<bool> {
    let definition = lock_for_scope(catalog, name, scope)?;
    let generator = &definition.generator;
    generator.refuse_cycling("segid.advance")?;
    let key = key(catalog, &definition, scope, on_date)?;
    let Some(past) = past else { return Ok(false) };
    if past > generator.limit() {
        let hint = format!("The counter ends at {}.", generator.limit());
        return Err(Error::option("past", past, hint));
    }
    let note = format!("advanced past {past}");
    let mut entry = Entry::new(Action::Advance, &generator.spec, &key.scope, key.period, note);
    let mut has_moved = false;
    if past >= generator.spec.start {
        if let Some(first) = first_unissued(catalog, generator, &key)? {
            if first <= past {
                entry.explain(first..=past)?;
            }
            note_jump(catalog, generator, &key, first..=past, &mut entry)?;
        }
        has_moved = move_past(catalog, &key, past)?;
        altered::after_advance(generator, (scope, on_date))?;
    }
    entry.record().map(|()| has_moved)
}

/// Returns whether it existed.
pub fn remove(
    catalog: &Catalog,
    name: &str,
    scope: Option<&str>,
    on_date: Option<Date>,
) -> Result<bool> {
    privileges::require_owner(name, "drop a counter of")?;
    altered::before_drop(name)?;
    let definition = lock_for_scope(catalog, name, scope)?;
    let key = key(catalog, &definition, scope, on_date)?;
    gapless::write(catalog, key.address())?;
    let (generator, at) = (&definition.generator, key.address());
    let row = under(catalog, generator, &key, || segments::delete(catalog, at))?;
    let is_dropped = |counter: &CounterRef| !counter.has_ended() && counter.period == key.period;
    altered::refuse_held("counter", (name, &key.scope), is_dropped)?;
    let was_reserved = reservations::delete_covered(catalog, generator, at, Position::MAX)?;
    let Some(row) = row else { return Ok(was_reserved) };
    let note = format!("dropped at {}", row.max_id);
    Entry::new(Action::DropCounter, &generator.spec, &row.scope, row.period, note).record()?;
    adjust::restart(&key).map(|()| true)
}

/// As [`definitions::lock`], for the definition that a scope draws under.
pub(super) fn lock_for_scope(
    catalog: &Catalog,
    name: &str,
    scope: Option<&str>,
) -> Result<Rc<Definition>> {
    let base = definitions::lock(catalog, name)?;
    definitions::of_scope(&base, scope.unwrap_or_default().trim())
}

/// The counter that the arguments `scope` and `on_date` pick.
pub(super) fn key(
    catalog: &Catalog,
    definition: &Definition,
    scope: Option<&str>,
    on_date: Option<Date>,
) -> Result<CounterKey> {
    let generator = &definition.generator;
    generator.check_on_date(on_date)?;
    let date = on_date.map_or_else(|| definition.today(clock::now()), Ok)?;
    Ok(CounterKey::new(
        catalog,
        generator,
        generator.scope(scope)?,
        Day::of(generator.period(date)),
    ))
}
