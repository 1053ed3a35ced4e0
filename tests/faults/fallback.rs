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
