//! The view `segid.status`: the catalog's counters, joined with those in shared memory.

use std::collections::BTreeMap;

use super::arguments;
use crate::catalog::generators::{Definition, Origin};
use crate::catalog::{Catalog, gapless, segments};
use crate::error::{Error, Result};
use crate::number::{Position, Value};
use crate::pg::clock;
use crate::pg::datum::Day;
use crate::pg::function::{Record, Rows, sql_function};
use crate::runtime::counters::{self, CounterState};
use crate::runtime::cursors::definitions;
use crate::time::Duration;
use crate::time::zone::Zone;

#[derive(Record)]
struct Status {
    name: String,
    scope: Option<String>,
    period: Option<Day>,
    next_value: Option<Value>,
    reserved_through: Position,
    pct_used: Option<f64>,
    refills: i64,
    waits: i64,
    drift: Option<Duration>,
}

#[sql_function]
fn read_status(mut rows: Rows<'_, Status>) -> Result<()> {
    arguments::require_monitor("read segid.status")?;
    gapless::write_all()?;
    let catalog = Catalog::get()?;
    let mut all: BTreeMap<(String, String, Day), (Position, Option<CounterState>)> =
        BTreeMap::new();
    for (name, row) in segments::all(&catalog)? {
        all.insert((name, row.scope, row.period), (row.max_id, None));
    }
    for state in counters::states(&catalog)? {
        let key = state.key;
        let Some(definition) =
            find(&key.name)?.filter(|found| found.generator.spec.nonce == key.nonce)
        else {
            continue;
        };
        let address = (key.name.to_string(), key.scope.to_string(), key.period);
        // A member's rows are on its hub.
        if definition.origin == Origin::Hub && state.granted > Position::BEFORE_ALL {
            all.insert(address, (state.granted, Some(state)));
        } else if let Some((_, place)) = all.get_mut(&address) {
            *place = Some(state);
        }
    }

    for ((name, scope, period), (max_id, state)) in all {
        let (definition, state) = (find(&name)?, state.as_ref());
        let progress = definition.as_ref().map(|definition| progress(definition, max_id, state));
        let (next_value, pct_used) = (progress.and_then(|p| p.0), progress.map(|p| p.1));
        let drift = definition.and_then(|definition| drift(&definition, state));
        let (refills, waits) = state.map_or((0, 0), |state| (state.refills, state.waits));
        let (scope, period) =
            (Some(scope).filter(|s| !s.is_empty()), Some(period).filter(|&p| p != Day::NONE));
        rows.push(Status {
            name,
            scope,
            period,
            next_value,
            reserved_through: max_id,
            pct_used,
            refills,
            waits,
            drift,
        })?;
    }
    Ok(())
}

/// A row that is invalid must not hide the others.
fn find(name: &str) -> Result<Option<std::sync::Arc<Definition>>> {
    match definitions::find(name) {
        Err(error) if matches!(*error, Error::Corrupt { .. }) => Ok(None),
        found => found,
    }
}

/// The next value, unless there is none, and the percentage of the padding that lies before it.
fn progress(
    definition: &Definition,
    max_id: Position,
    state: Option<&CounterState>,
) -> (Option<Value>, f64) {
    let generator = &definition.generator;
    let start = generator.spec.start;
    let in_memory = state.filter(|_| !generator.spec.gapless);
    let granted = in_memory.map_or(Position::BEFORE_ALL, |state| state.granted);
    let unbuffered = max_id.max(generator.before_start()).max(granted);
    let last = in_memory.and_then(|state| state.next).map_or(unbuffered, |next| next - 1);
    let next = (last < generator.limit().position()).then(|| generator.value_at(last + 1));
    let room = (generator.widest().0 as f64 - start.0 as f64 + 1.0).max(1.0);
    (next, next.map_or(100.0, |next| 100.0 * (next - start) as f64 / room))
}

/// How far a cycling counter's stamp is ahead of the clock.
fn drift(definition: &Definition, state: Option<&CounterState>) -> Option<Duration> {
    let ahead = |state: &CounterState| {
        (state.stamp - definition.zone.high_water(clock::now())).max(Duration::ZERO)
    };
    definition.generator.cycle().map(|_| state.map_or(Duration::ZERO, ahead))
}
