//! IDs whose reservation was undone by a rollback, or went with its database, do not come back.

use std::fs;

use segid_tests::hub::synchronous_standby;
use segid_tests::{
    Cluster, CommandExt, Database, Session, assert_no_duplicates, while_slots_are_taken,
};

use crate::fallback::database_without_workers;
use crate::support::{
    CREATE_N, NEXT, Pending, assert_rising, draws, impatient, owned_database, start_counter,
};

/// Draws behind a savepoint, rolls back to it, and commits a row with the ID.
fn store_after_rollback(session: &mut Session, before_draw: &str) -> i64 {
    session.run(&format!("BEGIN; SAVEPOINT s; {before_draw}"));
    let id = session.one(NEXT);
    session.run(&format!("ROLLBACK TO s; CREATE TABLE stored AS SELECT {id} AS id; COMMIT"));
    id
}

/// Draws 100 IDs by the fallback, and rolls back.
fn draw_and_roll_back(session: &mut Session) -> Vec<i64> {
    session.run("BEGIN; LOCK segid.segments");
    let ids = session.column(&draws(100));
    session.run("ROLLBACK");
    ids
}

#[track_caller]
fn assert_next_follows(db: &Database, ids: &[i64]) {
    assert_rising(&[ids, &[impatient(db).one(NEXT)]].concat());
}

fn crash(db: &Database) {
    db.cluster().crash();
    db.cluster().start();
}

#[test]
fn an_id_that_is_stored_after_its_advance_was_rolled_back_survives_a_crash() {
    let db = Cluster::new().create_database();
    start_counter(&db);
    let id = store_after_rollback(&mut db.connect(), "SELECT segid.advance('n', 500)");
    crash(&db);
    assert_eq!(id, 501);
    assert_next_follows(&db, &[id]);
}

#[test]
fn an_id_that_is_drawn_while_parallel_queries_hold_every_slot_survives_a_crash() {
    let db = Cluster::new().create_database();
    db.connect().run(CREATE_N);
    let id = while_slots_are_taken(db.cluster(), || {
        let mut session = db.connect();
        session.wait_for(
            "SELECT count(*) = current_setting('max_worker_processes')::int FROM pg_stat_activity
             WHERE backend_type IN ('parallel worker', 'logical replication launcher')",
        );
        store_after_rollback(&mut session, "")
    });
    assert!(db.cluster().log().contains("no refill worker can serve"));
    crash(&db);
    assert_next_follows(&db, &[id]);
}

#[test]
fn without_workers_ids_do_not_come_back_after_a_crash_whether_or_not_their_transaction_ended() {
    let db = database_without_workers();
    // The log then reaches the disk only if somebody flushes it.
    db.cluster().set("wal_writer_delay", "10s");
    db.cluster().restart();
    db.connect().run(CREATE_N);
    let mut ids = vec![];
    for ending in ["ROLLBACK", "", "ROLLBACK"] {
        let mut session = db.connect();
        session.run("BEGIN");
        ids.extend(session.column::<i64>(&draws(100)));
        session.run(ending);
        crash(&db);
    }
    assert_next_follows(&db, &ids);
    assert_eq!(db.connect().text("SELECT count(*) FROM segid.reservations"), "0");
}

#[test]
fn a_bump_that_waited_for_the_row_goes_beyond_what_its_holder_used_meanwhile() {
    let db = database_without_workers();
    let mut holder = db.connect();
    holder.run(CREATE_N);
    let mut ids = vec![holder.one(NEXT)];
    holder.run("BEGIN; SELECT FROM segid.segments FOR UPDATE");
    let mut waiter = db.connect();
    // A lock of its own sends it straight to the bump.
    waiter.run("BEGIN; LOCK segid.generators IN SHARE MODE");
    let mut waiter = Pending::start_in(&db, waiter, NEXT);
    waiter.waits_on("Lock");
    ids.extend(holder.column::<i64>(&draws(100)));
    holder.run("ROLLBACK");
    assert_rising(&[ids, waiter.ids()].concat());
}

#[test]
fn saved_values_that_a_rolled_back_alteration_issued_are_not_read_back_after_a_crash() {
    let db = Cluster::new().create_database();
    let mut ids = vec![start_counter(&db)];
    db.cluster().restart();
    assert!(fs::exists(db.cluster().data_dir().join("segid_counters")).unwrap());
    let mut session = db.connect();
    session.run("BEGIN; SELECT segid.alter_generator('n', start => 0)");
    ids.extend(session.column::<i64>(&draws(5)));
    assert_eq!(ids, [1, 2, 3, 4, 5, 6], "the alteration took the saved values back");
    crash(&db);
    assert_next_follows(&db, &ids);
}

