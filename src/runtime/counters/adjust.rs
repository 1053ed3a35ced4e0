//! Bringing the shared counters in line with a change to the catalog.

use std::collections::HashMap;

use crate::catalog::Catalog;
use crate::catalog::segments::CounterRow;
use crate::error::Result;
use crate::number::Position;
use crate::pg::rollback;
use crate::runtime::shared;
use crate::runtime::shared::key::CounterKey;

/// Gives up every value through `past`. The caller has locked the counter's row.
pub fn skip_through(key: &CounterKey, past: Position) -> Result<()> {
    shared::get()?.with(|s| {
        if let Some(index) = s.slots.find(key) {
            let (slot, gate) = s.slots.get(index);
            slot.counter.skip_through(gate, past);
        }
    });
    Ok(())
}

/// Gives up every buffered value of a generator.
pub fn discard(catalog: &Catalog, name: &str) -> Result<()> {
    shared::get()?.with(|s| {
        for (slot, gate) in
            s.slots.iter().filter(|(slot, _)| slot.key.is_in(catalog) && *slot.key.name == *name)
        {
            slot.counter.discard(gate);
        }
    });
    Ok(())
}

/// Starts the counters afresh whose rows the caller has deleted.
pub fn restart(catalog: &Catalog, name: &str, deleted: &[CounterRow]) -> Result<()> {
    let max_ids: HashMap<_, _> =
        deleted.iter().map(|row| ((&*row.scope, row.period), row.max_id)).collect();
    shared::get()?.with(|s| {
        for (slot, gate) in
            s.slots.iter().filter(|(slot, _)| slot.key.is_in(catalog) && *slot.key.name == *name)
        {
            if let Some(&max_id) = max_ids.get(&(&*slot.key.scope, slot.key.period)) {
                // If this transaction made the last bump, its rollback brings back a lower row.
                if let Some(position) = slot.counter.carryover().unsettled {
                    let key = slot.key;
                    rollback::on_rollback(move || _ = remember(&key, position));
                }
                slot.counter.restart(gate, max_id);
            }
        }
    });
    Ok(())
}

fn remember(key: &CounterKey, position: Position) -> Result<()> {
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let (slot, gate) = s.slots.get(index);
        slot.counter.remember(gate, position);
        Ok(())
    })
}
