//! How a counter reserves values from its row in `segid.segments`.

use segid_tests::{Cluster, Database, Session, assert_no_duplicates};

use crate::checks::{Checks, assert_rising, race, session, sorted};

const NEXT: &str = "segid.next_id('n')";

fn max_id(s: &mut Session) -> i64 {
    s.one("SELECT max_id FROM segid.segments")
}

#[test]
fn the_first_segment_is_ten_thousand_values_if_cycling_and_else_thirty_two() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.define("'wide', '{seq}', step => 500, start => 1001");
    s.run("SELECT segid.next_id('n'), segid.next_id('wide'), next_business_id('BL')");
    s.gives(
        "name, scope, period, max_id, step, created_at <= updated_at FROM segid.segments
         ORDER BY 1",
        "BL||-infinity|10000|10000|t\nn||-infinity|32|32|t\nwide||-infinity|1500|500|t",
    );
}

#[test]
fn the_next_segment_is_fetched_at_seventy_percent_and_no_value_is_wasted() {
    let mut s = session();
    s.define("'n', '{seq}', step => 1000");
    let mut ids: Vec<i64> = s.draw(NEXT, 690);
    s.wait_for(
        "SELECT count(*) = 0 FROM pg_stat_activity
         WHERE datname = current_database() AND backend_type = 'segid refill worker'",
    );
    assert_eq!(max_id(&mut s), 1000);

    ids.extend(s.draw::<i64>(NEXT, 20));
    s.wait_for("SELECT max_id > 1000 FROM segid.segments");
    ids.extend(s.draw::<i64>(NEXT, 50_000 - 710));
    assert!(ids.into_iter().eq(1..=50_000));
}

#[test]
fn racing_clients_waste_no_value() {
    let db = Database::new();
    db.connect().define("'n', '{seq}', step => 1");
    assert!(sorted(race::<i64>(&db, NEXT, 8, 1000)).into_iter().eq(1..=8000));
}

#[test]
fn the_step_grows_with_demand_and_shrinks_back() {
    let cluster = Cluster::builder().fake_clock().start();
    let mut s = cluster.create_database().connect();
    s.define("'n', '{seq}'");
    let mut last = s.draw::<i64>(NEXT, 5000)[4999];
    s.gives("step >= 1024, version < 20 FROM segid.segments", "t|t");

    for _ in 0..20 {
        cluster.clock().shift(3600.0);
        let reserved = (max_id(&mut s) - last) as usize;
        last = s.draw::<i64>(NEXT, reserved + 1)[reserved];
        if s.one("SELECT step = 32 FROM segid.segments") {
            return;
        }
    }
    panic!("the step is still {}", s.text("SELECT step FROM segid.segments"));
}

#[test]
fn the_step_of_a_padded_counter_stops_at_one_percent_of_its_width() {
    let mut s = session();
    s.define("'n', '{seq:5}'");
    s.draw::<String>("next_business_id('n')", 20_000);
    s.gives("step BETWEEN 64 AND 1000, max_id <= 22000 FROM segid.segments", "t|t");
}

#[test]
fn max_id_keeps_growing_while_a_counter_cycles() {
    let mut s = session();
    s.define("'n', '{YYYYMMDDHH24MISSMS}{seq:1}', step => 5");
    let marks = [(); 4].map(|()| {
        let reserved = s.one::<i64>("SELECT coalesce(max(max_id), 0) FROM segid.segments");
        s.draw::<String>("next_business_id('n')", reserved as usize + 10);
        max_id(&mut s)
    });
    assert_rising(&marks);
}

#[test]
fn an_outside_writer_that_bumps_the_row_gets_values_that_segid_never_issues() {
    let db = Database::new();
    let mut s = db.connect();
    s.define("'n', '{seq}', step => 4");
    let first: i64 = s.one(&format!("SELECT {NEXT}"));
    let bump = |s: &mut Session| loop {
        let version: i64 = s.one("SELECT version FROM segid.segments");
        let won: Vec<i64> = s.column(&format!(
            "UPDATE segid.segments SET max_id = max_id + 7, version = version + 1
             WHERE name = 'n' AND version = {version} RETURNING max_id"
        ));
        if let [max_id] = won[..] {
            return max_id - 6..=max_id;
        }
    };
    let ids = db.concurrently(4, |client, s| {
        let mut ids = vec![];
        for _ in 0..150 {
            // Two clients also draw, so that the two kinds of bump are sure to interleave.
            ids.extend(bump(s));
            if client < 2 {
                ids.extend(s.draw::<i64>(NEXT, 40));
            }
        }
        ids
    });
    assert_no_duplicates(ids.concat().into_iter().chain([first]));
}

#[test]
fn a_cache_gives_each_backend_a_run_of_its_own() {
    let db = Database::new();
    let (mut a, mut b) = (db.connect(), db.connect());
    a.define("'n', '{seq}', cache => 10, step => 1000");
    a.gives(NEXT, "1");
    b.gives(NEXT, "11");
    assert_eq!(a.draw::<i64>(NEXT, 10), [2, 3, 4, 5, 6, 7, 8, 9, 10, 21]);
    b.gives(NEXT, "12");
}

#[test]
fn cached_values_are_unique_under_concurrency() {
    let db = Database::new();
    let mut s = db.connect();
    s.define("'plain', '{seq}', cache => 77, step => 1");
    s.define("'cycling', '{YYYYMMDDHH24MISSMS}{seq:2}', cache => 30");
    for name in ["plain", "cycling"] {
        assert_no_duplicates(race::<String>(&db, &format!("next_business_id('{name}')"), 6, 1000));
    }
}

#[test]
fn a_cached_run_does_not_outlive_its_stamp() {
    let mut s = session();
    s.define("'n', '{YYYYMMDDHH24MISSMS}{seq:6}', cache => 1000");
    s.run("SELECT next_business_id('n')");
    s.run("SELECT pg_sleep(0.05)");
    s.gives(
        "issued_at >= now() - interval '10 ms' FROM segid.parse('n', next_business_id('n'))",
        "t",
    );
}

#[test]
fn an_advance_discards_what_other_backends_have_cached() {
    let db = Database::new();
    let (mut a, mut b) = (db.connect(), db.connect());
    a.define("'n', '{seq}', cache => 100");
    a.gives(NEXT, "1");
    b.run("SELECT segid.advance('n', 50)");
    a.gives(&format!("{NEXT} > 50"), "t");
}
