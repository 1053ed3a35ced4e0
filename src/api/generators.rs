//! Creating, altering and dropping generators.

use std::collections::HashMap;

use super::{arguments, columns};
use crate::catalog::generators::{self, Definition};
use crate::catalog::{Catalog, gapless, segments};
use crate::error::{Error, Result, excerpt};
use crate::format::doubts;
use crate::generator::{Change, Generator, Options, Overflow, Spec, keyword};
use crate::number::Value;
use crate::pg::datum::TimeOfDay;
use crate::pg::function::sql_function;
use crate::pg::lock::Mode;
use crate::pg::zone::Zone;
use crate::pg::{clock, random, report, rights, settings};
use crate::runtime::counters;
use crate::time::calendar::Reset;
use crate::time::zone::Zone as _;

#[sql_function]
fn create_generator(
    name: String,
    format: Option<String>,
    reset: Option<String>,
    time_zone: Option<String>,
    start: Option<Value>,
    overflow: Option<String>,
    max_length: Option<i64>,
    step: Option<i64>,
    cache: Option<i64>,
    scoped: Option<bool>,
    gapless: Option<bool>,
    scramble: Option<bool>,
    usage_role: Option<String>,
    fiscal_start_month: Option<i64>,
    if_not_exists: Option<bool>,
    max_value: Option<Value>,
    day_starts: Option<TimeOfDay>,
    fiscal_start_day: Option<i64>,
    allow_repeats: Option<bool>,
) -> Result<String> {
    let catalog = arguments::manage("segid.create_generator")?;
    let (name, default_zone) = (arguments::clean(&name)?, settings::time_zone()?.name());
    let options = Options {
        format,
        reset: reset.map(reset_option).transpose()?,
        time_zone: time_zone.as_deref().map(zone).transpose()?,
        start,
        overflow: overflow.map(overflow_option).transpose()?,
        max_length,
        step,
        cache,
        scoped,
        gapless,
        scramble_key: scramble.map(new_scramble_key),
        usage_role: usage_role.map(|given| role(given.trim())).transpose()?,
        fiscal_start_month,
        max_value,
        day_starts: day_starts.map(|time| time.0),
        fiscal_start_day,
        allow_repeats,
    };
    let generator =
        options.create(&name, random::next() as i64, &default_zone, catalog.has_members())?;
    let first = checked_sample(&catalog, &generator)?;
    while !generators::insert(&catalog, &generator.spec)? {
        if if_not_exists != Some(true) {
            return Err(Error::DuplicateGenerator(name).into());
        }
        if let Some(existing) = generators::read(&catalog, &name)? {
            return sample(&existing.generator);
        }
    }
    warn_of_doubtful_zone(&generator.spec.time_zone);
    warn_of_doubtful_format(&generator);
    Ok(first)
}

#[sql_function]
fn alter_generator(
    name: String,
    format: Option<String>,
    reset: Option<String>,
    time_zone: Option<String>,
    start: Option<Value>,
    overflow: Option<String>,
    max_length: Option<i64>,
    step: Option<i64>,
    cache: Option<i64>,
    scoped: Option<bool>,
    gapless: Option<bool>,
    scramble: Option<bool>,
    usage_role: Option<String>,
    fiscal_start_month: Option<i64>,
    max_value: Option<Value>,
    day_starts: Option<TimeOfDay>,
    fiscal_start_day: Option<i64>,
    allow_repeats: Option<bool>,
) -> Result<String> {
    let catalog = arguments::manage("segid.alter_generator")?;
    let name = arguments::clean(&name)?;
    let options = Options {
        format,
        reset: reset.map(reset_option).transpose()?,
        time_zone: time_zone.as_deref().map(zone).transpose()?,
        start,
        overflow: overflow.map(overflow_option).transpose()?,
        max_length,
        step,
        cache,
        scoped,
        gapless,
        scramble_key: scramble.map(new_scramble_key),
        usage_role: usage_role.map(|given| role(given.trim())).transpose()?,
        fiscal_start_month,
        max_value,
        day_starts: day_starts.map(|time| time.0),
        fiscal_start_day,
        allow_repeats,
    };
    let locked = generators::lock_row(&catalog, &name)?.then(|| generators::read(&catalog, &name));
    let Some(Definition { generator: old, .. }) = locked.transpose()?.flatten() else {
        return Err(Error::UnknownGenerator(name).into());
    };
    let (mut new, change) = old.alter(&options)?;
    // One that the hub alone draws from may stay as it is.
    let first =
        if old.is_shareable() { checked_sample(&catalog, &new)? } else { fitting_sample(&new)? };

    if change != Change::Free {
        change_terms(&catalog, &mut new.spec, change)?;
    }
    generators::update(&catalog, &new.spec)?;
    if let Some(zone) = &options.time_zone {
        warn_of_doubtful_zone(zone);
    }
    if options.format.is_some() {
        warn_of_doubtful_format(&new);
    }
    Ok(first)
}

