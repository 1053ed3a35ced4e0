//! Rows that are numbered as their transaction commits.

use super::{Numbers, by_tenant, database, gapless};
use crate::checks::{Checks, assert_clear};

const AT_COMMIT: &str = ", at_commit => true";

#[test]
fn rows_are_numbered_in_the_order_stored_and_a_deleted_one_uses_no_number() {
    for generator in [super::GAPLESS, "'N-{seq}'"] {
        let mut s = database(generator, ", at_commit => true, supplied => 'refuse'").connect();
        s.run(
            "BEGIN; INSERT INTO t VALUES (1, ''), (2, NULL), (3, NULL); UPDATE t SET note = 'x' WHERE key = 1;
             SAVEPOINT a; INSERT INTO t VALUES (9); UPDATE t SET note = 'y'; ROLLBACK TO a;
             DELETE FROM t WHERE key = 2; INSERT INTO t VALUES (3), (4) ON CONFLICT DO NOTHING",
        );
        s.has("- - -");
        s.run("COMMIT");
        s.has("N-1 N-2 N-3");
        s.finds("");
    }
}

#[test]
fn an_open_transaction_keeps_no_other_waiting() {
    let db = database(super::GAPLESS, AT_COMMIT);
    let (mut slow, mut quick) = (db.connect(), db.connect_with("-c lock_timeout=50ms"));
    slow.run("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (1)");
    quick.run("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (2); COMMIT");
    slow.run("COMMIT");
    slow.has("N-2 N-1");
}

#[test]
fn set_constraints_gives_the_numbers_early() {
    let mut s = gapless(AT_COMMIT);
    s.run("BEGIN; INSERT INTO t VALUES (1); SAVEPOINT a; SET CONSTRAINTS zz_segid_t_no_stored IMMEDIATE");
    s.has("N-1");
    s.run("ROLLBACK TO a");
    s.has("-");
    s.run("SET CONSTRAINTS ALL IMMEDIATE; INSERT INTO t VALUES (2)");
    s.has("N-1 N-2");
    s.run("COMMIT");
    s.finds("");
}

#[test]
fn transactions_that_store_scopes_in_any_order_do_not_deadlock() {
    let db = by_tenant(AT_COMMIT);
    db.concurrently(8, |client, s| {
        let mut rng = fastrand::Rng::with_seed(client as u64);
        for _ in 0..25 {
            let mut tenants = ["('a')", "('b')", "('c')", "('d')"];
            rng.shuffle(&mut tenants);
            s.run(&format!("INSERT INTO t (tenant) VALUES {}", tenants.join(", ")));
        }
    });
    let mut s = db.connect();
    s.gives("count(DISTINCT (tenant, no)), max(substr(no, 3)::int) FROM t", "800|200");
    s.finds("");
}

#[test]
fn only_a_row_that_is_still_due_at_the_commit_is_numbered() {
    let mut s = gapless(", when_col => 'status', at_commit => true");
    s.run(
        "INSERT INTO t (key, status) VALUES (1, 'sent'), (2, NULL), (3, 'sent');
           UPDATE t SET status = CASE key WHEN 2 THEN 'sent' END WHERE key < 3",
    );
    s.has("- N-2 N-1");
}

#[test]
fn a_row_without_its_scope_fails_when_it_is_stored() {
    let mut s = by_tenant(AT_COMMIT).connect();
    s.run("BEGIN");
    assert_clear(&s.error("INSERT INTO t VALUES (1)"), "22004", "\"tenant\"");
}

#[test]
fn the_numbering_is_an_update_with_its_triggers_and_constraints() {
    let mut s = gapless(AT_COMMIT);
    s.before("zzz", "UPDATE", "NEW.note := 'got ' || NEW.no");
    s.run(
        "CREATE TABLE keys (key int PRIMARY KEY); ALTER TABLE t ADD CHECK (no <> 'N-2'),
           ADD FOREIGN KEY (key) REFERENCES keys INITIALLY DEFERRED",
    );
    s.run("INSERT INTO t VALUES (1); INSERT INTO keys VALUES (1), (2)");
    s.gives("note FROM t", "got N-1");
    assert_eq!(s.error("INSERT INTO t VALUES (2)").code, "23514");
    s.run("CREATE PUBLICATION p FOR TABLE t");
    assert!(s.error("INSERT INTO t VALUES (2)").message.contains("replica identity"));
}

#[test]
fn the_commit_fails_if_the_update_does_not_store_the_number() {
    for code in ["RETURN NULL", "NEW.no := NULL"] {
        let mut s = gapless(AT_COMMIT);
        s.before("zzz", "UPDATE", code);
        s.run("BEGIN; INSERT INTO t VALUES (1)");
        s.fails("COMMIT", "55000");
        s.has("");
    }
}

#[test]
fn a_row_is_found_by_its_place_though_the_table_was_small_when_the_update_was_planned() {
    let mut s = gapless(AT_COMMIT);
    s.run("INSERT INTO t VALUES (1)");
    s.run("ANALYZE t");
    s.run("BEGIN; INSERT INTO t SELECT generate_series(2, 300)");
    let scans = "SELECT pg_stat_get_xact_numscans('t'::regclass)";
    let before: i64 = s.one(scans);
    s.run("SET CONSTRAINTS ALL IMMEDIATE");
    assert_eq!(s.one::<i64>(scans), before);
    s.gives("no FROM t WHERE key = 300", "N-300");
}

#[test]
fn a_column_whose_rows_wait_for_their_numbers_cannot_be_detached() {
    let mut s = gapless(AT_COMMIT);
    let error = s.error("INSERT INTO t VALUES (1); SELECT segid.detach('t', 'no')");
    assert_eq!(error.code, "55006");
}
