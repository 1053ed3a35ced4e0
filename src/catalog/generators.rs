//! `segid.generators`.

use std::ffi::CStr;

use super::Catalog;
use super::journal::{self, Action};
use crate::error::{Error, Result, excerpt};
use crate::generator::{Generator, Spec};
use crate::pg::datum::ToDatum;
use crate::pg::row::Row;
use crate::pg::table::{self, Key};
use crate::pg::zone::Zone;
use crate::pg::{Oid, rights};
use crate::time::calendar::{Date, Moment};
use crate::time::zone::Zone as _;
use crate::time::{Instant, LocalTime};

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

pub fn names(catalog: &Catalog) -> Result<Vec<String>> {
    table::read(catalog.generators.oid, &[], |row| row.required(c"name"))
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

pub(super) fn spec(name: &str, row: &Row) -> Result<Spec> {
    let mut spec = Spec::new(name, row.get(c"nonce").ok_or(Error::Null("a column"))?);
    (spec.former_formats, spec.history) = (texts(row, c"former_formats")?, texts(row, c"history")?);
    spec.further_managers = texts(row, c"further_managers")?;
    spec.read_columns(|option, null| row.option(option, null)).map(|()| spec)
}

/// Whether it is a prefix that was created on first use, and that nobody has defined since.
pub fn is_on_first_use(catalog: &Catalog, name: &str) -> Result<bool> {
    let read = |row: &Row| {
        row.get(c"on_first_use") == Some(true) && row.required::<String>(c"origin") == "local"
    };
    Ok(table::read(catalog.generators.oid, &[Key::Text(name)], read)? == [true])
}

/// Inserts a generator that the caller then owns. Returns false if the name is taken.
pub fn insert(catalog: &Catalog, spec: &Spec, is_journalled: bool) -> Result<bool> {
    let is_new = insert_row(catalog, spec, false, is_journalled.then_some(Action::Create))?;
    Ok(is_new && declare(catalog, &spec.name, Some(rights::current_role()))?)
}

fn insert_row(
    catalog: &Catalog,
    spec: &Spec,
    on_first_use: bool,
    action: Option<Action>,
) -> Result<bool> {
    write(catalog, spec, on_first_use, action, |columns, values| {
        format!(
            "INSERT INTO segid.generators (name, {columns}) VALUES ($1, {values})
             ON CONFLICT DO NOTHING RETURNING true"
        )
    })
}

/// A prefix that was created on first use is then declared, for the database's owner.
pub fn update(catalog: &Catalog, spec: &Spec) -> Result<bool> {
    let exists = write(catalog, spec, false, Some(Action::Alter), |columns, values| {
        format!(
            "UPDATE segid.generators SET ({columns}) = ({values}) WHERE name = $1 RETURNING true"
        )
    })?;
    Ok(exists && declare(catalog, &spec.name, None)?)
}

/// Forgets the further managers that no longer have an attached table.
pub fn prune_managers(catalog: &Catalog, name: &str) -> Result<()> {
    catalog.generators.execute("SELECT segid.prune_managers($1)", &[&name])
}

/// Has the declaration follow the row. Returns whether there is one.
pub fn declare(catalog: &Catalog, name: &str, new_owner: Option<Oid>) -> Result<bool> {
    catalog.generators.finds("SELECT true WHERE segid.declare($1, $2)", &[&name, &new_owner])
}

/// `statement` gets the list of the columns other than `name`, and that of their parameters.
fn write(
    catalog: &Catalog,
    spec: &Spec,
    on_first_use: bool,
    action: Option<Action>,
    statement: fn(&str, &str) -> String,
) -> Result<bool> {
    let options = spec.columns();
    let [history, managers] = [&spec.history, &spec.further_managers]
        .map(|texts| Some(texts.clone()).filter(|texts| !texts.is_empty()));
    let mut columns: Vec<(&str, &dyn ToDatum)> = vec![
        ("nonce", &spec.nonce),
        ("former_formats", &spec.former_formats),
        ("history", &history),
        ("on_first_use", &on_first_use),
        ("further_managers", &managers),
    ];
    columns.extend(options.iter().map(|(option, cell)| (*option, cell as _)));
    let (names, parameters, values) = super::lists(&[&spec.name], &columns);
    if !catalog.generators.finds(&statement(&names, &parameters), &values)? {
        return Ok(false);
    }
    action.map_or(Ok(()), |action| journal::record_definition(action, &spec.name)).map(|()| true)
}

/// Keeps others from altering or dropping it. Returns whether it exists.
pub fn lock_row(catalog: &Catalog, name: &str) -> Result<bool> {
    const LOCK: &str = "SELECT true FROM segid.generators WHERE name = $1 FOR UPDATE";
    catalog.generators.finds(LOCK, &[&name])
}

/// As [`lock_row`], but others may do the same.
pub fn share_row(catalog: &Catalog, name: &str) -> Result<()> {
    const LOCK: &str = "SELECT true FROM segid.generators WHERE name = $1 FOR SHARE";
    catalog.generators.execute(LOCK, &[&name])
}

/// Whether another transaction is writing or locking the row of this name.
pub fn has_other_writer(catalog: &Catalog, name: &str) -> Result<bool> {
    let holders = table::holders(catalog.generators.oid, &[Key::Text(name)])?;
    Ok(holders.into_iter().any(|holder| !holder.is_me()))
}

/// Returns whether it existed.
pub fn delete(catalog: &Catalog, name: &str) -> Result<bool> {
    const DELETE: &str = "DELETE FROM segid.generators WHERE name = $1 RETURNING true";
    journal::record_definition(Action::Drop, name)?;
    let existed = catalog.generators.finds(DELETE, &[&name])?;
    declare(catalog, name, None).map(|_| existed)
}

/// Creates the generator that a prefix gets on first use. Returns false if the name is taken.
pub fn insert_prefix(catalog: &Catalog, name: &str, zone: &str, has_node_id: bool) -> Result<bool> {
    let prefix = Generator::for_prefix(name, zone, catalog.servers(has_node_id))?;
    insert_row(catalog, &prefix.spec, true, Some(Action::Create))
}

/// The latest row of this name, as JSON.
pub fn as_json(catalog: &Catalog, name: &str) -> Result<Option<String>> {
    const SELECT: &str = "SELECT to_jsonb(g)::text AS json FROM segid.generators g WHERE name = $1";
    Ok(catalog.generators.run(SELECT, &[&name], |row| row.get(c"json"))?.pop().flatten())
}
