//! `next_business_id`, `segid.next_id`, `segid.peek` and `segid.reserve`.

use std::rc::Rc;

use pgrx::pg_extern;

use super::arguments;
use crate::columns::catch_up;
use crate::draw::open_generator::OpenGenerator;
use crate::error::{Error, Result};
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::function::{Call, CallSite, Reply, Rows, Scope, Text, TextResult, reply, required};
use crate::pg::row::Cells;
use crate::pg::transaction;

const MAX_RESERVE: i64 = 10_000_000;

/// The call site remembers the open generator, so most calls never read their arguments. Those
/// are `name`, `scope` and `on_date`.
type Site<'call> = CallSite<'call, Rc<OpenGenerator>>;

#[pg_extern(sql = false)]
fn next_business_id<'call>(site: Site<'call>) -> Reply<TextResult<'call>> {
    reply(|| {
        transaction::require_writable("next_business_id")?;
        draw(&site, false, |open, value| open.render(value, |id| site.call.text(id)))
    })
}

#[pg_extern(sql = false)]
fn next_id(site: Site<'_>) -> Reply<i64> {
    reply(|| {
        transaction::require_writable("segid.next_id")?;
        draw(
            &site,
            true,
            |open, value| {
                if open.is_bare { Ok(value.0) } else { open.render_number(value) }
            },
        )
    })
}

/// Draws a value, and has `finish` make the ID of it.
#[inline(always)]
fn draw<T>(
    site: &Site,
    as_number: bool,
    finish: impl Fn(&OpenGenerator, Value) -> Result<T>,
) -> Result<T> {
    if let Some(open) = site.recall()
        && let Some(value) = open.take()?
    {
        return finish(&open, value);
    }
    let (open, value) = draw_slowly(site, as_number)?;
    finish(&open, value)
}

#[inline(never)]
fn draw_slowly(site: &Site, as_number: bool) -> Result<(Rc<OpenGenerator>, Value)> {
    loop {
        let kept = site.recall().map(|open| open.clone()).filter(|open| open.is_current());
        let open = kept.map_or_else(|| open_generator(site, as_number), Ok)?;
        if let Some(value) = open.take()?.map_or_else(|| open.next(), |value| Ok(Some(value)))? {
            return Ok((open, value));
        }
    }
}

fn open_generator(site: &Site, as_number: bool) -> Result<Rc<OpenGenerator>> {
    let name = arguments::name(site.call.at(1).map(Text))?;
    let on_date = arguments::on_date(site.call.at(3))?;
    let open = OpenGenerator::open(&name, site.call.printed(2).as_deref(), on_date)?;
    if as_number && !open.is_numeric {
        open.check_numeric()?;
    }
    catch_up::before_draw(open.generator(), None)?;
    site.remember(open.clone());
    Ok(open)
}

#[pg_extern(sql = false)]
fn peek(name: Option<Text>, scope: Option<Scope>, on_date: Option<Day>) -> Reply<String> {
    reply(|| {
        let (name, on_date) = (arguments::name(name)?, arguments::on_date(on_date)?);
        catch_up::before_peek(&name)?;
        OpenGenerator::peek(&name, scope.as_deref(), on_date)
    })
}

#[pg_extern(sql = false)]
fn reserve<'call>(
    name: Option<Text>,
    count: Option<i64>,
    scope: Option<Scope>,
    call: Call<'call>,
) -> Reply<Rows<'call>> {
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
            let open = OpenGenerator::open(&name, scope.as_deref(), None)?;
            catch_up::before_draw(open.generator(), None)?;
            if let Some(run) = open.reserve(count)? {
                return call.rows(|rows| rows.push(&[&(run.after + 1), &run.last]));
            }
        }
    })
}
