//! Bringing the shared counters in line with a change to the catalog.

use super::shared::Locked;
use super::shared::key::{CounterKey, GeneratorTag};
use super::shared::saved::restored;
use crate::catalog::segments::{Address, RowHash};
use crate::catalog::{Catalog, definitions};
use crate::error::Result;
use crate::number::Position;
use crate::pg;

/// Gives up every value through `past`. The caller has locked the counter's row.
pub fn skip_through(key: &CounterKey, past: Position) -> Result<()> {
    restored()?.with(|s| s.visit(key, |counter, gate| counter.skip_through(gate, past)));
    Ok(())
}

/// As [`skip_through`], for a row that a restore or a publisher sends. Nothing is buffered for one
/// that is invalid, and an error would stop replication. Returns whether it was valid.
pub fn skip_incoming(at: Address, past: Position) -> Result<bool> {
    let catalog = Catalog::get()?;
    let Ok(base) = definitions::require(at.name) else { return Ok(false) };
    let Ok(scope) = base.generator.scope(Some(at.scope)) else { return Ok(false) };
    let Ok(definition) = definitions::of_scope(&base, scope) else { return Ok(false) };
    skip_through(&CounterKey::new(&catalog, &definition.generator, scope, at.period), past)
        .map(|()| true)
}

/// Tells a counter of an update of its row that took none of its unused values, so that those can
/// still be saved.
pub fn follow_row(key: &CounterKey, found: Option<RowHash>, left: Option<RowHash>) -> Result<()> {
    restored()?.with(|s| s.visit(key, |counter, _| counter.follow_row(found, left)));
    Ok(())
}

/// Gives up every buffered value of a generator. The lock is held throughout, or a counter could
/// escape by being evicted or brought back.
pub fn discard(catalog: &Catalog, name: &str) -> Result<()> {
    let tag = GeneratorTag::new(pg::database(), catalog.segments.oid, name);
    restored()?.with(|s| {
        discard_in_slots(s, catalog, name);
        s.visit_all_evicted(|other| other == tag, |counter, gate| counter.discard(gate));
    });
    Ok(())
}

/// Makes the workers drop the refills that are queued for counters of this name.
pub fn abandon_refills(catalog: &Catalog, name: &str) -> Result<()> {
    restored()?.with(|s| discard_in_slots(s, catalog, name));
    Ok(())
}

fn discard_in_slots(s: &mut Locked, catalog: &Catalog, name: &str) {
    let own = s.slots.iter().filter(|(slot, _)| slot.key.is_in(catalog) && *slot.key.name == *name);
    own.for_each(|(slot, gate)| slot.counter.discard(gate));
}

/// Stops all draws from a counter, and returns the last position that may have been used. The
/// caller keeps out all refills, and has read `max_id` and `row_hash` from the row since.
pub fn withdraw(key: &CounterKey, max_id: Position, row_hash: Option<RowHash>) -> Result<Position> {
    let used = restored()?
        .with(|s| s.visit(key, |counter, gate| counter.withdraw(gate, max_id, row_hash)));
    Ok(used.unwrap_or(max_id))
}

/// Starts a counter afresh, whose row the caller has deleted.
pub fn restart(key: &CounterKey) -> Result<()> {
    restored()?.with(|s| s.visit(key, |counter, gate| counter.restart(gate)));
    Ok(())
}
