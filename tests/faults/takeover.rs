//! Taking over the order numbers that an ID service wrote, with a generator that cycles.

use segid_tests::{Cluster, Database, Session};

const NEXT: &str = "SELECT next_business_id('BL')";
const ADOPT: &str = "SELECT * FROM segid.adopt('BL', 'orders', 'no')";
const ATTACH: &str = "SELECT * FROM segid.attach('BL', 'orders', 'no')";

/// The clock stands at noon in Shanghai. The table has an older ID, a value that is none, and `latest`.
fn orders(latest: &str) -> (Database, Session) {
    let cluster = Cluster::builder().clock_at("2027-03-01 03:00:00").start();
    let db = cluster.create_database();
    cluster.clock().freeze("2027-03-01 04:00:00");
    let mut session = db.connect();
    session.run(&format!(
        "SELECT segid.create_generator('BL', time_zone => 'Asia/Shanghai');
         CREATE TABLE orders (no text UNIQUE);
         INSERT INTO orders VALUES ('BL20260101000000999999'), ('test'), ('{latest}')"
    ));
    (db, session)
}

fn time_of(id: &str) -> &str {
    &id[2..16]
}

#[test]
fn later_ids_show_a_later_time_also_in_a_session_that_was_drawing() {
    for take_over in [ADOPT, ATTACH] {
        for latest in ["BL20270301120000000002", "BL20270301120059000002"] {
            let (db, mut session) = orders(latest);
            let mut drawing = db.connect();
            assert_eq!(drawing.text(NEXT), "BL20270301120000000001");
            assert_eq!(session.text(take_over), "2|1");
            for next in [drawing.text(NEXT), session.text(NEXT)] {
                assert!(time_of(&next) > time_of(latest), "{next} after {take_over}");
            }
        }
    }
}

#[test]
fn a_takeover_outlasts_a_crash_and_a_clock_that_is_set_back() {
    let latest = "BL20270301120030000001";
    let (db, mut session) = orders(latest);
    session.run(ADOPT);
    db.cluster().crash();
    db.cluster().clock().set("2027-03-01 03:30:00");
    db.cluster().start();
    let next = db.connect().text(NEXT);
    assert!(time_of(&next) > time_of(latest), "{next}");
}

#[test]
fn an_id_that_is_over_a_minute_ahead_is_refused_with_a_hint_about_the_zone() {
    let (_db, mut session) = orders("BL20270301120101000001");
    for take_over in [ADOPT, ATTACH] {
        let error = session.error(take_over);
        assert!(error.code == "55000" && error.message.contains("BL20270301120101"), "{error}");
        assert!(error.hint.contains("time_zone") && error.hint.contains("Shanghai"), "{error}");
    }
    assert_eq!(session.text(NEXT), "BL20270301120000000001");
}

#[test]
fn a_generators_own_ids_are_adopted_though_the_clock_was_set_back() {
    let (db, mut session) = orders("none");
    session.run("INSERT INTO orders VALUES (next_business_id('BL'))");
    db.cluster().clock().set("2027-03-01 03:30:00");
    assert_eq!(session.text(ADOPT), "2|2");
    assert_eq!(time_of(&session.text(NEXT)), "20270301120001");
}

#[test]
fn after_a_takeover_neither_peek_nor_an_alteration_nor_reset_clock_goes_back() {
    let (_db, mut session) = orders("BL20270301120059000001");
    session.run(ADOPT);
    for change in ["time_zone => 'UTC'", "overflow => 'widen'"] {
        assert_eq!(
            session.error(&format!("SELECT segid.alter_generator('BL', {change})")).code,
            "55000"
        );
    }
    assert_eq!(session.text("SELECT segid.peek('BL')"), "BL20270301120100000001");
    assert_eq!(session.text(NEXT), "BL20270301120100000001");
    assert_eq!(session.text("SELECT segid.reset_clock()"), "f");
    assert_eq!(time_of(&session.text(NEXT)), "20270301120100");
}

#[test]
fn one_takeover_after_another_gets_no_further_than_a_minute() {
    let (_db, mut session) = orders("BL20270301120100000001");
    session.run(ADOPT);
    session.run(
        "SELECT segid.create_generator('fine', '{YYYYMMDDHH24MISSMS}{seq:3}', time_zone => 'UTC');
         CREATE TABLE fine AS SELECT '20270301040100990001' AS no",
    );
    assert_eq!(session.error("SELECT segid.adopt('fine', 'fine', 'no')").code, "55000");
}
