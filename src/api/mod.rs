//! The SQL functions: their arguments, their privileges and their results.
//!
//! `sql/` declares each of them, with the same names and types. `pg/function/` says which types a
//! `#[sql_function]` may take and return.

mod adopt;
mod assign;
mod counters;
mod draw;
mod generators;
mod internal;
mod parse;
mod snowflake;
mod status;

use std::rc::Rc;

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::generator::clean_name;
use crate::pg::datum::Day;
use crate::pg::{rights, transaction};
use crate::time::calendar::Date;

/// A generator's name as the catalog stores it, or an error if it is too long.
fn clean(name: &str) -> Result<String> {
    clean_name(Some(name)).map(String::from)
}

/// Checks the argument `on_date`, which must be a date that an ID can show.
fn on_date(day: Option<Day>) -> Result<Option<Date>> {
    let check = |day: Day| {
        let date = day.date().filter(|date| date.is_showable());
        date.ok_or_else(|| {
            Error::DateOutOfRange { what: "the date", value: day.to_string() }.into()
        })
    };
    day.map(check).transpose()
}

fn require_manager(action: &'static str) -> Result<()> {
    if rights::is_manager() { Ok(()) } else { Err(Error::NotManager { action }.into()) }
}

/// Begins a change of generators or counters. The lock keeps the database from joining a hub.
fn manage(function: &'static str) -> Result<Rc<Catalog>> {
    transaction::require_writable(function)?;
    require_manager("manage generators")?;
    Catalog::get()?.generators.lock()?;
    let catalog = Catalog::get()?;
    if catalog.is_member() {
        Err(Error::OnMember(format!("call {function}")).into())
    } else {
        Ok(catalog)
    }
}
