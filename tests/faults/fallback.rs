//! Draws with no worker to be had.

use segid_tests::{Cluster, Database, assert_no_duplicates};

use crate::ledger::{Ledger, SCHEMA};
use crate::support::{CREATE_N, NEXT, Pending, assert_rising, draws, impatient};

pub fn database_without_workers() -> Database {
    Cluster::builder().setting("max_worker_processes", 0).start().create_database()
}

#[test]
fn without_workers_no_id_repeats_after_a_rollback_or_a_savepoint() {
    let db = database_without_workers();
    let (mut one, mut other) = (impatient(&db), impatient(&db));
    one.run(SCHEMA);
    let mut ledger = Ledger::default();
    ledger.roll_back(&mut one);
    assert_eq!(one.text("SELECT count(*) FROM segid.segments"), "0", "the bumps were its own");
    ledger.commit(&mut other);

    one.run("BEGIN; SAVEPOINT s");
    ledger.draw(&mut one);
    one.run("ROLLBACK TO s");
    ledger.draw(&mut one);
    one.run("COMMIT");

    db.cluster().crash();
    db.cluster().start();
    ledger.commit(&mut db.connect());
}

#[test]
fn without_workers_concurrent_clients_never_share_an_id() {
    let db = database_without_workers();
    db.connect().run(CREATE_N);
    let ids = db.concurrently(8, |client, session| {
        let mut ids: Vec<i64> = vec![];
        for round in 0..20 {
            session.run("BEGIN");
            ids.extend(session.column::<i64>(&draws(1 + round)));
            session.run(if (client + round) % 3 == 0 { "ROLLBACK" } else { "COMMIT" });
        }
        ids
    });
    ids.iter().for_each(|ids| assert_rising(ids));
    assert_no_duplicates(ids.concat());
}

#[test]
fn without_workers_a_draw_waits_for_an_open_transaction_that_has_drawn() {
    let db = database_without_workers();
    let mut holder = db.connect();
    holder.run(CREATE_N);
    holder.run("BEGIN");
    let first: i64 = holder.one(NEXT);
    let mut caller = Pending::start(&db, NEXT);
    caller.waits_on("Lock");
    holder.run("ROLLBACK");
    assert_rising(&[vec![first], caller.ids()].concat());
}

#[test]
fn a_caller_whose_weak_lock_keeps_the_worker_queued_behind_another_falls_back() {
    let db = Database::new();
    let mut holder = impatient(&db);
    holder.run(CREATE_N);
    holder.run("SELECT segid.create_generator('invoice', '{seq}', gapless => true)");
    holder.run("BEGIN; SELECT segid.next_id('invoice')");
    let mut locker = db.connect();
    locker.run("BEGIN");
    let mut locker = Pending::start_in(&db, locker, "LOCK segid.segments");
    locker.waits_on("Lock");
    assert_eq!(holder.one::<i64>(NEXT), 1);
    holder.run("COMMIT");
    locker.ids();
}

#[test]
fn fallbacks_need_no_shared_memory_and_those_that_commit_leave_no_reservation() {
    let cluster = Cluster::builder().setting("segid.max_counters", 128);
    let cluster = cluster.setting("segid.max_resting_counters", 0).start();
    let mut session = impatient(&cluster.create_database());
    let backfill = "SELECT segid.next_id('n', tenant) FROM generate_series(1, 5000) tenant";
    session.run("SELECT segid.create_generator('n', '{seq}', scoped => true)");
    for (ending, value, left) in [("ROLLBACK", 1, "5000"), ("COMMIT", 2, "0")] {
        session.run("BEGIN; LOCK segid.segments");
        assert_eq!(session.column::<i64>(backfill), [value; 5000]);
        session.run(ending);
        assert_eq!(session.text("SELECT count(*) FROM segid.reservations"), left);
        session.wait_for("SELECT bool_and(is_merged) IS NOT false FROM segid.reservations");
    }
}
