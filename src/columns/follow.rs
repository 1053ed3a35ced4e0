//! Keeping a counter from issuing an ID that an attached row has got from elsewhere.

use std::rc::Rc;

use super::fields::StoredId;
use super::plan::Plan;
use super::reading::{CounterRef, Number};
use crate::catalog::Catalog;
use crate::catalog::generators::Definition;
use crate::catalog::journal::Action;
use crate::counter::shared::key::CounterKey;
use crate::draw::open_generator::OpenGenerator;
use crate::draw::{pass_over, peek, usable};
use crate::error::{Error, Result, excerpt};
use crate::gapless::{self, Counter};
use crate::number::Value;
use crate::pg::lock::Mode;
use crate::pg::{clock, invalidation, rights, table, transaction};
use crate::time::calendar::Moment;
use crate::time::{Duration, SECOND};
use crate::worker::attempts::Attempts;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A client's row is about to be stored, so a gapless counter is only held. A draw holds the
    /// counter and then stores its row, and the other order could deadlock with that.
    Arriving,
    /// A client's row has been stored.
    Supplied,
    /// The row came unseen. Nothing is journalled, so the audit shows any gap as `missing`.
    Unseen,
}

/// Moves the counter past the ID, or fails if it could yet issue the ID and cannot be moved.
pub fn follow(plan: &Plan, stored: &StoredId, cause: Cause) -> Result<()> {
    let (name, mut attempts) = (&plan.attachment.generator, Attempts::default());
    if cause == Cause::Supplied {
        // An alteration could make an ID of the value, and would not see its row yet.
        Catalog::get()?.generator_lock(name).take(Mode::Shared);
    }
    loop {
        invalidation::accept();
        let (catalog_version, catalog) = (invalidation::catalog_version(), Catalog::get()?);
        let base =
            usable::for_reading(name)?.ok_or_else(|| Error::UnknownGenerator(name.clone()))?;
        let is_gapless = base.generator.spec.gapless;
        if usable::refusal(&catalog, &base).is_some() || (cause == Cause::Arriving && !is_gapless) {
            return Ok(());
        }
        let number = plan.fields.own_number(&base, stored)?;
        let Some(number) = number.filter(|number| is_issuable(number, &stored.id)) else {
            return Ok(());
        };
        let CounterRef { definition, scope, period, .. } = &number.counter;
        let generator = &definition.generator;
        if generator.cycle().is_some() {
            return follow_stamp(plan, &base, (stored, &number), cause);
        }
        transaction::require_writable("segid.attached")?;
        let (counter, key) = (
            Counter::at(&catalog, number.counter.address()),
            CounterKey::new(&catalog, generator, scope, *period),
        );
        let hold = || gapless::hold(&counter, &catalog, catalog_version, generator);
        if cause != Cause::Unseen {
            plan.require_managing_owner(generator)?;
        }
        // Whoever has locked the counter may be rewinding or dropping it, and has not seen this row.
        let is_locked = || {
            table::holders(catalog.segments.oid, &key.address().key()).map(|all| !all.is_empty())
        };
        if is_gapless && (cause != Cause::Unseen || is_locked()?) && hold()?.is_none() {
            continue;
        }
        if cause == Cause::Arriving {
            return Ok(());
        }

        let obstacle = obstacle(plan, (stored, &number), cause);
        if is_gapless || obstacle.is_err() {
            match peek::last_used(&catalog, definition, &key, &mut attempts)? {
                None => continue,
                Some(last) if number.value <= last.value() => return Ok(()),
                Some(_) => obstacle?,
            }
        }
        if !is_gapless {
            if pass_over::pass_over(&mut attempts, definition, &key, number.value.position())? {
                return Ok(());
            }
        } else if hold()?.is_some() {
            let stood = counter.last()?;
            counter.use_through(number.value.max(stood));
            return if cause == Cause::Supplied {
                record(plan, stored, &number, stood)
            } else {
                Ok(())
            };
        }
    }
}

/// Whether this server's counter has come or will come to this ID, and would repeat it unasked.
pub fn is_issuable(number: &Number, id: &str) -> bool {
    let generator = &number.counter.definition.generator;
    (generator.is_traceable() || generator.cycle().is_some())
        && !number.counter.has_ended()
        && !number.is_of_other_node()
        && (generator.spec.start..=generator.limit()).contains(&number.value)
        && generator.check_length(id.trim().as_bytes()).is_ok()
}

