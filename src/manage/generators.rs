//! Creating, altering and dropping generators.

use super::alteration;
use super::options::{checked_sample, warn_of_doubtful_format, warn_of_doubtful_zone};
use crate::catalog::segments::{self, Address};
use crate::catalog::{Catalog, generators, journal, privileges, reservations, scopes};
use crate::columns::{altered, listing};
use crate::counter::{adjust, inspect};
use crate::draw::sample::{first_id, sample};
use crate::error::{Error, Result};
use crate::gapless;
use crate::generator::{Generator, Options, looks_like_prefix};
use crate::pg::lock::Mode;
use crate::pg::{random, report, settings};

/// Returns the first ID.
pub fn create(
    catalog: &Catalog,
    name: String,
    options: Options,
    if_not_exists: bool,
) -> Result<String> {
    let default_zone = settings::time_zone()?.name();
    let generator =
        options.create(&name, random::next() as i64, &default_zone, catalog.has_members())?;
    // Only a generator that takes the name is judged by what that name has issued.
    let is_taken = generators::exists(catalog, &name)?;
    checked_sample(catalog, &generator, is_taken.then_some(&generator), None)?;
    while !generators::insert(catalog, &generator.spec)? {
        if !if_not_exists {
            return Err(Error::DuplicateGenerator(name).into());
        }
        if let Some(existing) = generators::read(catalog, &name)? {
            return sample(&existing.generator, None);
        }
    }
    take_over_counters(catalog, &generator)?;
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
    first_id(catalog, &generator)
}

/// The worker commits the counters of a generator even if its creation is then rolled back. Their
/// reservations say more exactly what they issued, and in which format. A counter that has none goes
/// on under the new generator, and the journal explains the jump.
pub fn take_over_counters(catalog: &Catalog, generator: &Generator) -> Result<()> {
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

/// Returns a sample ID.
pub fn alter(catalog: &Catalog, name: String, options: Options, restarts: bool) -> Result<String> {
    let locked = generators::lock_row(catalog, &name)?.then(|| generators::read(catalog, &name));
    let Some(old) = locked.transpose()?.flatten() else {
        return Err(Error::UnknownGenerator(name).into());
    };
    privileges::require_manager_of(&name, "manage generators")?;
    let new = old.generator.proposal(&options)?;
    let roles = |generator: &Generator| {
        (generator.spec.usage_role.clone(), generator.spec.manage_role.clone())
    };
    if roles(&new) != roles(&old.generator) {
        privileges::require_manager("change the roles of a generator")?;
    }
    let first = checked_sample(catalog, &new, Some(&old.generator), None)?;
    let is_free = old.generator.is_free_change(&new);
    alteration::of_generator(catalog, old.into(), &new, restarts)?;
    if !is_free {
        altered::after_alteration(catalog, &new, None)?;
    }
    if let Some(zone) = &options.time_zone {
        warn_of_doubtful_zone(zone);
    }
    if options.format.is_some() {
        warn_of_doubtful_format(&new);
    }
    Ok(first)
}

/// Returns whether it existed.
pub fn remove(catalog: &Catalog, name: String, if_exists: bool) -> Result<bool> {
    // In the order in which an alteration takes them.
    generators::lock_row(catalog, &name)?;
    catalog.generator_lock(&name).take(Mode::Exclusive);
    // The counters of a generator that is being created commit before it does.
    let is_being_created = generators::has_other_writer(catalog, &name)?;
    let exists = generators::exists(catalog, &name)?;
    if exists {
        listing::before_drop(&name)?;
    } else if !if_exists {
        return Err(Error::UnknownGenerator(name).into());
    } else if is_being_created {
        return Ok(false);
    }
    gapless::write_all(catalog, &name, None)?;
    let existed = generators::delete(catalog, &name)?;
    scopes::delete_all(catalog, &name)?;
    // A generator whose creation was rolled back may have left counters too.
    segments::delete_all(catalog, &name)?;
    reservations::delete(catalog, &name, None)?;
    adjust::discard(catalog, &name)?;
    inspect::keys_in_slots(catalog, Some(&name))?.iter().try_for_each(adjust::restart)?;
    Ok(existed)
}
