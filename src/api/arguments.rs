//! What many SQL functions check first: their arguments, and the rights of their caller.

use std::rc::Rc;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::catalog::generators::Definition;
use crate::draw::definitions;
use crate::error::{Error, Result};
use crate::generator::{Generator, clean_name};
use crate::pg::datum::Day;
use crate::pg::lock::Mode;
use crate::pg::{rights, transaction};
use crate::time::calendar::Date;

/// A generator's name as the catalog stores it, or an error if it is too long.
pub fn clean(name: &str) -> Result<String> {
    clean_name(Some(name)).map(String::from)
}

/// Checks the argument `on_date`, which must be a date that an ID can show.
pub fn on_date(day: Option<Day>) -> Result<Option<Date>> {
    let check = |day: Day| {
        let date = day.date().filter(|date| date.is_showable());
        date.ok_or_else(|| {
            Error::DateOutOfRange { what: "the date", value: day.to_string() }.into()
        })
    };
    day.map(check).transpose()
}

pub fn require_manager(action: &'static str) -> Result<()> {
    if rights::is_manager() { Ok(()) } else { Err(Error::NotManager { action }.into()) }
}

/// Whether the caller may manage this generator, short of dropping it or changing its roles.
pub fn may_manage(name: &str) -> bool {
    let role = || definitions::find(name).ok()??.generator.spec.manage_role.clone();
    rights::is_manager() || role().is_some_and(|role| rights::is_member_of(&role))
}

pub fn require_manager_of(name: &str, action: &'static str) -> Result<()> {
    if may_manage(name) { Ok(()) } else { require_manager(action) }
}

/// Begins a change that a generator's `manage_role` may not make.
pub fn manage(function: &'static str) -> Result<Rc<Catalog>> {
    transaction::require_writable(function)?;
    require_manager("manage generators")?;
    lock_catalog(function)
}

/// Begins a change of one generator, its scopes or its counters.
pub fn manage_one(function: &'static str, name: &str) -> Result<Rc<Catalog>> {
    transaction::require_writable(function)?;
    require_manager_of(name.trim(), "manage generators")?;
    lock_catalog(function)
}

/// The lock keeps the database from joining a hub.
fn lock_catalog(function: &'static str) -> Result<Rc<Catalog>> {
    Catalog::get()?.generators.lock()?;
    let catalog = Catalog::get()?;
    if catalog.is_member() {
        Err(Error::OnMember(format!("call {function}")).into())
    } else {
        Ok(catalog)
    }
}

/// A definition that will be neither dropped nor given other terms before this transaction ends.
pub fn lock_definition(catalog: &Catalog, name: &str) -> Result<Arc<Definition>> {
    catalog.generator_lock(name).take(Mode::Shared);
    definitions::require(name)
}

pub fn refuse_cycling(function: &'static str, generator: &Generator) -> Result<()> {
    let hint = match (generator.cycle(), generator.laps()) {
        (Some(_), _) => "Its timestamps keep its IDs apart, so its counter says nothing by itself.",
        (None, Some(_)) => {
            "Its values come round again, so an ID does not say how far it has counted."
        }
        (None, None) => return Ok(()),
    };
    Err(Error::Unsupported { function, name: generator.name().into(), why: "cycles", hint }.into())
}

/// Refuses a generator whose IDs do not each stand for one position of one counter.
pub fn require_traceable(function: &'static str, generator: &Generator) -> Result<()> {
    refuse_cycling(function, generator)?;
    if generator.shows_period() {
        return Ok(());
    }
    let (name, why) = (generator.name().into(), "does not show its period");
    let hint = "Its IDs come round again, so an ID does not say which counter it came from.";
    Err(Error::Unsupported { function, name, why, hint }.into())
}

/// Refuses a caller who may not read `segid.status`.
pub fn require_monitor(action: &'static str) -> Result<()> {
    if rights::is_monitor() || rights::is_manager() {
        Ok(())
    } else {
        Err(Error::NotMonitor { action }.into())
    }
}
