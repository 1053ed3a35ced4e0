//! Counters that move in the caller's transaction.

use std::thread;

use segid_tests::{Cluster, Database, Session, wait_until};

use crate::checks::{Checks, session};

const NEXT: &str = "segid.next_id('n', 'a')";

fn database() -> Database {
    let db = Database::new();
    db.connect().define("'n', '{seq}', gapless => true, scoped => true");
    db
}

fn two_sessions() -> (Session, Session) {
    let db = database();
    (db.connect(), db.connect_with("-c statement_timeout=60s"))
}

#[test]
fn concurrent_commits_and_rollbacks_leave_exactly_one_to_n() {
    let db = database();
    let mut s = db.connect();
    s.run(&format!("CREATE TABLE t (no bigint DEFAULT {NEXT})"));
    let kept = db.concurrently(8, |client, s| {
        let mut rng = fastrand::Rng::with_seed(client as u64);
        let endings = [("COMMIT", 2), ("ROLLBACK", 0), ("ROLLBACK TO half; COMMIT", 1)];
        let transaction = |_| {
            let (ending, kept) = rng.choice(endings).unwrap();
            s.run(
                "BEGIN; INSERT INTO t DEFAULT VALUES; SAVEPOINT half; INSERT INTO t DEFAULT VALUES",
            );
            s.run(ending);
            kept
        };
        (0..100).map(transaction).sum::<i64>()
    });
    let numbers: Vec<i64> = s.column("SELECT no FROM t ORDER BY no");
    assert!(numbers.into_iter().eq(1..=kept.iter().sum()));
}

#[test]
fn a_failed_statement_gives_its_numbers_back() {
    let mut s = database().connect();
    s.error(&format!("SELECT 1 / (3 - {NEXT}) FROM generate_series(1, 5)"));
    s.gives(NEXT, "1");
}

#[test]
fn a_caller_queues_behind_an_open_transaction_and_reuses_what_it_rolls_back() {
    let (mut first, mut second) = two_sessions();
    let pid = second.pid();
    // The first round meets a row that is not committed yet, the later ones a locked row.
    for (ending, expected) in [("ROLLBACK", "1"), ("ROLLBACK", "2"), ("COMMIT", "4")] {
        first.run(&format!("BEGIN; SELECT {NEXT}"));
        thread::scope(|scope| {
            scope.spawn(|| second.gives(NEXT, expected));
            first.wait_until_blocked(pid);
            first.run(ending);
        });
    }
}

#[test]
fn one_tenant_never_waits_for_another() {
    let (mut first, mut second) = two_sessions();
    for number in ["1", "2"] {
        first.run(&format!("BEGIN; SELECT {NEXT}"));
        second.gives("segid.next_id('n', 'b')", number);
        first.run("COMMIT");
    }
}

#[test]
fn a_queued_caller_honours_lock_timeout() {
    let (mut first, mut second) = two_sessions();
    second.run("SET lock_timeout = '50ms'");
    for _ in 0..2 {
        first.run(&format!("BEGIN; SELECT {NEXT}"));
        assert_eq!(second.error(&format!("SELECT {NEXT}")).code, "55P03");
        first.run("COMMIT");
    }
    second.gives(NEXT, "3");
}

#[test]
fn an_old_snapshot_gets_neither_a_serialization_failure_nor_a_repeat() {
    for level in ["REPEATABLE READ", "SERIALIZABLE"] {
        let (mut first, mut second) = two_sessions();
        let (pid, begin) = (second.pid(), format!("BEGIN ISOLATION LEVEL {level}; SELECT 1"));
        // The first round meets a row that is not committed yet, the second a locked row.
        for expected in ["2", "4"] {
            second.run(&begin);
            first.run(&format!("{begin}; SELECT {NEXT}"));
            thread::scope(|scope| {
                scope.spawn(|| second.gives(NEXT, expected));
                first.wait_until_blocked(pid);
                first.run("COMMIT");
            });
            second.gives(
                "count(*) FROM pg_locks WHERE mode = 'SIReadLock' AND pid = pg_backend_pid()",
                "0",
            );
            second.run("COMMIT");
        }
    }
}

