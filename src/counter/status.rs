//! The view `segid.status`: the catalog's counters, joined with those in shared memory.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::carryover::RowMark;
use super::inspect::{self, CounterState};
use super::shared::key::CounterKey;
use crate::api::arguments;
use crate::catalog::generators::{Definition, Origin};
use crate::catalog::segments::{self, Address, CounterRow};
use crate::catalog::{Catalog, reservations};
use crate::draw::definitions;
use crate::error::{Error, Result};
use crate::gapless;
use crate::generator::MAX_SCOPE_BYTES;
use crate::number::{Position, Value};
use crate::pg::clock;
use crate::pg::datum::Day;
use crate::pg::function::{Record, Rows, sql_function};
use crate::time::Duration;
use crate::time::zone::Zone;

#[derive(Record)]
struct Named {
    name: String,
}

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

/// The view reads each of these generators by itself, so a condition on the name spares the rest.
#[sql_function]
fn status_names(mut rows: Rows<'_, Named>) -> Result<()> {
    let catalog = open()?;
    names(&catalog)?.into_iter().try_for_each(|name| rows.push(Named { name }))
}

#[sql_function]
fn read_status(only_name: Option<String>, mut rows: Rows<'_, Status>) -> Result<()> {
    let catalog = open()?;
    for name in only_name.map_or_else(|| names(&catalog), |name| Ok([name].into()))? {
        gapless::write_all(&catalog, &name, None)?;
        let definition = valid(definitions::find(&name))?;
        let has_reservations = reservations::may_exist(&catalog, &name)?;
        let mut push = |mut row: CounterRow, mut mark| {
            let own = definition
                .as_ref()
                .map(|base| valid(definitions::of_scope(base, &row.scope).map(Some)));
            let own = own.transpose()?.flatten();
            let at = Address { name: &name, scope: &row.scope, period: row.period };
            if let Some(own) = own.as_ref().filter(|_| has_reservations)
                && let Ok(Some(floor)) = reservations::floor(&catalog, &own.generator, at)
            {
                (row.max_id, mark) = (row.max_id.max(floor), None);
            }
            rows.push(status(&catalog, &name, own.as_deref(), row, mark)?)
        };
        match &definition {
            Some(copy) if copy.origin == Origin::Hub => {
                rows_on_hub(&catalog, copy)?.into_iter().try_for_each(|row| push(row, None))?;
            }
            _ => segments::each(&catalog, &name, push)?,
        }
    }
    Ok(())
}

fn open() -> Result<Rc<Catalog>> {
    arguments::require_monitor("read segid.status")?;
    Catalog::get()
}

fn names(catalog: &Catalog) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::from_iter(segments::names(catalog)?);
    if catalog.is_member() {
        names.extend(inspect::keys_in_slots(catalog, None)?.iter().map(|key| key.name.to_string()));
    }
    Ok(names)
}

/// A member's rows are on its hub. It knows how far it has got with those that have a slot.
fn rows_on_hub(catalog: &Catalog, definition: &Arc<Definition>) -> Result<Vec<CounterRow>> {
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

fn status(
    catalog: &Catalog,
    name: &str,
    definition: Option<&Definition>,
    row: CounterRow,
    mark: Option<RowMark>,
) -> Result<Status> {
    // No draw uses a row whose scope is too long, and it has no key.
    let known = definition.filter(|_| row.scope.len() <= MAX_SCOPE_BYTES).map(|definition| {
        let key = CounterKey::new(catalog, &definition.generator, &row.scope, row.period);
        inspect::state(&key).map(|state| (definition, state))
    });
    let known = known.transpose()?;
    let progress =
        known.as_ref().map(|(definition, state)| progress(definition, row.max_id, mark, state));
    let (refills, waits) = known.as_ref().map_or((0, 0), |(_, state)| (state.refills, state.waits));
    Ok(Status {
        name: name.into(),
        scope: Some(row.scope).filter(|scope| !scope.is_empty()),
        period: Some(row.period).filter(|&period| period != Day::NONE),
        next_value: progress.and_then(|(next, _)| next),
        reserved_through: row.max_id,
        pct_used: progress.map(|(_, percentage)| percentage),
        refills,
        waits,
        drift: known.and_then(|(definition, state)| drift(definition, &state)),
    })
}

/// A row that is invalid must not hide the others.
fn valid(found: Result<Option<Arc<Definition>>>) -> Result<Option<Arc<Definition>>> {
    match found {
        Err(error) if matches!(*error, Error::Corrupt { .. }) => Ok(None),
        found => found,
    }
}

/// The next value, unless there is none, and the percentage of the range that lies before it.
fn progress(
    definition: &Definition,
    max_id: Position,
    mark: Option<RowMark>,
    state: &CounterState,
) -> (Option<Value>, f64) {
    let generator = &definition.generator;
    let start = generator.spec.start;
    let in_memory = Some(state).filter(|_| !generator.spec.gapless);
    let granted = in_memory.map_or(Position::BEFORE_ALL, |state| state.granted);
    let unbuffered = max_id.max(generator.before_start()).max(granted);
    let last = in_memory.and_then(|state| state.next(mark)).map_or(unbuffered, |next| next - 1);
    let next = (last < generator.limit().position()).then(|| generator.value_at(last + 1));
    let room = (generator.last().0 as f64 - start.0 as f64 + 1.0).max(1.0);
    (next, next.map_or(100.0, |next| 100.0 * (next - start) as f64 / room))
}

/// How far a cycling counter's stamp is ahead of the clock.
fn drift(definition: &Definition, state: &CounterState) -> Option<Duration> {
    let ahead = |_| (state.stamp - definition.zone.high_water(clock::now())).max(Duration::ZERO);
    definition.generator.cycle().map(ahead)
}
