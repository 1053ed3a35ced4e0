//! Random steps of DML, DDL, dumps and restores, after each of which two rules must hold: the column
//! has issued no number that a row held, and a row that is due has a number.
//!
//! The test itself stores only numbers that no row has, just ahead of the highest. So a counter that
//! has not moved past them soon repeats one. `SEGID_ROUNDS` says how often each kind of column is
//! tried.

use fastrand::Rng;
use segid_tests::{CommandExt, Database, Session, scratch_dir};

const STEPS: usize = 40;

/// `is_left` is true for a row that was stored unseen, due and with no number. It must stay so.
const TABLE: &str = "
    CREATE TABLE t (key bigint, part int, tenant int, status text, no text, is_left boolean DEFAULT false)
    PARTITION BY LIST (part);
    CREATE TABLE part_0 PARTITION OF t FOR VALUES IN (0);
    CREATE TABLE part_1 PARTITION OF t FOR VALUES IN (1);
    CREATE UNIQUE INDEX ON t (key, part)";

const BROKEN_RULES: &str = "
    SELECT 'repeat', tenant, no FROM t WHERE no IS NOT NULL GROUP BY tenant, no HAVING count(*) > 1
    UNION ALL
    SELECT 'row ' || key, tenant, no FROM t WHERE status = 'sent' AND (no IS NULL) <> is_left";

struct Run {
    db: Database,
    session: Session,
    rng: Rng,
    generator: String,
    attach: String,
    follows: bool,
    last_key: i64,
}

impl Run {
    fn key(&mut self) -> i64 {
        self.last_key += 1;
        self.last_key
    }

    /// An insert into `table`. `no` and `is_left` are expressions.
    fn insert(
        &mut self,
        table: &str,
        part: u8,
        (status, no, is_left): (&str, &str, bool),
    ) -> String {
        let (key, tenant) = (self.key(), self.rng.u8(1..=2));
        format!(
            "INSERT INTO {table} (key, part, tenant, status, no, is_left)
             SELECT {key}, {part}, own, '{status}', {no}, {is_left} FROM (SELECT {tenant}) _ (own)"
        )
    }

    fn plain_insert(&mut self) -> String {
        let (part, status) =
            (self.rng.u8(0..2), if self.rng.u8(..4) == 0 { "draft" } else { "sent" });
        self.insert("t", part, (status, "NULL", false))
    }

    fn insert_ahead(&mut self, table: &str, part: u8) -> String {
        let no = format!(
            "(SELECT 'N-' || coalesce(max(substr(no, 3)::int), 0) + {} FROM t WHERE tenant = own)",
            self.rng.u8(1..=2)
        );
        self.insert(table, part, ("sent", &no, false))
    }

    fn unseen_insert(&mut self) -> String {
        match self.rng.u8(..4) {
            0 => self.insert("t", 0, ("sent", "NULL", true)),
            _ => self.insert_ahead("t", 1),
        }
    }

    fn statement(&mut self) -> String {
        let some = format!("key % 5 = {}", self.rng.u8(..5));
        match self.rng.u8(..17) {
            0 => format!("UPDATE t SET status = 'sent' WHERE {some}"),
            1 => format!("UPDATE t SET status = 'draft', is_left = false WHERE {some}"),
            2 => format!("UPDATE t SET no = NULL, is_left = false WHERE {some}"),
            3 => format!("UPDATE t SET part = 1 - part WHERE part < 2 AND {some}"),
            4 => format!("DELETE FROM t WHERE {some}"),
            5 if self.follows => {
                format!("UPDATE t SET tenant = 3 - tenant, no = NULL, is_left = false WHERE {some}")
            }
            6 if self.follows => self.insert_ahead("t", 0),
            7 => format!(
                "BEGIN; {}; SAVEPOINT a; {}; ROLLBACK TO a; {}; {}",
                self.plain_insert(),
                self.plain_insert(),
                self.plain_insert(),
                if self.rng.bool() { "COMMIT" } else { "ROLLBACK" }
            ),
            8 => "INSERT INTO t (key, part, tenant, status) SELECT key, part, tenant, status FROM t
                  ON CONFLICT DO NOTHING".into(),
            9 | 10 => format!("SET LOCAL session_replication_role = replica; {}", self.unseen_insert()),
            11 => format!(
                "ALTER TABLE t DISABLE TRIGGER USER; {}; ALTER TABLE t ENABLE TRIGGER USER",
                self.unseen_insert()
            ),
            12 => format!(
                "CREATE TABLE new (LIKE t); {}; ALTER TABLE t ATTACH PARTITION new FOR VALUES IN (2);
                 ALTER TABLE new RENAME TO part_2",
                self.insert_ahead("new", 2)
            ),
            13 => "ALTER TABLE t DETACH PARTITION part_2; DROP TABLE part_2".into(),
            14 => format!("TRUNCATE part_{}", self.rng.u8(..2)),
            15 => "ALTER TABLE t RENAME status TO stage; ALTER TABLE t RENAME stage TO status".into(),
            _ => self.refusable().into(),
        }
    }

