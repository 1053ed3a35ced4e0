//! What a clean shutdown saves of the counters, and saved files that are not what they should be.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use segid_tests::{Cluster, CommandExt, Database, as_server_user};

use crate::support::{CREATE_N, NEXT, Pending, assert_rising, draws};

fn counting_database() -> Database {
    let db = Cluster::builder().setting("segid.max_counters", 128).start().create_database();
    db.connect().run(CREATE_N);
    assert_eq!(db.connect().column::<i64>(&draws(3)), [1, 2, 3]);
    db
}

fn path(cluster: &Cluster) -> PathBuf {
    cluster.data_dir().join("segid_counters")
}

/// Restarts the server, and returns the file that its shutdown wrote.
fn restart_and_copy(cluster: &Cluster) -> Vec<u8> {
    cluster.stop();
    let saved = fs::read(path(cluster)).unwrap();
    cluster.start();
    saved
}

/// Restarts the server with this file in place of its own, and returns the next value.
fn next_after_restart_with(db: &Database, saved: &[u8]) -> i64 {
    db.cluster().stop();
    fs::write(path(db.cluster()), saved).unwrap();
    db.cluster().start();
    db.connect().one(NEXT)
}

#[test]
fn a_clean_restart_skips_nothing_in_a_slot_or_at_rest() {
    let (db, sweep) =
        (counting_database(), "SELECT segid.next_id('tenant', generate_series(1, 500))");
    db.connect().run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    for round in 1..=3 {
        assert_eq!(db.connect().column::<i64>(sweep), [round; 500]);
        assert_eq!(db.connect().one::<i64>(NEXT), 3 + round);
        db.cluster().restart();
    }
}

#[test]
fn saved_values_outlast_runs_of_the_server_that_do_not_draw_them() {
    let db = counting_database();
    let next_value = "SELECT next_value FROM segid.status WHERE name = 'n'";
    for meanwhile in ["SELECT", next_value, "SELECT next_business_id('BL')", "VACUUM FREEZE"] {
        db.cluster().restart();
        db.connect().run(meanwhile);
    }
    db.cluster().restart();
    assert_eq!(db.connect().one::<i64>(next_value), 4);
    assert_eq!(db.connect().column::<i64>(&draws(100)), Vec::from_iter(4..104));
}

#[test]
fn a_file_whose_values_were_used_is_harmless() {
    let db = counting_database();
    let saved = restart_and_copy(db.cluster());
    assert_eq!(db.connect().one::<i64>(NEXT), 4);
    assert_eq!(next_after_restart_with(&db, &saved), 33);
}

#[test]
fn saved_values_do_not_come_back_after_a_crash() {
    let db = counting_database();
    let saved = restart_and_copy(db.cluster());
    let mut session = db.connect_with("-c synchronous_commit=off");
    assert_eq!(session.one::<i64>(NEXT), 4);
    db.cluster().crash();
    db.cluster().start();
    assert_eq!(next_after_restart_with(&db, &saved), 33);
}

#[test]
fn a_file_from_before_a_drop_is_harmless_though_the_row_has_the_same_numbers_again() {
    let db = counting_database();
    let numbers = "SELECT version, max_id FROM segid.segments";
    let (saved, before) = (restart_and_copy(db.cluster()), db.connect().text(numbers));
    db.connect().run("SELECT segid.drop_counter('n')");
    assert_eq!(db.connect().column::<i64>(&draws(10)), Vec::from_iter(1..=10));
    assert_eq!(db.connect().text(numbers), before);
    assert_eq!(next_after_restart_with(&db, &saved), 33);
}

#[test]
fn an_advance_within_the_saved_values_holds_with_the_new_file_and_with_an_old_one() {
    let db = counting_database();
    db.cluster().restart();
    db.connect().run("SELECT segid.advance('n', 10)");
    assert_eq!(db.connect().one::<i64>(NEXT), 11);
    db.connect().run("SELECT segid.advance('n', 15)");
    let saved = restart_and_copy(db.cluster());
    assert_eq!(db.connect().one::<i64>("SELECT next_value FROM segid.status"), 16);
    db.connect().run("SELECT segid.advance('n', 20)");
    assert_eq!(next_after_restart_with(&db, &saved), 33);
}

