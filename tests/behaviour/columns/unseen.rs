//! Rows that arrive while the attachment does not judge them.

use super::{GAPLESS, Numbers, UNSEEN, database, gapless};
use crate::checks::Checks;

/// What comes before and after such a load.
const WAYS: [(&str, &str); 3] = [
    ("SET session_replication_role = replica", "RESET ALL"),
    ("ALTER TABLE t DISABLE TRIGGER ALL", "ALTER TABLE t ENABLE TRIGGER ALL"),
    ("SET check_function_bodies = off", "RESET ALL"),
];

#[test]
fn every_kind_of_draw_first_moves_the_counter_past_them_and_journals_nothing() {
    for (generator, draws) in [
        ("'{seq}', gapless => true", &["segid.peek('n')", "next_business_id('n')"][..]),
        ("'{seq}', cache => 5", &["segid.next_id('n')", "first FROM segid.reserve('n', 2)"]),
    ] {
        let db = database(generator, ", supplied => 'refuse'");
        let (mut s, mut other, mut last) = (db.connect(), db.connect(), 0);
        let entries = s.text("SELECT count(*) FROM segid.journal");
        let draws = draws.iter().map(|draw| format!("SELECT {draw}"));
        for draw in draws.chain(["INSERT INTO t DEFAULT VALUES RETURNING no".into()]) {
            for (before, after) in WAYS {
                other.run(&draw);
                last += 100;
                s.run(&format!("{before}; INSERT INTO t (no) VALUES ('{last}'); {after}"));
                assert!(other.text(&draw).parse::<i64>().unwrap() > last, "{before}; {draw}");
            }
        }
        s.gives("count(*) FROM segid.journal", &entries);
        s.gives("count(*) FROM segid.unread", "0");
    }
}

#[test]
fn a_transaction_may_load_and_draw_by_turns_and_roll_either_back() {
    let mut s = gapless("");
    let load = |from: i32| {
        format!(
            "{UNSEEN}; INSERT INTO t SELECT i, 'N-' || i FROM generate_series({from}, {from} + 1499) i;
             SET LOCAL session_replication_role = origin"
        )
    };
    let draw = "INSERT INTO t DEFAULT VALUES RETURNING no";
    s.run(&format!("BEGIN; SAVEPOINT a; {}; ROLLBACK TO a; {}; SAVEPOINT b", load(9001), load(1)));
    assert_eq!(s.text(draw), "N-1501");
    s.run("ROLLBACK TO b");
    assert_eq!(s.text(draw), "N-1501");
    s.run(&load(1502));
    s.gives("count(*) FROM segid.unread", "1");
    assert_eq!(s.text(draw), "N-3002");
    s.run("COMMIT");
    s.finds("");
}

#[test]
fn a_load_that_commits_after_the_table_was_read_is_read_too() {
    let db = database("'N-{seq}'", "");
    let (mut s, mut loader) = (db.connect(), db.connect());
    let load = "INSERT INTO t (no) SELECT 'N-' || i FROM generate_series";
    s.run(&format!("{UNSEEN}; {load}(1, 2000) i"));
    loader.run(&format!("BEGIN; {UNSEEN}; {load}(5000, 5001) i"));
    s.gives("next_business_id('n')", "N-2001");
    loader.run("COMMIT");
    s.gives("next_business_id('n')", "N-5002");
}

#[test]
fn replica_mode_numbers_refuses_and_journals_nothing_even_without_a_generator() {
    let mut s = gapless(", on_delete => 'refuse'");
    s.run(&format!(
        "DELETE FROM segid.generators; {UNSEEN}; INSERT INTO t VALUES (1, NULL), (2, 'N-7'), (3, 'x');
         DELETE FROM t WHERE key = 3; UPDATE t SET no = 'N-9' WHERE key = 2"
    ));
    s.define(&format!("'n', {GAPLESS}"));
    s.run("INSERT INTO t VALUES (4)");
    s.has("- N-9 N-10");
}

#[test]
fn the_name_of_the_application_means_nothing() {
    let mut s = gapless("");
    s.run("SET application_name = pg_restore; INSERT INTO t VALUES (1)");
    s.has("N-1");
}

#[test]
fn a_draw_fails_while_a_row_holds_an_id_that_the_counter_cannot_move_past() {
    for (generator, id) in [
        ("'{seq:9}', scramble => true", "segid.peek('n')"),
        ("'{YYYYMMDDHH24MISS}{seq:3}'", "'29990101000000001'"),
    ] {
        let mut s = database(generator, "").connect();
        s.run(&format!("INSERT INTO t VALUES (1); {UNSEEN}; INSERT INTO t VALUES (2, {id})"));
        s.fails("INSERT INTO t VALUES (3)", "55000");
        s.run("DELETE FROM t WHERE key = 2; INSERT INTO t VALUES (3)");
    }
}

#[test]
fn a_cycling_generator_passes_an_id_that_is_half_a_minute_ahead() {
    let mut s = database("'{YYYYMMDDHH24MISS}{seq:3}', time_zone => 'UTC'", "").connect();
    s.run(&format!(
        "{UNSEEN}; INSERT INTO t VALUES (1, to_char(clock_timestamp() AT TIME ZONE 'UTC' + '30s', 'YYYYMMDDHH24MISS') || '999')"
    ));
    s.gives("next_business_id('n') > no FROM t", "t");
}

#[test]
fn a_gapless_counter_does_not_jump_for_a_row_that_is_gone_again() {
    let mut s = gapless("");
    s.run(&format!(
        "{UNSEEN}; INSERT INTO t VALUES (1, 'N-1'), (2, 'N-911'); DELETE FROM t WHERE key = 2"
    ));
    s.run("INSERT INTO t VALUES (3)");
    s.has("N-1 N-2");
}

#[test]
fn a_row_that_arrives_during_a_rewind_or_a_drop_is_not_taken_for_passed() {
    for lowering in ["rewind", "drop_counter"] {
        let db = database(GAPLESS, "");
        let (mut s, mut drawing) = (db.connect(), db.connect());
        s.run("SELECT segid.advance('n', 100)");
        s.run(&format!("BEGIN; SELECT segid.{lowering}('n')"));
        db.connect().run(&format!("{UNSEEN}; INSERT INTO t VALUES (1, 'N-1')"));
        let pid = drawing.pid();
        std::thread::scope(|threads| {
            threads.spawn(|| drawing.run("INSERT INTO t VALUES (2)"));
            s.wait_until_blocked(pid);
            s.run("COMMIT");
        });
        s.has("N-1 N-2");
    }
}

#[test]
fn the_transaction_that_reads_a_table_holds_up_no_other_unless_it_is_gapless() {
    let db = database("'N-{seq}'", "");
    let (mut s, mut other) = (db.connect(), db.connect_with("-c lock_timeout=30s"));
    s.run(&format!("{}; INSERT INTO t VALUES (1, 'N-7'); {}", WAYS[1].0, WAYS[1].1));
    s.run("BEGIN; INSERT INTO t VALUES (2)");
    other.run("INSERT INTO t VALUES (3)");
    s.run("COMMIT");
    s.has("N-7 N-8 N-9");
}
