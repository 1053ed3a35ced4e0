//! The view `segid.status`: the catalog's counters, joined with those in shared memory.

use std::collections::BTreeMap;

use crate::catalog::generators::{Definition, Origin};
use crate::catalog::{Catalog, segments};
use crate::error::{Error, Result};
use crate::format::zone::Zone;
use crate::pg::datum::{Day, Interval};
use crate::pg::function::{Record, Rows, sql_function};
use crate::pg::{clock, rights};
use crate::runtime::definitions;
use crate::runtime::upkeep::{self, Standing};

#[derive(Record)]
struct Status {
    name: String,
    scope: Option<String>,
    period: Option<Day>,
    next_value: Option<i64>,
    reserved_through: i64,
    pct_used: Option<f64>,
    refills: i64,
    waits: i64,
    drift: Option<Interval>,
}

#[sql_function]
fn read_status(mut rows: Rows<'_, Status>) -> Result<()> {
    if !rights::is_monitor() {
        super::require_manager("read segid.status")?;
    }
    let catalog = Catalog::get()?;
    let mut all: BTreeMap<(String, String, Day), (i64, Option<Standing>)> = BTreeMap::new();
    for (name, mark) in segments::all(&catalog)? {
        all.insert((name, mark.scope, mark.period), (mark.max_id, None));
    }
    for standing in upkeep::standings(&catalog)? {
        let key = standing.key;
        let Some(definition) =
            find(&key.name)?.filter(|found| found.generator.spec.nonce == key.nonce)
        else {
            continue;
        };
        let address = (key.name.to_string(), key.scope.to_string(), key.period);
        // A member's rows are on its hub.
        if definition.origin == Origin::Hub && standing.granted >= 0 {
            all.insert(address, (standing.granted, Some(standing)));
        } else if let Some((_, place)) = all.get_mut(&address) {
            *place = Some(standing);
        }
    }

    for ((name, scope, period), (max_id, standing)) in all {
        let (definition, standing) = (find(&name)?, standing.as_ref());
        let progress = definition.as_ref().map(|definition| progress(definition, max_id, standing));
        let (next_value, pct_used) = (progress.and_then(|p| p.0), progress.map(|p| p.1));
        let drift = definition.and_then(|definition| drift(&definition, standing));
        let (refills, waits) =
            standing.map_or((0, 0), |standing| (standing.refills, standing.waits));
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
    max_id: i64,
    standing: Option<&Standing>,
) -> (Option<i64>, f64) {
    let generator = &definition.generator;
    let start = generator.spec.start;
    let in_memory = standing.filter(|_| !generator.spec.gapless);
    let unbuffered = max_id.max(start - 1).max(in_memory.map_or(-1, |standing| standing.granted));
    let last = in_memory.and_then(|standing| standing.next).map_or(unbuffered, |next| next - 1);
    let next = (last < generator.limit()).then(|| last + 1);
    let next = next
        .map(|next| generator.cycle().map_or(next, |cycle| next - cycle.shift(cycle.lap(next))));
    let room = (generator.widest() as f64 - start as f64 + 1.0).max(1.0);
    (next, next.map_or(100.0, |next| 100.0 * (next - start) as f64 / room))
}

/// How far a cycling counter's stamp is ahead of the clock.
fn drift(definition: &Definition, standing: Option<&Standing>) -> Option<Interval> {
    let ahead =
        |standing: &Standing| (standing.stamp - definition.zone.high_water(clock::now())).max(0);
    definition.generator.cycle().map(|_| Interval(standing.map_or(0, ahead)))
}
