//! `next_business_id`, `segid.next_id`, `segid.peek` and `segid.reserve`.

use std::rc::Rc;

use pgrx::pg_extern;

use super::arguments;
use crate::draw::open_generator::Cursor;
use crate::error::{Error, Result};
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::function::{
    Call, CallSite, Record, Reply, Scope, Text, TextResult, reply, required,
};
use crate::pg::row::Cells;
use crate::pg::transaction;

const MAX_RESERVE: i64 = 10_000_000;

/// The call site remembers the cursor, so most calls never read their arguments. Those are `name`,
/// `scope` and `on_date`.
type Site<'call> = CallSite<'call, Rc<Cursor>>;

#[pg_extern(sql = false)]
fn next_business_id<'call>(site: Site<'call>) -> Reply<TextResult<'call>> {
    reply(|| {
        transaction::require_writable("next_business_id")?;
        draw(&site, false, |cursor, value| cursor.render(value, |id| site.call.text(id)))
    })
}

#[pg_extern(sql = false)]
fn next_id(site: Site<'_>) -> Reply<i64> {
    reply(|| {
        transaction::require_writable("segid.next_id")?;
        draw(
            &site,
            true,
            |cursor, value| {
                if cursor.is_bare { Ok(value.0) } else { cursor.render_number(value) }
            },
        )
    })
}

/// Draws a value, and has `finish` make the ID of it.
#[inline(always)]
fn draw<T>(
    site: &Site,
    as_number: bool,
    finish: impl Fn(&Cursor, Value) -> Result<T>,
) -> Result<T> {
    if let Some(cursor) = site.recall()
        && let Some(value) = cursor.take()?
    {
        return finish(&cursor, value);
    }
    let (cursor, value) = draw_slowly(site, as_number)?;
    finish(&cursor, value)
}

#[inline(never)]
fn draw_slowly(site: &Site, as_number: bool) -> Result<(Rc<Cursor>, Value)> {
    loop {
        let kept = site.recall().map(|cursor| cursor.clone()).filter(|cursor| cursor.is_current());
        let cursor = kept.map_or_else(|| open_cursor(site, as_number), Ok)?;
        if let Some(value) =
            cursor.take()?.map_or_else(|| cursor.next(), |value| Ok(Some(value)))?
        {
            return Ok((cursor, value));
        }
    }
}

fn open_cursor(site: &Site, as_number: bool) -> Result<Rc<Cursor>> {
    let name = arguments::name(site.call.at(1).map(Text))?;
    let on_date = arguments::on_date(site.call.at(3))?;
    let cursor = Cursor::open(&name, site.call.printed(2).as_deref(), on_date)?;
    if as_number && !cursor.is_numeric {
        cursor.check_numeric()?;
    }
    site.remember(cursor.clone());
    Ok(cursor)
}

#[pg_extern(sql = false)]
fn peek(name: Option<Text>, scope: Option<Scope>, on_date: Option<Day>) -> Reply<String> {
    reply(|| Cursor::peek(&arguments::name(name)?, scope.as_deref(), arguments::on_date(on_date)?))
}

#[pg_extern(sql = false)]
fn reserve<'call>(
    name: Option<Text>,
    count: Option<i64>,
    scope: Option<Scope>,
    call: Call<'call>,
) -> Reply<Record<'call>> {
    reply(|| {
        let (name, count) = (arguments::name(name)?, required(count, "count")?);
        transaction::require_writable("segid.reserve")?;
        if !(1..=MAX_RESERVE).contains(&count) {
            return Err(Error::option(
                "count",
                count,
                format!("Use a value from 1 to {MAX_RESERVE}."),
            ));
        }
        loop {
            if let Some(run) = Cursor::open(&name, scope.as_deref(), None)?.reserve(count)? {
                return call.record(&[&(run.after + 1), &run.last]);
            }
        }
    })
}
