//! `segid.generators`.

use std::ffi::CStr;

use super::Catalog;
use super::journal::{self, Action};
use crate::error::{Error, Result, excerpt};
use crate::generator::{Generator, Overflow, Spec, keyword};
use crate::number::Value;
use crate::pg::Oid;
use crate::pg::datum::{TimeOfDay, ToDatum};
use crate::pg::row::Row;
use crate::pg::spi::{BOOL, INT, Statement, TEXT, TEXTS, TIME_OF_DAY};
use crate::pg::table::{self, Key};
use crate::pg::zone::Zone;
use crate::time::calendar::{Date, Moment, Reset};
use crate::time::zone::Zone as _;
use crate::time::{Duration, Instant, LocalTime};

/// Whose generator it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Local,
    /// A member's copy of its hub's row.
    Hub,
    /// Such a copy, after the member has left.
    Retired,
}

/// A row that has passed every rule.
pub struct Definition {
    pub generator: Generator,
    pub zone: Zone,
    pub origin: Origin,
    /// Whether the transaction that read it had written it.
    pub was_mine: bool,
}

impl Definition {
    pub fn new(generator: Generator, origin: Origin, was_mine: bool) -> Result<Self> {
        let name = &generator.spec.time_zone;
        let zone = Zone::named(name).ok_or_else(|| Error::UnknownZone(name.clone()))?;
        Ok(Self { generator, zone, origin, was_mine })
    }

    /// The local date and time at `instant`.
    pub fn moment(&self, instant: Instant) -> Result<Moment> {
        moment(&self.generator, self.zone.local(instant))
    }

    pub fn today(&self, now: Instant) -> Result<Date> {
        self.moment(now).map(|moment| moment.date)
    }
}

/// The moment that a clock shows, on a generator's calendar.
pub fn moment(generator: &Generator, local: LocalTime) -> Result<Moment> {
    let value = || format!("{} microseconds since 1970", local.micros());
    generator
        .spec
        .calendar()
        .moment(local)
        .ok_or_else(|| Error::DateOutOfRange { what: "the clock", value: value() }.into())
}

/// The latest row of this name. Anyone who can restore a dump can write one, so it is checked.
pub fn read(catalog: &Catalog, name: &str) -> Result<Option<Definition>> {
    let read =
        table::read(catalog.generators.oid, &[Key::Text(name)], |row| definition(name, row))?.pop();
    read.transpose().map_err(|why| Error::Corrupt { name: name.into(), why: excerpt(&why) }.into())
}

/// Every row that is valid.
pub fn all(catalog: &Catalog) -> Result<Vec<Definition>> {
    let read = |row: &Row| definition(&row.get::<String>(c"name")?, row).ok();
    Ok(table::read(catalog.generators.oid, &[], read)?.into_iter().flatten().collect())
}

pub fn exists(catalog: &Catalog, name: &str) -> Result<bool> {
    Ok(!table::read(catalog.generators.oid, &[Key::Text(name)], |_| ())?.is_empty())
}

fn definition(name: &str, row: &Row) -> Result<Definition, String> {
    let words = |error: Box<Error>| error.report().message;
    let origin = match row.get::<String>(c"origin").as_deref() {
        Some("local") => Origin::Local,
        Some("hub") => Origin::Hub,
        _ => Origin::Retired,
    };
    let generator = spec(name, row).and_then(Generator::compile);
    generator.and_then(|generator| Definition::new(generator, origin, row.is_mine())).map_err(words)
}

/// A column of `text[]`. It is empty where it is NULL.
pub(super) fn texts(row: &Row, column: &CStr) -> Result<Vec<String>> {
    let texts: Vec<Option<String>> = row.get(column).unwrap_or_default();
    Ok(texts.into_iter().collect::<Option<_>>().ok_or(Error::Null("a former format"))?)
}

fn spec(name: &str, row: &Row) -> Result<Spec> {
    let missing = || Box::new(Error::Null("a column"));
    let text = |column| row.get::<String>(column).ok_or_else(missing);
    let number = |column| row.get::<i64>(column).ok_or_else(missing);
    let flag = |column| row.get::<bool>(column).ok_or_else(missing);
    Ok(Spec {
        name: name.into(),
        nonce: number(c"nonce")?,
        format: text(c"format")?,
        former_formats: texts(row, c"former_formats")?,
        history: texts(row, c"history")?,
        manage_role: row.get(c"manage_role"),
        reset: keyword("reset", &text(c"reset")?, &Reset::ALL, Reset::name)?,
        fiscal_start_month: number(c"fiscal_start_month")?,
        time_zone: text(c"time_zone")?,
        start: Value(number(c"start")?),
        overflow: keyword("overflow", &text(c"overflow")?, &Overflow::ALL, Overflow::name)?,
        max_length: row.get(c"max_length"),
        step: number(c"step")?,
        cache: number(c"cache")?,
        scoped: flag(c"scoped")?,
        gapless: flag(c"gapless")?,
        scramble_key: row.get(c"scramble_key"),
        usage_role: row.get(c"usage_role"),
        max_value: row.get(c"max_value"),
        day_starts: row.get(c"day_starts").map_or(Duration::ZERO, |TimeOfDay(time)| time),
        fiscal_start_day: row.get(c"fiscal_start_day").unwrap_or(1),
        allow_repeats: row.get(c"allow_repeats").unwrap_or(false),
    })
}

