//! Every kind of wait shows in `pg_stat_activity`, and ends when the client has had enough.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use nix::libc::O_NONBLOCK;
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use segid_tests::{Cluster, Database, wait_until};

use crate::fallback::database_without_workers;
use crate::support::{
    CREATE_GAPLESS_N, CREATE_N, LOCK_ROW, LOCK_TABLE, MANY, NEXT, Pending, Stall, WORKER,
    assert_rising, draws, impatient, start_counter,
};

/// Checks that `sql` waits as `kind` says, and that a cancel, `statement_timeout` and
/// `pg_terminate_backend` each end the wait. Returns the wait's name.
#[track_caller]
fn assert_interruptible(db: &Database, sql: &str, kind: &str) -> String {
    let session = db.connect();
    let cancel = session.canceller();
    let mut caller = Pending::start_in(db, session, sql);
    let event = caller.waits_on(kind);
    cancel();
    let error = caller.finish().1.expect_err("the wait is cancelled");
    assert_eq!((&*error.code, error.message.contains("user request")), ("57014", true), "{error}");

    // A cancel is signalled twice, and on a busy machine the second could hit this statement.
    let mut session = db.connect();
    session.run("SET statement_timeout = '400ms'");
    let error = session.error(sql);
    assert_eq!((&*error.code, error.message.contains("timeout")), ("57014", true), "{error}");

    let mut caller = Pending::start(db, sql);
    caller.waits_on(kind);
    assert!(
        db.connect().one::<bool>(&format!("SELECT pg_terminate_backend({}, 60000)", caller.pid))
    );
    assert!(caller.finish().1.is_err());
    event
}

/// Extensions can name their waits from PostgreSQL 17 on.
fn named(db: &Database, name: &'static str) -> &'static str {
    if db.cluster().major() >= 17 { name } else { "Extension" }
}

#[test]
fn a_wait_for_the_worker_can_be_interrupted() {
    let db = Database::new();
    let first = start_counter(&db);
    let stall = Stall::begin(&db);
    assert_eq!(assert_interruptible(&db, &draws(MANY), "Extension"), named(&db, "SegidRefill"));
    drop(stall);
    assert_rising(&[first, impatient(&db).one(NEXT)]);
}

#[test]
fn a_wait_for_the_worker_to_create_a_prefix_can_be_interrupted() {
    let db = Database::new();
    let _stall = Stall::begin(&db);
    assert_interruptible(&db, "SELECT length(next_business_id('BL'))::bigint", "Extension");
}

#[test]
fn a_wait_for_a_synchronous_standby_that_is_away_can_be_interrupted() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    start_counter(&db);
    cluster.set("synchronous_standby_names", "away");
    cluster.restart();
    assert_interruptible(&db, NEXT, "Extension");
    db.connect().wait_for(&format!("SELECT wait_event = 'SyncRep' FROM {WORKER}"));
}

#[test]
fn a_wait_for_a_locked_catalog_can_be_interrupted() {
    for lock in [LOCK_ROW, LOCK_TABLE] {
        let db = Database::new();
        let first = start_counter(&db);
        let mut holder = db.connect();
        holder.run(&format!("BEGIN; {lock}"));
        assert_interruptible(&db, &draws(MANY), "Lock");
        holder.run("ROLLBACK");
        assert_rising(&[first, impatient(&db).one(NEXT)]);
    }
}

#[test]
fn a_wait_for_a_locked_horizon_can_be_interrupted() {
    let db = Database::new();
    let mut holder = db.connect();
    holder.run("BEGIN; ALTER SEQUENCE segid.snowflake_horizon CACHE 1");
    assert_interruptible(&db, "SELECT snowflake_id()", "Lock");
    assert!(impatient(&Database::new()).one::<i64>("SELECT snowflake_id()") > 0);
}

/// Citus would take waits for an advisory lock to be a distributed deadlock.
#[test]
fn a_wait_behind_a_slow_disk_is_for_a_page_lock_and_can_be_interrupted() {
    let db = Cluster::new().create_database();
    let draw = "SELECT snowflake_id()";
    // A pipe keeps the first draw reading the horizon's file for as long as this end is open.
    let path = db.cluster().data_dir().join("segid_horizon");
    mkfifo(&path, Mode::empty()).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o666)).unwrap();
    let holder = Pending::start(&db, draw);
    let mut pipe = None;
    wait_until("the file is being read", || {
        pipe = File::options().write(true).custom_flags(O_NONBLOCK).open(&path).ok();
        pipe.is_some()
    });

    assert_eq!(assert_interruptible(&db, draw, "Lock"), "page");
    fs::remove_file(&path).unwrap();
    drop(pipe);
    assert_rising(&[holder.ids()[0], impatient(&db).one(draw)]);
}

#[test]
fn a_wait_in_the_fallback_can_be_interrupted() {
    let db = database_without_workers();
    let mut holder = db.connect();
    holder.run(CREATE_N);
    holder.run(&format!("BEGIN; {NEXT}"));
    assert_interruptible(&db, NEXT, "Lock");
}

#[test]
fn a_wait_for_a_gapless_number_can_be_interrupted_and_honours_lock_timeout() {
    let db = Database::new();
    let (mut holder, mut caller) = (db.connect(), impatient(&db));
    holder.run(CREATE_GAPLESS_N);
    holder.run(&format!("BEGIN; {NEXT}"));
    assert_interruptible(&db, NEXT, "Lock");
    caller.run("SET lock_timeout = '50ms'");
    assert_eq!(caller.error(NEXT).code, "55P03");
    holder.run("COMMIT");
    assert_eq!(caller.one::<i64>(NEXT), 2);
}

#[test]
fn pacing_can_be_interrupted() {
    let db = Cluster::builder().setting("segid.max_drift", "1s").start().create_database();
    db.connect().run("SELECT segid.create_generator('narrow', '{YYYYMMDDHH24MISS}{seq:1}')");
    // Each would take minutes: the formats hold 9 and 25,600 IDs a second.
    db.connect().run("SELECT segid.next_id('narrow')");
    for (draw, count) in
        [("segid.next_id('narrow')", 2000), ("snowflake_id('sonyflake')", 5_000_000)]
    {
        let sql = format!("SELECT count({draw}) FROM (SELECT generate_series(1, {count})) s");
        assert_eq!(assert_interruptible(&db, &sql, "Extension"), named(&db, "SegidPacing"));
    }
}
