//! The options of generators and scopes, as callers write them, and the sample that they get back.

use crate::catalog::segments::{self, Address};
use crate::catalog::{Catalog, generators, reservations};
use crate::error::{Error, Result, excerpt};
use crate::format::doubts;
use crate::generator::{Generator, Overflow, keyword};
use crate::number::Position;
use crate::pg::datum::Day;
use crate::pg::zone::Zone;
use crate::pg::{clock, random, report, rights, settings};
use crate::time::calendar::{Moment, Reset};
use crate::time::zone::Zone as _;

pub fn reset_option(given: String) -> Result<Reset> {
    keyword("reset", &given, &Reset::ALL, Reset::name)
}

pub fn overflow_option(given: String) -> Result<Overflow> {
    keyword("overflow", &given, &Overflow::ALL, Overflow::name)
}

/// The key of a definition that was rolled back is used again, since only that keeps its IDs away.
pub fn new_scramble_key(catalog: &Catalog, name: &str, scrambles: bool) -> Result<Option<i64>> {
    if !scrambles {
        return Ok(None);
    }
    let used = reservations::read(catalog, name, None)?.into_iter();
    Ok(used.filter_map(|one| one.look.scramble_key).chain([random::next() as i64]).next())
}

pub fn zone(given: &str) -> Result<String> {
    let hint =
        "Use a name from pg_timezone_names, such as 'Europe/Berlin' or 'UTC', and no bare offset.";
    Zone::chosen(given).map(Zone::name).ok_or_else(|| Error::option("time_zone", given, hint))
}

pub fn warn_of_doubtful_zone(name: &str) {
    Zone::named(name).expect("the zone was checked").warn_if_doubtful();
}

pub fn warn_of_doubtful_format(generator: &Generator) {
    for doubt in doubts::of(&generator.template) {
        report::warning(doubt.message, &doubt.hint);
    }
}

/// As written or, as for a name in SQL, in lower case.
pub fn role(given: &str) -> Result<String> {
    let mut spellings = [given.to_owned(), given.to_ascii_lowercase()].into_iter();
    let found = spellings.find(|name| name.is_empty() || rights::role_named(name).is_some());
    found.ok_or_else(|| Error::UnknownRole(excerpt(given)).into())
}

/// The first ID of a scope, or else of any.
pub fn sample(generator: &Generator, scope: Option<&str>) -> Result<String> {
    let scope = scope.map_or_else(|| generator.sample_scope(), |scope| Ok(scope.into()))?;
    generator.render(generator.spec.start, &scope, now(generator)?, settings::node_id()?)
}

/// The ID that a new generator gives first, whose counters need not begin at `start`.
pub fn first_id(catalog: &Catalog, generator: &Generator) -> Result<String> {
    let (scope, now) = (generator.sample_scope()?, now(generator)?);
    let period = Day::of(generator.period(now.date));
    let at = Address { name: generator.name(), scope: &scope, period };
    let used = segments::max_id(catalog, at)?.max(reservations::floor(catalog, generator, at)?);
    let next = used.unwrap_or(Position::BEFORE_ALL).max(generator.before_start()).saturating_add(1);
    let value = generator.value_at(next).min(generator.limit());
    generator.render(value, &scope, now, settings::node_id()?)
}

fn now(generator: &Generator) -> Result<Moment> {
    let zone = Zone::named(&generator.spec.time_zone).expect("the zone was checked");
    generators::moment(generator, zone.local(clock::now()))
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