#[rustfmt::skip]
const COLUMNS: &[Oid] = &[
    TEXT, TEXT, TEXTS, TEXT, INT, TEXT, INT, TEXT, INT, INT, INT, BOOL, BOOL, INT, TEXT, INT, INT,
    TIME_OF_DAY, INT, BOOL, TEXT, TEXTS,
];

/// Returns false if the name is taken.
pub fn insert(catalog: &Catalog, spec: &Spec) -> Result<bool> {
    static INSERT: Statement = Statement::new(
        COLUMNS,
        c"INSERT INTO segid.generators (
              name, format, former_formats, reset, fiscal_start_month, time_zone, start, overflow,
              max_length, step, cache, scoped, gapless, scramble_key, usage_role, nonce, max_value,
              day_starts, fiscal_start_day, allow_repeats, manage_role, history)
          VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
              nullif($18, '00:00'), nullif($19, 1), nullif($20, false), $21, nullif($22, '{}'))
          ON CONFLICT DO NOTHING RETURNING true",
    );
    write(catalog, &INSERT, spec, Action::Create)
}

pub fn update(catalog: &Catalog, spec: &Spec) -> Result<bool> {
    static UPDATE: Statement = Statement::new(
        COLUMNS,
        c"UPDATE segid.generators SET (
              format, former_formats, reset, fiscal_start_month, time_zone, start, overflow,
              max_length, step, cache, scoped, gapless, scramble_key, usage_role, nonce, max_value,
              day_starts, fiscal_start_day, allow_repeats, manage_role, history)
              = ($2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
              nullif($18, '00:00'), nullif($19, 1), nullif($20, false), $21, nullif($22, '{}'))
          WHERE name = $1 RETURNING true",
    );
    write(catalog, &UPDATE, spec, Action::Alter)
}

fn write(catalog: &Catalog, statement: &Statement, spec: &Spec, action: Action) -> Result<bool> {
    let Spec {
        name,
        nonce,
        former_formats,
        format,
        reset,
        fiscal_start_month,
        time_zone,
        start,
        overflow,
        max_length,
        step,
        cache,
        scoped,
        gapless,
        scramble_key,
        usage_role,
        max_value,
        day_starts,
        fiscal_start_day,
        allow_repeats,
        manage_role,
        history,
    } = spec;
    #[rustfmt::skip]
    let values: [&dyn ToDatum; COLUMNS.len()] = [
        name, format, former_formats, &reset.name(), fiscal_start_month, time_zone, start,
        &overflow.name(), max_length, step, cache, scoped, gapless, scramble_key, usage_role, nonce,
        max_value, &TimeOfDay(*day_starts), fiscal_start_day, allow_repeats, manage_role, history,
    ];
    if !catalog.generators.enter(|| statement.finds(&values))? {
        return Ok(false);
    }
    journal::record_definition(action, &spec.name).map(|()| true)
}

/// Keeps others from altering or dropping it. Returns whether it exists.
pub fn lock_row(catalog: &Catalog, name: &str) -> Result<bool> {
    static LOCK: Statement =
        Statement::new(&[TEXT], c"SELECT true FROM segid.generators WHERE name = $1 FOR UPDATE");
    catalog.generators.enter(|| LOCK.finds(&[&name]))
}

/// As [`lock_row`], but others may do the same.
pub fn share_row(catalog: &Catalog, name: &str) -> Result<()> {
    static LOCK: Statement =
        Statement::new(&[TEXT], c"SELECT true FROM segid.generators WHERE name = $1 FOR SHARE");
    catalog.generators.enter(|| LOCK.finds(&[&name])).map(drop)
}

/// Whether another transaction is writing or locking the row of this name.
pub fn has_other_writer(catalog: &Catalog, name: &str) -> Result<bool> {
    let holders = table::holders(catalog.generators.oid, &[Key::Text(name)])?;
    Ok(holders.into_iter().any(|holder| !holder.is_me()))
}

/// Returns whether it existed.
pub fn delete(catalog: &Catalog, name: &str) -> Result<bool> {
    static DELETE: Statement =
        Statement::new(&[TEXT], c"DELETE FROM segid.generators WHERE name = $1 RETURNING true");
    journal::record_definition(Action::Drop, name)?;
    catalog.generators.enter(|| DELETE.finds(&[&name]))
}

/// Creates the generator that a prefix gets on first use. Returns false if the name is taken.
pub fn insert_prefix(catalog: &Catalog, name: &str, zone: &str) -> Result<bool> {
    insert(catalog, &Generator::for_prefix(name, zone, catalog.has_members())?.spec)
}

/// The latest row of this name, as JSON.
pub fn as_json(catalog: &Catalog, name: &str) -> Result<Option<String>> {
    static SELECT: Statement = Statement::new(
        &[TEXT],
        c"SELECT to_jsonb(g)::text AS json FROM segid.generators g WHERE name = $1",
    );
    Ok(catalog.generators.enter(|| SELECT.run(&[&name], |row| row.get(c"json")))?.pop().flatten())
}
