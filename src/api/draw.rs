//! `next_business_id`, `segid.next_id` and `segid.reserve`.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::pg::call::{Call, Reply, export};
use crate::pg::transaction;
use crate::runtime::cursor::Cursor;

export!(next_business_id, next_id, reserve);

const MAX_RESERVE: i64 = 10_000_000;

#[inline(always)]
fn next_business_id(call: &Call) -> Result<Reply> {
    transaction::require_writable("next_business_id")?;
    draw(call, false, |cursor, value| cursor.render(value, Reply::text))
}

#[inline(always)]
fn next_id(call: &Call) -> Result<i64> {
    transaction::require_writable("segid.next_id")?;
    draw(call, true, |cursor, value| if cursor.is_bare { Ok(value) } else { number(cursor, value) })
}

#[inline(always)]
fn draw<T>(call: &Call, as_number: bool, finish: impl Fn(&Cursor, i64) -> Result<T>) -> Result<T> {
    if let Some(cursor) = call.recall::<Rc<Cursor>>()
        && let Some(value) = cursor.take()?
    {
        return finish(&cursor, value);
    }
    let (cursor, value) = draw_slowly(call, as_number)?;
    finish(&cursor, value)
}

#[inline(never)]
fn draw_slowly(call: &Call, as_number: bool) -> Result<(Rc<Cursor>, i64)> {
    // Most statements draw once, by a name alone. For them, remembering costs more than it saves.
    if call.is_first()
        && let Some(cursor) = call.sole_text().and_then(Cursor::recent)
        && (cursor.is_numeric || !as_number)
        && let Some(value) = cursor.take()?
    {
        return Ok((cursor, value));
    }
    loop {
        let kept = call.recall::<Rc<Cursor>>().map(|cursor| cursor.clone());
        let cursor = match kept.filter(|cursor| cursor.is_current()) {
            Some(cursor) => cursor,
            None => {
                let (name, on_date) = (super::name(call)?, super::on_date(call.get(2))?);
                let cursor = Cursor::open(&name, call.shown(1).as_deref(), on_date)?;
                if as_number {
                    cursor.check_numeric()?;
                }
                call.remember(0, cursor.clone());
                cursor
            }
        };
        if let Some(value) = cursor.next()? {
            return Ok((cursor, value));
        }
    }
}

#[inline(never)]
fn number(cursor: &Cursor, value: i64) -> Result<i64> {
    cursor.render(value, |digits| {
        let append =
            |number: i64, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
        let too_large = || Error::IdTooLarge(String::from_utf8_lossy(digits).into()).into();
        digits.iter().try_fold(0, append).ok_or_else(too_large)
    })
}

fn reserve(call: &Call) -> Result<Reply> {
    let function = "segid.reserve";
    transaction::require_writable(function)?;
    let (name, count) = (super::name(call)?, call.require::<i64>(1, "count")?);
    if !(1..=MAX_RESERVE).contains(&count) {
        return Err(Error::option("count", count, format!("Use a value from 1 to {MAX_RESERVE}.")));
    }
    loop {
        let cursor = Cursor::open(&name, call.shown(2).as_deref(), None)?;
        if cursor.generator().spec.gapless || !cursor.generator().is_plain() {
            let why = if cursor.generator().spec.gapless {
                "is gapless"
            } else {
                "shows more than its counter"
            };
            let hint = "Use a generator of the format {seq} that is neither gapless nor scrambled.";
            return Err(Error::Unsupported { function, name, why, hint }.into());
        }
        if let Some(run) = cursor.reserve(count)? {
            return call.record(&[&(run.after + 1), &run.last]);
        }
    }
}
