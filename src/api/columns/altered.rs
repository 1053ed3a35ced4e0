//! A generator's attached columns, when it is altered or one of its scopes is dropped.

use super::adopt::move_counters;
use super::facts::Source;
use super::fields::Fields;
use super::{fit, listing};
use crate::catalog::Catalog;
use crate::catalog::numbered::Kind;
use crate::error::{Result, excerpt};
use crate::generator::Generator;
use crate::pg::user_table::Table;
use crate::pg::{invalidation, report, rights};
use crate::runtime::cursors::definitions;

/// Refuses a new format or start whose IDs an attached column cannot hold.
pub fn before_alteration(old: &Generator, new: &Generator, scope: Option<&str>) -> Result<()> {
    if old.spec.format == new.spec.format && old.spec.start == new.spec.start {
        return Ok(());
    }
    each_column(new.name(), |table, fields| fit::require_room(new, scope, table, fields))
}

/// A stored value that was no ID of the generator may be one now, and must not be issued again.
pub fn after_alteration(catalog: &Catalog, name: &str, scope: Option<&str>) -> Result<()> {
    each_source(name, scope, |source| {
        invalidation::forget();
        move_counters(catalog, &definitions::require(name)?, source).map(drop)
    })
}

pub fn after_drop_of_scope(name: &str, scope: &str) -> Result<()> {
    each_source(name, Some(scope), |source| {
        if source.has_rows()? {
            let (table, scope) = (source.table.quoted()?, excerpt(scope));
            report::warning(
                format!("{table} still has IDs of scope \"{scope}\", which can be issued again"),
                "Delete those rows, or call segid.adopt. To keep the counters and undo only the \
                 settings, use inherit of segid.alter_scope instead.",
            );
        }
        Ok(())
    })
}

/// Visits the rows of each attached column as its table's owner.
fn each_source(
    name: &str,
    scope: Option<&str>,
    visit: impl Fn(Source) -> Result<()>,
) -> Result<()> {
    each_column(name, |table, fields| {
        let source = Source::numbered_rows(table, fields, scope)?;
        rights::as_role(table.owner()?, || visit(source))
    })
}

fn each_column(name: &str, visit: impl Fn(Table, &Fields) -> Result<()>) -> Result<()> {
    let attached = listing::all()?
        .into_iter()
        .filter(|one| one.generator == name && one.kind == Kind::Attached);
    attached
        .filter(listing::has_rightful_owner)
        .try_for_each(|one| visit(one.table, &Fields::named(one.table, &one.columns, one.roles)?))
}
