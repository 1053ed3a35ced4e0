//! Which columns count as a generator's: the view `segid.columns`.

use std::collections::HashSet;

use super::numbered::{self, Kind, Numbered};
use crate::catalog::{Catalog, attachments, definitions, generators, privileges};
use crate::error::{Error, Result};
use crate::pg::rights;
use crate::pg::user_table::Table;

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

/// The attached columns that count as a generator's.
pub fn attached(name: &str) -> Result<Vec<Numbered>> {
    let has_any = attachments::exist(&*Catalog::get()?, name)?;
    let mut all = if has_any { numbered::by_trigger(None)? } else { vec![] };
    all.retain(|one| {
        one.generator == name && one.kind == Kind::Attached && has_rightful_owner(one)
    });
    Ok(all)
}

/// Nothing is read from a table whose owner lacks the rights. After a change that could make its IDs
/// come again, it is to be read once it counts.
pub fn leave_ignored_unread(catalog: &Catalog, name: &str) -> Result<()> {
    let is_ignored = |one: &Numbered| {
        one.generator == name && one.kind == Kind::Attached && !has_rightful_owner(one)
    };
    if attachments::exist(catalog, name)? && numbered::by_trigger(None)?.iter().any(is_ignored) {
        attachments::add_all_unread(catalog, name)?;
    }
    Ok(())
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

/// Keeps a generator from being dropped while it is attached or, without `force`, while anything
/// else names it. The caller holds its lock, which keeps `attach` out.
pub fn before_drop(name: &str, force: bool) -> Result<()> {
    let own = all()?.into_iter().filter(|one| one.generator == name);
    let (attached, others): (Vec<_>, Vec<_>) = own.partition(|one| one.kind == Kind::Attached);
    if let Some(one) = attached.into_iter().find(has_rightful_owner) {
        return Err(Error::StillAttached { name: name.into(), column: one.describe()? }.into());
    }
    let column = others.first().map(Numbered::describe).transpose()?;
    match column.or(numbered::other_default(name)?) {
        Some(user) if !force => Err(Error::StillNamed { name: name.into(), user }.into()),
        _ => Ok(()),
    }
}

/// Makes a generator's definition fit for a table that has just been attached to it. A prefix that
/// was created on first use is declared, and the table's owner may manage the generator from now on.
pub fn admit(catalog: &Catalog, name: &str, table: Table) -> Result<()> {
    let owner = table.owner()?;
    let may_manage = rights::acting_as(owner, || privileges::may_manage(name));
    if may_manage && !generators::is_on_first_use(catalog, name)? {
        return Ok(());
    }
    if !privileges::owns(name) || catalog.is_member() {
        return Err(Error::OwnerNotManager { table: table.quoted()? }.into());
    }
    generators::lock_row(catalog, name)?;
    let mut spec = generators::read(catalog, name)?.ok_or(Error::NoCatalog)?.generator.spec;
    spec.further_managers.extend((!may_manage).then(|| rights::name_of(owner)));
    generators::update(catalog, &spec).map(drop)
}