#[test]
fn a_file_from_before_an_alteration_is_harmless() {
    let db = counting_database();
    let saved = restart_and_copy(db.cluster());
    db.connect().run("SELECT segid.alter_generator('n', gapless => true)");
    assert_eq!(db.connect().column::<i64>(&draws(29)), Vec::from_iter(4..=32));
    db.connect().run("SELECT segid.alter_generator('n', gapless => false)");
    assert_eq!(next_after_restart_with(&db, &saved), 33);
}

#[test]
fn a_standby_with_a_copy_of_the_file_does_not_issue_what_the_primary_has() {
    let db = counting_database();
    db.cluster().restart();
    let standby = db.cluster().standby();
    assert!(path(&standby).exists());
    assert_eq!(db.connect().one::<i64>(NEXT), 4);
    standby.catch_up_with(db.cluster());
    standby.promote();
    assert_eq!(standby.database(db.name()).connect().one::<i64>(NEXT), 33);
}

#[test]
fn a_damaged_or_missing_file_costs_only_a_gap() {
    let db = counting_database();
    let mut ids = vec![3];
    let damages: [fn(&mut Vec<u8>); 4] = [
        // The position after which the saved values begin.
        |file| file[64] = 0,
        |file| file.truncate(50),
        |file| file[0] = 99,
        Vec::clear,
    ];
    for damage in damages {
        let mut saved = restart_and_copy(db.cluster());
        damage(&mut saved);
        ids.push(next_after_restart_with(&db, &saved));
    }
    db.cluster().stop();
    fs::remove_file(path(db.cluster())).unwrap();
    db.cluster().start();
    ids.push(db.connect().one(NEXT));
    assert_eq!(ids, [3, 33, 65, 97, 129, 161]);
    assert!(db.cluster().log().contains("could not read file \"segid_counters\""));
}

#[test]
fn values_of_a_fallback_that_was_rolled_back_do_not_come_back_after_a_clean_restart() {
    let db = counting_database();
    let mut session = db.connect();
    session.run("BEGIN; LOCK segid.segments");
    let mut ids: Vec<i64> = session.column(&draws(100));
    session.run("ROLLBACK");
    db.cluster().restart();
    ids.push(db.connect().one(NEXT));
    assert_rising(&ids);
}

#[test]
fn a_restore_of_the_saved_counters_that_is_cancelled_is_made_again() {
    let db = counting_database();
    db.connect().run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    db.connect().run("SELECT segid.next_id('tenant', generate_series(1, 500))");
    db.cluster().stop();
    // A pipe in the file's place holds the restore up. It notices the cancel when it logs that it
    // has met the limit.
    let (path, saved) = (path(db.cluster()), fs::read(path(db.cluster())).unwrap());
    fs::remove_file(&path).unwrap();
    as_server_user(&mut Command::new("mkfifo")).arg(&path).run();
    db.cluster().set("segid.max_resting_counters", 400);
    db.cluster().start();
    let draw = Pending::start(&db, NEXT);
    let mut pipe = fs::File::options().write(true).open(&path).unwrap();
    db.connect().run(&format!("SELECT pg_cancel_backend({})", draw.pid));
    pipe.write_all(&saved).unwrap();
    drop(pipe);
    assert_eq!(draw.finish().1.unwrap_err().code, "57014");

    fs::remove_file(&path).unwrap();
    fs::write(&path, saved).unwrap();
    assert!([4, 33].contains(&db.connect().one::<i64>(NEXT)));
}

#[test]
fn a_saved_value_that_is_supplied_at_the_end_of_a_counter_is_not_issued_after_a_crash() {
    let db = Cluster::new().create_database();
    db.connect().run(
        "SELECT segid.create_generator('n', '{seq:2}', start => 90, overflow => 'error');
         CREATE TABLE t (id bigint);
         SELECT segid.attach('n', 't', 'id')",
    );
    db.connect().run("SELECT segid.reserve('n', 8)");
    db.cluster().restart();
    assert_eq!(db.connect().text("SELECT next_value, reserved_through FROM segid.status"), "98|99");
    db.connect().run("BEGIN; LOCK segid.segments; INSERT INTO t VALUES (98); COMMIT");
    db.cluster().crash();
    db.cluster().start();
    assert_eq!(db.connect().error(NEXT).code, "2200H");
}
