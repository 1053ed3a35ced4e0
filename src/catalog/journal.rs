//! `segid.journal_entries`: what was done to generators, and what became of numbers without a row.

use std::mem;
use std::ops::RangeInclusive;

use super::Catalog;
use super::segments::Address;
use crate::error::Result;
use crate::generator::Spec;
use crate::number::Value;
use crate::pg::datum::{Day, ToDatum};
use crate::pg::rights;
use crate::pg::user_table::Table;
use crate::time::Instant;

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
    Rewind,
    Attach,
    Detach,
    DetachPartition,
}

impl Action {
    /// A stored format.
    pub fn name(self) -> &'static str {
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
            Self::Rewind => "rewind",
            Self::Attach => "attach",
            Self::Detach => "detach",
            Self::DetachPartition => "detach_partition",
        }
    }
}

fn write(statement: &str, values: &[&dyn ToDatum]) -> Result<()> {
    Catalog::get()?.journal.execute(statement, values)
}

/// Records a generator's row as it is now. Its scrambling key is left out, since `pg_monitor` may
/// read the journal.
pub fn record_definition(action: Action, name: &str) -> Result<()> {
    const INSERT: &str = "INSERT INTO segid.journal_entries (role, action, name, nonce, note)
          SELECT $1, $2, name, nonce, jsonb_strip_nulls(
              to_jsonb(g) - '{name,nonce,scramble_key,former_formats,history,origin,created_at,
                              on_first_use}'::text[]
              || jsonb_build_object('scramble', scramble_key IS NOT NULL))
          FROM segid.generators g WHERE name = $3";
    write(INSERT, &[&rights::session_role(), &action.name(), &name])
}

/// Records the settings of a scope as they are now.
pub fn record_settings(name: &str, scope: &str) -> Result<()> {
    const INSERT: &str =
        "INSERT INTO segid.journal_entries (role, action, name, nonce, scope, note)
          SELECT $1, $2, name, nonce, scope, jsonb_strip_nulls(
              to_jsonb(s) - '{name,scope,nonce,former_formats,history,created_at}'::text[])
          FROM segid.scopes s WHERE name = $3 AND scope = $4";
    write(INSERT, &[&rights::session_role(), &Action::AlterScope.name(), &name, &scope])
}

/// Records an attachment with its options, as its triggers have them now.
pub fn record_attachment(action: Action, table: Table, key: &str) -> Result<()> {
    const INSERT: &str = "INSERT INTO segid.journal_entries (role, action, name, nonce, note)
          SELECT $1, $2, name, nonce, jsonb_strip_nulls(
              options - 'generator' || jsonb_build_object('tbl', $3::regclass))
          FROM segid.trigger_sets($3) JOIN segid.generators ON name = options->>'generator'
          WHERE key = $4";
    write(INSERT, &[&rights::session_role(), &action.name(), &table.oid(), &key])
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
    series: Option<i64>,
    /// Where a gapless counter stood unless it was further on, and the number that it was to pass.
    jump: Option<(Option<Value>, Value)>,
    column: Option<String>,
    not_before: Option<Instant>,
}

impl<'a> Entry<'a> {
    const RANGES_IN_A_ROW: usize = 1000;

    pub fn new(action: Action, spec: &'a Spec, scope: &'a str, period: Day, note: String) -> Self {
        let (firsts, lasts, series, jump, column, not_before) = Default::default();
        Self { action, spec, scope, period, note, firsts, lasts, series, jump, column, not_before }
    }

    /// Makes it an entry about a counter of this series, which has ended.
    pub fn of_ended(self, series: usize) -> Self {
        Self { series: Some(series as i64), ..self }
    }

    /// Dates it no earlier than this, even if the clock has been set back.
    pub fn not_before(self, time: Instant) -> Self {
        Self { not_before: Some(time), ..self }
    }

    /// Records where a gapless counter stood, and what it reached without a draw.
    pub fn jump(&mut self, stood: Value, reached: Value) {
        self.jump = Some((Some(stood), reached));
    }

    /// Records that a gapless counter was to pass a number, and had done so already.
    pub fn passed(&mut self, number: Value) {
        self.jump = Some((None, number));
    }

    /// Records the column whose IDs are adopted.
    pub fn of_column(self, name: &str) -> Self {
        Self { column: Some(name.into()), ..self }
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

    pub fn has_numbers(&self) -> bool {
        !self.firsts.is_empty() || self.jump.is_some()
    }

    pub fn record(&mut self) -> Result<()> {
        const INSERT: &str = "INSERT INTO segid.journal_entries (
                  role, action, name, nonce, scope, period, firsts, lasts, note, series, stood, reached, at, col)
              VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,
                      greatest(clock_timestamp(), $13), $14)";
        let (firsts, lasts) = (mem::take(&mut self.firsts), mem::take(&mut self.lasts));
        let Self { action, spec, scope, period, note, series, not_before, .. } = &*self;
        let (stood, reached) = self.jump.unzip();
        let (role, action) = (rights::session_role(), action.name());
        write(
            INSERT,
            &[
                &role,
                &action,
                &spec.name,
                &spec.nonce,
                scope,
                period,
                &firsts,
                &lasts,
                note,
                series,
                &stood.flatten(),
                &reached,
                not_before,
                &self.column,
            ],
        )
    }
}
