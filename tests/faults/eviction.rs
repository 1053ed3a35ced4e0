//! More counters than shared memory holds.

use std::collections::HashMap;

use segid_tests::{Cluster, Database, assert_no_duplicates};

use crate::support::{Paused, assert_rising, impatient, repeat};

fn cramped_database() -> Database {
    let cluster =
        Cluster::builder().setting("segid.max_counters", 128).setting("segid.max_drift", "10min");
    let db = cluster.start().create_database();
    db.connect().run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    db
}

/// Draws once in each of 1,000 scopes.
const SWEEP: &str = "SELECT segid.next_id('tenant', scope) FROM generate_series(1, 1000) scope";

#[test]
fn a_thousand_scopes_take_turns_in_128_slots() {
    let db = cramped_database();
    let drawn = db.concurrently(3, |client, session| {
        let scope = format!("(i * {}) % 1000", [1, 7, 999][client]);
        let sql = format!(
            "SELECT {scope}, segid.next_id('tenant', {scope}) FROM generate_series(1, 2000) i"
        );
        let mut by_scope: HashMap<i32, Vec<i64>> = HashMap::new();
        for row in session.rows(&sql) {
            by_scope.entry(row.get(0)).or_default().push(row.get(1));
        }
        by_scope
    });
    drawn.iter().flat_map(HashMap::values).for_each(|ids| assert_rising(ids));
    let pairs =
        drawn.iter().flatten().flat_map(|(scope, ids)| ids.iter().map(move |id| (scope, id)));
    assert_no_duplicates(pairs);
    let skipped = drawn[0].values().filter(|ids| ids[1] > 6).count();
    assert!(skipped > 500, "only {skipped} counters lost a segment to eviction");
}

#[test]
fn a_running_statement_notices_that_its_slot_went_to_another_counter() {
    let db = cramped_database();
    db.connect().run("SELECT segid.create_generator('n', '{seq}', start => 1000000)");
    let statement = Paused::halfway(&db, "segid.next_id('n')", 2);
    let others: Vec<i64> = impatient(&db).column(SWEEP);
    let ids = statement.resume().unwrap();
    assert_eq!(others, [1; 1000]);
    assert_rising(&ids);
    assert!(ids[2] > ids[1] + 1, "{ids:?} shows no eviction");
}

#[test]
fn eviction_does_not_make_a_cycling_counter_forget_its_borrowed_time() {
    let db = cramped_database();
    let mut session = impatient(&db);
    session.run("SELECT segid.create_generator('narrow', '{YYYYMMDDHH24MISS}{seq:1}')");
    let draw = repeat("next_business_id('narrow')", 1000);
    let mut ids: Vec<String> = session.column(&draw);
    session.run(SWEEP);
    ids.extend(session.column::<String>(&draw));
    assert_rising(&ids);
}

#[test]
fn more_cycling_counters_than_slots_all_draw_and_none_repeats() {
    let db = cramped_database();
    let mut session = impatient(&db);
    session.run("SELECT segid.create_generator('narrow', '{scope}-{YYYYMMDDHH24MISS}{seq:1}')");
    let sweeps = "SELECT next_business_id('narrow', i / 9 % 200) FROM generate_series(0, 3599) i";
    assert_no_duplicates(session.column::<String>(sweeps));
}

#[test]
fn eviction_does_not_forget_how_far_a_rolled_back_fallback_went() {
    let db = cramped_database();
    let mut session = impatient(&db);
    session.run("SELECT segid.create_generator('n', '{seq}')");
    session.run("BEGIN; LOCK segid.segments");
    let mut ids: Vec<i64> = session.column(&repeat("segid.next_id('n')", 100));
    session.run("ROLLBACK");
    session.run(SWEEP);
    ids.push(session.one("SELECT segid.next_id('n')"));
    assert_rising(&ids);
}

#[test]
fn eviction_does_not_let_a_cycling_counter_follow_a_clock_that_is_set_back() {
    let cluster = Cluster::builder().fake_clock().setting("segid.max_counters", 128).start();
    let mut session = impatient(&cluster.create_database());
    session.run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    let draw = "SELECT next_business_id('BL')";
    session.run(draw);
    cluster.clock().shift(3600.0);
    let before = session.text(draw);
    cluster.clock().shift(5.0);
    session.run(SWEEP);
    cluster.clock().shift(-3600.0);
    assert_rising(&[before, session.text(draw)]);
}
