//! Snowflakes, their decoders, UUIDs and `segid.reset_clock`.

use crate::error::{Error, Result};
use crate::pg::call::{Call, Reply, export};
use crate::pg::datum::{Instant, Uuid};
use crate::pg::{random, rights, transaction};
use crate::runtime::{horizon, snowflake};
use crate::snowflake::layout::{self, Layout};
use crate::snowflake::tick::Family;

export!(
    snowflake_id,
    snowflake_id_in,
    uuidv7,
    snowflake_time,
    snowflake_parts,
    snowflake_min,
    reset_clock
);

#[inline(always)]
fn snowflake_id(_: &Call) -> Result<i64> {
    draw(&Layout::TWITTER)
}

fn snowflake_id_in(call: &Call) -> Result<i64> {
    draw(&layout(call, 0)?)
}

#[inline(always)]
fn draw(layout: &Layout) -> Result<i64> {
    transaction::require_writable("snowflake_id")?;
    let (state, node) = snowflake::next(layout.family)?;
    layout.compose(state, node)
}

fn uuidv7(_: &Call) -> Result<Uuid> {
    transaction::require_writable("segid.uuidv7")?;
    Ok(Uuid(layout::uuidv7(snowflake::next(Family::Uuid)?.0, random::next())))
}

fn snowflake_time(call: &Call) -> Result<Instant> {
    Ok(Instant(layout(call, 1)?.decode(call.require(0, "id")?)?.instant))
}

fn snowflake_parts(call: &Call) -> Result<Reply> {
    let parts = layout(call, 1)?.decode(call.require(0, "id")?)?;
    call.record(&[&Instant(parts.instant), &parts.node, &parts.counter])
}

fn snowflake_min(call: &Call) -> Result<i64> {
    layout(call, 1)?.lowest(call.require::<Instant>(0, "at")?.0)
}

/// The layout that the last argument names.
fn layout(call: &Call, index: usize) -> Result<Layout> {
    if let Some(layout) = call.recall() {
        return Ok(*layout);
    }
    Layout::parse(&call.require::<String>(index, "layout")?)
        .inspect(|&new| call.remember(index, new))
}

fn reset_clock(_: &Call) -> Result<bool> {
    if !rights::is_superuser() {
        return Err(Error::NotSuperuser("reset_clock".into()).into());
    }
    transaction::require_writable("segid.reset_clock")?;
    horizon::reset::run()
}
