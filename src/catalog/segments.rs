//! `segid.segments`: how far each counter is reserved.

use std::num::NonZeroU64;

use super::Catalog;
use crate::error::Result;
use crate::hash::Digest;
use crate::number::{Position, Span};
use crate::pg::datum::{Day, ToDatum};
use crate::pg::row::Row;
use crate::pg::table::{self, Key};
use crate::pg::{spi, transaction};
use crate::time::Instant;

/// The primary key of a counter's row.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub name: &'a str,
    pub scope: &'a str,
    pub period: Day,
}

impl Address<'_> {
    pub fn key(&self) -> [Key<'_>; 3] {
        [Key::Text(self.name), Key::Text(self.scope), Key::Day(self.period)]
    }
}

/// An update of a row that reserves `count` positions above `after`, or as many as there are up to
/// `limit`.
#[derive(Clone, Copy)]
pub struct Bump {
    pub after: Position,
    pub count: i64,
    pub limit: Position,
    /// A segment that would begin after this position is of no use, and the row is left as it is.
    pub latest_start: Position,
    /// If the row has this hash, saved positions are still unused. The bump then reserves none.
    pub confirms: Option<RowHash>,
}

/// Tells one version of a counter's row from every other, even from one with the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowHash(pub NonZeroU64);

/// What a bump has won.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    /// This is empty if the bump only confirmed saved positions.
    pub segment: Span,
    /// The row before and after the bump. A member sees neither, and a new row has no `found`.
    pub found: Option<RowHash>,
    pub left: Option<RowHash>,
}

impl Grant {
    pub fn without_hashes(segment: Span) -> Self {
        Self { segment, found: None, left: None }
    }
}

#[derive(Clone, Copy)]
pub enum BumpResult {
    Won(Grant),
    /// The counter has no room for the segment.
    Exhausted,
    /// The definition under which the bump was asked for has changed, or is gone.
    Stale,
}

/// A counter's row, without the name of its generator.
pub struct CounterRow {
    pub scope: String,
    pub period: Day,
    pub max_id: Position,
}

impl CounterRow {
    fn of(row: &Row) -> Self {
        Self {
            scope: row.required(c"scope"),
            period: row.required(c"period"),
            max_id: row.required(c"max_id"),
        }
    }
}

/// A counter's scope and period as a result shows them: NULL where the generator has none.
pub fn shown(scope: &str, period: Day) -> (Option<String>, Option<Day>) {
    ((!scope.is_empty()).then(|| scope.into()), Some(period).filter(|&day| day != Day::NONE))
}

/// The hash of a row that the transaction `writer` wrote.
///
/// The numbers alone come round again after a drop, a restore or a logical replica's update.
fn hash_of(row: &Row, writer: u32) -> Option<RowHash> {
    let time = |column| row.get(column).map(Instant::micros);
    let parts =
        [row.get(c"version")?, row.get(c"max_id")?, time(c"created_at")?, time(c"updated_at")?];
    NonZeroU64::new(parts.into_iter().fold(Digest(writer.into()), Digest::number).0).map(RowHash)
}

/// The hash of a row that a scan has found.
pub fn hash_of_stored(row: &Row) -> Option<RowHash> {
    hash_of(row, row.writer())
}

/// The hash of a row that the current statement has written and returned.
fn hash_of_returned(row: &Row) -> Option<RowHash> {
    hash_of(row, transaction::owner() as u32)
}

/// The hash of a counter's row, if that exists.
pub fn row_hash(catalog: &Catalog, at: Address) -> Result<Option<RowHash>> {
    Ok(table::read(catalog.segments.oid, &at.key(), hash_of_stored)?.pop().flatten())
}

