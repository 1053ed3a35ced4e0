//! `segid.journal_entries`: what was done to generators, and what became of numbers without a row.

use std::mem;
use std::ops::RangeInclusive;

use super::Catalog;
use super::segments::Address;
use crate::columns::findings::{Explanation, Reason};
use crate::error::{Error, Result};
use crate::generator::Spec;
use crate::number::Value;
use crate::pg::datum::{Day, ToDatum};
use crate::pg::rights;
use crate::pg::row::Row;
use crate::pg::spi::{self, DATE, INT, INTS, Snapshot, Statement, TEXT};

#[derive(Clone, Copy)]
pub enum Action {
    Create,
    Alter,
    Drop,
    DropCounter,
    AlterScope,
    DropScope,
    Advance,
    Adopt,
    /// A supplied value, a higher `start` or a rolled-back draw made a counter jump.
    Skipped,
    Deleted,
    Void,
}

impl Action {
    /// A stored format.
    fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Alter => "alter",
            Self::Drop => "drop",
            Self::DropCounter => "drop_counter",
            Self::AlterScope => "alter_scope",
            Self::DropScope => "drop_scope",
            Self::Advance => "advance",
            Self::Adopt => "adopt",
            Self::Skipped => "skipped",
            Self::Deleted => "deleted",
            Self::Void => "void",
        }
    }
}

fn write(statement: &Statement, values: &[&dyn ToDatum]) -> Result<()> {
    Catalog::get()?.journal.enter(|| statement.finds(values)).map(drop)
}

/// Records a generator's row as it is now. Its scrambling key is left out, since `pg_monitor` may
/// read the journal.
pub fn record_definition(action: Action, name: &str) -> Result<()> {
    static INSERT: Statement = Statement::new(
        &[TEXT, TEXT, TEXT],
        c"INSERT INTO segid.journal_entries (role, action, name, nonce, note)
          SELECT $1, $2, name, nonce, jsonb_strip_nulls(
              to_jsonb(g) - '{name,nonce,scramble_key,former_formats,history,origin,created_at}'::text[]
              || jsonb_build_object('scramble', scramble_key IS NOT NULL))
          FROM segid.generators g WHERE name = $3",
    );
    write(&INSERT, &[&rights::session_role(), &action.name(), &name])
}

/// Records the settings of a scope as they are now.
pub fn record_settings(name: &str, scope: &str) -> Result<()> {
    static INSERT: Statement = Statement::new(
        &[TEXT, TEXT, TEXT, TEXT],
        c"INSERT INTO segid.journal_entries (role, action, name, nonce, scope, note)
          SELECT $1, $2, name, nonce, scope, jsonb_strip_nulls(
              to_jsonb(s) - '{name,scope,nonce,former_formats,history,created_at}'::text[])
          FROM segid.scopes s WHERE name = $3 AND scope = $4",
    );
    write(&INSERT, &[&rights::session_role(), &Action::AlterScope.name(), &name, &scope])
}

/// Records that a counter passes over numbers which a rolled-back transaction may have used.
pub fn record_rolled_back(spec: &Spec, at: Address, numbers: RangeInclusive<Value>) -> Result<()> {
    let note = "reserved by a transaction that was rolled back".into();
    let mut entry = Entry::new(Action::Skipped, spec, at.scope, at.period, note);
    entry.explain(numbers).and_then(|()| entry.record())
}

/// What was done to a counter, or with an empty scope and no period, to a whole generator.
pub struct Entry<'a> {
    action: Action,
    spec: &'a Spec,
    scope: &'a str,
    period: Day,
    note: String,
    /// The ranges of numbers that it explains, as far as they are not yet written.
    firsts: Vec<Value>,
    lasts: Vec<Value>,
}

impl<'a> Entry<'a> {
    const RANGES_IN_A_ROW: usize = 1000;

    pub fn new(action: Action, spec: &'a Spec, scope: &'a str, period: Day, note: String) -> Self {
        Self { action, spec, scope, period, note, firsts: vec![], lasts: vec![] }
    }

    /// Adds a range of numbers that no row has because of this.
    pub fn explain(&mut self, numbers: RangeInclusive<Value>) -> Result<()> {
        if self.firsts.len() == Self::RANGES_IN_A_ROW {
            self.record()?;
        }
        self.firsts.push(*numbers.start());
        self.lasts.push(*numbers.end());
        Ok(())
    }

    pub fn explains_any(&self) -> bool {
        !self.firsts.is_empty()
    }

    pub fn record(&mut self) -> Result<()> {
        static INSERT: Statement = Statement::new(
            &[TEXT, TEXT, TEXT, INT, TEXT, DATE, INTS, INTS, TEXT],
            c"INSERT INTO segid.journal_entries (
                  role, action, name, nonce, scope, period, firsts, lasts, note)
              VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        );
        let (firsts, lasts) = (mem::take(&mut self.firsts), mem::take(&mut self.lasts));
        let Self { action, spec, scope, period, note, .. } = &*self;
        let (role, action) = (rights::session_role(), action.name());
        write(
            &INSERT,
            &[&role, &action, &spec.name, &spec.nonce, scope, period, &firsts, &lasts, note],
        )
    }
}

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
pub fn explanations(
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
