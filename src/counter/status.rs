//! The view `segid.status`: the catalog's counters, joined with those in shared memory.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::inspect::{self, CounterState};
use super::shared::key::CounterKey;
use crate::catalog::generators::{Definition, Origin};
use crate::catalog::segments::{self, Address, CounterRow, RowHash};
use crate::catalog::{Catalog, definitions, reservations};
use crate::error::{Error, Result};
use crate::gapless;
use crate::generator::{Generator, MAX_SCOPE_BYTES};
use crate::number::{Position, Value};
use crate::pg::clock;
use crate::pg::function::Rows;
use crate::time::Duration;
use crate::time::zone::Zone;

/// Adds the rows of one generator, or else of all. `last_of` gives the last value that a scope's
/// counter has room for.
pub fn read(
    catalog: &Catalog,
    only_name: Option<String>,
    last_of: &dyn Fn(&Generator, &str) -> Result<Value>,
    rows: &Rows,
) -> Result<()> {
    for name in only_name.map_or_else(|| names(catalog), |name| Ok([name].into()))? {
        gapless::write_all(catalog, &name, None)?;
        let definition = valid(definitions::find(&name))?;
        let has_reservations = reservations::may_exist(catalog, &name)?;
        let push = |mut row: CounterRow, mut row_hash| {
            let own = definition
                .as_ref()
                .map(|base| valid(definitions::of_scope(base, &row.scope).map(Some)));
            let own = own.transpose()?.flatten();
            let at = Address { name: &name, scope: &row.scope, period: row.period };
            if let Some(own) = own.as_ref().filter(|_| has_reservations)
                && let Ok(Some(floor)) = reservations::floor(catalog, &own.generator, at)
            {
                (row.max_id, row_hash) = (row.max_id.max(floor), None);
            }
            let end = own.as_ref().map(|own| last_of(&own.generator, &row.scope)).transpose()?;
            add_row(catalog, &name, own.as_deref().zip(end), row, row_hash, rows)
        };
        match &definition {
            Some(copy) if copy.origin == Origin::Hub => {
                rows_on_hub(catalog, copy)?.into_iter().try_for_each(|row| push(row, None))?;
            }
            _ => segments::each(catalog, &name, push)?,
        }
    }
    Ok(())
}

/// The generators that have counters.
pub fn names(catalog: &Catalog) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::from_iter(segments::names(catalog)?);
    if catalog.is_member() {
        names.extend(inspect::keys_in_slots(catalog, None)?.iter().map(|key| key.name.to_string()));
    }
    Ok(names)
}

/// A member's rows are on its hub. It knows how far it has got with those that have a slot.
fn rows_on_hub(catalog: &Catalog, definition: &Rc<Definition>) -> Result<Vec<CounterRow>> {
    let (spec, mut rows) = (&definition.generator.spec, vec![]);
    for key in inspect::keys_in_slots(catalog, Some(&spec.name))? {
        let max_id = inspect::state(&key)?.granted;
        let nonce = definitions::of_scope(definition, &key.scope)?.generator.counter_nonce();
        if key.nonce == nonce && max_id > Position::BEFORE_ALL {
            rows.push(CounterRow { scope: key.scope.to_string(), period: key.period, max_id });
        }
    }
    rows.sort_by(|a, b| (&a.scope, a.period).cmp(&(&b.scope, b.period)));
    Ok(rows)
}

fn add_row(
    catalog: &Catalog,
    name: &str,
    definition: Option<(&Definition, Value)>,
    row: CounterRow,
    row_hash: Option<RowHash>,
    rows: &Rows,
) -> Result<()> {
    // No draw uses a row whose scope is too long, and it has no key.
    let known =
        definition.filter(|_| row.scope.len() <= MAX_SCOPE_BYTES).map(|(definition, end)| {
            let key = CounterKey::new(catalog, &definition.generator, &row.scope, row.period);
            inspect::state(&key).map(|state| (definition, end, state))
        });
    let known = known.transpose()?;
    let progress = known
        .as_ref()
        .map(|(definition, end, state)| progress(definition, *end, row.max_id, row_hash, state));
    let (refills, waits) =
        known.as_ref().map_or((0, 0), |(_, _, state)| (state.refills, state.waits));
    let (next_value, pct_used) =
        (progress.and_then(|(next, _)| next), progress.map(|(_, pct)| pct));
    let drift = known.and_then(|(definition, _, state)| drift(definition, &state));
    let (scope, period) = segments::shown(&row.scope, row.period);
    rows.push(&[
        &name,
        &scope,
        &period,
        &next_value,
        &row.max_id,
        &pct_used,
        &refills,
        &waits,
        &drift,
    ])
}

/// A row that is invalid must not hide the others.
fn valid(found: Result<Option<Rc<Definition>>>) -> Result<Option<Rc<Definition>>> {
    match found {
        Err(error) if matches!(*error, Error::Corrupt { .. }) => Ok(None),
        found => found,
    }
}

/// The next value, unless there is none, and the percentage of the range that lies before it.
fn progress(
    definition: &Definition,
    end: Value,
    max_id: Position,
    row_hash: Option<RowHash>,
    state: &CounterState,
) -> (Option<Value>, f64) {
    let generator = &definition.generator;
    let start = generator.spec.start;
    let in_memory = Some(state).filter(|_| !generator.spec.gapless);
    let granted = in_memory.map_or(Position::BEFORE_ALL, |state| state.granted);
    let unbuffered = max_id.max(generator.before_start()).max(granted);
    let last = in_memory.and_then(|state| state.next(row_hash)).map_or(unbuffered, |next| next - 1);
    let next = (last < generator.limit().position()).then(|| generator.value_at(last + 1));
    let room = (end.0 as f64 - start.0 as f64 + 1.0).max(1.0);
    (next, next.map_or(100.0, |next| (100.0 * (next - start) as f64 / room).min(100.0)))
}

/// How far a cycling counter's stamp is ahead of the clock.
fn drift(definition: &Definition, state: &CounterState) -> Option<Duration> {
    let ahead = |_| (state.stamp - definition.zone.high_water(clock::now())).max(Duration::ZERO);
    definition.generator.cycle().map(ahead)
}
