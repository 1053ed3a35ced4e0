//! `segid.rewind`, which undoes the latest jump of a gapless counter.
//!
//! The journal has each jump, with where the counter stood and what it reached. Only a rewind lowers
//! a committed counter, and it shortens the jumps that it undoes. So a counter that still stands at
//! the end of a jump has drawn nothing since.
//!
//! Whoever draws, supplies or voids a number locks the counter's row until the commit. With that
//! lock, a new snapshot therefore shows every number that must not be freed.

use super::counters;
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{Catalog, definitions, past, segments};
use crate::columns::facts::Source;
use crate::columns::findings::Reason;
use crate::columns::reading::CounterRef;
use crate::columns::{holders, void};
use crate::counter::advance::first_unissued;
use crate::error::{Error, Result};
use crate::generator::Spelling;
use crate::number::Value;
use crate::time::calendar::Date;

/// Returns the counter's last number afterwards.
pub fn rewind(
    catalog: &Catalog,
    name: &str,
    scope: Option<&str>,
    on_date: Option<Date>,
) -> Result<Value> {
    let definition = counters::lock_for_scope(catalog, name, scope)?;
    let (base, generator) = (definitions::require(name)?, &definition.generator);
    let function = "segid.rewind";
    generator.require_traceable(function)?;
    if !generator.spec.gapless {
        let hint = "Its values may be in use before any row shows them, so none can be freed.";
        return Err(Error::Unsupported {
            function,
            name: name.into(),
            why: "is not gapless",
            hint,
        }
        .into());
    }
    let key = counters::key(catalog, &definition, scope, on_date)?;
    first_unissued(catalog, generator, &key)?;
    let last = segments::max_id(catalog, key.address())?.ok_or(Error::NoCatalog)?.value();
    let jump = past::jump_to(&generator.spec, key.address(), last)?
        .ok_or_else(|| Error::NoJump { name: name.into(), last })?;

    // This reads all scopes, since an ID can show another scope than its row has.
    let mut sources = holders::all_sources(generator, None)?;
    for source in &mut sources {
        (source.spelling, source.takes_other_scopes) = (Spelling::Suffixed, true);
    }
    let is_origin = |source: &Source| {
        source.table.quoted().is_ok_and(|table| jump.note.ends_with(&format!(" {table}")))
            && jump.column.as_ref().is_none_or(|column| column == source.column())
    };
    if !jump.is_advance && !sources.iter().any(is_origin) {
        return Err(Error::JumpFromElsewhere { name: name.into(), note: jump.note }.into());
    }
    let (scope, series, mut stop) = (
        key.scope.to_string(),
        generator.present(),
        jump.stood.max(jump.passed.unwrap_or(jump.stood)),
    );
    let counter = CounterRef { definition: definition.clone(), scope, series, period: key.period };
    holders::each_held(&base, &sources, &counter, |held, _| {
        stop = stop.max(held);
        Ok(())
    })?;
    // A partition that was detached may be attached again.
    void::each_explained(&base, &counter, &[Reason::Void, Reason::Detached], |last| {
        stop = stop.max(last)
    })?;
    let stop = stop.min(last);

    let note = format!("rewound from {last} to {stop}");
    let mut entry = Entry::new(Action::Rewind, &generator.spec, &key.scope, key.period, note);
    if stop < last {
        segments::set(catalog, key.address(), stop.position())?;
        entry.explain(stop + 1..=last)?;
    }
    entry.not_before(jump.after_all_entries).record().map(|()| stop)
}
