//! What the triggers and PL/pgSQL functions of `sql/` call. `sql/90-grants.sql` closes them to
//! ordinary roles, except for `require_superuser`.

use std::sync::Arc;

use super::arguments;
use crate::catalog::generators::{self, Definition, Origin};
use crate::catalog::horizons::{self, Kind};
use crate::catalog::segments::BumpResult;
use crate::catalog::{Catalog, scopes};
use crate::clock::horizon;
use crate::counter::shared::key::CounterKey;
use crate::counter::shared::refill::Refill;
use crate::counter::{adjust, bump};
use crate::draw::definitions;
use crate::error::{Error, Result, excerpt};
use crate::generator::looks_like_prefix;
use crate::hub::member;
use crate::number::Position;
use crate::pg::datum::Day;
use crate::pg::function::{Out, Record, sql_function};
use crate::pg::trigger::{Trigger, TriggerResult};
use crate::pg::{Oid, invalidation, rights, settings, standby};
use crate::time::Instant;

#[sql_function]
fn require_superuser(caller: String) -> Result<bool> {
    if rights::is_superuser() {
        // This refuses the catalog of another version.
        Catalog::get().map(|_| true)
    } else {
        Err(Error::NotSuperuser(excerpt(&caller)).into())
    }
}

#[sql_function]
fn invalidate(trigger: Option<Trigger<'_>>) -> Result<TriggerResult<'_>> {
    let trigger = trigger.ok_or(Error::NotSuperuser("invalidate outside a trigger".into()))?;
    invalidation::announce(trigger.table().oid());
    Ok(trigger.done())
}

#[sql_function]
fn discard_buffers(name: String) -> Result<bool> {
    adjust::discard(&*Catalog::get()?, &name).map(|()| true)
}

#[sql_function]
fn raise_horizons(reached: Option<i64>, only_name: Option<String>) -> Result<i64> {
    let reached = horizons::from_milliseconds(reached.unwrap_or(0));
    let mut kinds = Kind::ALL
        .into_iter()
        .filter(|kind| only_name.as_deref().is_none_or(|name| name == kind.name()));
    kinds
        .try_fold(Instant::EPOCH, |highest, kind| Ok(horizon::follow(kind, reached)?.max(highest)))
        .map(horizons::to_milliseconds)
}

#[sql_function]
fn own_node() -> Result<i64> {
    settings::node_id()
}

#[sql_function]
fn share_definition(name: String, may_create: bool) -> Result<Option<String>> {
    let (catalog, name) = (Catalog::get()?, arguments::clean(&name)?);
    let may_create = may_create && settings::auto_create() && looks_like_prefix(&name);
    if may_create && !generators::exists(&catalog, &name)? {
        generators::insert_prefix(&catalog, &name, &settings::time_zone()?.name())?;
    }
    // An invalid row is sent as it is. The member then reports what is wrong with it.
    generators::as_json(&catalog, &name)
}

#[derive(Record)]
struct SharedSegment {
    is_stale: bool,
    first: Option<Position>,
    last: Option<Position>,
}

#[sql_function]
fn share_segment(
    name: String,
    scope: String,
    period: Day,
    fingerprint: i64,
    floor: Position,
    count: i64,
    latest_start: Position,
) -> Result<Out<SharedSegment>> {
    let catalog = Catalog::get()?;
    let found = scopes::read_definition(&catalog, &arguments::clean(&name)?, scope.trim())?;
    let is_shared = |found: &Arc<Definition>| {
        let generator = &found.generator;
        found.origin == Origin::Local
            && generator.spec.fingerprint() == fingerprint
            && generator.is_shareable()
            && !generator.spec.gapless
    };
    let bump = match found.filter(is_shared) {
        None => BumpResult::Stale,
        Some(definition) => {
            let generator = &definition.generator;
            let key = CounterKey::new(&catalog, generator, generator.scope(Some(&scope))?, period);
            let count = count.clamp(1, 1 << 40);
            let refill = Refill::new(&definition, &key, floor, count);
            let bump = bump::perform(&refill.starting_by(Some(latest_start)))?;
            if let BumpResult::Won(won) = bump {
                adjust::follow_row(&key, won.found, won.left)?;
            }
            bump
        }
    };
    let won = if let BumpResult::Won(won) = bump { Some(won.segment) } else { None };
    Ok(Out(SharedSegment {
        is_stale: matches!(bump, BumpResult::Stale),
        first: won.map(|won| won.after + 1),
        last: won.map(|won| won.last),
    }))
}

#[sql_function]
fn confirm_commit() -> Result<bool> {
    standby::hang_up_unless_commit_is_replicated();
    Ok(true)
}

#[sql_function]
fn send_request(sender: Oid, request: String, unanswered: String) -> Result<Option<String>> {
    member::send(sender, &request, &unanswered)
}

#[sql_function]
fn skip_values(name: String, scope: String, period: Day, past: Position) -> Result<bool> {
    let catalog = Catalog::get()?;
    // Nothing is buffered for a row that is invalid, and an error would stop replication.
    let Ok(Some(definition)) = definitions::find(&name) else {
        return Ok(false);
    };
    let Ok(scope) = definition.generator.scope(Some(&scope)) else { return Ok(false) };
    let Ok(definition) = definitions::of_scope(&definition, scope) else { return Ok(false) };
    let key = CounterKey::new(&catalog, &definition.generator, scope, period);
    adjust::skip_through(&key, past).map(|()| true)
}
