//! Random concurrent transactions against a gapless attached column.
//!
//! The seed fixes each client's choices, but not how the operating system interleaves them.

use std::collections::HashSet;
use std::sync::atomic::AtomicU32;

use fastrand::Rng;
use segid_tests::{Cluster, Database, Error, Session};

use super::history;
use super::statements::{Dice, KINDS};

const SEEDS: u64 = 4;
const CLIENTS: usize = 4;
const TRANSACTIONS: usize = 100;

const LEVELS: [&str; 3] = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
const PREPARE: &str = "PREPARE TRANSACTION";

/// Nothing keeps `no` unique, so that a repeat is stored and found.
const COLUMNS: &str = "id serial, key int, shelf int, tenant int, is_due boolean, no text,
                       fate text CHECK (fate <> 'refused'), UNIQUE (key, shelf)";

fn plain() -> String {
    format!("CREATE TABLE t ({COLUMNS})")
}

/// The columns of the second partition have other positions than those of its parent.
fn partitioned() -> String {
    format!(
        "CREATE TABLE t ({COLUMNS}) PARTITION BY LIST (shelf);
         CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0);
         CREATE TABLE t1 (gone int, LIKE t INCLUDING CONSTRAINTS);
         ALTER TABLE t1 DROP gone;
         ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1)"
    )
}

#[test]
fn random_transactions_keep_a_series_whole() {
    run_mixes(&plain(), false);
}

#[test]
fn random_transactions_keep_a_series_whole_at_commit() {
    run_mixes(&plain(), true);
}

#[test]
fn random_transactions_keep_a_series_whole_over_partitions() {
    run_mixes(&partitioned(), false);
}

#[test]
fn random_transactions_keep_a_series_whole_over_partitions_at_commit() {
    run_mixes(&partitioned(), true);
}

fn run_mixes(table: &str, at_commit: bool) {
    let builder = Cluster::builder().setting("max_prepared_transactions", CLIENTS);
    let cluster = builder.setting("deadlock_timeout", "5ms").start();
    let mut committed = HashSet::new();
    for seed in 0..SEEDS {
        let (db, has_drafts) = (cluster.create_database(), seed % 2 == 0);
        create_table(&db, table, at_commit, has_drafts);
        let unused = AtomicU32::new(0);
        let work = db.concurrently(CLIENTS, |client, session| {
            let rng = Rng::with_seed(seed * 100 + client as u64);
            let mut dice = Dice { rng, unused: &unused, has_drafts };
            session.run("SET statement_timeout = '60s'");
            Vec::from_iter((0..TRANSACTIONS).flat_map(|_| transact(session, &mut dice, client)))
        });
        committed.extend(work.concat());

        let mut session = db.connect();
        let faults = history::faults(&mut session);
        assert!(faults.is_empty(), "seed {seed}:\n{}", faults.join("\n"));
        let drawn: i64 = session.one("SELECT count(*) FROM committed WHERE NOT is_supplied");
        assert!(drawn > 100, "seed {seed} committed only {drawn} numbers");
    }
    for step in KINDS.iter().chain(&LEVELS).chain(&[PREPARE]) {
        assert!(committed.contains(step), "no transaction committed with: {step}");
    }
}

/// The trigger `zzz` fires after segid's, and so drops rows that have been offered a number.
fn create_table(db: &Database, table: &str, at_commit: bool, has_drafts: bool) {
    let when_col = if has_drafts { "'is_due'" } else { "NULL" };
    let mut session = db.connect();
    session.run(&format!(
        "{table};
         SELECT segid.create_generator('n', 'N-{{seq}}', gapless => true, scoped => true);
         SELECT segid.attach('n', 't', 'no', '{{tenant}}', when_col => {when_col},
                             at_commit => {at_commit}, supplied => 'follow');
         CREATE FUNCTION drop_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER zzz BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.fate = 'dropped')
             EXECUTE FUNCTION drop_row()"
    ));
    history::keep(&mut session);
}

/// Runs one transaction. Returns its level and its kinds of statement if it committed.
fn transact(session: &mut Session, dice: &mut Dice, client: usize) -> Vec<&'static str> {
    let level = dice.rng.choice(LEVELS).unwrap();
    session.run(&format!("BEGIN ISOLATION LEVEL {level}"));
    let mut steps = vec![level];
    let is_alive = run_block(session, dice, 0, &mut steps);
    let is_kept = is_alive && dice.rng.u32(..6) > 0;
    let end = if is_kept { "COMMIT" } else { "ROLLBACK" };
    let has_ended = if is_alive && dice.rng.u32(..4) == 0 {
        steps.push(PREPARE);
        succeeds(session.try_run(&format!("{PREPARE} '{client}'")))
            && succeeds(session.try_run(&format!("{end} PREPARED '{client}'")))
    } else {
        succeeds(session.try_run(end))
    };
    if is_kept && has_ended { steps } else { Vec::new() }
}

/// Runs statements and nested savepoints, and adds those that last to `steps`. Returns false after
/// an error that no savepoint has caught.
fn run_block(
    session: &mut Session,
    dice: &mut Dice,
    depth: u32,
    steps: &mut Vec<&'static str>,
) -> bool {
    (0..dice.rng.u32(1..=3)).all(|_| {
        if depth == 2 || dice.rng.u32(..3) > 0 {
            let kind = *dice.rng.choice(KINDS).unwrap();
            steps.push(kind);
            return succeeds(dice.run(session, kind));
        }
        let before = steps.len();
        session.run("SAVEPOINT s");
        if !run_block(session, dice, depth + 1, steps) || dice.rng.u32(..3) == 0 {
            session.run("ROLLBACK TO s");
            steps.truncate(before);
        }
        succeeds(session.try_run("RELEASE s"))
    })
}

/// Clients may collide over rows and deadlock, and some rows are meant to be refused. Any other
/// error fails the test.
fn succeeds(result: Result<(), Error>) -> bool {
    let Err(error) = result else { return true };
    let is_expected = match error.code.as_str() {
        "40001" | "40P01" => true,
        "23505" => error.detail.starts_with("Key (key, shelf)"),
        "23514" => error.message.contains("t_fate_check"),
        _ => false,
    };
    assert!(is_expected, "{error}");
    false
}
