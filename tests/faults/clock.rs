//! A wall clock that steps, or repeats an hour.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use segid_tests::{Cluster, Database, Session, assert_no_duplicates, wait_until};

use crate::ledger::Ledger;
use crate::support::{Pending, assert_rising, impatient, repeat};

pub const HOUR: f64 = 3600.0;
pub const DAY: f64 = 24.0 * HOUR;

/// How many seconds ahead of the clock a new snowflake and a new business ID are dated.
fn lead(session: &mut Session) -> [f64; 2] {
    [
        "segid.snowflake_time(snowflake_id())",
        "(segid.parse('BL', next_business_id('BL'))).issued_at",
    ]
    .map(|time| session.one(&format!("SELECT extract(epoch FROM {time} - now())::float8")))
}

#[track_caller]
pub fn assert_lead(session: &mut Session, seconds: f64) {
    let lead = lead(session);
    assert!(lead.iter().all(|lead| (lead - seconds).abs() < 120.0), "{lead:?}, not {seconds}");
}

/// The timer's signal handler reads the clock. It interrupts the allocator, which compiling a
/// regular expression keeps busy, and other looks at the clock.
#[test]
fn the_harness_clock_can_be_read_in_a_signal_handler() {
    let cluster = Cluster::builder().clock_at("2031-01-01 00:00:00").start();
    let mut session = cluster.create_database().connect();
    session.run("SET client_connection_check_interval = 1");
    let matches: i64 = session.one(
        "SELECT count(*) FROM generate_series(1, 20000) g
         WHERE 'aba' || g ~ ('(a|b){3}' || g) AND clock_timestamp() >= '2031-01-01 00:00+00'",
    );
    assert_eq!(matches, 20_000);
}

#[test]
fn snowflakes_rise_while_the_clock_goes_back_a_second_and_returns() {
    let cluster = Cluster::builder().clock_at("2030-01-01 12:00:00").start();
    let mut session = cluster.create_database().connect();
    let mut ids: Vec<i64> = vec![];
    // A frozen clock shows the very same millisecond again.
    for time in ["13:00:01", "13:00:00", "13:00:01"] {
        cluster.clock().freeze(&format!("2030-01-01 {time}"));
        assert_eq!(session.text("SELECT localtime"), time);
        ids.extend(session.column::<i64>(&repeat("snowflake_id()", 500)));
    }
    assert_rising(&ids);
}

#[test]
fn every_kind_of_id_stays_unique_through_steps_back_and_forward() {
    let cluster = Cluster::builder().clock_at("2030-01-01 12:00:00").start();
    let mut session = impatient(&cluster.create_database());
    let mut ledger = Ledger::open(&mut session);
    for step in [-2.0, 2.0, DAY, -DAY, 2.0 * DAY] {
        cluster.clock().shift(step);
        ledger.commit(&mut session);
    }
    assert_lead(&mut session, 0.0);
}

#[test]
fn ids_stay_above_the_committed_ones_after_a_restart_with_the_clock_set_back() {
    let cluster = Cluster::builder().fake_clock().start();
    let db = cluster.create_database();
    let mut ledger = Ledger::open(&mut db.connect());
    for (end, step, lead) in [
        (Cluster::crash as fn(&Cluster), -HOUR, HOUR),
        (Cluster::stop, -HOUR, 2.0 * HOUR),
        (Cluster::crash, DAY, 0.0),
        (Cluster::stop, -DAY, DAY),
    ] {
        end(&cluster);
        cluster.clock().shift(step);
        cluster.start();
        let mut session = impatient(&db);
        ledger.commit(&mut session);
        assert_lead(&mut session, lead);
    }
}

#[test]
fn a_clock_set_back_eight_hours_is_no_outage() {
    let cluster = Cluster::builder().fake_clock().start();
    let mut session = impatient(&cluster.create_database());
    let draws = ["snowflake_id()::text", "next_business_id('BL')", "segid.uuidv7()::text"];
    let before = draws.map(|draw| session.one::<String>(&format!("SELECT {draw}")));
    cluster.clock().shift(-8.0 * HOUR);
    for (draw, before) in draws.into_iter().zip(before) {
        assert_rising(&[vec![before], session.column(&repeat(draw, 100_000))].concat());
    }
    assert_lead(&mut session, 8.0 * HOUR);
}

#[test]
fn one_wrong_reading_does_not_date_invoices_in_the_future() {
    let cluster = Cluster::builder().clock_at("2030-06-01 12:00:00").start();
    let mut session = cluster.create_database().connect();
    session.run("SELECT segid.create_generator('yearly', '{YYYY}-{seq}', reset => 'year')");
    let ids = ["2030", "2035", "2030"].map(|year| {
        cluster.clock().set(&format!("{year}-06-01 12:00:00"));
        session.text("SELECT next_business_id('yearly')")
    });
    assert_eq!(ids, ["2030-1", "2035-1", "2030-2"]);
}