#[test]
fn the_fallback_waits_for_a_synchronous_standby_which_then_goes_on_beyond_it() {
    let db = Cluster::new().create_database();
    db.connect().run(CREATE_N);
    let standby = synchronous_standby(Cluster::builder(), db.cluster());
    standby.stop();
    let mut session = impatient(&db);
    session.run("BEGIN; LOCK segid.segments");
    let mut caller = Pending::start_in(&db, session, &draws(100));
    caller.waits_on("Extension");
    standby.start();
    let (_open, ids) = caller.finish();
    db.cluster().crash();
    standby.promote();
    assert_next_follows(&standby.database(db.name()), &ids.unwrap());
}

#[test]
fn a_dump_by_the_owner_carries_what_a_rolled_back_fallback_used() {
    let (db, owner) = owned_database();
    db.connect().run(CREATE_N);
    let ids = draw_and_roll_back(&mut db.connect());
    let dump = |options: &[&str]| db.command("pg_dump").args(["-U", &owner]).args(options).run();
    let copy = Database::empty();
    copy.psql(&dump(&[]));
    assert_next_follows(&copy, &ids);

    // This copy holds values in shared memory that the original has used.
    let migrated = Database::new();
    start_counter(&migrated);
    migrated.psql(&dump(&["--data-only"]));
    assert_next_follows(&migrated, &ids);
}

#[test]
fn a_logical_subscriber_learns_what_a_rolled_back_fallback_used() {
    let source = Cluster::builder().setting("wal_level", "logical").start().create_database();
    let target = Cluster::new().create_database();
    source.connect().run("CREATE PUBLICATION everything FOR TABLES IN SCHEMA segid");
    let mut subscriber = target.connect();
    let conninfo = source.conninfo();
    subscriber
        .run(&format!("CREATE SUBSCRIPTION s CONNECTION '{conninfo}' PUBLICATION everything"));
    subscriber.wait_for("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
    let mut session = source.connect();
    session.run(CREATE_N);
    let stored = store_after_rollback(&mut session, "SELECT segid.advance('n', 500)");
    subscriber.wait_for(&format!("SELECT max_id >= {stored} FROM segid.reservations"));

    // A crash leaves the merge to the next worker, whatever that is started for.
    session.run("BEGIN; LOCK segid.segments");
    let lost: i64 = session.one(NEXT);
    crash(&source);
    source.connect().run("SELECT next_business_id('BL')");
    subscriber.wait_for(&format!("SELECT max_id >= {lost} FROM segid.reservations"));
    subscriber.run("DROP SUBSCRIPTION s");
    assert_next_follows(&target, &[stored, lost]);
}

#[test]
fn a_database_that_is_made_again_with_the_same_oid_uses_none_of_the_former_ones_values() {
    let cluster = Cluster::new();
    let template = cluster.create_database();
    start_counter(&template);
    let (copy, mut admin) = (cluster.database("copy"), cluster.connect());
    for strategy in ["wal_log", "file_copy"] {
        let create = format!(
            "CREATE DATABASE copy TEMPLATE {} OID 50000 STRATEGY {strategy}",
            template.name()
        );
        admin.run(&create);
        copy.connect().run(NEXT);
        admin.run("DROP DATABASE copy WITH (FORCE)");
        admin.run(&create);
        let mut ids: Vec<i64> = copy.connect().column(&draws(5));
        crash(&copy);
        ids.extend(copy.connect().column::<i64>(&draws(100)));
        assert_no_duplicates(ids);
        admin = cluster.connect();
        admin.run("DROP DATABASE copy WITH (FORCE)");
    }
}

#[test]
fn a_database_that_moves_to_another_tablespace_keeps_the_time_that_it_has_borrowed() {
    let db =
        Cluster::builder().setting("allow_in_place_tablespaces", "on").start().create_database();
    let draw = "SELECT next_business_id('c') FROM generate_series(1, 400)";
    let mut admin = db.cluster().connect();
    admin.run("CREATE TABLESPACE elsewhere LOCATION ''");
    db.connect().run("SELECT segid.create_generator('c', '{YYYYMMDDHH24MISS}{seq:2}')");
    let mut ids: Vec<String> = db.connect().column(draw);
    admin.run(&format!("ALTER DATABASE {} SET TABLESPACE elsewhere", db.name()));
    ids.extend(db.connect().column::<String>(&draw.replace("400", "150")));
    assert_no_duplicates(ids);
}
