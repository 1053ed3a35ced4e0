//! `segid.segments`: how far each counter is reserved.

use super::Catalog;
use crate::error::Result;
use crate::number::Position;
use crate::pg::datum::Day;
use crate::pg::row::Row;
use crate::pg::spi::{DATE, INT, Statement, TEXT};
use crate::pg::table::{self, Key};
use crate::pg::transaction;
use crate::segment::buffer::Span;
use crate::shareable::Shareable;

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
#[derive(Clone, Copy, Shareable)]
pub struct Bump {
    pub after: Position,
    pub count: i64,
    pub limit: Position,
    /// A segment that would begin after this position is of no use, and the row is left as it is.
    pub latest_start: Position,
}

pub enum BumpResult {
    Won(Span),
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
            scope: row.get(c"scope").unwrap_or_default(),
            period: row.get(c"period").unwrap_or(Day::NONE),
            max_id: row.get(c"max_id").unwrap_or_default(),
        }
    }
}

/// Wins a segment by the optimistic version bump.
///
/// The segment is the caller's only once its transaction has committed.
pub fn bump(catalog: &Catalog, at: Address, bump: Bump) -> Result<BumpResult> {
    static INSERT: Statement = Statement::new(
        &[TEXT, TEXT, DATE, INT, INT],
        c"INSERT INTO segid.segments (name, scope, period, max_id, step, version)
          VALUES ($1, $2, $3, $4, $5, 1) ON CONFLICT DO NOTHING RETURNING true",
    );
    // The version alone would miss a row that was dropped and made again, and a careless writer.
    static UPDATE: Statement = Statement::new(
        &[TEXT, TEXT, DATE, INT, INT, INT, INT],
        c"UPDATE segid.segments SET max_id = $4, step = $5, version = version + 1,
              updated_at = now()
          WHERE name = $1 AND scope = $2 AND period = $3 AND version = $6 AND max_id = $7
          RETURNING true",
    );
    let Address { name, scope, period } = &at;
    catalog.segments.enter(|| {
        loop {
            let state = |row: &Row| row.get::<i64>(c"version").zip(row.get::<Position>(c"max_id"));
            let read = table::read(catalog.segments.oid, &at.key(), state)?.pop().flatten();
            let after = read.map_or(bump.after, |(_, max_id)| max_id.max(bump.after));
            if after >= bump.limit || after > bump.latest_start {
                return Ok(BumpResult::Exhausted);
            }
            let won = Span { after, last: after.saturating_add(bump.count).min(bump.limit) };
            let (last, step) = (&won.last, &won.len());
            let is_won = match &read {
                None => INSERT.finds(&[name, scope, period, last, step])?,
                Some((version, max_id)) => {
                    UPDATE.finds(&[name, scope, period, last, step, version, max_id])?
                }
            };
            if is_won {
                return Ok(BumpResult::Won(won));
            }
            transaction::check_for_interrupts();
        }
    })
}

/// How far a counter is reserved, if it exists.
pub fn max_id(catalog: &Catalog, at: Address) -> Result<Option<Position>> {
    Ok(table::read(catalog.segments.oid, &at.key(), |row| row.get(c"max_id"))?.pop().flatten())
}

/// Locks the row, and raises it to `past`. Returns whether it was lower.
pub fn advance(catalog: &Catalog, at: Address, past: Position) -> Result<bool> {
    static UPSERT: Statement = Statement::new(
        &[TEXT, TEXT, DATE, INT],
        c"INSERT INTO segid.segments AS s (name, scope, period, max_id, version)
          VALUES ($1, $2, $3, $4, 1)
          ON CONFLICT (name, scope, period) DO UPDATE
          SET max_id = $4, version = s.version + 1, updated_at = now()
          WHERE s.max_id < $4 RETURNING true",
    );
    catalog.segments.enter(|| UPSERT.finds(&[&at.name, &at.scope, &at.period, &past]))
}

pub fn delete(catalog: &Catalog, at: Address) -> Result<Option<CounterRow>> {
    static DELETE: Statement = Statement::new(
        &[TEXT, TEXT, DATE],
        c"DELETE FROM segid.segments WHERE name = $1 AND scope = $2 AND period = $3
          RETURNING scope, period, max_id",
    );
    Ok(catalog
        .segments
        .enter(|| DELETE.run(&[&at.name, &at.scope, &at.period], CounterRow::of))?
        .pop())
}

pub fn delete_all(catalog: &Catalog, name: &str) -> Result<Vec<CounterRow>> {
    static DELETE: Statement = Statement::new(
        &[TEXT],
        c"DELETE FROM segid.segments WHERE name = $1 RETURNING scope, period, max_id",
    );
    catalog.segments.enter(|| DELETE.run(&[&name], CounterRow::of))
}

/// The counters of one generator.
pub fn of(catalog: &Catalog, name: &str) -> Result<Vec<CounterRow>> {
    table::read(catalog.segments.oid, &[Key::Text(name)], CounterRow::of)
}

/// Every counter, with its generator's name.
pub fn all(catalog: &Catalog) -> Result<Vec<(String, CounterRow)>> {
    table::read(catalog.segments.oid, &[], |row| {
        (row.get(c"name").unwrap_or_default(), CounterRow::of(row))
    })
}
