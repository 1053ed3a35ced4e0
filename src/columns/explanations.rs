//! Reading the journal's entries that say why no row has a number.

use std::rc::Rc;

use super::findings::{Explanation, Reason};
use super::reading::{CounterRef, Number};
use crate::catalog::generators::Definition;
use crate::catalog::journal::Action;
use crate::catalog::past;
use crate::error::Result;
use crate::generator::Spelling;
use crate::number::Value;
use crate::pg::spi::Snapshot;

/// Visits the counter and the first number of each range that the journal explains, of one scope
/// or else of all.
///
/// `is_of_first_series` says whether an entry of 0.2.0 that ended a counter, given by its key,
/// ended one of the first series.
pub fn each(
    snapshot: &Snapshot,
    base: &Rc<Definition>,
    scope: Option<&str>,
    is_of_first_series: impl Fn(&str) -> bool,
    mut visit: impl FnMut(&CounterRef, Value, Explanation) -> Result<()>,
) -> Result<()> {
    past::each_explanation(snapshot, &base.generator.spec, scope, |row| {
        let reason = match &*row.required::<String>(c"action") {
            action if action == Action::Void.name() => Reason::Void,
            action if action == Action::Deleted.name() => Reason::Deleted,
            action if action == Action::DetachPartition.name() => Reason::Detached,
            _ => Reason::Skipped,
        };
        let (scope, note): (String, _) = (row.required(c"scope"), row.required(c"note"));
        let first = row.get(c"first");
        if let (None, Some(id)) = (first, row.get::<String>(c"ended_id")) {
            let scope = Some(&*scope).filter(|scope| !scope.is_empty());
            let Ok(number) = Number::of(base, &id, scope, Spelling::Typed)? else { return Ok(()) };
            return visit(
                &number.counter,
                number.value,
                Explanation { last: number.value, reason, note },
            );
        }
        let series = match (row.get(c"series"), row.get::<String>(c"ending")) {
            (None, Some(ending)) if is_of_first_series(&ending) => Some(0),
            // The counter was dropped, so the entry is about other numbers.
            (None, Some(_)) => return Ok(()),
            (series, _) => series,
        };
        let Some(counter) = CounterRef::at(base, scope, series, row.required(c"period"))? else {
            return Ok(());
        };
        let explanation = Explanation { last: row.required(c"last"), reason, note };
        first.map_or(Ok(()), |first| visit(&counter, first, explanation))
    })
}
