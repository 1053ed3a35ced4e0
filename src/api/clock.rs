//! Snowflakes, version 7 UUIDs, ULIDs, TypeIDs, and `segid.reset_clock`.

use pgrx::pg_extern;

use crate::catalog::privileges;
use crate::clock::layout::Layout;
use crate::clock::tick::Family;
use crate::clock::uuid::{self, TypeId};
use crate::clock::{reset, snowflake};
use crate::error::Result;
use crate::pg::datum::Uuid;
use crate::pg::function::{Call, CallSite, Record, Reply, Text, TextResult, reply, required};
use crate::pg::row::Cells;
use crate::pg::{random, transaction};
use crate::time::Instant;

#[pg_extern(sql = false)]
fn snowflake_id() -> Reply<i64> {
    reply(|| draw_snowflake(&Layout::TWITTER))
}

/// The call site remembers the layout that its argument names.
#[pg_extern(sql = false)]
fn snowflake_id_in(site: CallSite<'_, Layout>) -> Reply<i64> {
    let parse = || Layout::parse(&required::<String>(site.call.at(1), "layout")?);
    reply(|| draw_snowflake(&site.recall_or(parse)?))
}

#[inline(always)]
fn draw_snowflake(layout: &Layout) -> Result<i64> {
    transaction::require_writable("snowflake_id")?;
    let (state, node) = snowflake::next(layout.family)?;
    layout.compose(state, node)
}

#[pg_extern(sql = false)]
fn snowflake_time(id: i64, layout: Text) -> Reply<Instant> {
    reply(|| Ok(Layout::parse(&layout)?.decode(id)?.instant))
}

#[pg_extern(sql = false)]
fn snowflake_parts<'call>(id: i64, layout: Text, call: Call<'call>) -> Reply<Record<'call>> {
    reply(|| {
        let parts = Layout::parse(&layout)?.decode(id)?;
        call.record(&[&parts.instant, &parts.node, &parts.counter])
    })
}

#[pg_extern(sql = false)]
fn snowflake_min(at: Instant, layout: Text) -> Reply<i64> {
    reply(|| Layout::parse(&layout)?.lowest(at))
}

#[pg_extern(sql = false)]
fn uuidv7() -> Reply<Uuid> {
    reply(|| draw_uuid("segid.uuidv7").map(Uuid))
}

#[pg_extern(sql = false)]
fn ulid<'call>(call: Call<'call>) -> Reply<TextResult<'call>> {
    reply(|| call.text(&uuid::ulid(draw_uuid("segid.ulid")?)))
}

/// The call site remembers the prefix that its argument gives.
#[pg_extern(sql = false)]
fn typeid<'call>(site: CallSite<'call, TypeId>) -> Reply<TextResult<'call>> {
    let check = || TypeId::new(&required::<String>(site.call.at(1), "prefix")?);
    reply(|| site.call.text(site.recall_or(check)?.spell(draw_uuid("segid.typeid")?)))
}

#[inline(always)]
fn draw_uuid(function: &'static str) -> Result<[u8; 16]> {
    transaction::require_writable(function)?;
    Ok(uuid::uuidv7(snowflake::next(Family::Uuid)?.0, random::next()))
}

#[pg_extern(sql = false)]
fn uuid_time(id: Uuid) -> Reply<Option<Instant>> {
    reply(|| Ok(uuid::time(id.0)))
}

#[pg_extern(sql = false)]
fn uuid_min(at: Instant) -> Reply<Uuid> {
    reply(|| uuid::lowest(at).map(Uuid))
}

#[pg_extern(sql = false)]
fn to_ulid<'call>(id: Uuid, call: Call<'call>) -> Reply<TextResult<'call>> {
    reply(|| call.text(&uuid::ulid(id.0)))
}

#[pg_extern(sql = false)]
fn to_typeid<'call>(prefix: Text, id: Uuid, call: Call<'call>) -> Reply<TextResult<'call>> {
    reply(|| call.text(TypeId::new(&prefix)?.spell(id.0)))
}

#[pg_extern(sql = false)]
fn to_uuid(id: Text) -> Reply<Uuid> {
    reply(|| uuid::read(&id).map(Uuid))
}

#[pg_extern(sql = false)]
fn reset_clock() -> Reply<bool> {
    reply(|| {
        privileges::require_superuser("reset_clock")?;
        transaction::require_writable("segid.reset_clock")?;
        reset::run()
    })
}
