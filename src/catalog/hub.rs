//! What a member's worker asks of its hub. `sql/60-hub.sql` has the other side.
//!
//! `postgres_fdw` commits on the hub just before the worker's own commit, and fails that if it
//! cannot. So a reply counts only once the worker's transaction has committed.

use super::Catalog;
use super::segments::{Address, Bump, BumpResult};
use crate::error::Result;
use crate::number::Position;
use crate::pg::spi::{BOOL, DATE, INT, Statement, TEXT};
use crate::pg::{Oid, rights, table};
use crate::segment::buffer::Span;

/// Whether the foreign table exists. It comes with a member's schema, but the membership does not.
pub fn is_linked() -> bool {
    table::named(c"hub").is_some()
}

/// Inserts a request into the foreign table, through the user mapping of `role`. Returns the
/// reply, which stays `unanswered` unless the hub's trigger replaces it. All three are JSON.
pub fn send(role: Oid, request: &str, unanswered: &str) -> Result<Option<String>> {
    static INSERT: Statement = Statement::new(
        &[TEXT, TEXT],
        c"INSERT INTO segid.hub VALUES ($1::jsonb, $2::jsonb) RETURNING reply::text",
    );
    let insert = || INSERT.run_isolated(&[&request, &unanswered], |row| row.get(c"reply"));
    Ok(rights::as_role(role, insert)?.pop().unwrap_or_else(|| Some(unanswered.into())))
}

/// Replaces the copy of a definition. Returns whether the hub has just created it.
pub fn fetch_definition(catalog: &Catalog, name: &str, may_create: bool) -> Result<bool> {
    static ASK: Statement = Statement::new(
        &[TEXT, BOOL],
        c"SELECT segid.keep_definition($1, segid.ask_hub(
              'define', jsonb_build_object('name', $1, 'may_create', $2))) AS is_new",
    );
    let replies =
        catalog.generators.enter(|| ASK.run(&[&name, &may_create], |row| row.get(c"is_new")))?;
    Ok(replies == [Some(true)])
}

/// Asks the hub to bump its row of this counter.
pub fn bump(catalog: &Catalog, at: Address, fingerprint: i64, bump: Bump) -> Result<BumpResult> {
    static ASK: Statement = Statement::new(
        &[TEXT, TEXT, DATE, INT, INT, INT, INT],
        c"SELECT * FROM jsonb_to_record(segid.ask_hub('bump', jsonb_build_object(
              'name', $1, 'scope', $2, 'period', $3, 'fingerprint', $4, 'floor', $5, 'count', $6,
              'latest_start', $7)))
          AS reply (is_stale boolean, first bigint, last bigint)",
    );
    // A hub of 0.1.0 ignores `latest_start`. If the segment is sure to begin too late, a floor at
    // the limit keeps that hub from granting it. The hub still tells if the definition has changed.
    let floor = if bump.after > bump.latest_start { bump.limit } else { bump.after };
    let values = [
        &at.name as _,
        &at.scope as _,
        &at.period as _,
        &fingerprint as _,
        &floor as _,
        &bump.count as _,
        &bump.latest_start as _,
    ];
    let mut replies = catalog.generators.enter(|| {
        ASK.run(&values, |row| {
            if row.get(c"is_stale") != Some(false) {
                return BumpResult::Stale;
            }
            let ends = row.get::<Position>(c"first").zip(row.get::<Position>(c"last"));
            let is_sound = |&(first, last): &(Position, Position)| {
                bump.after < first && first <= last && last <= bump.limit
            };
            let won = ends.filter(is_sound).map(|(first, last)| Span { after: first - 1, last });
            let won = won.filter(|won| won.after <= bump.latest_start);
            won.map_or(BumpResult::Exhausted, BumpResult::Won)
        })
    })?;
    Ok(replies.pop().unwrap_or(BumpResult::Stale))
}
