//! What many SQL functions check first: their arguments, and the rights of their caller.

use std::rc::Rc;

use crate::catalog::{Catalog, privileges};
use crate::error::Result;
use crate::generator::clean_name;
use crate::pg::datum::Day;
use crate::pg::function::{Text, required};
use crate::pg::transaction;
use crate::time::calendar::Date;

/// A generator's name as the catalog stores it.
pub fn name(given: Option<Text>) -> Result<String> {
    clean_name(given.as_deref()).map(String::from)
}

pub fn on_date(day: Option<Day>) -> Result<Option<Date>> {
    day.map(Day::showable).transpose()
}

/// Begins a change that a generator's `manage_role` may not make. Also returns the generator's name.
pub fn manage(function: &'static str, given: Option<Text>) -> Result<(Rc<Catalog>, String)> {
    let given = required(given, "name")?;
    transaction::require_writable(function)?;
    privileges::require_manager("manage generators")?;
    Ok((Catalog::lock_for(function)?, name(Some(given))?))
}

/// Begins a change of one generator, its scopes or its counters.
pub fn manage_one(function: &'static str, given: Option<Text>) -> Result<(Rc<Catalog>, String)> {
    let given = required(given, "name")?;
    transaction::require_writable(function)?;
    privileges::require_manager_of(given.trim(), "manage generators")?;
    Ok((Catalog::lock_for(function)?, name(Some(given))?))
}
