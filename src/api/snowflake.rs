//! Snowflakes, their decoders and `segid.reset_clock`.

use crate::clock::layout::Layout;
use crate::clock::{reset, snowflake};
use crate::error::{Error, Result};
use crate::pg::function::{CallSite, Lazy, Out, Record, sql_function};
use crate::pg::{rights, transaction};
use crate::time::Instant;

#[sql_function]
#[inline(always)]
fn snowflake_id() -> Result<i64> {
    draw(&Layout::TWITTER)
}

#[sql_function]
fn snowflake_id_in(layout: Lazy<'_, String>, site: CallSite<'_, Layout>) -> Result<i64> {
    draw(&parse_layout(layout, site)?)
}

#[inline(always)]
fn draw(layout: &Layout) -> Result<i64> {
    transaction::require_writable("snowflake_id")?;
    let (state, node) = snowflake::next(layout.family)?;
    layout.compose(state, node)
}

#[sql_function]
fn snowflake_time(
    id: i64,
    layout: Lazy<'_, String>,
    site: CallSite<'_, Layout>,
) -> Result<Instant> {
    Ok(parse_layout(layout, site)?.decode(id)?.instant)
}

#[derive(Record)]
struct Parts {
    issued_at: Instant,
    node: i64,
    counter: i64,
}

#[sql_function]
fn snowflake_parts(
    id: i64,
    layout: Lazy<'_, String>,
    site: CallSite<'_, Layout>,
) -> Result<Out<Parts>> {
    let parts = parse_layout(layout, site)?.decode(id)?;
    Ok(Out(Parts { issued_at: parts.instant, node: parts.node, counter: parts.counter }))
}

#[sql_function]
fn snowflake_min(at: Instant, layout: Lazy<'_, String>, site: CallSite<'_, Layout>) -> Result<i64> {
    parse_layout(layout, site)?.lowest(at)
}

/// Parses the name of a layout, unless the call site has already parsed that name.
#[inline]
fn parse_layout(name: Lazy<String>, site: CallSite<Layout>) -> Result<Layout> {
    if let Some(layout) = site.recall() {
        return Ok(*layout);
    }
    let layout = Layout::parse(&name.get()?)?;
    site.remember(layout).map(|()| layout)
}

#[sql_function]
fn reset_clock() -> Result<bool> {
    if !rights::is_superuser() {
        return Err(Error::NotSuperuser("reset_clock".into()).into());
    }
    transaction::require_writable("segid.reset_clock")?;
    reset::run()
}
