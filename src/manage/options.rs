//! The options of generators and scopes as callers write them, and the checks of a new definition.

use crate::catalog::{Catalog, reservations};
use crate::draw::sample::sample;
use crate::error::{Error, Result, excerpt};
use crate::format::mistakes;
use crate::generator::{Generator, Options, PUBLIC};
use crate::pg::zone::Zone;
use crate::pg::{random, rights};

/// Gives a zone and the roles the names that the catalog stores.
pub fn resolve_names(options: &mut Options) -> Result<()> {
    options.time_zone = options.time_zone.as_deref().map(zone).transpose()?;
    for (given, may_be_public) in
        [(&mut options.usage_role, true), (&mut options.manage_role, false)]
    {
        if let Some(Some(given)) = given {
            let is_public = may_be_public && given.trim().eq_ignore_ascii_case(PUBLIC);
            *given = if is_public { PUBLIC.into() } else { role(given.trim())? };
        }
    }
    Ok(())
}

/// The key of a definition that was rolled back is used again, since only that keeps its IDs away.
pub fn new_scramble_key(catalog: &Catalog, name: &str, scrambles: bool) -> Result<Option<i64>> {
    if !scrambles {
        return Ok(None);
    }
    let used = reservations::read(catalog, name, None)?.into_iter();
    Ok(used.filter_map(|one| one.look.scramble_key).chain([random::next() as i64]).next())
}

fn zone(given: &str) -> Result<String> {
    let hint =
        "Use a name from pg_timezone_names, such as 'Europe/Berlin' or 'UTC', and no bare offset.";
    Zone::chosen(given).map(Zone::name).ok_or_else(|| Error::option("time_zone", given, hint))
}

pub fn warn_of_doubtful_zone(name: &str) {
    Zone::named(name).expect("the zone was checked").warn_if_doubtful();
}

/// Refuses a format that is probably a mistake, unless `old` has or has had it.
pub fn refuse_mistakes(new: &Generator, old: Option<&Generator>) -> Result<()> {
    let is_known =
        old.is_some_and(|old| old.formats().any(|known| known.source == new.spec.format));
    if is_known { Ok(()) } else { mistakes::refuse(&new.template) }
}

/// As written or, as for a name in SQL, in lower case.
fn role(given: &str) -> Result<String> {
    let mut spellings = [given.to_owned(), given.to_ascii_lowercase()].into_iter();
    let found = spellings.find(|name| name.is_empty() || rights::role_named(name).is_some());
    found.ok_or_else(|| Error::UnknownRole(excerpt(given)).into())
}

/// Also refuses a generator that cannot give that ID. One that replaces `old` may stay as that is,
/// if the hub alone draws from it.
pub fn checked_sample(
    catalog: &Catalog,
    generator: &Generator,
    old: Option<&Generator>,
    scope: Option<&str>,
) -> Result<String> {
    if catalog.has_members() && !generator.is_shareable() && old.is_none_or(Generator::is_shareable)
    {
        return Err(Error::NotShareable { name: generator.name().into() }.into());
    }
    if old.is_none_or(|old| old.look() != generator.look()) {
        reservations::check(catalog, generator, scope)?;
    }
    sample(generator, scope).and_then(|id| generator.check_length(id.as_bytes()).map(|()| id))
}
