//! A failover to a synchronous standby that lacks the last of its primary's log.

use std::fs;

use segid_tests::hub::{name_standby, synchronous_standby};
use segid_tests::{Cluster, Database, Session, Signal, signal};

use crate::support::{
    MANY, Pending, Stall, WORKER, assert_rising, draws, impatient, repeat, start_counter,
};

/// It holds 900 IDs a second, and its first segment lasts through each test.
const CREATE_NARROW: &str = "SELECT segid.create_generator(
    'narrow', '{yyyyMMddHHmmss}{seq:3}', start => 100, step => 900000)";

fn narrow(count: usize) -> String {
    repeat("segid.next_id('narrow')", count)
}

/// A database whose generator `narrow` has values in memory, and its synchronous standby.
fn primary_and_standby(primary: Cluster) -> (Database, Cluster) {
    let db = primary.create_database();
    db.connect().run(CREATE_NARROW);
    db.connect().run(&narrow(1));
    let standby = synchronous_standby(Cluster::builder(), &primary);
    (db, standby)
}

/// Stops the process that sends the log to the standby, and returns its ID.
fn pause_the_sender(primary: &Cluster) -> i32 {
    let sender = primary.connect().one("SELECT pid FROM pg_stat_replication");
    signal(sender, Signal::SIGSTOP);
    sender
}

fn open_transaction(db: &Database) -> Session {
    let mut session = impatient(db);
    session.run("BEGIN");
    session
}

fn fail_over(db: &Database, standby: &Cluster) -> Database {
    db.cluster().crash();
    standby.promote();
    standby.database(db.name())
}

#[test]
fn borrowed_time_is_not_used_again_after_a_failover() {
    let (db, standby) = primary_and_standby(Cluster::new());
    pause_the_sender(db.cluster());
    let mut ids: Vec<i64> = open_transaction(&db).column(&narrow(4000));
    ids.extend(impatient(&fail_over(&db, &standby)).column::<i64>(&narrow(1000)));
    assert_rising(&ids);
}

#[test]
fn borrowed_time_is_not_used_again_after_a_failover_and_a_restart() {
    let (db, standby) = primary_and_standby(Cluster::new());
    pause_the_sender(db.cluster());
    let mut ids: Vec<i64> = open_transaction(&db).column(&narrow(4000));
    let promoted = fail_over(&db, &standby);
    // This writes the horizon's file, with no word of the stamps.
    promoted.connect().run("SELECT snowflake_id()");
    standby.restart();
    ids.extend(impatient(&promoted).column::<i64>(&narrow(1000)));
    assert_rising(&ids);
}

/// The standby has a horizon's file that names timeline 2, to which it is then promoted. So it is
/// if `pg_upgrade` took the primary from timeline 2 to 1. `rest` is what follows the instants.
fn fail_over_with_an_inherited_file(rest: &[i64]) {
    let (db, standby) = primary_and_standby(Cluster::new());
    let words = [&[2, 0, 0], rest].concat();
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    fs::write(standby.data_dir().join("segid_horizon"), bytes).unwrap();
    pause_the_sender(db.cluster());
    let mut ids: Vec<i64> = open_transaction(&db).column(&narrow(4000));
    let promoted = fail_over(&db, &standby);
    // This writes the file, which must not yet pass for this server's own.
    promoted.connect().run("SELECT snowflake_id()");
    standby.restart();
    ids.extend(impatient(&promoted).column::<i64>(&narrow(1000)));
    assert_rising(&ids);
}

#[test]
fn a_promotion_is_noticed_though_the_file_of_another_system_names_the_new_timeline() {
    let (clock, system_identifier) = (0, 7_000_000_000_000_000_000);
    fail_over_with_an_inherited_file(&[clock, system_identifier]);
}

#[test]
fn a_promotion_is_noticed_though_a_file_with_no_system_names_the_new_timeline() {
    fail_over_with_an_inherited_file(&[]);
}

#[test]
fn a_promoted_server_takes_no_lead_at_a_restart_once_its_clock_has_passed_the_first() {
    let db = Cluster::new().create_database();
    let standby = Cluster::builder().fake_clock().standby_of(db.cluster());
    standby.catch_up_with(db.cluster());
    let promoted = fail_over(&db, &standby);
    let is_ahead = "SELECT segid.snowflake_time(snowflake_id()) > clock_timestamp() + '3 s'";
    promoted.connect().run(is_ahead);
    standby.clock().shift(60.0);
    promoted.connect().run(is_ahead);
    standby.restart();
    assert!(!promoted.connect().one::<bool>(is_ahead));
}

