//! A worker that is overrun, slow, ended, or shut down with the server.

use segid_tests::{Cluster, Database, assert_no_duplicates};

use crate::support::{
    MANY, NEXT, Pending, Stall, assert_rising, draws, impatient, start_counter,
    wait_for_worker_to_leave,
};

const RESERVED: &str = "SELECT max_id FROM segid.segments WHERE name = 'n'";

/// Starts `n` with segments of 100 and stalls the worker in the first prefetch. Returns 1…80.
fn stall_a_prefetch(db: &Database) -> (Stall, Vec<i64>) {
    let mut session = impatient(db);
    session.run("SELECT segid.create_generator('n', '{seq}', step => 100)");
    let mut ids = vec![session.one(NEXT)];
    let mut stall = Stall::begin(db);
    ids.extend(session.column::<i64>(&draws(79)));
    stall.worker();
    assert_eq!(session.one::<i64>(RESERVED), 100);
    (stall, ids)
}

#[test]
fn sixty_four_clients_share_a_step_of_one() {
    let db = Database::new();
    // A width of two digits keeps the step from growing.
    db.connect().run("SELECT segid.create_generator('n', '{seq:2}', step => 1)");
    let ids = db.concurrently(64, |_, session| {
        let draw = |_| session.one("SELECT next_business_id('n')::bigint");
        (0..20).map(draw).collect::<Vec<i64>>()
    });
    ids.iter().for_each(|ids| assert_rising(ids));
    assert_no_duplicates(ids.concat());
    let bumps: i64 = db.connect().one("SELECT version FROM segid.segments");
    assert!(bumps >= 100, "only {bumps} refills");
}

#[test]
fn values_still_rise_when_a_prefetch_is_delayed_until_the_segment_is_dry() {
    let db = Database::new();
    let (stall, mut ids) = stall_a_prefetch(&db);
    ids.extend(impatient(&db).column::<i64>(&draws(20)));
    let mut callers = [(); 3].map(|()| Pending::start(&db, &draws(200)));
    callers.iter_mut().for_each(|caller| drop(caller.waits_on("Extension")));
    drop(stall);

    for batch in callers.map(Pending::ids) {
        assert_rising(&batch);
        ids.extend(batch);
    }
    ids.sort_unstable();
    assert_eq!(ids, (1..=700).collect::<Vec<_>>(), "no value is repeated or wasted");
}

#[test]
fn a_waiting_caller_is_served_after_its_worker_is_ended() {
    for end in ["pg_terminate_backend", "pg_cancel_backend"] {
        let db = Database::new();
        let first = start_counter(&db);
        let mut stall = Stall::begin(&db);
        let mut caller = Pending::start(&db, &draws(MANY));
        caller.waits_on("Extension");
        let (mut session, worker) = (db.connect(), stall.worker());
        let bump =
            session.text(&format!("SELECT backend_xid FROM pg_stat_activity WHERE pid = {worker}"));
        assert!(session.one::<bool>(&format!("SELECT {end}({worker})")));
        session.wait_for(&format!("SELECT pg_xact_status('{bump}') <> 'in progress'"));
        drop(stall);
        assert_rising(&[vec![first], caller.ids()].concat());
    }
}

#[test]
fn prefetching_goes_on_after_the_worker_is_ended_during_one() {
    let db = Database::new();
    let (mut stall, mut ids) = stall_a_prefetch(&db);
    let mut session = impatient(&db);
    assert!(
        session.one::<bool>(&format!("SELECT pg_terminate_backend({}, 60000)", stall.worker()))
    );
    drop(stall);
    ids.extend(session.column::<i64>(&draws(30)));
    wait_for_worker_to_leave(&mut session);

    // Stop one short of the end of what is reserved: only a prefetch can now reserve more.
    let reserved: i64 = session.one(RESERVED);
    ids.extend(session.column::<i64>(&draws((reserved - ids.last().unwrap() - 1) as usize)));
    session.wait_for(&format!("SELECT ({RESERVED}) > {reserved}"));
    assert_rising(&ids);
}

#[test]
fn a_caller_that_is_ended_while_it_waits_strands_nobody() {
    let db = Database::new();
    let first = start_counter(&db);
    let stall = Stall::begin(&db);
    let mut asker = Pending::start(&db, &draws(MANY));
    asker.waits_on("Extension");
    let mut follower = Pending::start(&db, &draws(MANY));
    follower.waits_on("Extension");
    db.connect().run(&format!("SELECT pg_terminate_backend({})", asker.pid));
    assert!(asker.finish().1.is_err());
    drop(stall);
    assert_rising(&[vec![first], follower.ids()].concat());
}

#[test]
fn a_fast_shutdown_during_a_refill_is_clean() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    let (_stall, mut ids) = stall_a_prefetch(&db);
    let mut caller = Pending::start(&db, &draws(MANY));
    caller.waits_on("Extension");
    cluster.restart();
    assert!(caller.finish().1.is_err());
    assert!(!cluster.log().contains("automatic recovery"), "{}", cluster.log());

    ids.extend([100, db.connect().one(NEXT)]);
    assert_rising(&ids);
}

#[test]
fn a_worker_serves_a_database_that_refuses_new_connections() {
    let db = Database::new();
    start_counter(&db);
    let mut session = impatient(&db);
    db.cluster().connect().run(&format!("ALTER DATABASE {} ALLOW_CONNECTIONS false", db.name()));
    // A bump that the session had made itself would be undone by the rollback.
    session.run("BEGIN");
    let ids: Vec<i64> = session.column(&draws(MANY));
    session.run("ROLLBACK");
    assert!(session.one::<i64>(RESERVED) >= ids[MANY - 1]);
}
