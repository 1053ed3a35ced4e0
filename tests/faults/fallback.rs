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
fn fallbacks_that_commit_need_no_memory_and_those_that_do_not_crowd_out_no_other_counter() {
    let cluster = Cluster::builder().setting("segid.max_counters", 128);
    let cluster = cluster.setting("segid.max_resting_counters", 0).start();
    let [mut session, mut neighbour] = [(); 2].map(|()| impatient(&cluster.create_database()));
    let backfill = |count: u32| {
        format!("SELECT segid.next_id('n', gen_random_uuid()) FROM generate_series(1, {count})")
    };
    for session in [&mut session, &mut neighbour] {
        session.run("SELECT segid.create_generator('n', '{seq}', scoped => true)");
    }
    // There is room for 32,768 whatever the limit.
    for _ in 0..2 {
        session.run(&format!("BEGIN; LOCK segid.segments; {}; COMMIT", backfill(20_000)));
    }
    session.run("BEGIN; LOCK segid.segments");
    assert_eq!(session.error(&backfill(40_000)).code, "53200");
    session.run("ROLLBACK");
    assert_eq!(neighbour.column::<i64>(&backfill(500)), [1; 500]);
}
