//! Version 7 UUIDs, ULIDs and TypeIDs.

use crate::clock::snowflake;
use crate::clock::tick::Family;
use crate::clock::uuid::{self, TypeId};
use crate::error::Result;
use crate::pg::datum::Uuid;
use crate::pg::function::{CallSite, Lazy, ResultMemory, Text, sql_function};
use crate::pg::{random, transaction};
use crate::time::Instant;

#[sql_function]
fn uuidv7() -> Result<Uuid> {
    draw("segid.uuidv7").map(Uuid)
}

#[sql_function]
fn ulid<'call>(memory: ResultMemory<'call>) -> Result<Text<'call>> {
    memory.text(&uuid::ulid(draw("segid.ulid")?))
}

#[sql_function]
fn typeid<'call>(
    prefix: Lazy<'call, String>,
    site: CallSite<'call, TypeId>,
    memory: ResultMemory<'call>,
) -> Result<Text<'call>> {
    memory.text(with_prefix(prefix, site)?.spell(draw("segid.typeid")?))
}

#[inline(always)]
fn draw(function: &'static str) -> Result<[u8; 16]> {
    transaction::require_writable(function)?;
    Ok(uuid::uuidv7(snowflake::next(Family::Uuid)?.0, random::next()))
}

#[sql_function]
fn uuid_time(id: Uuid) -> Result<Option<Instant>> {
    Ok(uuid::time(id.0))
}

#[sql_function]
fn to_ulid<'call>(id: Uuid, memory: ResultMemory<'call>) -> Result<Text<'call>> {
    memory.text(&uuid::ulid(id.0))
}

#[sql_function]
fn to_typeid<'call>(
    prefix: Lazy<'call, String>,
    id: Uuid,
    site: CallSite<'call, TypeId>,
    memory: ResultMemory<'call>,
) -> Result<Text<'call>> {
    memory.text(with_prefix(prefix, site)?.spell(id.0))
}

#[sql_function]
fn to_uuid(id: String) -> Result<Uuid> {
    uuid::read(&id).map(Uuid)
}

/// Checks a prefix, unless the call site has already checked that one.
#[inline]
fn with_prefix(prefix: Lazy<String>, site: CallSite<TypeId>) -> Result<TypeId> {
    if let Some(type_id) = site.recall() {
        return Ok(*type_id);
    }
    let type_id = TypeId::new(&prefix.get()?)?;
    site.remember(type_id).map(|()| type_id)
}
