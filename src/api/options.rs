//! The options of generators and scopes, as callers write them, and the sample that they get back.

use crate::catalog::{Catalog, generators};
use crate::error::{Error, Result, excerpt};
use crate::format::doubts;
use crate::generator::{Generator, Overflow, keyword};
use crate::pg::zone::Zone;
use crate::pg::{clock, random, report, rights, settings};
use crate::time::calendar::Reset;
use crate::time::zone::Zone as _;

pub fn reset_option(given: String) -> Result<Reset> {
    keyword("reset", &given, &Reset::ALL, Reset::name)
}

pub fn overflow_option(given: String) -> Result<Overflow> {
    keyword("overflow", &given, &Overflow::ALL, Overflow::name)
}

pub fn new_scramble_key(scrambles: bool) -> Option<i64> {
    scrambles.then(|| random::next() as i64)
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
    let zone = Zone::named(&generator.spec.time_zone).expect("the zone was checked");
    let (moment, node) =
        (generators::moment(generator, zone.local(clock::now()))?, settings::node_id()?);
    scope.map_or_else(
        || generator.sample(moment, node),
        |scope| generator.sample_of(scope, moment, node),
    )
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
    sample(generator, scope).and_then(|id| generator.check_length(id.as_bytes()).map(|()| id))
}
