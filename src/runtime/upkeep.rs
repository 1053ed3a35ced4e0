//! Inspecting the shared counters, and bringing them in line with a change to the catalog.

use std::collections::HashMap;

use super::key::Key;
use super::shared;
use crate::catalog::Catalog;
use crate::catalog::segments::Mark;
use crate::error::Result;
use crate::pg::rollback;
use crate::pg::transaction::is_mine;

/// How far this server has gone, rolled-back bumps included.
pub fn granted(key: &Key) -> Result<i64> {
    shared::get()?.with(|s| s.load(key).map(|index| s.slot(index).0.counter.granted()))
}

/// Whether the fallback was the last to serve this counter.
pub fn is_unsettled(key: &Key) -> Result<bool> {
    shared::get()?
        .with(|s| s.load(key).map(|index| s.slot(index).0.counter.memory().unsettled.is_some()))
}

/// Gives up every value through `past`. The caller has locked the counter's row.
pub fn skip_through(key: &Key, past: i64) -> Result<()> {
    shared::get()?.with(|s| {
        if let Some(index) = s.find(key) {
            let (slot, gate) = s.slot(index);
            slot.counter.skip_through(gate, past);
        }
    });
    Ok(())
}

/// Gives up every buffered value of a generator.
pub fn discard(catalog: &Catalog, name: &str) -> Result<()> {
    shared::get()?.with(|s| {
        for (slot, gate) in
            s.each_slot().filter(|(slot, _)| slot.key.is_in(catalog) && *slot.key.name == *name)
        {
            slot.counter.discard(gate);
        }
    });
    Ok(())
}

/// Starts the counters afresh whose rows the caller has deleted.
pub fn restart(catalog: &Catalog, name: &str, deleted: &[Mark]) -> Result<()> {
    let max_ids: HashMap<_, _> =
        deleted.iter().map(|mark| ((&*mark.scope, mark.period), mark.max_id)).collect();
    shared::get()?.with(|s| {
        for (slot, gate) in
            s.each_slot().filter(|(slot, _)| slot.key.is_in(catalog) && *slot.key.name == *name)
        {
            if let Some(&max_id) = max_ids.get(&(&*slot.key.scope, slot.key.period)) {
                // If this transaction made the last bump, its rollback brings back a lower row.
                if let Some(position) = slot.counter.memory().unsettled {
                    let key = slot.key;
                    rollback::on_rollback(move || _ = remember(&key, position));
                }
                slot.counter.restart(gate, max_id);
            }
        }
    });
    Ok(())
}

fn remember(key: &Key, position: i64) -> Result<()> {
    shared::get()?.with(|s| {
        let index = s.load(key)?;
        let (slot, gate) = s.slot(index);
        slot.counter.remember(gate, position);
        Ok(())
    })
}

/// Where a counter in shared memory stands.
pub struct Standing {
    pub key: Key,
    /// The position of the next draw, if it is buffered.
    pub next: Option<i64>,
    pub granted: i64,
    /// How far a bump went that may have been rolled back.
    pub unsettled: Option<i64>,
    pub stamp: i64,
    pub refills: i64,
    pub waits: i64,
}

pub fn standings(catalog: &Catalog) -> Result<Vec<Standing>> {
    Ok(shared::get()?.with(|s| {
        let own = s.each_slot().filter(|(slot, _)| slot.key.is_in(catalog));
        own.map(|(slot, gate)| {
            let (key, counter) = (slot.key, &slot.counter);
            let (next, granted, stamp) =
                (counter.next(gate, is_mine), counter.granted(), counter.stamp());
            let (unsettled, refills, waits) =
                (counter.memory().unsettled, counter.refills, counter.waits);
            Standing { key, next, granted, unsettled, stamp, refills, waits }
        })
        .collect()
    }))
}
