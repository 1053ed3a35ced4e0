//! Random statements against the table `t` of a mix.

use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fastrand::Rng;
use segid_tests::{Error, Session};

use super::history::SUPPLIED_STEP;

/// Clients contend for the keys below this. Others are used once.
const SHARED_KEYS: u32 = 24;
const TENANTS: u32 = 3;

/// Each kind of statement. [`Dice::fill`] replaces the words that begin with `$`.
pub const KINDS: &[&str] = &[
    "INSERT INTO $columns VALUES $new",
    "INSERT INTO $columns VALUES $new, $new, $new, $new",
    "INSERT INTO $columns VALUES $old ON CONFLICT DO NOTHING",
    "INSERT INTO $columns VALUES $old, $new, $old, $new, $old ON CONFLICT DO NOTHING",
    "INSERT INTO $columns VALUES $old ON CONFLICT (key, shelf) DO UPDATE SET no = EXCLUDED.no",
    "INSERT INTO $columns VALUES $old, $old, $new, $old ON CONFLICT (key, shelf)
     DO UPDATE SET no = EXCLUDED.no, is_due = EXCLUDED.is_due",
    "INSERT INTO $columns VALUES $old, $new, $old ON CONFLICT (key, shelf)
     DO UPDATE SET is_due = true WHERE t.id % 2 = 0",
    "MERGE INTO t USING (VALUES $old, $new, $old, $old) s (key, shelf, tenant, is_due, no, fate)
     ON (t.key, t.shelf) = (s.key, s.shelf)
     WHEN MATCHED AND t.id % 3 = 0 THEN DELETE
     WHEN MATCHED AND t.id % 3 = 1 THEN UPDATE SET no = s.no, is_due = s.is_due
     WHEN MATCHED THEN UPDATE SET shelf = 1 - t.shelf, is_due = true
     WHEN NOT MATCHED THEN INSERT (key, shelf, tenant, is_due, no, fate)
         VALUES (s.key, s.shelf, s.tenant, s.is_due, s.no, s.fate)",
    COPY,
    "WITH gone AS (DELETE FROM t WHERE $some RETURNING key) INSERT INTO $columns VALUES $new, $new",
    "DO $$ BEGIN
         INSERT INTO $columns VALUES $new;
         BEGIN
             INSERT INTO $columns VALUES $new, $old, $new;
         EXCEPTION WHEN unique_violation OR check_violation THEN
             INSERT INTO $columns VALUES $new;
         END;
     END $$",
    "UPDATE t SET no = NULL WHERE $some",
    "UPDATE t SET no = '', shelf = 1 - shelf WHERE $some",
    "UPDATE t SET shelf = 1 - shelf, is_due = true WHERE $some",
    "UPDATE t SET is_due = NOT is_due WHERE $some",
    "UPDATE t SET tenant = $tenant WHERE no IS NULL AND $some",
    "UPDATE t SET no = '$supplied' WHERE id = (SELECT max(id) FROM t WHERE $some)",
    "DELETE FROM t WHERE $some",
    "SET CONSTRAINTS ALL IMMEDIATE",
];

const COPY: &str = "COPY $columns FROM STDIN (FORMAT csv, QUOTE '''', NULL 'NULL')";

/// The source of one client's choices.
pub struct Dice<'a> {
    pub rng: Rng,
    /// Gives keys and supplied numbers that no client of the mix has used.
    pub unused: &'a AtomicU32,
    pub has_drafts: bool,
}

impl Dice<'_> {
    /// Runs a statement of this kind.
    pub fn run(&mut self, session: &mut Session, kind: &str) -> Result<(), Error> {
        let sql = self.fill(kind);
        if kind != COPY {
            return session.try_run(&sql);
        }
        let rows = Vec::from_iter((0..self.rng.u32(1..8)).map(|_| self.new_row() + "\n"));
        let mut copy = session.client.copy_in(&sql)?;
        copy.write_all(rows.concat().as_bytes()).expect("the rows fit the driver's buffer");
        Ok(copy.finish().map(drop)?)
    }

    fn fill(&mut self, kind: &str) -> String {
        // One statement may not upsert or merge a row twice.
        let mut shared_keys = Vec::from_iter(0..SHARED_KEYS);
        self.rng.shuffle(&mut shared_keys);
        let mut parts = kind.split('$');
        let mut sql = parts.next().unwrap().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_lowercase());
            sql += &match &part[..part.len() - rest.len()] {
                "columns" => "t (key, shelf, tenant, is_due, no, fate)".into(),
                "new" => format!("({})", self.new_row()),
                "old" => format!("({})", self.row(shared_keys.pop().unwrap())),
                "some" => self.condition(),
                "tenant" => self.rng.u32(..TENANTS).to_string(),
                "supplied" => self.supplied(),
                word => format!("${word}"),
            };
            sql += rest;
        }
        if self.has_drafts { sql } else { sql.replace("NOT is_due", "true") }
    }

    fn new_row(&mut self) -> String {
        self.row(SHARED_KEYS + self.unused.fetch_add(1, Relaxed))
    }

    fn row(&mut self, key: u32) -> String {
        let (shelf, tenant) = (self.rng.u32(..2), self.rng.u32(..TENANTS));
        let is_due = !self.has_drafts || self.rng.u32(..3) > 0;
        let no = match self.rng.u32(..20) {
            0 => format!("'{}'", self.supplied()),
            1..5 => "''".into(),
            _ => "NULL".into(),
        };
        let fate = match self.rng.u32(..60) {
            0 => "refused",
            1..5 => "dropped",
            _ => "stored",
        };
        format!("{key},{shelf},{tenant},{is_due},{no},'{fate}'")
    }

    fn supplied(&self) -> String {
        format!("N-{}", u64::from(self.unused.fetch_add(1, Relaxed) + 1) * u64::from(SUPPLIED_STEP))
    }

    /// A few of the shared rows, or of the latest, among which are the transaction's own.
    fn condition(&mut self) -> String {
        let end = if self.rng.bool() {
            self.rng.u32(..SHARED_KEYS)
        } else {
            SHARED_KEYS + self.unused.load(Relaxed) - self.rng.u32(..10)
        };
        format!("key BETWEEN {end} - 3 AND {end}")
    }
}