/// New York's clocks go from 02:00 back to 01:00 at 06:00 UTC on 3 November 2030. The counter
/// holds nine IDs a second, so that every batch wraps it.
fn draw_through_the_repeated_hour(interrupt: impl Fn(&Cluster)) {
    let cluster = Cluster::builder()
        .clock_at("2030-11-03 05:00:00")
        .setting("timezone", "America/New_York")
        .setting("segid.max_drift", "20s")
        .start();
    let db = cluster.create_database();
    db.connect().run(
        "SELECT segid.create_generator('narrow', '{YYYYMMDDHH24MISS}{seq:1}',
                                       time_zone => 'America/New_York')",
    );
    let mut ids: Vec<String> = vec![];
    let mut draw_at = |utc: &str| {
        cluster.clock().set(&format!("2030-11-03 {utc}"));
        let mut session = impatient(&db);
        let local = session.text("SELECT to_char(now(), 'HH24:MI')");
        ids.extend(session.column::<String>(&repeat("next_business_id('narrow')", 40)));
        (local, ids.last().unwrap()[8..12].to_owned())
    };

    assert_eq!(draw_at("05:30:00").0, "01:30");
    draw_at("05:59:58");
    draw_at("06:00:30");
    assert_eq!(draw_at("06:30:00").0, "01:30");
    interrupt(&cluster);
    draw_at("06:31:00");
    draw_at("06:59:58");
    draw_at("07:00:30");
    interrupt(&cluster);
    draw_at("07:01:00");
    assert_eq!(draw_at("10:00:00"), ("05:00".into(), "0500".into()), "the stamp is right again");
    assert_rising(&ids);
}

#[test]
fn a_narrow_counter_wraps_through_the_repeated_hour() {
    draw_through_the_repeated_hour(|_| ());
}

#[test]
fn a_narrow_counter_wraps_through_the_repeated_hour_with_a_crash_inside_it() {
    draw_through_the_repeated_hour(|cluster| {
        cluster.crash();
        cluster.start();
    });
}

#[test]
fn snowflakes_are_unique_across_the_databases_of_a_server() {
    let dbs = [Database::new(), Database::new()];
    // This layout holds 256 IDs in 10 ms, so separate counters would meet at once.
    let draw = |db: &Database| db.connect().column(&repeat("snowflake_id('sonyflake')", 10_000));
    let ids: Vec<Vec<i64>> = segid_tests::concurrently(&dbs, draw);
    assert_no_duplicates(ids.concat());
    let mut sessions = dbs.each_ref().map(Database::connect);
    let in_turn: Vec<i64> =
        (0..200).map(|i| sessions[i % 2].one("SELECT snowflake_id()")).collect();
    assert_rising(&in_turn);
}

#[test]
fn a_database_stays_above_the_snowflakes_of_another_after_a_restart_with_the_clock_set_back() {
    let cluster = Cluster::builder().fake_clock().start();
    let dbs = [cluster.create_database(), cluster.create_database()];
    let draw = |db: &Database| {
        let mut session = impatient(db);
        session.run("CREATE TABLE IF NOT EXISTS ids (id bigint)");
        session.one::<i64>("INSERT INTO ids VALUES (snowflake_id()) RETURNING id")
    };
    let mut ids = vec![draw(&dbs[1])];
    cluster.clock().shift(HOUR);
    ids.push(draw(&dbs[0]));
    cluster.crash();
    cluster.clock().shift(-HOUR);
    cluster.start();
    ids.push(draw(&dbs[1]));
    ids.push(draw(&cluster.create_database()));
    assert_rising(&ids);
}

#[test]
fn a_bulk_load_that_is_paced_does_not_starve_a_single_draw() {
    let db = Cluster::builder().setting("segid.max_drift", 0).start().create_database();
    let mut bulk = Pending::start(
        &db,
        "SELECT count(snowflake_id('sonyflake')) FROM (SELECT generate_series(1, 1e8::int)) s",
    );
    bulk.waits_on("Extension");
    // Counted in the ticks that the bulk load takes meanwhile, and not in time.
    let ids: Vec<i64> = db.connect().column(&repeat("snowflake_id('sonyflake')", 256 * 10));
    let ticks = (ids.last().unwrap() >> 24) - (ids[0] >> 24);
    db.connect().run(&format!("SELECT pg_cancel_backend({})", bulk.pid));
    assert!(ticks < 100, "{ticks} ticks went by for 10 ticks' worth of IDs");
}

#[test]
fn draws_that_fail_to_write_the_horizon_do_not_move_ids_ahead_of_the_clock() {
    let db = Cluster::new().create_database();
    let file = db.cluster().data_dir().join("segid_horizon");
    let set_mode = |mode| fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
    let (mut session, draw) = (db.connect(), "SELECT snowflake_id()");
    session.run(draw);

    set_mode(0o400);
    wait_until("the horizon is due", || session.try_run(draw).is_err());
    for _ in 0..200 {
        session.try_run(draw).ok();
    }
    set_mode(0o600);
    let [ahead, _] = lead(&mut session);
    assert!(ahead < 10.0, "snowflakes are {ahead} s ahead");
}
