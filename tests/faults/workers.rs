//! The workers on a busy server: the keeper, segid's share of the slots, and databases that go.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use segid_tests::{Cluster, Database, Signal, signal, wait_until, while_slots_are_taken};

use crate::support::{
    CREATE_N, MANY, NEXT, Pending, WORKER, assert_rising, draws, impatient, start_counter,
};

const FALLBACK: &str = "no refill worker can serve";

fn count_of(kind: &str) -> String {
    format!("SELECT count(*) FROM pg_stat_activity WHERE backend_type = '{kind}'")
}

/// Waits until the server has one keeper, and returns its process ID.
fn keeper(cluster: &Cluster) -> i32 {
    let mut keepers = vec![];
    wait_until("there is one keeper", || {
        keepers = cluster.keepers();
        keepers.len() == 1
    });
    keepers[0]
}

#[test]
fn with_every_slot_taken_by_parallel_queries_no_draw_waits_for_a_transaction() {
    let cluster = Cluster::builder().setting("max_logical_replication_workers", 0).start();
    let databases = [(); 3].map(|()| cluster.create_database());
    databases.iter().for_each(|db| _ = start_counter(db));
    while_slots_are_taken(&cluster, || {
        cluster.connect().wait_for(&format!("SELECT ({}) = 7", count_of("parallel worker")));
        for db in databases.iter().cycle().take(6) {
            let (mut one, mut other) = (impatient(db), impatient(db));
            one.run("BEGIN");
            other.run("BEGIN");
            let drawn = [&mut one, &mut other].map(|session| session.column::<i64>(&draws(MANY)));
            assert_rising(&drawn.concat());
        }
    });
    assert!(!cluster.log().contains(FALLBACK));
}

#[test]
fn seven_busy_databases_leave_half_the_slots_free_and_an_eighth_is_served() {
    let cluster = Cluster::new();
    let databases = [(); 8].map(|()| cluster.create_database());
    for db in &databases {
        db.connect().run("SELECT segid.create_generator('n', '{seq}', scoped => true)");
    }
    let is_over = AtomicBool::new(false);
    let new_scopes = "SELECT segid.next_id('n', gen_random_uuid()) FROM generate_series(1, 20)";
    let (most, firsts) = thread::scope(|scope| {
        for db in &databases[..7] {
            let (mut session, is_over) = (impatient(db), &is_over);
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    assert_eq!(session.column::<i64>(new_scopes), [1; 20]);
                }
            });
        }
        let (mut eighth, mut most, mut firsts) = (impatient(&databases[7]), 0, vec![]);
        for scope in 0..30 {
            firsts.push(eighth.try_one::<i64>(&format!("SELECT segid.next_id('n', {scope})")));
            most = most.max(eighth.one::<i64>(&count_of("segid refill worker")));
            thread::sleep(Duration::from_millis(20));
        }
        is_over.store(true, SeqCst);
        (most, firsts)
    });
    assert_eq!(firsts, vec![Ok(1); 30]);
    assert!((2..=4).contains(&most), "there were {most} workers");
    assert!(!cluster.log().contains(FALLBACK));
}

#[test]
fn a_server_with_one_slot_serves_its_databases_in_turn() {
    let builder = Cluster::builder().setting("max_logical_replication_workers", 0);
    let cluster = builder.setting("max_worker_processes", 1).start();
    let databases = [(); 3].map(|()| cluster.create_database());
    segid_tests::concurrently(&databases, |db| {
        let mut session = impatient(db);
        session.run("SELECT segid.create_generator('n', '{seq}', scoped => true)");
        let firsts: Vec<i64> = session.column("SELECT segid.next_id('n', generate_series(1, 500))");
        assert_eq!(firsts, [1; 500]);
    });
    assert!(!cluster.log().contains(FALLBACK));
}

#[test]
fn the_keeper_comes_with_the_first_draw_and_comes_back_when_it_is_ended_or_killed() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    assert_eq!(cluster.keepers(), []);
    let mut ids = vec![start_counter(&db)];
    let first = keeper(&cluster);
    signal(first, Signal::SIGTERM);
    wait_until("another keeper runs", || keeper(&cluster) != first);
    ids.extend(db.connect().column::<i64>(&draws(MANY)));
    assert_eq!(ids.last(), Some(&(MANY as i64 + 1)), "only a shutdown makes it save");

    cluster.kill_and_recover(keeper(&cluster));
    ids.extend(db.connect().column::<i64>(&draws(MANY)));
    assert_rising(&ids);
    keeper(&cluster);
}

#[test]
fn an_owner_can_drop_a_database_by_force_right_after_a_draw() {
    let cluster = Cluster::new();
    cluster.connect().run("CREATE ROLE tester LOGIN CREATEDB");
    let mut owner = cluster.database("postgres").connect_as("tester");
    for _ in 0..5 {
        owner.run("CREATE DATABASE suite");
        let mut session = cluster.database("suite").connect_as("tester");
        session.run("CREATE EXTENSION segid");
        session.run("SELECT next_business_id('BL')");
        let others = "SELECT count(*) FROM pg_stat_activity
                      WHERE pid <> pg_backend_pid() AND datname = 'suite'";
        assert_ne!(session.text(others), "0", "the worker has left already");
        owner.run("DROP DATABASE suite WITH (FORCE)");
    }
}

#[test]
fn a_role_that_does_not_own_the_database_cannot_end_its_worker() {
    let db = Database::new();
    let mut stranger = db.connect_as(&crate::support::create_role(&db, "stranger"));
    db.connect().run(CREATE_N);
    let mut stall = crate::support::Stall::begin(&db);
    let draw = Pending::start(&db, NEXT);
    let error = stranger.error(&format!("SELECT pg_terminate_backend({})", stall.worker()));
    assert_eq!(error.code, "42501");
    drop(stall);
    assert_eq!(draw.ids(), [1]);
}

#[test]
fn timed_ids_under_logical_decoding_keep_one_worker() {
    let db = Cluster::builder().setting("wal_level", "logical").start().create_database();
    let (mut session, mut workers) = (db.connect(), HashSet::new());
    for _ in 0..5 {
        session.run("SELECT snowflake_id(), pg_sleep(0.9)");
        workers.extend(session.column::<i32>(&format!("SELECT pid FROM {WORKER}")));
    }
    // A very slow machine may let one of them leave.
    assert!((1..=2).contains(&workers.len()), "{workers:?}");
}

#[test]
fn a_lock_on_a_system_catalog_leads_only_its_holder_to_the_fallback() {
    let db = Cluster::new().create_database();
    let first = start_counter(&db);
    let (mut holder, mut other) = (impatient(&db), impatient(&db));
    other.run("SELECT segid.create_generator('m', '{seq}')");
    // Only a new process needs this catalog.
    holder.run("BEGIN; LOCK pg_db_role_setting");
    let error = other.error("SELECT segid.next_id('m')");
    assert!(error.code == "55P03" && error.message.contains("worker"), "{error}");
    assert!(!db.cluster().log().contains(FALLBACK));
    assert_rising(&[vec![first], holder.column(&draws(MANY))].concat());
    holder.run("COMMIT");
    assert_eq!(other.one::<i64>("SELECT segid.next_id('m')"), 1);
}