    /// Whether or not segid lets these through, the rules must hold.
    fn refusable(&mut self) -> &'static str {
        let all = [
            "ALTER TABLE t DROP status CASCADE; ALTER TABLE t ADD status text",
            "ALTER TABLE t DISABLE TRIGGER zz_segid_t_no_number",
            "DROP TRIGGER zz_segid_t_no_stored ON t",
            "ALTER TABLE t ALTER no SET DEFAULT 'N-1'",
            "SELECT segid.drop_counter('n', 1)",
            "SELECT segid.drop_scope('n', 2)",
            "DROP TABLE part_2",
        ];
        all[self.rng.usize(..all.len())]
    }

    /// Goes on in a new database. Returns what it did.
    fn restore(&mut self) -> String {
        let kind = self.rng.u8(..6);
        let dump = |options: &[&str]| self.db.command("pg_dump").args(options).run();
        let target = if kind == 5 { Database::new() } else { Database::empty() };
        match kind {
            0 => _ = target.psql(&dump(&[])),
            1 => {
                let dir = scratch_dir();
                let file = dir.path().join("dump");
                self.db.command("pg_dump").args(["-Fc", "--no-sync", "-f"]).arg(&file).run();
                target
                    .command("pg_restore")
                    .args(["-j2", "-e", "-d", target.name()])
                    .arg(file)
                    .run();
            }
            2 => _ = target.psql(&(dump(&["-s"]) + &dump(&["-a"]))),
            3 => _ = target.psql(&(dump(&["-s"]) + &dump(&["-a", "--disable-triggers"]))),
            4 => _ = target.psql(&(dump(&["-s"]) + &dump(&["-a", "-t", "part_*"]))),
            _ => {
                _ = target.psql(&format!(
                    "{};\n{}",
                    self.generator,
                    dump(&["-t", "t", "-t", "part_*"])
                ))
            }
        }
        (self.session, self.db) = (target.connect(), target);
        format!("restore {kind}")
    }

    fn step(&mut self) -> String {
        if self.rng.u8(..14) == 0 {
            return self.restore();
        }
        let sql = self.statement();
        if let Err(error) = self.session.try_run(&sql) {
            let is_about_part_2 =
                ["42P01", "42P17"].contains(&&*error.code) && sql.contains("part_2");
            let is_refusal = ["2BP01", "55000"].contains(&&*error.code) && !sql.contains("INSERT");
            assert!(is_about_part_2 || is_refusal && !sql.starts_with("UPDATE"), "{sql}: {error}");
        }
        sql
    }

    fn run(mut self, seed: u64) {
        self.session.run(&format!("{}; {TABLE}; {}", self.generator, self.attach));
        let mut done = vec![];
        for _ in 0..STEPS {
            done.push(self.step());
            for _ in 0..self.rng.u8(..5) {
                let insert = self.plain_insert();
                self.session.run(&insert);
            }
            let broken = self.session.text(BROKEN_RULES);
            assert_eq!(broken, "", "seed {seed}, {}, after:\n{}", self.attach, done.join("\n"));
        }
    }
}

fn rounds(gapless: bool, at_commit: bool, supplied: &str) {
    let rounds: u64 = std::env::var("SEGID_ROUNDS").map_or(1, |text| text.parse().unwrap());
    for round in 0..rounds {
        let seed = round * 8
            + u64::from(gapless) * 4
            + u64::from(at_commit) * 2
            + supplied.starts_with('f') as u64;
        let db = Database::new();
        let generator = format!(
            "SELECT segid.create_generator('n', 'N-{{seq}}', scoped => true, gapless => {gapless})"
        );
        let attach = format!(
            "SELECT segid.attach('n', 't', 'no', '{{tenant}}', NULL, 'status', '{{sent}}', {at_commit}, '{supplied}')"
        );
        let (session, rng, follows) = (db.connect(), Rng::with_seed(seed), supplied == "follow");
        Run { db, session, rng, generator, attach, follows, last_key: 0 }.run(seed);
    }
}

#[test]
fn the_rules_hold_for_a_gapless_column() {
    rounds(true, false, "refuse");
    rounds(true, false, "follow");
}

#[test]
fn the_rules_hold_for_a_column_that_is_numbered_at_commit() {
    rounds(true, true, "follow");
}

#[test]
fn the_rules_hold_for_a_column_that_is_not_gapless() {
    rounds(false, false, "follow");
}
