//! Where each counter of a generator begins and ends, as the catalog and the journal say.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::facts::Facts;
use super::findings::Fact;
use super::reading::CounterRef;
use crate::catalog::generators::Definition;
use crate::catalog::past;
use crate::error::Result;
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::row::Row;
use crate::pg::spi::Snapshot;

/// Adds the first number of each counter and, `with_last`, the last of each gapless one.
///
/// `unknown` gets the scope, the period and the last number of a counter that has ended, if its
/// series is not known. Returns the keys of the entries of 0.2.0 that ended the first series.
pub fn add(
    facts: &mut Facts,
    snapshot: &Snapshot,
    (base, only_scope): (&Rc<Definition>, Option<&str>),
    with_last: bool,
    mut unknown: impl FnMut(&str, Day, Value) -> Result<()>,
) -> Result<BTreeSet<String>> {
    let mut of_first_series = BTreeSet::new();
    past::each_counter(snapshot, &base.generator.spec, only_scope, |row| {
        let (scope, period): (String, _) = (row.required(c"scope"), row.required(c"period"));
        let (ending, last) = (row.get::<String>(c"ending_in_0_2"), row.required(c"last"));
        let series = ending.as_ref().map_or(row.get(c"series"), |_| Some(0));
        let counter = CounterRef::at(base, scope.clone(), series, period)?;
        let Some(counter) = counter.filter(|one| ending.is_none() || was_defined_as(one, row))
        else {
            return unknown(&scope, period, last);
        };
        of_first_series.extend(ending);
        if let Some(first) = row.get(c"first") {
            facts.add(&counter, first, &Fact::First)?;
        }
        match with_last && counter.series().terms.gapless {
            true => facts.add(&counter, last, &Fact::LastIssued),
            false => Ok(()),
        }
    })?;
    Ok(of_first_series)
}

/// Whether a counter that 0.2.0 ended had the definition that is inferred for the first series.
/// Then that series had no other format, and no earlier one can have passed a count on to it.
fn was_defined_as(counter: &CounterRef, row: &Row) -> bool {
    let (series, terms) = (counter.series(), &counter.series().terms);
    !series.is_recorded
        && terms.is_traceable
        && series.templates.first().map(|one| &one.source) == row.get::<String>(c"format").as_ref()
        && row.get::<String>(c"reset").as_deref() == Some(terms.reset.name())
        && row.get(c"gapless") == Some(terms.gapless)
        && terms.scoped != counter.scope.is_empty()
        && counter.period.date().is_none_or(|first| terms.period(first) == Some(first))
}
