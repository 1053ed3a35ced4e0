//! What many SQL functions check first: their arguments, and the rights of their caller.

use std::rc::Rc;

use crate::catalog::{Catalog, privileges};
use crate::error::Result;
use crate::generator::clean_name;
use crate::pg::datum::Day;
use crate::pg::function::Text;
use crate::pg::transaction;
use crate::time::calendar::Date;

/// A generator's name as the catalog stores it.
pub fn name(given: Option<Text>) -> Result<String> {
    clean_name(given.as_deref()).map(String::from)
}

pub fn on_date(day: Option<Day>) -> Result<Option<Date>> {
    day.map(Day::showable).transpose()
}

/// Begins a change that `allow` must permit for the generator of this name. Also returns the name.
pub fn change(
    function: &'static str,
    given: Option<Text>,
    allow: fn(&str) -> Result<()>,
) -> Result<(Rc<Catalog>, String)> {
    let name = name(given)?;
    transaction::require_writable(function)?;
    allow(&name)?;
    Ok((Catalog::lock_for(function)?, name))
}

/// [`change`], for one that a generator's `manage_role` may make too.
pub fn manage_one(function: &'static str, given: Option<Text>) -> Result<(Rc<Catalog>, String)> {
    change(function, given, |name| privileges::require_manager_of(name, "manage"))
}
