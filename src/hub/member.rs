//! What a member's worker asks of its hub. `server.rs` and `sql/60-hub.sql` have the other side.
//!
//! `postgres_fdw` commits on the hub just before the worker's own commit, and fails that if it
//! cannot. So a reply counts only once the worker's transaction has committed.

use std::collections::BTreeSet;

use crate::catalog::segments::{Address, Bump, BumpResult, Grant};
use crate::catalog::{Catalog, scopes};
use crate::counter::shared::queue::HUB_PATIENCE;
use crate::counter::shared::refill::Refill;
use crate::error::{Error, Report, Result};
use crate::number::{Position, Span};
use crate::pg::datum::ToDatum;
use crate::pg::row::Row;
use crate::pg::{Oid, class, deadline, rights, spi, transaction};

/// Whether the foreign table exists. It comes with a member's schema, but the membership does not.
pub fn is_linked() -> bool {
    class::named(c"hub").is_some()
}

/// Inserts a request into the foreign table, through the user mapping of `role`. Returns the
/// reply, which stays `unanswered` unless the hub's trigger replaces it. All three are JSON.
pub fn send(role: Oid, request: &str, unanswered: &str) -> Result<Option<String>> {
    const INSERT: &str =
        "INSERT INTO segid.hub VALUES ($1::jsonb, $2::jsonb) RETURNING reply::text";
    let insert = || spi::run_isolated(INSERT, &[&request, &unanswered], |row| row.get(c"reply"));
    let ask =
        || Ok(rights::as_role(role, insert)?.pop().unwrap_or_else(|| Some(unanswered.into())));
    // A worker's deadline spans its whole transaction.
    if deadline::is_running() {
        return ask();
    }
    // The rollback talks to the hub too, so it must come within the deadline.
    let explain =
        |report| if deadline::has_passed() { Error::HubSilent } else { Error::Relayed(report) };
    let hub = class::named(c"hub").ok_or(Error::NoCatalog)?;
    let reply = deadline::in_session(hub, HUB_PATIENCE, || {
        transaction::attempt(ask, |_| true).map_err(explain)
    })?;
    deadline::at_commit(HUB_PATIENCE);
    Ok(reply)
}

/// Replaces the copy of a definition. Returns whether the hub has just created it.
pub fn fetch_definition(catalog: &Catalog, name: &str, may_create: bool) -> Result<bool> {
    const ASK: &str = "SELECT segid.keep_definition($1, segid.ask_hub(
              'define', jsonb_build_object('name', $1, 'may_create', $2))) AS is_new";
    let replies = catalog.generators.run(ASK, &[&name, &may_create], |row| row.get(c"is_new"))?;
    Ok(replies == [Some(true)])
}

/// Replaces the copies of a definition, and of the settings of one of its scopes.
fn fetch_scope(catalog: &Catalog, name: &str, scope: &str) -> Result<()> {
    const ASK: &str = "SELECT segid.keep_settings($1, $2, settings)
          FROM segid.ask_hub('define', jsonb_build_object('name', $1, 'may_create', false, 'scope', $2)) reply,
              LATERAL (SELECT nullif(reply->'settings', 'null') WHERE segid.keep_definition($1, reply) IS NOT NULL)
                  AS after_definition (settings)";
    if scope.is_empty() {
        return fetch_definition(catalog, name, false).map(drop);
    }
    catalog.generators.execute(ASK, &[&name, &scope])
}

/// Has the hub make the bumps, and fetches the definitions that it calls stale.
pub fn refill(refills: &[&Refill]) -> Result<Vec<Result<BumpResult, Report>>> {
    Catalog::get()?.generators.lock()?;
    let catalog = Catalog::get()?;
    // The hub may agree with a definition that this member's catalog no longer has. The segment
    // would then be drawn under another.
    let is_current = |refill: &&Refill| {
        let own = scopes::read_definition(&catalog, &refill.key.name, &refill.key.scope);
        refill.key.is_in(&catalog)
            && own.is_ok_and(|own| {
                own.is_some_and(|own| own.generator.hash == refill.definition_hash)
            })
    };
    if !catalog.is_member() || !refills.iter().all(is_current) {
        return Ok(refills.iter().map(|_| Ok(BumpResult::Stale)).collect());
    }
    let bumps =
        refills.iter().map(|refill| (refill.key.address(), refill.definition_hash, refill.bump));
    let replies = bump(&catalog, &bumps.collect::<Vec<_>>())?;
    let stale =
        refills.iter().zip(&replies).filter(|(_, reply)| matches!(reply, Ok(BumpResult::Stale)));
    for (name, scope) in
        stale.map(|(refill, _)| (&*refill.key.name, &*refill.key.scope)).collect::<BTreeSet<_>>()
    {
        fetch_scope(&catalog, name, scope)?;
    }
    Ok(replies)
}

/// Asks the hub to bump its rows of these counters, each under the definition with the given
/// hash.
fn bump(
    catalog: &Catalog,
    bumps: &[(Address, i64, Bump)],
) -> Result<Vec<Result<BumpResult, Report>>> {
    const ASK: &str = "SELECT reply.*
          FROM segid.ask_hub('bump', jsonb_build_object('bumps', $1::jsonb)) answer,
              jsonb_array_elements(answer->'bumps')
                  WITH ORDINALITY AS each (item, place),
              jsonb_to_record(item) AS reply (
                  is_stale boolean, first bigint, last bigint, code text, message text, hint text)
          ORDER BY place";
    catalog.generators.enter(|| {
        let items =
            bumps.iter().map(|&(at, definition_hash, bump)| as_json(at, definition_hash, bump));
        let request = format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(","));
        let replies = spi::run(ASK, &[&request], Reply::of)?;
        Ok(replies
            .into_iter()
            .zip(bumps)
            .map(|(reply, (.., bump))| Ok(reply?.checked(bump)))
            .collect())
    })
}

fn as_json(at: Address, definition_hash: i64, bump: Bump) -> Result<String> {
    const BUILD: &str = "SELECT jsonb_build_object(
              'name', $1, 'scope', $2, 'period', $3, 'definition_hash', $4, 'floor', $5, 'count', $6,
              'latest_start', $7)::text AS item";
    let values: [&dyn ToDatum; _] = [
        &at.name,
        &at.scope,
        &at.period,
        &definition_hash,
        &bump.after,
        &bump.count,
        &bump.latest_start,
    ];
    Ok(spi::run(BUILD, &values, |row| row.get(c"item"))?.pop().flatten().expect("it has one row"))
}

/// What the hub says of one bump.
struct Reply {
    is_stale: bool,
    ends: Option<(Position, Position)>,
}

impl Reply {
    fn of(row: &Row) -> Result<Self, Report> {
        if let Some(code) = row.get(c"code") {
            let [message, hint] =
                [c"message", c"hint"].map(|column| row.get(column).unwrap_or_default());
            return Err(Report { code, message, hint });
        }
        let ends = row.get(c"first").zip(row.get(c"last"));
        Ok(Self { is_stale: row.get(c"is_stale") != Some(false), ends })
    }

    /// Accepts only a segment that fits what was asked for.
    fn checked(self, bump: &Bump) -> BumpResult {
        match self.ends {
            _ if self.is_stale => BumpResult::Stale,
            Some((first, last))
                if bump.after < first
                    && first <= last
                    && last <= bump.limit
                    && first - 1 <= bump.latest_start =>
            {
                BumpResult::Won(Grant::without_hashes(Span { after: first - 1, last }))
            }
            _ => BumpResult::Exhausted,
        }
    }
}
