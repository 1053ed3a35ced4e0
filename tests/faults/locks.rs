//! A catalog row or table that is locked when a refill needs it.

use segid_tests::{Cluster, Database, assert_no_duplicates};

use crate::support::{
    LOCK_ROW, LOCK_TABLE, MANY, NEXT, Pending, assert_rising, draws, impatient, start_counter,
};

const LOCKS: [&str; 4] = [
    LOCK_ROW,
    LOCK_TABLE,
    "LOCK segid.generators",
    "UPDATE segid.segments SET version = version + 1",
];

/// Normal throughput without a stopwatch: clients that keep their transactions open all get
/// through, which they could not if each bumped for itself, and they share a few segments.
#[track_caller]
fn assert_back_to_normal(db: &Database, above: i64) {
    let bumps = || db.connect().one::<i64>("SELECT version FROM segid.segments");
    let before = bumps();
    let mut sessions = [(); 4].map(|()| impatient(db));
    sessions.iter_mut().for_each(|session| session.run("BEGIN"));
    let mut ids = vec![above];
    for turn in 0..20 {
        ids.extend(sessions[turn % 4].column::<i64>(&draws(1000)));
    }
    assert_rising(&ids);
    assert!(bumps() - before < 40, "{} refills for 20,000 values", bumps() - before);
}

#[test]
fn a_caller_that_holds_the_lock_itself_draws_on() {
    for lock in LOCKS {
        for end in ["COMMIT", "ROLLBACK"] {
            let db = Database::new();
            let mut ids = vec![start_counter(&db)];
            let mut session = impatient(&db);
            session.run(&format!("BEGIN; {lock}"));
            ids.extend(session.column::<i64>(&draws(MANY)));
            session.run(end);
            assert_rising(&ids);
            assert_back_to_normal(&db, ids[MANY]);
        }
    }
}

#[test]
fn callers_wait_for_another_holder_and_all_is_back_to_normal_once_it_lets_go() {
    for lock in LOCKS {
        let db = Database::new();
        start_counter(&db);
        let mut holder = db.connect();
        // The callers know the definition, so that it is their refill that meets the lock.
        let sessions = [(); 4].map(|()| {
            let mut session = impatient(&db);
            session.run(NEXT);
            session.run("BEGIN");
            session
        });
        holder.run(&format!("BEGIN; {lock}"));
        let mut callers = sessions.map(|session| Pending::start_in(&db, session, &draws(MANY)));
        callers.iter_mut().for_each(|caller| drop(caller.waits_on("Lock")));
        holder.run("COMMIT");

        // Their transactions stay open: having waited must leave them holding nothing.
        let finished = callers.map(Pending::finish);
        let ids: Vec<i64> = finished.iter().flat_map(|(_, ids)| ids.clone().unwrap()).collect();
        assert_no_duplicates(&ids);
        assert_back_to_normal(&db, *ids.iter().max().unwrap());
    }
}

#[test]
fn a_locked_row_holds_up_no_other_counter() {
    let db = Database::new();
    start_counter(&db);
    let mut holder = db.connect();
    holder.run(&format!("BEGIN; {LOCK_ROW}"));
    let mut caller = Pending::start(&db, &draws(MANY));
    caller.waits_on("Lock");
    let other = "SELECT count(DISTINCT next_business_id('BL')) FROM generate_series(1, 50000)";
    assert_eq!(impatient(&db).one::<i64>(other), 50_000);
    holder.run("COMMIT");
    assert_rising(&caller.ids());
}

#[test]
fn a_caller_whose_lock_keeps_the_worker_from_connecting_draws_on() {
    // No other test could connect to the shared cluster meanwhile.
    let db = Cluster::new().create_database();
    let mut ids = vec![start_counter(&db)];
    let mut session = impatient(&db);
    session.run("BEGIN; LOCK pg_db_role_setting");
    ids.extend(session.column::<i64>(&draws(MANY)));
    session.run("ROLLBACK");
    assert_rising(&ids);
    assert_back_to_normal(&db, ids[MANY]);
}

#[test]
fn a_locked_system_catalog_holds_up_no_other_database() {
    // Its own cluster, so that the first draw is the one to record the horizon.
    let cluster = Cluster::new();
    let (db, other) = (cluster.create_database(), cluster.create_database());
    let draw = "SELECT snowflake_id()";
    let mut holder = db.connect();
    holder.run("BEGIN; LOCK pg_sequence");
    let mut caller = Pending::start(&db, draw);
    caller.waits_on("Lock");
    let first = impatient(&other).one(draw);
    holder.run("ROLLBACK");
    assert_rising(&[first, caller.ids()[0]]);
}
