//! What the triggers and PL/pgSQL functions of `sql/` call. `sql/90-grants.sql` closes them to
//! ordinary roles, except for `require_superuser`.

use pgrx::pg_extern;

use super::arguments;
use crate::catalog::horizons::{self, Kind};
use crate::catalog::segments::{Address, Bump, BumpResult};
use crate::catalog::{Catalog, privileges};
use crate::clock::horizon;
use crate::counter::adjust;
use crate::error::Error;
use crate::hub::{member, server};
use crate::number::Position;
use crate::pg::datum::Day;
use crate::pg::ddl;
use crate::pg::function::{Call, Record, Reply, Text, reply, required};
use crate::pg::trigger::TriggerResult;
use crate::pg::{Oid, declaration, invalidation, settings, standby};
use crate::time::Instant;

#[pg_extern(sql = false)]
fn require_superuser(caller: Text) -> Reply<bool> {
    reply(|| {
        privileges::require_superuser(&caller)?;
        // This refuses the catalog of another version.
        Catalog::get().map(|_| true)
    })
}

#[pg_extern(sql = false)]
fn invalidate<'call>(call: Call<'call>) -> Reply<TriggerResult<'call>> {
    reply(|| {
        let trigger =
            call.trigger().ok_or(Error::NotSuperuser("invalidate outside a trigger".into()))?;
        invalidation::announce(trigger.table().oid());
        Ok(trigger.done())
    })
}

#[pg_extern(sql = false)]
fn discard_buffers(name: Text) -> Reply<bool> {
    reply(|| adjust::discard(&*Catalog::get()?, &name).map(|()| true))
}

#[pg_extern(sql = false)]
fn run_ddl(command: Text) -> Reply<bool> {
    reply(|| {
        ddl::run(&command);
        Ok(true)
    })
}

#[pg_extern(sql = false)]
fn write_declaration(
    name: Option<Text>,
    body: Option<Text>,
    new_owner: Option<Oid>,
) -> Reply<bool> {
    reply(|| {
        declaration::write(&arguments::name(name)?, &required(body, "body")?, new_owner);
        Ok(true)
    })
}

#[pg_extern(sql = false)]
fn skip_values(name: Text, scope: Text, period: Day, past: Position) -> Reply<bool> {
    reply(|| adjust::skip_incoming(Address { name: &name, scope: &scope, period }, past))
}

#[pg_extern(sql = false)]
fn raise_horizons(reached: Option<i64>, only_name: Option<Text>) -> Reply<i64> {
    let reached = horizons::from_milliseconds(reached.unwrap_or(0));
    let is_asked = |kind: &Kind| only_name.as_deref().is_none_or(|name| name == kind.name());
    let raise = |highest, kind| Ok(horizon::follow(kind, reached)?.max(highest));
    reply(|| {
        Kind::ALL
            .into_iter()
            .filter(is_asked)
            .try_fold(Instant::EPOCH, raise)
            .map(horizons::to_milliseconds)
    })
}

#[pg_extern(sql = false)]
fn own_node() -> Reply<i64> {
    reply(settings::node_id)
}

#[pg_extern(sql = false)]
fn share_definition(name: Text, may_create: bool) -> Reply<Option<String>> {
    reply(|| server::definition(&arguments::name(Some(name))?, may_create))
}

#[allow(clippy::too_many_arguments)] // They are the fields of a request.
#[pg_extern(sql = false)]
fn share_segment<'call>(
    name: Text,
    scope: Text,
    period: Day,
    definition_hash: i64,
    floor: Position,
    count: i64,
    latest_start: Position,
    call: Call<'call>,
) -> Reply<Record<'call>> {
    reply(|| {
        let at = Address { name: &arguments::name(Some(name))?, scope: &scope, period };
        let asked =
            Bump { after: floor, count, limit: Position::MAX, latest_start, confirms: None };
        let result = server::segment(at, definition_hash, asked)?;
        let won = if let BumpResult::Won(won) = result { Some(won.segment) } else { None };
        let (first, last) = won.map(|won| (won.after + 1, won.last)).unzip();
        call.record(&[&matches!(result, BumpResult::Stale), &first, &last])
    })
}

#[pg_extern(sql = false)]
fn confirm_commit() -> Reply<bool> {
    standby::hang_up_unless_commit_is_replicated();
    reply(|| Ok(true))
}

#[pg_extern(sql = false)]
fn send_request(sender: Oid, request: Text, unanswered: Text) -> Reply<Option<String>> {
    reply(|| member::send(sender, &request, &unanswered))
}