#[test]
fn a_transaction_writes_its_counter_only_twice_however_many_savepoints_it_has() {
    let mut s = database().connect();
    s.run(&format!(
        "DO $$ BEGIN FOR i IN 1..500 LOOP
             BEGIN PERFORM {NEXT}, 1 / (i % 5); EXCEPTION WHEN division_by_zero THEN NULL; END;
         END LOOP; END $$"
    ));
    s.gives("max_id, version FROM segid.segments", "400|2");
}

#[test]
fn a_transaction_sees_its_own_count_in_the_catalog_and_can_bump_it() {
    for level in ["READ COMMITTED", "SERIALIZABLE"] {
        let mut s = database().connect();
        s.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT {NEXT}, {NEXT}"));
        s.gives("max_id FROM segid.segments", "2");
        s.gives(NEXT, "3");
        s.gives("next_value FROM segid.status", "4");
        s.gives(NEXT, "4");
        assert_eq!(
            s.text("UPDATE segid.segments SET max_id = max_id + 100 RETURNING max_id"),
            "104"
        );
        s.gives(NEXT, "105");
        s.run("COMMIT");
        s.gives(NEXT, "106");
    }
}

#[test]
fn a_statement_that_moves_the_row_under_its_own_draws_does_not_commit() {
    let mut s = database().connect();
    s.gives(NEXT, "1");
    s.error(&format!("UPDATE segid.segments SET max_id = {NEXT} * 0"));
    s.gives(NEXT, "2");
}

#[test]
fn one_statement_numbers_many_rows_in_order() {
    let mut s = database().connect();
    assert!(s.draw::<i64>(NEXT, 3000).into_iter().eq(1..=3000));
    s.gives("max_id FROM segid.segments", "3000");
}

#[test]
fn a_number_that_is_drawn_and_not_stored_is_a_gap() {
    let mut s = session();
    s.define("'n', '{seq}', gapless => true");
    s.run(
        "CREATE TABLE t (key int UNIQUE, no bigint DEFAULT segid.next_id('n'));
         INSERT INTO t VALUES (1), (1), (2) ON CONFLICT DO NOTHING",
    );
    s.gives("no FROM t ORDER BY no", "1\n3");
}

#[test]
fn a_statement_that_updates_the_counters_row_may_also_draw() {
    let (_, mut s) = two_sessions();
    s.gives(NEXT, "1");
    assert_eq!(s.text(&format!("UPDATE segid.segments SET max_id = 10 RETURNING {NEXT}")), "11");
    s.gives("max_id, version, updated_at > created_at FROM segid.segments", "11|2|t");
}

#[test]
fn a_transaction_goes_on_counting_after_it_has_moved_or_rewritten_the_row() {
    let (_, mut s) = two_sessions();
    s.run(&format!("BEGIN; SELECT {NEXT} FROM generate_series(1, 300)"));
    s.gives(&format!("segid.advance('n', 400, 'a'), {NEXT}"), "t|401");
    s.run("CLUSTER segid.segments USING segments_pkey");
    s.gives(NEXT, "402");
    s.run("TRUNCATE segid.segments");
    s.gives(&format!("{NEXT}, {NEXT}"), "1|2");
}

#[test]
fn a_count_is_written_though_the_schema_is_renamed_before_the_commit() {
    let mut s = database().connect();
    s.run(&format!("SELECT {NEXT}; ALTER SCHEMA segid RENAME TO other"));
    s.run("ALTER SCHEMA other RENAME TO segid");
    s.gives(NEXT, "2");
}

/// A session that has drawn 1 to 3 in 2030, and remembers where that counter's row is. It has two
/// cursors on the counter, so one of them keeps that memory through a change of the catalog.
fn session_that_knows_its_row(db: &Database) -> Session {
    let mut s = db.connect();
    for day in ["2030-01-02", "2030-01-01", "2030-01-01"] {
        s.run(&format!("SELECT next_business_id('y', 'é', '{day}')"));
    }
    s
}