#[test]
fn a_running_statement_waits_for_a_standby_that_was_named_after_it_began() {
    let cluster = Cluster::builder().setting("segid.max_drift", "10min").start();
    let db = cluster.create_database();
    let mut gate = db.connect();
    gate.run(CREATE_NARROW);
    gate.run(&narrow(1));
    gate.run("SELECT pg_advisory_lock(1)");
    let draw = "SELECT segid.next_id('narrow')
                FROM (SELECT pg_advisory_xact_lock(1) OFFSET 0) gate, generate_series(1, 30000)";
    let mut caller = Pending::start_in(&db, open_transaction(&db), draw);
    caller.waits_on("Lock");
    name_standby(&cluster, "absent");
    drop(gate);
    caller.waits_on("Extension");
    name_standby(&cluster, "");
    assert_rising(&caller.ids());
}

#[test]
fn a_segment_still_waits_for_a_standby_named_during_its_bump_if_its_commit_is_cancelled() {
    let db = Cluster::new().create_database();
    let mut session = db.connect();
    session.run("SELECT segid.create_generator('late', '{seq}', step => 1000)");
    let mut stall = Stall::begin(&db);
    let caller = Pending::start_in(&db, open_transaction(&db), "SELECT segid.next_id('late')");
    stall.worker();
    name_standby(db.cluster(), "absent");
    drop(stall);
    session.wait_for(&format!(
        "SELECT pg_cancel_backend(pid) FROM {WORKER} AND wait_event = 'SyncRep'"
    ));
    session.run("SET statement_timeout = '500ms'");
    assert_eq!(session.error("SELECT segid.next_id('late')").code, "57014");
    name_standby(db.cluster(), "");
    assert_eq!(caller.ids(), [1]);
}

#[test]
fn time_far_ahead_of_the_clock_is_not_used_until_the_standby_has_its_horizon() {
    let (db, standby) = primary_and_standby(Cluster::new());
    let sender = pause_the_sender(db.cluster());
    let mut session = open_transaction(&db);
    // The standby cannot know of a drift that one session allows itself.
    session.run("SET segid.max_drift = '10min'");
    let mut caller = Pending::start_in(&db, session, &narrow(90_000));
    caller.waits_on("Extension");
    signal(sender, Signal::SIGCONT);
    let mut ids = caller.ids();
    ids.extend(impatient(&fail_over(&db, &standby)).column::<i64>(&narrow(10)));
    assert_rising(&ids);
}

#[test]
fn the_wait_for_the_standby_ends_on_a_timeout_or_when_the_standby_is_given_up() {
    let cluster = Cluster::builder().setting("segid.max_drift", "10min").start();
    let (db, _standby) = primary_and_standby(cluster.clone());
    let sender = pause_the_sender(&cluster);
    let mut session = db.connect_with("-c statement_timeout=500ms");
    assert_eq!(session.error(&narrow(90_000)).code, "57014");

    let mut caller = Pending::start_in(&db, open_transaction(&db), &narrow(90_000));
    caller.waits_on("Extension");
    cluster.set("synchronous_standby_names", "");
    session.run("SELECT pg_reload_conf()");
    assert_rising(&caller.ids());
    signal(sender, Signal::SIGCONT);
}

#[test]
fn a_segment_waits_for_the_standby_though_the_server_commits_locally() {
    let cluster = Cluster::builder().setting("synchronous_commit", "local").start();
    let db = cluster.create_database();
    let mut ids = vec![start_counter(&db)];
    let standby = synchronous_standby(Cluster::builder(), &cluster);
    let sender = pause_the_sender(&cluster);
    let mut caller = Pending::start_in(&db, open_transaction(&db), &draws(MANY));
    caller.waits_on("Extension");
    db.connect().wait_for(&format!("SELECT wait_event = 'SyncRep' FROM {WORKER}"));
    signal(sender, Signal::SIGCONT);
    ids.extend(caller.ids());
    ids.extend(fail_over(&db, &standby).connect().column::<i64>(&draws(10)));
    assert_rising(&ids);
}

/// Commits wait for a standby only once the checkpointer has read the setting that names it.
#[test]
fn a_standby_that_commits_do_not_yet_wait_for_sends_no_draw_to_the_fallback() {
    let primary = Cluster::new();
    let db = primary.create_database();
    let mut admin = db.connect();
    admin.run("SELECT segid.create_generator('n', '{seq}', step => 1)");
    let standby = primary.standby();
    let checkpointer =
        admin.one("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'");
    signal(checkpointer, Signal::SIGSTOP);
    let sender = pause_the_sender(&primary);
    primary.set("synchronous_standby_names", "*");
    admin.run("SELECT pg_reload_conf()");
    admin.wait_for("SELECT current_setting('synchronous_standby_names') = '*'");

    let next = "SELECT segid.next_id('n')";
    let mut hasty = open_transaction(&db);
    hasty.run("SET statement_timeout = '1s'");
    assert_eq!(hasty.error(next).code, "57014");
    signal(checkpointer, Signal::SIGCONT);
    signal(sender, Signal::SIGCONT);
    let before: i64 = open_transaction(&db).one(next);
    assert_rising(&[before, impatient(&fail_over(&db, &standby)).one(next)]);
}
