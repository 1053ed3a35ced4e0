//! Creating, altering and dropping generators.

use std::rc::Rc;

use super::alteration;
use super::options::{checked_sample, refuse_mistakes, warn_of_doubtful_zone};
use crate::catalog::segments::{self, Address};
use crate::catalog::{
    Catalog, attachments, default_zone, generators, journal, privileges, reservations, scopes,
};
use crate::columns::{altered, listing};
use crate::counter::{adjust, inspect};
use crate::draw::sample::{first_id, sample};
use crate::error::{Error, Result};
use crate::gapless;
use crate::generator::{Circumstances, Generator, Options, Spec};
use crate::pg::lock::Mode;
use crate::pg::{random, rights, settings};

/// Returns the first ID.
pub fn create(
    catalog: &Catalog,
    name: String,
    options: Options,
    if_not_exists: bool,
) -> Result<String> {
    let zone = options.time_zone.clone().map_or_else(|| default_zone::name(catalog), Ok)?;
    let servers = catalog.servers(settings::has_node_id());
    let new = options.create(&name, random::next() as i64, &zone, servers)?;
    loop {
        let existing = generators::read(catalog, &name)?.map(|existing| existing.generator);
        refuse_mistakes(&new, existing.as_ref())?;
        // Only a generator that takes a free name is judged by what that name has issued.
        checked_sample(catalog, &new, existing.as_ref().and(Some(&new)), None)?;
        match existing {
            None if generators::insert(catalog, &new.spec, true)? => {
                take_over_counters(catalog, &new)?
            }
            None => continue,
            Some(_) if take_over_prefix(catalog, &new)? => {}
            Some(existing) if if_not_exists => return sample(&existing, None),
            Some(_) => return Err(Error::DuplicateGenerator(name).into()),
        }
        warn_of_doubtful_zone(&zone);
        return first_id(catalog, &new);
    }
}

/// If a prefix of this name was only created on first use, alters it into the caller's generator
/// `new`, and returns true. Its counter begins again if that cannot repeat an ID.
pub fn take_over_prefix(catalog: &Catalog, new: &Generator) -> Result<bool> {
    let name = new.name();
    let is_open = || generators::is_on_first_use(catalog, name);
    if !(is_open()? && generators::lock_row(catalog, name)? && is_open()?) {
        return Ok(false);
    }
    let old = generators::read(catalog, name)?.ok_or(Error::NoCatalog)?;
    let new = Generator::compile(Spec { nonce: old.generator.spec.nonce, ..new.spec.clone() })?;
    checked_sample(catalog, &new, Some(&old.generator), None)?;
    let afresh = Circumstances { restarts: true, is_used: true, is_hub: false };
    let restarts = !catalog.has_members() && old.generator.alter(&new, afresh).is_ok();
    let old = Rc::new(old);
    alteration::of_generator(catalog, old.clone(), &new, restarts)?;
    generators::declare(catalog, name, Some(rights::current_role()))?;
    altered::after_alteration(catalog, (&old.generator, &new), None).map(|()| true)
}

/// The worker commits the counters of a generator even if its creation is then rolled back. Their
/// reservations say more exactly what they issued, and in which format. A counter that has none goes
/// on under the new generator, and the journal explains the jump.
pub fn take_over_counters(catalog: &Catalog, generator: &Generator) -> Result<()> {
    let (name, start) = (generator.name(), generator.spec.start);
    // A table can have stayed attached to the name.
    attachments::add_all_unread(catalog, name)?;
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
    privileges::require_manager_of(&name, "manage")?;
    let new = old.generator.proposal(&options)?;
    let guarded = |spec: &Spec| (spec.usage_role.clone(), spec.manage_role.clone(), spec.gapless);
    if guarded(&new.spec) != guarded(&old.generator.spec) {
        privileges::require_owner(&name, "change the roles or gapless of")?;
    }
    refuse_mistakes(&new, Some(&old.generator))?;
    let first = checked_sample(catalog, &new, Some(&old.generator), None)?;
    let old = Rc::new(old);
    alteration::of_generator(catalog, old.clone(), &new, restarts)?;
    altered::after_alteration(catalog, (&old.generator, &new), None)?;
    if let Some(zone) = &options.time_zone {
        warn_of_doubtful_zone(zone);
    }
    Ok(first)
}

/// Returns whether it existed.
pub fn remove(catalog: &Catalog, name: String, if_exists: bool, force: bool) -> Result<bool> {
    // In the order in which an alteration takes them.
    generators::lock_row(catalog, &name)?;
    privileges::require_owner(&name, "drop")?;
    catalog.generator_lock(&name).take(Mode::Exclusive);
    // Another role may have created it meanwhile.
    privileges::require_owner(&name, "drop")?;
    // The counters of a generator that is being created commit before it does.
    let is_being_created = generators::has_other_writer(catalog, &name)?;
    let exists = generators::exists(catalog, &name)?;
    if exists {
        listing::before_drop(&name, force)?;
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
