//! Creating, altering and dropping generators.

use super::alteration;
use super::options::{
    checked_sample, first_id, new_scramble_key, overflow_option, reset_option, role, sample,
    warn_of_doubtful_format, warn_of_doubtful_zone, zone,
};
use crate::api::arguments;
use crate::catalog::segments::{self, Address};
use crate::catalog::{Catalog, generators, journal, reservations, scopes};
use crate::counter::{adjust, inspect};
use crate::error::{Error, Result};
use crate::generator::{Generator, Options, looks_like_prefix};
use crate::number::Value;
use crate::pg::datum::TimeOfDay;
use crate::pg::function::sql_function;
use crate::pg::lock::Mode;
use crate::pg::{random, report, settings};
use crate::{columns, gapless};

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
    manage_role: Option<String>,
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
        scramble_key: scramble.map(|on| new_scramble_key(&catalog, &name, on)).transpose()?,
        usage_role: usage_role.map(|given| role(given.trim())).transpose()?,
        fiscal_start_month,
        max_value,
        day_starts: day_starts.map(|time| time.0),
        fiscal_start_day,
        allow_repeats,
        manage_role: manage_role.map(|given| role(given.trim())).transpose()?,
    };
    let generator =
        options.create(&name, random::next() as i64, &default_zone, catalog.has_members())?;
    // Only a generator that takes the name is judged by what that name has issued.
    let is_taken = generators::exists(&catalog, &name)?;
    checked_sample(&catalog, &generator, is_taken.then_some(&generator), None)?;
    while !generators::insert(&catalog, &generator.spec)? {
        if if_not_exists != Some(true) {
            return Err(Error::DuplicateGenerator(name).into());
        }
        if let Some(existing) = generators::read(&catalog, &name)? {
            return sample(&existing.generator, None);
        }
    }
    take_over_counters(&catalog, &generator)?;
    warn_of_doubtful_zone(&generator.spec.time_zone);
    warn_of_doubtful_format(&generator);
    if settings::auto_create() && looks_like_prefix(&name) {
        let on_first_use = Generator::for_prefix(&name, &default_zone, catalog.has_members())?;
        if on_first_use.template.fields != generator.template.fields {
            let message = format!(
                "where generator \"{name}\" is missing, its first use creates it with another format"
            );
            let hint = "A schema-only dump lacks it, so keep this call in a migration, or turn \
                        segid.auto_create off. segid.alter_generator can repair the format.";
            report::notice(message, hint);
        }
    }
    first_id(&catalog, &generator)
}

/// The worker commits the counters of a generator even if its creation is then rolled back. Their
/// reservations say more exactly what they issued, and in which format. A counter that has none goes
/// on under the new generator, and the journal explains the jump.
fn take_over_counters(catalog: &Catalog, generator: &Generator) -> Result<()> {
    let (name, start) = (generator.name(), generator.spec.start);
    // This waits for a refill that is under way, and no other can follow.
    let lock = catalog.generator_lock(name);
    lock.during(Mode::Exclusive, || adjust::abandon_refills(catalog, name))?;
    for row in segments::of(catalog, name)? {
        let at = Address { name, scope: &row.scope, period: row.period };
        if !generator.has_counter(at.scope, at.period.date()) || reservations::exist(catalog, at)? {
            segments::delete(catalog, at)?;
        } else if generator.laps().is_none() && row.max_id.value() >= start {
            journal::record_rolled_back(&generator.spec, at, start..=row.max_id.value())?;
        }
    }
    Ok(())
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
    manage_role: Option<String>,
    restart: Option<bool>,
) -> Result<String> {
    let catalog = arguments::manage_one("segid.alter_generator", &name)?;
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
        scramble_key: scramble.map(|on| new_scramble_key(&catalog, &name, on)).transpose()?,
        usage_role: usage_role.map(|given| role(given.trim())).transpose()?,
        fiscal_start_month,
        max_value,
        day_starts: day_starts.map(|time| time.0),
        fiscal_start_day,
        allow_repeats,
        manage_role: manage_role.map(|given| role(given.trim())).transpose()?,
    };
    let locked = generators::lock_row(&catalog, &name)?.then(|| generators::read(&catalog, &name));
    let Some(old) = locked.transpose()?.flatten() else {
        return Err(Error::UnknownGenerator(name).into());
    };
    arguments::require_manager_of(&name, "manage generators")?;
    let new = old.generator.proposal(&options)?;
    let roles = |generator: &Generator| {
        (generator.spec.usage_role.clone(), generator.spec.manage_role.clone())
    };
    if roles(&new) != roles(&old.generator) {
        arguments::require_manager("change the roles of a generator")?;
    }
    let first = checked_sample(&catalog, &new, Some(&old.generator), None)?;
    let is_free = old.generator.is_free_change(&new);
    alteration::of_generator(&catalog, old.into(), &new, restart == Some(true))?;
    if !is_free {
        columns::after_alteration(&catalog, &new, None)?;
    }
    if let Some(zone) = &options.time_zone {
        warn_of_doubtful_zone(zone);
    }
    if options.format.is_some() {
        warn_of_doubtful_format(&new);
    }
    Ok(first)
}

#[sql_function]
fn drop_generator(name: String, if_exists: Option<bool>) -> Result<bool> {
    let (catalog, name) = (arguments::manage("segid.drop_generator")?, arguments::clean(&name)?);
    // In the order in which an alteration takes them.
    generators::lock_row(&catalog, &name)?;
    catalog.generator_lock(&name).take(Mode::Exclusive);
    // The counters of a generator that is being created commit before it does.
    let is_being_created = generators::has_other_writer(&catalog, &name)?;
    let exists = generators::exists(&catalog, &name)?;
    if exists {
        columns::before_drop(&name)?;
    } else if if_exists != Some(true) {
        return Err(Error::UnknownGenerator(name).into());
    } else if is_being_created {
        return Ok(false);
    }
    gapless::write_all(&catalog, &name, None)?;
    let existed = generators::delete(&catalog, &name)?;
    scopes::delete_all(&catalog, &name)?;
    // A generator whose creation was rolled back may have left counters too.
    segments::delete_all(&catalog, &name)?;
    reservations::delete(&catalog, &name, None)?;
    adjust::discard(&catalog, &name)?;
    inspect::keys_in_slots(&catalog, Some(&name))?.iter().try_for_each(adjust::restart)?;
    Ok(existed)
}

#[sql_function]
fn forget_rolled_back(name: String) -> Result<bool> {
    let (catalog, name) =
        (arguments::manage("segid.forget_rolled_back")?, arguments::clean(&name)?);
    reservations::delete(&catalog, &name, None)
}