/// Stops all reserving under the old terms. Values of a fallback that was rolled back count as
/// issued, though no row shows them.
fn change_terms(catalog: &Catalog, spec: &mut Spec, change: Change) -> Result<()> {
    catalog.generator_lock(&spec.name).take(Mode::Exclusive);
    gapless::write_all()?;
    let mut unsettled = vec![];
    for key in counters::keys_in_slots(catalog, Some(&spec.name))? {
        let position = counters::state(&key)?.unsettled.filter(|_| key.nonce == spec.nonce);
        unsettled.extend(position.map(|position| (key, position)));
    }
    if let Change::Unsafe(option) = change {
        if !unsettled.is_empty() || !segments::of(catalog, &spec.name)?.is_empty() {
            return Err(Error::UnsafeChange { name: spec.name.clone(), option }.into());
        }
        (spec.nonce, spec.former_formats) = (random::next() as i64, vec![]);
    }
    // A gapless draw looks at the row alone.
    for (key, position) in unsettled.into_iter().filter(|_| spec.gapless) {
        segments::advance(catalog, key.address(), position)?;
    }
    segments::raise_versions(catalog, &spec.name)?;
    counters::discard(catalog, &spec.name)
}

#[sql_function]
fn drop_generator(name: String, if_exists: Option<bool>) -> Result<bool> {
    let (catalog, name) = (arguments::manage("segid.drop_generator")?, arguments::clean(&name)?);
    // In the order in which an alteration takes them.
    generators::lock_row(&catalog, &name)?;
    catalog.generator_lock(&name).take(Mode::Exclusive);
    if generators::exists(&catalog, &name)? {
        columns::refuse_if_attached(&name)?;
    }
    gapless::write_all()?;
    let existed = generators::delete(&catalog, &name)?;
    if !existed && if_exists != Some(true) {
        return Err(Error::UnknownGenerator(name).into());
    }
    // A generator whose creation was rolled back may have left counters too.
    let deleted = segments::delete_all(&catalog, &name)?;
    counters::discard(&catalog, &name)?;
    let max_ids: HashMap<_, _> =
        deleted.iter().map(|row| ((&*row.scope, row.period), row.max_id)).collect();
    for key in counters::keys_in_slots(&catalog, Some(&name))? {
        max_ids
            .get(&(&*key.scope, key.period))
            .map_or(Ok(()), |&max_id| counters::restart(&key, max_id))?;
    }
    Ok(existed)
}

fn reset_option(given: String) -> Result<Reset> {
    keyword("reset", &given, &Reset::ALL, Reset::name)
}

fn overflow_option(given: String) -> Result<Overflow> {
    keyword("overflow", &given, &Overflow::ALL, Overflow::name)
}

fn new_scramble_key(scrambles: bool) -> Option<i64> {
    scrambles.then(|| random::next() as i64)
}

fn zone(given: &str) -> Result<String> {
    let hint =
        "Use a name from pg_timezone_names, such as 'Europe/Berlin' or 'UTC', and no bare offset.";
    Zone::chosen(given).map(Zone::name).ok_or_else(|| Error::option("time_zone", given, hint))
}

fn warn_of_doubtful_zone(name: &str) {
    Zone::named(name).expect("the zone was checked").warn_if_doubtful();
}

fn warn_of_doubtful_format(generator: &Generator) {
    for doubt in doubts::of(&generator.template) {
        report::warning(doubt.message, &doubt.hint);
    }
}

/// As written or, as for a name in SQL, in lower case.
fn role(given: &str) -> Result<String> {
    let mut spellings = [given.to_owned(), given.to_ascii_lowercase()].into_iter();
    let found = spellings.find(|name| name.is_empty() || rights::role_named(name).is_some());
    found.ok_or_else(|| Error::UnknownRole(excerpt(given)).into())
}

fn sample(generator: &Generator) -> Result<String> {
    let zone = Zone::named(&generator.spec.time_zone).expect("the zone was checked");
    generator.sample(generators::moment(generator, zone.local(clock::now()))?, settings::node_id()?)
}

fn fitting_sample(generator: &Generator) -> Result<String> {
    sample(generator).and_then(|id| generator.check_length(id.as_bytes()).map(|()| id))
}

fn checked_sample(catalog: &Catalog, generator: &Generator) -> Result<String> {
    if catalog.has_members() && !generator.is_shareable() {
        return Err(Error::NotShareable { name: generator.name().into() }.into());
    }
    fitting_sample(generator)
}
