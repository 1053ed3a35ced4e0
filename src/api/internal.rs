//! What the triggers and PL/pgSQL functions of `sql/` call. But for the first, `sql/90-grants.sql`
//! closes them to ordinary roles.

use crate::catalog::Catalog;
use crate::catalog::generators::{self, Definition, Origin};
use crate::catalog::horizons::{self, Kind};
use crate::catalog::hub::Reply as Bump;
use crate::error::{Error, Result, excerpt};
use crate::generator::looks_like_prefix;
use crate::pg::call::{Call, Reply, export};
use crate::pg::{invalidation, rights, settings};
use crate::runtime::key::Key;
use crate::runtime::request::Request;
use crate::runtime::{definitions, horizon, upkeep};

export!(
    require_superuser,
    invalidate,
    discard_buffers,
    skip_values,
    raise_horizons,
    own_node,
    share_definition,
    share_segment
);

fn require_superuser(call: &Call) -> Result<bool> {
    if rights::is_superuser() {
        Ok(true)
    } else {
        Err(Error::NotSuperuser(excerpt(&call.require::<String>(0, "caller")?)).into())
    }
}

fn invalidate(call: &Call) -> Result<Reply> {
    let trigger =
        call.trigger().ok_or(Error::NotSuperuser("invalidate outside a trigger".into()))?;
    invalidation::announce(trigger.table_oid());
    Ok(trigger.done())
}

fn discard_buffers(call: &Call) -> Result<bool> {
    upkeep::discard(&*Catalog::get()?, &call.require::<String>(0, "name")?).map(|()| true)
}

fn raise_horizons(call: &Call) -> Result<i64> {
    let (reached, only) =
        (horizons::from_milliseconds(call.get(0).unwrap_or(0)), call.get::<String>(1));
    let mut kinds =
        Kind::ALL.into_iter().filter(|kind| only.as_deref().is_none_or(|name| name == kind.name()));
    kinds
        .try_fold(0, |highest, kind| Ok(horizon::follow(kind, reached)?.max(highest)))
        .map(horizons::to_milliseconds)
}

fn own_node(_: &Call) -> Result<i64> {
    settings::node_id()
}

fn share_definition(call: &Call) -> Result<Option<String>> {
    let (catalog, name) = (Catalog::get()?, super::name(call)?);
    let may_create =
        call.get(1) == Some(true) && settings::auto_create() && looks_like_prefix(&name);
    if may_create && !generators::exists(&catalog, &name)? {
        generators::insert_prefix(&catalog, &name, &settings::time_zone()?.name())?;
    }
    generators::as_json(&catalog, &name)
}

fn share_segment(call: &Call) -> Result<Reply> {
    let (catalog, fingerprint) = (Catalog::get()?, call.require::<i64>(3, "fingerprint")?);
    let is_shared = |found: &Definition| {
        let generator = &found.generator;
        found.origin == Origin::Local
            && generator.spec.fingerprint() == fingerprint
            && generator.is_shareable()
            && !generator.spec.gapless
    };
    let bump = match generators::read(&catalog, &super::name(call)?)?.filter(is_shared) {
        None => Bump::Stale,
        Some(definition) => {
            let (generator, scope) = (&definition.generator, call.get::<String>(1));
            let key = Key::new(
                &catalog,
                generator,
                generator.scope(scope.as_deref())?,
                call.require(2, "period")?,
            );
            let count = call.require::<i64>(5, "count")?.clamp(1, 1 << 40);
            bump_for_member(&definition, &key, call.require(4, "floor")?, count)?
        }
    };
    let won = if let Bump::Bumped(won) = bump { won } else { None };
    call.record(&[
        &matches!(bump, Bump::Stale),
        &won.map(|won| won.after + 1),
        &won.map(|won| won.last),
    ])
}

/// While this waited for the row, a fallback here may have issued values and been rolled back.
fn bump_for_member(definition: &Definition, key: &Key, floor: i64, count: i64) -> Result<Bump> {
    loop {
        let bump =
            Request::new(definition, key, floor.max(upkeep::granted(key)?), count).fulfil()?;
        if !matches!(bump, Bump::Bumped(Some(won)) if won.after < upkeep::granted(key)?) {
            return Ok(bump);
        }
    }
}

fn skip_values(call: &Call) -> Result<bool> {
    let (catalog, scope) = (Catalog::get()?, call.get::<String>(1));
    // Nothing is buffered for a row that is invalid, and an error would stop replication.
    let Ok(Some(definition)) = definitions::find(&call.require::<String>(0, "name")?) else {
        return Ok(false);
    };
    let Ok(scope) = definition.generator.scope(scope.as_deref()) else { return Ok(false) };
    let key = Key::new(&catalog, &definition.generator, scope, call.require(2, "period")?);
    upkeep::skip_through(&key, call.require(3, "past")?).map(|()| true)
}
