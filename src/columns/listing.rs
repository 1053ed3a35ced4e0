//! Which columns count as a generator's: the view `segid.columns`.

use std::collections::HashSet;

use super::numbered::{self, Kind, Numbered};
use crate::catalog::{definitions, privileges};
use crate::error::{Error, Result};
use crate::pg::{report, rights};

/// The columns that name a generator, each once.
pub fn all() -> Result<Vec<Numbered>> {
    let mut all = numbered::by_trigger(None)?;
    all.extend(numbered::by_default()?);
    let key = |one: &Numbered, table| (table, one.generator.clone(), one.columns[0].clone());
    let mut keys = HashSet::new();
    all.retain(|one| keys.insert(key(one, one.table)));
    // A partition repeats the default of its parent, through which it is read.
    all.retain(|one| {
        let mut above = std::iter::successors(one.table.parent(), |table| table.parent());
        !above.any(|table| keys.contains(&key(one, table)))
    });
    Ok(all)
}

/// Anyone can make a table that names a generator. So it counts only if its owner may manage the
/// generator and, if it is attached, may draw from it.
pub fn has_rightful_owner(one: &Numbered) -> bool {
    let definition = definitions::find(&one.generator).ok().flatten();
    let may_draw = || definition.is_none_or(|d| privileges::require_usage(&d.generator).is_ok());
    let has_rights =
        || privileges::may_manage(&one.generator) && (one.kind != Kind::Attached || may_draw());
    one.table.owner().is_ok_and(|owner| rights::acting_as(owner, has_rights))
}

/// Keeps an attached generator from being dropped, and warns of other columns that name it. The
/// caller holds its lock, which keeps `attach` out.
pub fn before_drop(name: &str) -> Result<()> {
    let own = all()?.into_iter().filter(|one| one.generator == name);
    let (attached, others): (Vec<_>, Vec<_>) = own.partition(|one| one.kind == Kind::Attached);
    if let Some(one) = attached.into_iter().find(has_rightful_owner) {
        return Err(Error::StillAttached { name: name.into(), column: one.describe()? }.into());
    }
    if !others.is_empty() {
        let columns = others.iter().map(Numbered::describe).collect::<Result<Vec<_>>>()?;
        let message = format!("generator \"{name}\" is still used by {}", columns.join(", "));
        report::warning(
            message,
            "Drop those defaults and triggers, or create the generator again.",
        );
    }
    Ok(())
}