/// Wins a segment by the optimistic version bump.
///
/// The segment is the caller's only once its transaction has committed.
pub fn bump(catalog: &Catalog, at: Address, bump: Bump) -> Result<BumpResult> {
    const INSERT: &str = "INSERT INTO segid.segments (name, scope, period, max_id, step, version)
          VALUES ($1, $2, $3, $4, $5, 1) ON CONFLICT DO NOTHING
          RETURNING version, max_id, created_at, updated_at";
    // The version alone would miss a row that was dropped and made again, and a careless writer.
    const UPDATE: &str = "UPDATE segid.segments SET max_id = $4, step = $5, version = version + 1,
              updated_at = now()
          WHERE name = $1 AND scope = $2 AND period = $3 AND version = $6 AND max_id = $7
              AND ($8 IS NULL OR updated_at = $8)
          RETURNING version, max_id, created_at, updated_at";
    let Address { name, scope, period } = &at;
    let state = |row: &Row| {
        let numbers = (row.required::<i64>(c"version"), row.required::<Position>(c"max_id"));
        (numbers, row.get::<Instant>(c"updated_at"), hash_of_stored(row))
    };
    catalog.segments.enter(|| {
        loop {
            let read = table::read(catalog.segments.oid, &at.key(), state)?.pop();
            let found = read.and_then(|(_, _, row_hash)| row_hash);
            let after = read.map_or(bump.after, |((_, max_id), ..)| max_id.max(bump.after));
            let is_confirmed = found.is_some() && found == bump.confirms;
            let segment = match is_confirmed {
                true => Span { after, last: after },
                false if after >= bump.limit || after > bump.latest_start => {
                    return Ok(BumpResult::Exhausted);
                }
                false => Span { after, last: after.saturating_add(bump.count).min(bump.limit) },
            };
            let (last, step) = (&segment.last, &segment.len());
            let written = match &read {
                None => spi::run(INSERT, &[name, scope, period, last, step], hash_of_returned)?,
                Some(((version, max_id), updated_at, _)) => {
                    let unchanged_since = &updated_at.filter(|_| is_confirmed);
                    let values: [&dyn ToDatum; _] =
                        [name, scope, period, last, step, version, max_id, unchanged_since];
                    spi::run(UPDATE, &values, hash_of_returned)?
                }
            };
            if let [left] = written[..] {
                return Ok(BumpResult::Won(Grant { segment, found, left }));
            }
            transaction::check_for_interrupts();
        }
    })
}

/// Raises the version of a row that the caller has locked, so that no positions that a shutdown
/// saved can be confirmed by its old hash. Returns its hashes before and after.
pub fn raise_version(catalog: &Catalog, at: Address) -> Result<[Option<RowHash>; 2]> {
    const UPDATE: &str = "UPDATE segid.segments SET version = version + 1, updated_at = now()
          WHERE name = $1 AND scope = $2 AND period = $3
          RETURNING version, max_id, created_at, updated_at";
    let found = row_hash(catalog, at)?;
    let left = catalog.segments.run(UPDATE, &[&at.name, &at.scope, &at.period], hash_of_returned);
    Ok([found, left?.pop().flatten()])
}

/// Sets how far a counter is reserved, even lower than it was. The caller keeps all others from it.
/// A negative step tells a subscriber that this is meant.
pub fn set(catalog: &Catalog, at: Address, max_id: Position) -> Result<()> {
    const UPSERT: &str = "INSERT INTO segid.segments AS s (name, scope, period, max_id, version)
          VALUES ($1, $2, $3, $4, 1)
          ON CONFLICT (name, scope, period) DO UPDATE
          SET max_id = $4, step = least($4 - s.max_id, 0), version = s.version + 1, updated_at = now()";
    catalog.segments.execute(UPSERT, &[&at.name, &at.scope, &at.period, &max_id])
}

/// Fixes the count after which a counter's own numbers begin, whatever `start` is later.
pub fn set_began_after(catalog: &Catalog, at: Address, count: Position) -> Result<()> {
    const UPDATE: &str = "UPDATE segid.segments SET began_after = $4
          WHERE name = $1 AND scope = $2 AND period = $3";
    catalog.segments.execute(UPDATE, &[&at.name, &at.scope, &at.period, &count])
}

/// `None` unless an alteration has fixed it. The counter's numbers then begin at `start`.
pub fn began_after(catalog: &Catalog, at: Address) -> Result<Option<Position>> {
    Ok(table::read(catalog.segments.oid, &at.key(), |row| row.get(c"began_after"))?.pop().flatten())
}

/// The counters of one scope, or else of all, with their hashes.
pub fn with_hashes(
    catalog: &Catalog,
    name: &str,
    scope: Option<&str>,
) -> Result<Vec<(CounterRow, Option<RowHash>)>> {
    let key = Key::texts(name, scope);
    table::read(catalog.segments.oid, &key, |row| (CounterRow::of(row), hash_of_stored(row)))
}