/// The order in which one counter issues its IDs.
pub fn rank(number: &Number) -> (Option<(i64, Duration)>, Value) {
    let cycles = number.counter.definition.generator.cycle().is_some();
    (number.moment.filter(|_| cycles).map(sortable), number.value)
}

fn sortable(moment: Moment) -> (i64, Duration) {
    (moment.date.unix_days(), moment.time)
}

/// Fails if the counter must not be moved past this number.
fn obstacle(plan: &Plan, (stored, number): (&StoredId, &Number), cause: Cause) -> Result<()> {
    let CounterRef { definition, scope, series, period } = &number.counter;
    let generator = &definition.generator;
    plan.require_managing_owner(generator)?;
    if !generator.can_adopt() {
        let hint = format!(
            "Scrambled IDs lie all over the range, and this is number {} of its counter. If the \
             IDs came from this scrambling key, call segid.advance past the highest. Otherwise \
             restore the generator that issued them, or give it another prefix.",
            number.value
        );
        return Err(cannot_follow(plan, stored, hint));
    }
    let fits = |id: String| {
        plan.fields.numbered().has_room_for(&id) && generator.check_length(id.as_bytes()).is_ok()
    };
    let next = || generator.id_like(&stored.id, (scope, *series, period.date()), number.value + 1);
    if cause == Cause::Supplied && (number.value == generator.limit() || !next().is_none_or(fits)) {
        return Err(Error::NoRoomAfter { column: plan.describe(), id: excerpt(&stored.id) }.into());
    }
    Ok(())
}

/// A cycling counter is past an ID once its clock is. No client may move that on by supplying one.
fn follow_stamp(
    plan: &Plan,
    base: &Rc<Definition>,
    (stored, number): (&StoredId, &Number),
    cause: Cause,
) -> Result<()> {
    let CounterRef { definition, scope, .. } = &number.counter;
    if rank(number).0 < Some(sortable(definition.moment(clock::now() - SECOND)?)) {
        return Ok(());
    }
    let (name, scope) = (base.generator.name(), Some(&**scope).filter(|scope| !scope.is_empty()));
    let id = rights::acting_as(plan.owner, || OpenGenerator::peek(name, scope, None))?;
    let next = plan.fields.number(base, &StoredId { id, scope: stored.scope.clone() })?;
    if next.is_some_and(|next| rank(&next) > rank(number)) {
        return Ok(());
    }
    if cause != Cause::Unseen {
        let hint = "The ID shows a time that has not passed. Correct it, or check the clock.";
        return Err(cannot_follow(plan, stored, hint.into()));
    }
    plan.require_managing_owner(&definition.generator)?;
    pass_stamp(number, &stored.id, plan.describe())
}

/// Takes a cycling generator beyond the time in a stored ID, or fails if that is too far ahead.
pub fn pass_stamp(number: &Number, id: &str, column: String) -> Result<()> {
    let CounterRef { definition, scope, period, .. } = &number.counter;
    let key = CounterKey::new(&*Catalog::get()?, &definition.generator, scope, *period);
    let is_passed = match number.moment {
        Some(moment) if number.is_of_other_node() => pass_over::wait_for_stamp(definition, moment),
        Some(moment) => pass_over::pass_stamp(definition, &key, moment)?,
        None => true,
    };
    if is_passed {
        return Ok(());
    }
    let spec = &definition.generator.spec;
    let hint = format!(
        "The ID is over a minute ahead of the clock in the generator's time_zone, \"{}\". If it \
         was written in another zone, give the generator that time_zone. Otherwise correct the ID.",
        spec.time_zone
    );
    Err(Error::CannotFollow { name: spec.name.clone(), id: excerpt(id), column, hint }.into())
}

fn cannot_follow(plan: &Plan, stored: &StoredId, hint: String) -> Box<Error> {
    let (name, id) = (plan.attachment.generator.clone(), excerpt(&stored.id));
    Error::CannotFollow { name, id, column: plan.describe(), hint }.into()
}

/// Journals the numbers that a gapless counter has jumped over.
fn record(plan: &Plan, stored: &StoredId, number: &Number, stood: Value) -> Result<()> {
    let CounterRef { definition, scope, period, .. } = &number.counter;
    let skipped = definition.generator.spec.start.max(stood + 1)..=number.value - 1;
    if skipped.is_empty() {
        return Ok(());
    }
    let note = |table: &str| format!("{} was supplied to {table}", stored.id);
    let mut entry = plan.entry(Action::Skipped, &definition.generator, (scope, *period), note)?;
    entry.jump(stood, number.value);
    entry.explain(skipped).and_then(|()| entry.record())
}
