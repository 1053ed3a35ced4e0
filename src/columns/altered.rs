//! A generator's attached columns, when it is altered or one of its scopes is dropped.

use super::adopt::move_counters;
use super::facts::Source;
use super::fields::Fields;
use super::numbered::Kind;
use super::{fit, listing};
use crate::catalog::{Catalog, definitions};
use crate::error::{Result, excerpt};
use crate::generator::Generator;
use crate::pg::{invalidation, report, rights};

/// A stored value that was no ID of the generator may be one now, and must not be issued again.
/// The column must also have room for the new IDs. The alteration's locks keep `attach` out.
pub fn after_alteration(catalog: &Catalog, new: &Generator, scope: Option<&str>) -> Result<()> {
    let name = new.name();
    each_source(name, scope, |fields, source| {
        fit::check_room(new, scope, source.table, fields)?;
        invalidation::forget();
        move_counters(catalog, &definitions::require(name)?, source).map(drop)
    })
}

pub fn after_drop_of_scope(name: &str, scope: &str) -> Result<()> {
    each_source(name, Some(scope), |_, source| {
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

/// Visits each attached column as its table's owner.
fn each_source(
    name: &str,
    scope: Option<&str>,
    visit: impl Fn(&Fields, Source) -> Result<()>,
) -> Result<()> {
    let attached = listing::all()?
        .into_iter()
        .filter(|one| one.generator == name && one.kind == Kind::Attached);
    attached.filter(listing::has_rightful_owner).try_for_each(|one| {
        let fields = Fields::named(one.table, &one.columns, one.roles)?;
        let source = Source::numbered_rows(one.table, &fields, scope)?;
        rights::as_role(one.table.owner()?, || visit(&fields, source))
    })
}
