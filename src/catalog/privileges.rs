//! Who may create generators, manage them, watch them and draw from them.
//!
//! The owner of a generator is the owner of its declaration. The database's owner may do all that
//! it may, and so has the generators that are not declared.

use super::{Catalog, definitions, generators};
use crate::error::{Error, Result, excerpt};
use crate::generator::Generator;
use crate::pg::{declaration, rights};

pub fn require_creator() -> Result<()> {
    if rights::may_create() { Ok(()) } else { Err(Error::NotCreator.into()) }
}

/// A name that no generator has is in the hands of those who could create one.
pub fn owns(name: &str) -> bool {
    let is_free = || Catalog::get().is_ok_and(|c| generators::exists(&c, name).is_ok_and(|is| !is));
    rights::owns_database()
        || declaration::owner(name)
            .map_or_else(|| rights::may_create() && is_free(), rights::has_rights_of)
}

/// Whether the caller may manage this generator, short of what [`require_owner`] guards.
pub fn may_manage(name: &str) -> bool {
    let is_in_role = |generator: &Generator| {
        let spec = &generator.spec;
        spec.manage_role.iter().chain(&spec.further_managers).any(|role| rights::is_member_of(role))
    };
    owns(name) || definitions::find(name).ok().flatten().is_some_and(|d| is_in_role(&d.generator))
}

/// A restore can set each object's owner as the session's user, who may lack CREATE in the new database.
pub fn require_restorer() -> Result<()> {
    if rights::is_restore_by_login(rights::database_owner()) { Ok(()) } else { require_creator() }
}

pub fn require_owner(name: &str, action: &'static str) -> Result<()> {
    if owns(name) { Ok(()) } else { Err(Error::NotManager { action, name: name.into() }.into()) }
}

pub fn require_manager_of(name: &str, action: &'static str) -> Result<()> {
    if may_manage(name) { Ok(()) } else { require_owner(name, action) }
}

/// Whether the caller may read the counters and the journal of this generator. Those of one that
/// is dropped are not for whoever could take its name.
pub fn may_watch(name: &str) -> bool {
    let is_of_nobody = || definitions::find(name).is_ok_and(|found| found.is_none());
    rights::is_monitor() || rights::owns_database() || may_manage(name) && !is_of_nobody()
}

/// Refuses a caller from whom a view would hide every row, which could pass for good news.
pub fn require_watcher(action: &'static str) -> Result<()> {
    let is_known = rights::is_monitor() || rights::may_create() || rights::owns_database();
    if is_known || generators::names(&*Catalog::get()?)?.iter().any(|name| may_manage(name)) {
        Ok(())
    } else {
        Err(Error::NotMonitor { action }.into())
    }
}

/// Refuses a caller who may not draw. A draw from a gapless generator can hold up all others and
/// leave a gap, so without a `usage_role` it is for those who manage the generator.
pub fn require_usage(generator: &Generator) -> Result<()> {
    let name = generator.name();
    match &generator.spec.usage_role {
        _ if !generator.spec.is_restricted() => Ok(()),
        Some(role) if !rights::is_member_of(role) => {
            Err(Error::NotInRole { name: name.into(), role: role.clone() }.into())
        }
        None if !may_manage(name) => Err(Error::NotUser(name.into()).into()),
        _ => Ok(()),
    }
}

pub fn require_superuser(function: &str) -> Result<()> {
    if rights::is_superuser() { Ok(()) } else { Err(Error::NotSuperuser(excerpt(function)).into()) }
}
