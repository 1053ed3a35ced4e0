//! What a member's worker asks of its hub. `sql/60-hub.sql` has the other side.
//!
//! `postgres_fdw` commits on the hub just before the worker's own commit, and fails that if it
//! cannot. So a reply counts only once the worker's transaction has committed.

use crate::catalog::Catalog;
use crate::catalog::segments::{Address, Bump, BumpResult};
use crate::counter::buffer::Span;
use crate::counter::state::Grant;
use crate::error::{Error, Report, Result};
use crate::number::Position;
use crate::pg::datum::ToDatum;
use crate::pg::row::Row;
use crate::pg::spi::{BOOL, DATE, INT, Statement, TEXT};
use crate::pg::{Oid, class, deadline, rights, transaction};
use crate::time::Duration;

/// No deadlock detector spans servers, and a hub may fall silent. So every wait for it ends.
pub const PATIENCE: Duration = Duration::seconds(10);

/// Whether the foreign table exists. It comes with a member's schema, but the membership does not.
pub fn is_linked() -> bool {
    class::named(c"hub").is_some()
}

/// Inserts a request into the foreign table, through the user mapping of `role`. Returns the
/// reply, which stays `unanswered` unless the hub's trigger replaces it. All three are JSON.
pub fn send(role: Oid, request: &str, unanswered: &str) -> Result<Option<String>> {
    static INSERT: Statement = Statement::new(
        &[TEXT, TEXT],
        c"INSERT INTO segid.hub VALUES ($1::jsonb, $2::jsonb) RETURNING reply::text",
    );
    let insert = || INSERT.run_isolated(&[&request, &unanswered], |row| row.get(c"reply"));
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
    let reply = deadline::in_session(hub, PATIENCE, || {
        transaction::attempt(ask, |_| true).map_err(explain)
    })?;
    deadline::at_commit(PATIENCE);
    Ok(reply)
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

/// Replaces the copies of a definition, and of the settings of one of its scopes.
pub fn fetch_scope(catalog: &Catalog, name: &str, scope: &str) -> Result<()> {
    static ASK: Statement = Statement::new(
        &[TEXT, TEXT],
        c"SELECT segid.keep_settings($1, $2, settings)
          FROM segid.ask_hub('define', jsonb_build_object('name', $1, 'may_create', false, 'scope', $2)) reply,
              LATERAL (SELECT nullif(reply->'settings', 'null') WHERE segid.keep_definition($1, reply) IS NOT NULL)
                  AS after_definition (settings)",
    );
    if scope.is_empty() {
        return fetch_definition(catalog, name, false).map(drop);
    }
    catalog.generators.enter(|| ASK.finds(&[&name, &scope])).map(drop)
}

/// Asks the hub to bump its rows of these counters, each under the definition with the given
/// fingerprint.
pub fn bump(
    catalog: &Catalog,
    bumps: &[(Address, i64, Bump)],
) -> Result<Vec<Result<BumpResult, Report>>> {
    static ASK: Statement = Statement::new(
        &[TEXT],
        c"SELECT reply.*
          FROM segid.ask_hub('bump', jsonb_build_object('bumps', $1::jsonb)) answer,
              jsonb_array_elements(answer->'bumps')
                  WITH ORDINALITY AS each (item, place),
              jsonb_to_record(item) AS reply (
                  is_stale boolean, first bigint, last bigint, code text, message text, hint text)
          ORDER BY place",
    );
    catalog.generators.enter(|| {
        let items = bumps.iter().map(|&(at, fingerprint, bump)| as_json(at, fingerprint, bump));
        let request = format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(","));
        let replies = ASK.run(&[&request], Reply::of)?;
        Ok(replies
            .into_iter()
            .zip(bumps)
            .map(|(reply, (.., bump))| Ok(reply?.checked(bump)))
            .collect())
    })
}

fn as_json(at: Address, fingerprint: i64, bump: Bump) -> Result<String> {
    static BUILD: Statement = Statement::new(
        &[TEXT, TEXT, DATE, INT, INT, INT, INT],
        c"SELECT jsonb_build_object(
              'name', $1, 'scope', $2, 'period', $3, 'fingerprint', $4, 'floor', $5, 'count', $6,
              'latest_start', $7)::text AS item",
    );
    let values: [&dyn ToDatum; _] = [
        &at.name,
        &at.scope,
        &at.period,
        &fingerprint,
        &bump.after,
        &bump.count,
        &bump.latest_start,
    ];
    Ok(BUILD.run(&values, |row| row.get(c"item"))?.pop().flatten().expect("it has one row"))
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
                BumpResult::Won(Grant::unmarked(Span { after: first - 1, last }))
            }
            _ => BumpResult::Exhausted,
        }
    }
}
