//! The way back from a clock that was wrongly far ahead.

use segid_tests::{Cluster, assert_no_duplicates};

use crate::clock::{DAY, HOUR, assert_lead};
use crate::support::{assert_rising, impatient, repeat};

#[test]
fn reset_clock_is_the_way_back_from_a_clock_that_was_far_ahead() {
    let cluster = Cluster::builder().fake_clock().setting("segid.max_drift", "1s").start();
    let db = cluster.create_database();
    let mut session = impatient(&db);
    let both = repeat("unnest(ARRAY[snowflake_id()::text, next_business_id('BL')])", 100);
    let mut ids: Vec<String> = session.column(&both);
    assert!(!session.one::<bool>("SELECT segid.reset_clock()"), "nothing is ahead yet");

    cluster.clock().shift(1000.0 * DAY);
    ids.extend(session.column::<String>(&both));
    cluster.clock().shift(-1000.0 * DAY);
    cluster.restart();
    let mut session = impatient(&db);
    assert_lead(&mut session, 1000.0 * DAY);

    assert!(db.connect().one::<bool>("SELECT segid.reset_clock()"));
    assert_lead(&mut session, 0.0);
    ids.extend(session.column::<String>(&both));
    cluster.crash();
    cluster.start();
    let mut session = impatient(&db);
    assert_lead(&mut session, 0.0);
    ids.extend(session.column::<String>(&both));
    assert_no_duplicates(ids);
}

#[test]
fn a_horizon_from_elsewhere_that_is_years_ahead_is_refused_until_reset_clock() {
    let cluster = Cluster::builder().setting("segid.max_drift", "1s").start();
    let (db, neighbour) = (cluster.create_database(), cluster.create_database());
    let mut session = db.connect();
    session.run(
        "SELECT setval(horizon, (extract(epoch FROM now() + '5 years') * 1000)::bigint)
         FROM unnest('{segid.snowflake_horizon, segid.stamp_horizon}'::regclass[]) horizon",
    );
    for draw in ["SELECT snowflake_id()", "SELECT next_business_id('BL')"] {
        let error = session.error(draw);
        assert!(error.hint.contains("segid.reset_clock()"), "{error}");
    }
    assert_lead(&mut neighbour.connect(), 0.0);
    assert!(session.one::<bool>("SELECT segid.reset_clock()"));
    assert_lead(&mut session, 0.0);
}

#[test]
fn after_reset_clock_every_connection_and_database_records_what_it_borrows() {
    let cluster = Cluster::builder().fake_clock().setting("segid.max_drift", "10min").start();
    let dbs = [cluster.create_database(), cluster.create_database()];
    let mut sessions = dbs.each_ref().map(impatient);
    // This takes the layout about 20 s ahead.
    let burst =
        format!("SELECT max(id) FROM ({}) s (id)", repeat("snowflake_id('sonyflake')", 500_000));
    for borrower in [0, 1] {
        cluster.clock().shift(HOUR);
        sessions[0].run("SELECT snowflake_id()");
        cluster.clock().shift(-HOUR);
        sessions.iter_mut().for_each(|session| session.run("SELECT snowflake_id()"));
        let mut admin = dbs[0].connect_with("-c segid.max_drift=0");
        assert!(admin.one::<bool>("SELECT segid.reset_clock()"));

        let last: i64 = sessions[borrower].one(&burst);
        cluster.restart();
        sessions = dbs.each_ref().map(impatient);
        assert_rising(&[last, sessions[0].one("SELECT snowflake_id('sonyflake')")]);
    }
}

#[test]
fn reset_clock_is_refused_while_stamps_are_rightly_ahead_in_a_repeated_hour() {
    let cluster = Cluster::builder().clock_at("2030-11-03 06:30:00").start();
    let mut session = cluster.create_database().connect();
    session.run("SELECT segid.create_generator('narrow', '{YYYYMMDDHH24MISS}{seq:1}', time_zone => 'America/New_York')");
    session.run(&repeat("next_business_id('narrow')", 20));
    let error = session.error("SELECT segid.reset_clock()");
    assert!(error.code == "55000" && error.message.contains("New_York"), "{error}");
}

#[test]
fn reset_clock_forgets_nothing_that_was_borrowed_on_a_right_clock() {
    let cluster = Cluster::builder().setting("segid.max_drift", "1min").start();
    let (mut wrong, mut right) =
        (cluster.create_database().connect(), cluster.create_database().connect());
    wrong.run(
        "SELECT setval('segid.stamp_horizon', extract(epoch FROM now() + '1 h')::int8 * 1000)",
    );
    let burst = repeat("snowflake_id('sonyflake')", 200_000);
    let mut ids: Vec<i64> = right.column(&burst);
    assert!(wrong.one::<bool>("SELECT segid.reset_clock()"));
    ids.extend(right.column::<i64>(&burst));
    assert_rising(&ids);
}