const YEARLY: &str = "'y', '{YYYY}-{seq}', reset => 'year', gapless => true, scoped => true";
const NEXT_OF_2030: &str = "next_business_id('y', 'é', '2030-01-01')";

#[test]
fn another_counter_in_the_place_of_a_remembered_row_is_left_alone() {
    // In LATIN1, the second scope has the bytes that 'é' has in UTF-8.
    for other in ["'y', 'é', '2029-01-01'", "'y', 'Ã©', '2030-01-01'", "'x', 'é', '2030-01-01'"]
    {
        let options = "ENCODING 'LATIN1' LOCALE 'C'";
        let db = Cluster::shared().create_empty_database_with(options);
        let mut admin = db.connect();
        admin.run("CREATE EXTENSION segid");
        admin.define(YEARLY);
        let mut s = session_that_knows_its_row(&db);
        let place = admin.text("SELECT ctid FROM segid.segments");
        admin.run(&format!(
            "INSERT INTO segid.segments (name, scope, period, max_id)
             VALUES ('a', '', '-infinity', 0), ('b', '', '-infinity', 0), ('c', '', '-infinity', 0),
                    ({other}, 70);
             CLUSTER segid.segments USING segments_pkey"
        ));
        assert_eq!(admin.text("SELECT ctid FROM segid.segments WHERE max_id = 70"), place);
        s.gives(NEXT_OF_2030, "2030-4");
        admin.gives("array_agg(max_id ORDER BY max_id) FROM segid.segments", "{0,0,0,4,70}");
    }
}

#[test]
fn a_remembered_row_is_not_looked_for_in_a_block_that_vacuum_has_cut_off() {
    let db = Database::new();
    let mut admin = db.connect();
    admin.define(YEARLY);
    admin.run("SELECT next_business_id('y', i) FROM generate_series(1, 500) i");
    let mut s = session_that_knows_its_row(&db);
    admin.run("DELETE FROM segid.segments");
    wait_until("VACUUM has cut the table", || {
        admin.run("VACUUM segid.segments");
        admin.one("SELECT pg_relation_size('segid.segments') = 0")
    });
    s.gives(NEXT_OF_2030, "2030-1");
}

#[test]
fn one_draw_in_each_transaction_does_not_make_the_table_grow() {
    // On a shared server, the transactions of other tests could keep old versions of the row alive.
    let mut s = Cluster::new().create_database().connect();
    s.define("'n', '{seq}', gapless => true, scoped => true");
    (1..=1000).for_each(|number| s.gives(NEXT, &number.to_string()));
    s.gives("pg_relation_size('segid.segments')", "8192");
}

#[test]
fn a_commit_fails_if_a_trigger_draws_from_a_counter_that_it_has_written_already() {
    let mut s = database().connect();
    s.run(&format!(
        "CREATE FUNCTION draw() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN PERFORM {NEXT}; RETURN NULL; END $$;
         CREATE TRIGGER draw AFTER UPDATE ON segid.segments FOR EACH ROW WHEN (new.scope = 'b')
             EXECUTE FUNCTION public.draw()"
    ));
    s.refuses(&format!("{NEXT}, segid.next_id('n', 'b')"), "55000", "a trigger on segid.segments");
    s.gives(NEXT, "1");
}

#[test]
fn a_count_is_shown_after_a_second_installation_was_rolled_back() {
    let mut s = database().connect();
    s.run(&format!("BEGIN; SELECT {NEXT}; SAVEPOINT before"));
    s.run("DROP EXTENSION segid; CREATE EXTENSION segid");
    s.define("'n', '{seq}', gapless => true, scoped => true");
    s.run(&format!("SELECT {NEXT}; ROLLBACK TO before"));
    s.gives(&format!("{NEXT}, {NEXT}, {NEXT}"), "2|3|4");
    s.gives("max_id FROM segid.segments", "4");
}
