//! `next_business_id`, `segid.next_id`, `segid.peek` and `segid.reserve`.

use std::rc::Rc;

use super::arguments;
use crate::draw::cursor::Cursor;
use crate::error::{Error, Result};
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::function::{CallSite, Lazy, Out, Record, ResultMemory, Scope, Text, sql_function};
use crate::pg::transaction;

const MAX_RESERVE: i64 = 10_000_000;

#[sql_function]
#[inline(always)]
fn next_business_id<'call>(
    name: Lazy<'call, String>,
    scope: Lazy<'call, Option<Scope>>,
    on_date: Lazy<'call, Option<Day>>,
    site: CallSite<'call, Rc<Cursor>>,
    memory: ResultMemory<'call>,
) -> Result<Text<'call>> {
    transaction::require_writable("next_business_id")?;
    Draw { name, scope, on_date, site, as_number: false }.run(
        #[inline(always)]
        |cursor, value| cursor.render(value, |id| memory.text(id)),
    )
}

#[sql_function]
#[inline(always)]
fn next_id<'call>(
    name: Lazy<'call, String>,
    scope: Lazy<'call, Option<Scope>>,
    on_date: Lazy<'call, Option<Day>>,
    site: CallSite<'call, Rc<Cursor>>,
) -> Result<i64> {
    transaction::require_writable("segid.next_id")?;
    Draw { name, scope, on_date, site, as_number: true }
        .run(|cursor, value| if cursor.is_bare { Ok(value.0) } else { number(cursor, value) })
}

/// One call of `next_business_id` or `next_id`. Its call site remembers the cursor, so most calls
/// never read their arguments.
struct Draw<'call> {
    name: Lazy<'call, String>,
    scope: Lazy<'call, Option<Scope>>,
    on_date: Lazy<'call, Option<Day>>,
    site: CallSite<'call, Rc<Cursor>>,
    as_number: bool,
}

impl Draw<'_> {
    /// Draws a value, and has `finish` make the ID of it.
    #[inline(always)]
    fn run<T>(self, finish: impl Fn(&Cursor, Value) -> Result<T>) -> Result<T> {
        if let Some(cursor) = self.site.recall()
            && let Some(value) = cursor.take()?
        {
            return finish(&cursor, value);
        }
        // Building a second `Draw` here keeps the first out of memory on the path above.
        let (cursor, value) = Draw { ..self }.run_slowly()?;
        finish(&cursor, value)
    }

    #[inline(never)]
    fn run_slowly(&self) -> Result<(Rc<Cursor>, Value)> {
        // Most statements draw once, by a name alone. For them, remembering the cursor would cost
        // more than it saves.
        if self.site.is_first_call()
            && self.scope.is_null()
            && self.on_date.is_null()
            && let Some(cursor) = self.name.as_ascii().and_then(Cursor::recent)
            && (cursor.is_numeric || !self.as_number)
            && let Some(value) = cursor.take()?
        {
            return Ok((cursor, value));
        }
        loop {
            let kept = self.site.recall().map(|cursor| cursor.clone());
            let cursor = match kept.filter(|cursor| cursor.is_current()) {
                Some(cursor) => cursor,
                None => self.open_cursor()?,
            };
            if let Some(value) = cursor.next()? {
                return Ok((cursor, value));
            }
        }
    }

    fn open_cursor(&self) -> Result<Rc<Cursor>> {
        let name = arguments::clean(&self.name.get()?)?;
        let on_date = arguments::on_date(self.on_date.get()?)?;
        let cursor = Cursor::open(&name, self.scope.get()?.as_deref(), on_date)?;
        if self.as_number {
            cursor.check_numeric()?;
        }
        self.site.remember(cursor.clone())?;
        Ok(cursor)
    }
}

#[inline(never)]
fn number(cursor: &Cursor, value: Value) -> Result<i64> {
    cursor.render(value, |digits| {
        cursor.generator().check_leading_zero(digits)?;
        let append =
            |number: i64, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
        let too_large = || Error::IdTooLarge(String::from_utf8_lossy(digits).into()).into();
        digits.iter().try_fold(0, append).ok_or_else(too_large)
    })
}

#[sql_function]
fn peek(name: String, scope: Option<Scope>, on_date: Option<Day>) -> Result<String> {
    Cursor::peek(&arguments::clean(&name)?, scope.as_deref(), arguments::on_date(on_date)?)
}

#[derive(Record)]
struct Reserved {
    first: Value,
    last: Value,
}

#[sql_function]
fn reserve(name: String, count: i64, scope: Option<Scope>) -> Result<Out<Reserved>> {
    let function = "segid.reserve";
    transaction::require_writable(function)?;
    let name = arguments::clean(&name)?;
    if !(1..=MAX_RESERVE).contains(&count) {
        return Err(Error::option("count", count, format!("Use a value from 1 to {MAX_RESERVE}.")));
    }
    loop {
        let cursor = Cursor::open(&name, scope.as_deref(), None)?;
        if cursor.generator().spec.gapless || !cursor.generator().is_plain() {
            let why = if cursor.generator().spec.gapless {
                "is gapless"
            } else if cursor.generator().repeating_laps().is_some() {
                "cycles"
            } else {
                "shows more than its counter"
            };
            let hint = "Use a generator of the format {seq} that does not cycle, and is neither \
                        gapless nor scrambled.";
            return Err(Error::Unsupported { function, name, why, hint }.into());
        }
        if let Some(run) = cursor.reserve(count)? {
            return Ok(Out(Reserved { first: run.after + 1, last: run.last }));
        }
    }
}
