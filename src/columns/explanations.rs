//! Reading the journal's entries that say why no row has a number.

use super::findings::{Explanation, Reason};
use crate::catalog::Catalog;
use crate::catalog::journal::Action;
use crate::catalog::segments::Address;
use crate::error::{Error, Result};
use crate::generator::Spec;
use crate::number::Value;
use crate::pg::datum::{Day, ToDatum};
use crate::pg::row::Row;
use crate::pg::spi::{self, Snapshot};

/// The entries that explain numbers of today's counters. Those of a former generator of the same
/// name, or from before a counter was dropped, are about other numbers.
const EXPLAINING: &str = "
    SELECT scope, period, first, last, action, format('%s UTC, %s: %s',
        to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'), role, note) AS note
    FROM segid.journal_entries e, unnest(firsts, lasts) AS numbers (first, last)
    WHERE name = $1 AND nonce = $2 AND first >= 0 AND last >= first AND NOT EXISTS (
        SELECT FROM segid.journal_entries d
        WHERE (d.name, d.action, d.scope, d.period) = (e.name, 'drop_counter', e.scope, e.period)
          AND d.at > e.at)";

/// Visits the scope, the period and the first number of each range that the journal explains.
pub fn each(
    snapshot: &Snapshot,
    spec: &Spec,
    mut visit: impl FnMut(&str, Day, Value, Explanation) -> Result<()>,
) -> Result<()> {
    let read = |row: &Row| {
        let reason = match &*row.get::<String>(c"action")? {
            action if action == Action::Void.name() => Reason::Void,
            action if action == Action::Deleted.name() => Reason::Deleted,
            _ => Reason::Skipped,
        };
        let explanation = Explanation { last: row.get(c"last")?, reason, note: row.get(c"note")? };
        Some((row.get::<String>(c"scope")?, row.get(c"period")?, row.get(c"first")?, explanation))
    };
    Catalog::get()?.journal.enter(|| {
        snapshot.stream(EXPLAINING, &[&spec.name, &spec.nonce], |row| {
            let (scope, period, first, explanation) = read(row).ok_or(Error::NoCatalog)?;
            visit(&scope, period, first, explanation)
        })
    })
}

pub fn is_void(spec: &Spec, at: Address, number: Value) -> Result<bool> {
    let sql = format!("{EXPLAINING} AND (scope, period, firsts[1], action) = ($3, $4, $5, 'void')");
    let values: [&dyn ToDatum; 5] = [&spec.name, &spec.nonce, &at.scope, &at.period, &number];
    let mut is_found = false;
    let note = |_: &Row| {
        is_found = true;
        Ok(())
    };
    Catalog::get()?.journal.enter(|| {
        spi::with_snapshot(std::iter::empty::<&str>(), |now| now.stream(&sql, &values, note))
    })?;
    Ok(is_found)
}
