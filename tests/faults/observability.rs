//! `segid.status`, the worker's name, and the log. `waits` covers the waits' names.

use segid_tests::{Cluster, Database};

use crate::fallback::database_without_workers;
use crate::support::{
    CREATE_N, MANY, NEXT, Pending, Stall, draws, repeat, start_counter, wait_for_worker_to_leave,
};

fn log_lines(db: &Database, beginning: &str) -> Vec<String> {
    let (log, marker) = (db.cluster().log(), format!("LOG:  segid: {beginning}"));
    log.lines().filter(|line| line.contains(&marker)).map(String::from).collect()
}

/// Runs `sql` on three connections, and returns the one line that they log between them.
#[track_caller]
fn logged_once(db: &Database, sql: &str, beginning: &str) -> String {
    assert_eq!(log_lines(db, beginning), [""; 0]);
    (0..3).for_each(|_| db.connect().run(sql));
    let mut lines = log_lines(db, beginning);
    assert_eq!(lines.len(), 1, "{lines:#?}");
    lines.remove(0)
}

#[test]
fn status_shows_where_each_counter_stands() {
    let db = Database::new();
    let mut session = db.connect();
    session.run(
        "SELECT segid.create_generator('n', '{seq}', step => 100),
                segid.create_generator('invoice', '{scope}/{YYYY}/{seq:2}', reset => 'year',
                                       gapless => true)",
    );
    session.run(&draws(10));
    session.run(&repeat("next_business_id('invoice', 'acme', '2024-05-06')", 33));
    session.run("SELECT next_business_id('invoice', 'zeta', '2025-05-06')");
    let status = session.text(
        "SELECT name, scope, period, next_value, reserved_through, round(pct_used)
         FROM segid.status ORDER BY name, scope",
    );
    let expected =
        ["invoice|acme|2024-01-01|34|33|33", "invoice|zeta|2025-01-01|2|1|1", "n|||11|100|0"];
    assert_eq!(status, expected.join("\n"));
    assert_eq!(session.one::<i64>(NEXT), 11, "looking consumes nothing");
}

#[test]
fn status_shows_the_gap_that_a_crash_leaves() {
    let db = Cluster::new().create_database();
    start_counter(&db);
    let status = "SELECT next_value, reserved_through FROM segid.status";
    assert_eq!(db.connect().text(status), "2|32");
    db.cluster().crash();
    db.cluster().start();
    assert_eq!(db.connect().text(status), "33|32");
    assert_eq!(db.connect().one::<i64>(NEXT), 33);
}

#[test]
fn status_counts_refills_and_the_waits_for_them() {
    let db = Database::new();
    start_counter(&db);
    let mut session = db.connect();
    let counts = "SELECT ARRAY[refills, waits] FROM segid.status";
    let before: Vec<i64> = session.one(counts);
    session.run(&draws(5));
    assert_eq!(session.one::<Vec<i64>>(counts), before);

    let stall = Stall::begin(&db);
    let mut caller = Pending::start(&db, &draws(MANY));
    caller.waits_on("Extension");
    drop(stall);
    caller.ids();
    let after: Vec<i64> = session.one(counts);
    assert!(after[0] > before[0] && after[1] > before[1], "{before:?}, then {after:?}");
}

#[test]
fn status_shows_how_far_a_cycling_counter_runs_ahead() {
    let db = Cluster::builder().setting("segid.max_drift", "10min").start().create_database();
    let mut session = db.connect();
    session.run("SELECT segid.create_generator('narrow', '{YYYYMMDDHH24MISS}{seq:1}')");
    session.run(&repeat("next_business_id('narrow')", 9 * 300 + 4));
    let status = "SELECT next_value, drift BETWEEN '240 s' AND '302 s' FROM segid.status";
    assert_eq!(session.text(status), "5|t", "{}", session.text("TABLE segid.status"));
}

#[test]
fn the_worker_has_a_clear_name_and_leaves_when_idle() {
    let db = Database::new();
    start_counter(&db);
    let mut stall = Stall::begin(&db);
    let caller = Pending::start(&db, &draws(MANY));
    let mut session = db.connect();
    let worker = stall.worker();
    let row = session
        .text(&format!("SELECT backend_type, datname FROM pg_stat_activity WHERE pid = {worker}"));
    assert_eq!(row, format!("segid refill worker|{}", db.name()));
    drop(stall);
    caller.ids();
    wait_for_worker_to_leave(&mut session);
}

#[test]
fn ordinary_use_logs_nothing() {
    let db = Cluster::new().create_database();
    let mut session = db.connect();
    session.run(CREATE_N);
    session.run(&repeat("segid.next_id('n'), next_business_id('BL'), snowflake_id()", 100_000));
    db.cluster().restart();
    db.connect().run("SELECT segid.next_id('n'), next_business_id('BL'), snowflake_id()");
    assert_eq!(log_lines(&db, ""), [""; 0]);
}

#[test]
fn a_clock_set_back_is_logged_once_a_minute() {
    for draw in ["SELECT snowflake_id()", "SELECT next_business_id('BL')"] {
        let db = Cluster::builder().fake_clock().start().create_database();
        db.connect().run(draw);
        db.cluster().clock().shift(-3600.0);
        logged_once(&db, draw, "the clock is set back");
    }
}

#[test]
fn pacing_is_logged_once_a_minute() {
    let db = Cluster::builder().setting("segid.max_drift", "10ms").start().create_database();
    logged_once(&db, &repeat("snowflake_id('sonyflake')", 5000), "pacing");
}

#[test]
fn the_fallback_is_logged_once_a_minute() {
    let db = database_without_workers();
    db.connect().run(CREATE_N);
    let line = logged_once(&db, NEXT, "no refill worker");
    assert!(line.contains("max_worker_processes"), "{line}");
}

#[test]
fn a_counter_that_widens_or_nears_its_end_is_logged_once_a_minute() {
    let cluster = Cluster::new();
    for (overflow, past, words) in
        [("widen", 9990, "has widened"), ("error", 9900, "nears its end")]
    {
        for gapless in [false, true] {
            cluster.restart();
            let db = cluster.create_database();
            let name = db.name();
            let mut session = db.connect();
            session.run(&format!(
                "SELECT segid.create_generator('{name}', '{{seq:4}}', overflow => '{overflow}',
                                               gapless => {gapless});
                 SELECT segid.advance('{name}', {past})"
            ));
            let draw = repeat(&format!("next_business_id('{name}')"), 30);
            let line = logged_once(&db, &draw, &format!("counter \"{name}\""));
            assert!(line.contains(words), "{line}");
        }
    }
}
