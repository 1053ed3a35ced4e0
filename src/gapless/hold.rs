//! Taking hold of a gapless counter, which may first have to pass over some numbers.

use std::rc::Rc;

use super::counter::{Counter, LockSerial};
use crate::catalog::journal::{self, Action, Entry};
use crate::catalog::{Catalog, reservations, scopes, segments};
use crate::error::Result;
use crate::generator::Generator;
use crate::pg::invalidation;
use crate::pg::lock::{Lock, Mode};

/// Waits for a counter's holder, and then holds it until the transaction ends. The locks also
/// keep the definition as it is. Returns `None` if that may have changed since `catalog_version`.
pub fn hold(
    counter: &Rc<Counter>,
    catalog: &Catalog,
    catalog_version: u64,
    generator: &Generator,
) -> Result<Option<LockSerial>> {
    // If the table has been dropped, the catalog version has risen.
    Lock::table(counter.table()).take(Mode::Shared);
    catalog.generator_lock(counter.address().name).take(Mode::Shared);
    if catalog_version != invalidation::catalog_version() {
        return Ok(None);
    }
    let was_held = counter.is_held();
    let lock = || counter.lock_row(catalog, generator.spec.start - 1);
    if scopes::while_as_in(catalog, generator, counter.address().scope, lock)?.is_none() {
        // The news of the scope's change may not have been sent yet.
        invalidation::forget();
        return Ok(None);
    }
    if !was_held {
        jump_to_start(counter, catalog, generator)?;
        jump_past_reservations(counter, catalog, generator)?;
    }
    Ok(Some(counter.serial()))
}

/// If `start` has been raised above a counter that is in use, journals the numbers between.
fn jump_to_start(counter: &Rc<Counter>, catalog: &Catalog, generator: &Generator) -> Result<()> {
    let (last, start) = (counter.last()?, generator.spec.start);
    if last >= start - 1 {
        return Ok(());
    }
    if segments::began_after(catalog, counter.address())?.is_none_or(|began| began.value() >= last)
    {
        return Ok(());
    }
    counter.use_through(start - 1);
    let note = format!("start was raised to {start}");
    let mut entry = Entry::new(
        Action::Skipped,
        &generator.spec,
        counter.address().scope,
        counter.address().period,
        note,
    );
    entry.explain(last + 1..=start - 1).and_then(|()| entry.record())
}

/// Passes and journals the numbers that were drawn while the generator was not gapless, by a
/// transaction that was rolled back.
fn jump_past_reservations(
    counter: &Rc<Counter>,
    catalog: &Catalog,
    generator: &Generator,
) -> Result<()> {
    let at = counter.address();
    let Some(floor) = reservations::floor(catalog, generator, at)? else { return Ok(()) };
    reservations::delete_covered(catalog, generator, at, floor)?;
    let last = counter.last()?.max(generator.spec.start - 1);
    if floor.value() <= last {
        return Ok(());
    }
    counter.use_through(floor.value());
    journal::record_rolled_back(&generator.spec, at, last + 1..=floor.value())
}
