//! Who may manage generators, watch them and draw from them.

use super::definitions;
use crate::error::{Error, Result, excerpt};
use crate::generator::Generator;
use crate::pg::rights;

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

/// Refuses a caller who may not read `segid.status`.
pub fn require_monitor(action: &'static str) -> Result<()> {
    if rights::is_monitor() || rights::is_manager() {
        Ok(())
    } else {
        Err(Error::NotMonitor { action }.into())
    }
}

/// Refuses a caller who is not in the generator's `usage_role`.
pub fn require_usage(generator: &Generator) -> Result<()> {
    match &generator.spec.usage_role {
        Some(role) if !rights::is_member_of(role) => {
            Err(Error::NotInRole { name: generator.name().into(), role: role.clone() }.into())
        }
        _ => Ok(()),
    }
}

pub fn require_superuser(function: &str) -> Result<()> {
    if rights::is_superuser() { Ok(()) } else { Err(Error::NotSuperuser(excerpt(function)).into()) }
}
