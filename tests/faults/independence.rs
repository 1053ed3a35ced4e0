//! Draws at every isolation level, beside transactions that stay open.

use segid_tests::{Database, assert_no_duplicates};

use crate::ledger::{Ledger, SCHEMA};
use crate::support::{CREATE_N, MANY, assert_rising, draws, impatient};

#[test]
fn open_transactions_at_any_isolation_level_draw_in_turn_and_all_commit() {
    let db = Database::new();
    db.connect().run(SCHEMA);
    let mut sessions =
        ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE", "SERIALIZABLE"].map(|level| {
            let mut session = impatient(&db);
            session.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1"));
            session
        });
    let mut ledger = Ledger::default();
    sessions.iter_mut().for_each(|session| ledger.draw(session));
    sessions.iter_mut().for_each(|session| session.run("COMMIT"));
}

#[test]
fn a_serializable_draw_sees_a_generator_and_refills_that_are_newer_than_its_snapshot() {
    let db = Database::new();
    let (mut old, mut other) = (impatient(&db), impatient(&db));
    old.run("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1");
    other.run(CREATE_N);
    let mut ids: Vec<i64> = vec![];
    for _ in 0..2 {
        ids.extend(other.column::<i64>(&draws(MANY)));
        ids.extend(old.column::<i64>(&draws(4 * MANY)));
    }
    assert_eq!(old.text("SELECT count(*) FROM segid.segments"), "0", "its snapshot is old");
    old.run("COMMIT");
    assert_rising(&ids);
}

#[test]
fn concurrent_serializable_draws_raise_no_serialization_failure() {
    let db = Database::new();
    // The narrow width keeps segments short, so that most transactions span a refill.
    db.connect().run(
        "SELECT segid.create_generator('n', '{seq:3}', step => 1);
         CREATE TABLE t (no text DEFAULT next_business_id('n'), id bigint DEFAULT snowflake_id())",
    );
    db.concurrently(8, |client, session| {
        for _ in 0..15 {
            session.run(&format!(
                "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT next_business_id('P{client}');
                 INSERT INTO t SELECT FROM generate_series(1, 10); COMMIT"
            ));
        }
    });
    assert_no_duplicates(db.connect().column::<String>("SELECT no FROM t"));
}
