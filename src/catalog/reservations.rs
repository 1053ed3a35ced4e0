//! `segid.reservations`: how far a counter got in a transaction that was rolled back.
//!
//! A caller may use values that nothing committed accounts for: it has reserved them itself, or it
//! draws under a definition that it has written. Before it does, it inserts a *frozen* row here,
//! which no rollback undoes, and waits until the disk and the synchronous standbys have it. It also
//! deletes that row at once, in the ordinary way. So a commit leaves nothing here, and a rollback or
//! a crash makes the row appear.
//!
//! Whoever moves a counter goes beyond the reservations that concern it, and deletes those that the
//! counter's row then covers.

use std::collections::HashMap;

use super::segments::{self, Address};
use super::{Catalog, scopes};
use crate::error::{Error, Result};
use crate::generator::{Generator, Look, Reservation};
use crate::number::Position;
use crate::pg::datum::{Day, ToDatum};
use crate::pg::row::{Row, damaged};
use crate::pg::standby::LogPosition;
use crate::pg::table::{self, Key};
use crate::pg::{frozen, random, transaction, wal};
use crate::time::calendar::Date;

/// Makes sure that the positions through `last` are never issued again, whatever becomes of this
/// transaction.
pub fn record(
    catalog: &Catalog,
    generator: &Generator,
    at: Address,
    date: Date,
    last: Position,
) -> Result<()> {
    let Look { format, fiscal_start, scramble_key, scramble_options } = generator.look();
    let (id, day) = (random::next() as i64, Day::of(Some(date)));
    let (is_merged, now) = (false, transaction::start_time());
    #[rustfmt::skip]
    let values: [&dyn ToDatum; _] = [
        &at.name, &at.scope, &at.period, &id, &last, &day, &day, &format, &fiscal_start,
        &scramble_key, &scramble_options, &is_merged, &now,
    ];
    catalog.reservations.lock()?;
    // A rollback that takes the counters along is a drop of the extension, and forgets all.
    if frozen::has_new_files(catalog.reservations.oid)? && !frozen::is_new(catalog.segments.oid)? {
        return Err(Error::ReservationsNotCommitted.into());
    }
    frozen::insert_unless_committed(catalog.reservations.oid, &values)?;
    wal::flush();
    LogPosition::of_this_transaction().wait_until_replicated();
    Ok(())
}

fn reservation(row: &Row) -> Reservation {
    let day = |column| row.required::<Day>(column).date();
    let shown =
        |column| day(column).filter(|day| day.is_showable()).unwrap_or_else(|| damaged(column));
    Reservation {
        scope: row.required(c"scope"),
        period: day(c"period"),
        days: shown(c"first_day")..=shown(c"last_day"),
        look: Look {
            format: row.required(c"format"),
            fiscal_start: row.required(c"fiscal_start"),
            scramble_key: row.get(c"scramble_key"),
            scramble_options: row.get(c"scramble_options"),
        },
        last: row.required(c"max_id"),
    }
}

/// Whether a generator may have any. This is quick, and most have none.
pub fn may_exist(catalog: &Catalog, name: &str) -> Result<bool> {
    table::has_version(catalog.reservations.oid, &[Key::Text(name)])
}

/// Those of one scope, or else of all.
pub fn read(catalog: &Catalog, name: &str, scope: Option<&str>) -> Result<Vec<Reservation>> {
    table::read(catalog.reservations.oid, &Key::texts(name, scope), reservation)
}

/// Those that concern a scope. The generator may have gained or lost its scopes since.
fn concerning(catalog: &Catalog, name: &str, scope: &str) -> Result<Vec<Reservation>> {
    if !may_exist(catalog, name)? {
        return Ok(vec![]);
    } else if scope.is_empty() {
        return read(catalog, name, None);
    }
    let mut all = read(catalog, name, Some(scope))?;
    all.extend(read(catalog, name, Some(""))?);
    Ok(all)
}

/// The highest position that each look has reached.
fn by_look(all: impl Iterator<Item = Reservation>) -> HashMap<Look, Position> {
    let mut by_look = HashMap::new();
    for Reservation { look, last, .. } in all {
        let highest = by_look.entry(look).or_insert(last);
        *highest = last.max(*highest);
    }
    by_look
}

/// The position that a counter must go beyond, if there is one.
pub fn floor(catalog: &Catalog, generator: &Generator, at: Address) -> Result<Option<Position>> {
    let all = concerning(catalog, at.name, at.scope)?.into_iter();
    // A member may keep a segment until an alteration gives it any other format.
    let passes_all = catalog.has_members() && !generator.spec.gapless;
    let mut floor = None;
    for (look, last) in by_look(all.filter(|one| generator.meets(at.period.date(), one))) {
        let must_pass = match generator.must_pass(&look) {
            // No alteration gives a series that is in use such a look. So it was dropped by the
            // transaction that was rolled back, whose IDs could therefore repeat its own.
            Err(_) if segments::exist(catalog, at.name, at.scope)? => true,
            must_pass => must_pass? || passes_all,
        };
        floor = floor.max(must_pass.then_some(last));
    }
    Ok(floor)
}

/// Refuses a new definition, of one scope or of all without settings, that could not keep the IDs
/// of a reservation from coming back.
pub fn check(catalog: &Catalog, generator: &Generator, scope: Option<&str>) -> Result<()> {
    let mut own = vec![];
    for one in concerning(catalog, generator.name(), scope.unwrap_or_default())? {
        if scope.is_some() || scopes::read(catalog, &generator.spec, &one.scope)?.is_none() {
            own.push(one);
        }
    }
    by_look(own.into_iter()).keys().try_for_each(|look| generator.must_pass(look).map(drop))
}

/// Whether the counter has any of its own, of whatever look.
pub fn exist(catalog: &Catalog, at: Address) -> Result<bool> {
    Ok(table::first(catalog.reservations.oid, &at.key(), |_| ())?.is_some())
}

/// Deletes those that a counter's row answers for, now that the caller has moved it to `max_id`.
pub fn delete_covered(
    catalog: &Catalog,
    generator: &Generator,
    at: Address,
    max_id: Position,
) -> Result<bool> {
    let is_covered = |row: &Row| {
        let reservation = reservation(row);
        reservation.last <= max_id && generator.owns(&reservation)
    };
    frozen::delete_unless_busy(catalog.reservations.oid, &at.key(), is_covered)
}

/// Deletes those of one scope, or else of all. Returns whether there were any.
pub fn delete(catalog: &Catalog, name: &str, scope: Option<&str>) -> Result<bool> {
    frozen::delete(catalog.reservations.oid, &Key::texts(name, scope))
}

/// Replaces the frozen rows of each counter by one ordinary row. That keeps the table small, and
/// logical replication carries nothing that a rolled-back transaction wrote.
pub fn merge(catalog: &Catalog) -> Result<()> {
    const MERGE: &str = "WITH merged AS (
              DELETE FROM segid.reservations WHERE (name, scope, period, id) IN (
                  SELECT name, scope, period, id FROM segid.reservations
                  WHERE (name, scope, period) IN (
                      SELECT name, scope, period FROM segid.reservations WHERE NOT is_merged)
                  FOR UPDATE SKIP LOCKED)
              RETURNING *)
          INSERT INTO segid.reservations
          SELECT name, scope, period, uuid_hash_extended(gen_random_uuid(), 0), max(max_id),
              min(first_day), max(last_day), format, fiscal_start, scramble_key, scramble_options,
              true, now()
          FROM merged
          GROUP BY name, scope, period, format, fiscal_start, scramble_key, scramble_options";
    catalog.reservations.execute(MERGE, &[])
}