/// Whether a scope has any counter.
pub fn exist(catalog: &Catalog, name: &str, scope: &str) -> Result<bool> {
    Ok(table::first(catalog.segments.oid, &Key::texts(name, Some(scope)), |_| ())?.is_some())
}

/// How far a counter is reserved, if it exists.
pub fn max_id(catalog: &Catalog, at: Address) -> Result<Option<Position>> {
    Ok(table::read(catalog.segments.oid, &at.key(), |row| row.required(c"max_id"))?.pop())
}

/// Locks the row, and raises it to `past`. Returns whether it was lower.
pub fn advance(catalog: &Catalog, at: Address, past: Position) -> Result<bool> {
    const UPSERT: &str = "INSERT INTO segid.segments AS s (name, scope, period, max_id, version)
          VALUES ($1, $2, $3, $4, 1)
          ON CONFLICT (name, scope, period) DO UPDATE
          SET max_id = $4, version = s.version + 1, updated_at = now()
          WHERE s.max_id < $4 RETURNING true";
    catalog.segments.finds(UPSERT, &[&at.name, &at.scope, &at.period, &past])
}

pub fn delete(catalog: &Catalog, at: Address) -> Result<Option<CounterRow>> {
    const DELETE: &str = "DELETE FROM segid.segments WHERE name = $1 AND scope = $2 AND period = $3
          RETURNING scope, period, max_id";
    Ok(catalog.segments.run(DELETE, &[&at.name, &at.scope, &at.period], CounterRow::of)?.pop())
}

pub fn delete_all(catalog: &Catalog, name: &str) -> Result<()> {
    const DELETE: &str = "DELETE FROM segid.segments WHERE name = $1";
    catalog.segments.execute(DELETE, &[&name])
}

/// The counters of one generator.
pub fn of(catalog: &Catalog, name: &str) -> Result<Vec<CounterRow>> {
    table::read(catalog.segments.oid, &[Key::Text(name)], CounterRow::of)
}

/// Visits the counters of one generator, in the order of their keys.
pub fn each(
    catalog: &Catalog,
    name: &str,
    mut visit: impl FnMut(CounterRow, Option<RowHash>) -> Result<()>,
) -> Result<()> {
    table::each(catalog.segments.oid, &[Key::Text(name)], |row| {
        visit(CounterRow::of(row), hash_of_stored(row))
    })
}

/// The names that have counters, found without reading all of those.
pub fn names(catalog: &Catalog) -> Result<Vec<String>> {
    let mut names: Vec<String> = vec![];
    loop {
        let key = names.last().map_or(Key::TextFrom(""), |last| Key::TextAfter(last));
        match table::first(catalog.segments.oid, &[key], |row| row.get(c"name"))?.flatten() {
            Some(name) => names.push(name),
            None => return Ok(names),
        }
    }
}

/// The latest date of a counter's rows, in columns that are attached with `in_order`.
pub fn latest_day(catalog: &Catalog, at: Address) -> Result<Option<Day>> {
    Ok(table::first(catalog.segments.oid, &at.key(), |row| row.get(c"latest_day"))?.flatten())
}

pub fn raise_latest_day(catalog: &Catalog, at: Address, day: Day) -> Result<()> {
    const UPDATE: &str = "UPDATE segid.segments SET latest_day = greatest(latest_day, $4)
          WHERE name = $1 AND scope = $2 AND period = $3";
    catalog.segments.execute(UPDATE, &[&at.name, &at.scope, &at.period, &day])
}

pub fn forget_latest_days(catalog: &Catalog, name: &str) -> Result<()> {
    const UPDATE: &str =
        "UPDATE segid.segments SET latest_day = NULL WHERE name = $1 AND latest_day IS NOT NULL";
    catalog.segments.execute(UPDATE, &[&name])
}

/// Whether any scope of a generator has a counter, or settings of its own.
pub fn has_scopes(catalog: &Catalog, name: &str) -> Result<bool> {
    let has_any = |table| table::first(table, &[Key::Text(name)], |_| ());
    Ok(has_any(catalog.segments.oid)?.or(has_any(catalog.scopes.oid)?).is_some())
}
