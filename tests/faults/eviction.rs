//! More counters than shared memory has slots for.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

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
    for scope in 0..1000 {
        let mut ids: Vec<i64> =
            drawn.iter().flat_map(|by_scope| by_scope[&scope].clone()).collect();
        ids.sort_unstable();
        assert_eq!(ids, [1, 2, 3, 4, 5, 6], "in scope {scope}");
    }
}

#[test]
fn counters_that_rest_between_all_their_draws_skip_nothing_across_segments() {
    let mut session = impatient(&cramped_database());
    for round in 1..=70 {
        let ids: Vec<i64> =
            session.column("SELECT segid.next_id('tenant', generate_series(1, 300))");
        assert_eq!(ids, [round; 300]);
    }
    let next_values = "SELECT DISTINCT next_value FROM segid.status";
    assert_eq!(session.column::<i64>(next_values), [71]);
}

#[test]
fn a_resting_counter_follows_an_advance_a_drop_and_an_alteration() {
    let mut session = impatient(&cramped_database());
    session.run(SWEEP);
    session.run("SELECT segid.advance('tenant', 10, 1), segid.drop_counter('tenant', 2)");
    let first_three = "SELECT segid.next_id('tenant', generate_series(1, 3))";
    assert_eq!(session.column::<i64>(first_three), [11, 1, 2]);
    session.run("SELECT segid.alter_generator('tenant', gapless => true)");
    let mut expected = [vec![12, 2, 3], vec![2; 997]].concat();
    assert_eq!(session.column::<i64>(SWEEP), expected);
    expected.iter_mut().for_each(|value| *value += 1);
    session.run("SELECT segid.alter_generator('tenant', gapless => false)");
    assert_eq!(session.column::<i64>(SWEEP), expected);
}

#[test]
fn beyond_the_limit_of_resting_counters_some_skip_and_the_log_says_so() {
    let cluster = Cluster::builder().setting("segid.max_counters", 128);
    let db = cluster.setting("segid.max_resting_counters", 100).start().create_database();
    assert_some_skip(&db, "segid.max_resting_counters is reached");
}

#[test]
fn at_the_limit_counters_that_are_no_longer_used_are_forgotten_first() {
    let cluster = Cluster::builder().setting("segid.max_counters", 128);
    let db = cluster.setting("segid.max_resting_counters", 2000).start().create_database();
    let mut session = impatient(&db);
    session.run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    for round in 1..=30 {
        let live: Vec<i64> =
            session.column("SELECT segid.next_id('tenant', generate_series(1, 200))");
        assert_eq!(live, [round; 200]);
        session
            .run("SELECT segid.next_id('tenant', gen_random_uuid()) FROM generate_series(1, 100)");
    }
    assert!(db.cluster().log().contains("segid.max_resting_counters is reached"));
}

#[test]
fn without_memory_for_resting_counters_they_skip_and_the_log_says_so() {
    let cluster = Cluster::builder().setting("segid.max_counters", 128);
    let db = cluster.setting("dynamic_shared_memory_type", "mmap").start().create_database();
    db.connect().run("SELECT snowflake_id()");
    let memory = db.cluster().data_dir().join("pg_dynshmem");
    fs::set_permissions(&memory, Permissions::from_mode(0o500)).unwrap();
    assert_some_skip(&db, "could not open shared memory segment");
    fs::set_permissions(&memory, Permissions::from_mode(0o700)).unwrap();
}

fn assert_some_skip(db: &Database, cause: &str) {
    let mut session = impatient(db);
    session.run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    assert_eq!(session.column::<i64>(SWEEP), [1; 1000]);
    let seconds: Vec<i64> = session.column(SWEEP);
    assert!(seconds.iter().all(|id| [2, 33].contains(id)) && seconds.contains(&33));
    let line = format!("evicted counters lose their unused values: {cause}");
    assert_eq!(db.cluster().log().matches(&line).count(), 1);
}

#[test]
fn a_running_statement_notices_that_its_slot_went_to_another_counter() {
    let db = cramped_database();
    db.connect().run("SELECT segid.create_generator('n', '{seq}', start => 1000000)");
    let statement = Paused::halfway(&db, "segid.next_id('n')", 2);
    let others: Vec<i64> = impatient(&db).column(SWEEP);
    let ids = statement.resume().unwrap();
    assert_eq!(others, [1; 1000]);
    assert_eq!(ids, Vec::from_iter(1_000_000..1_000_004));
    let refills: i64 = db.connect().one("SELECT refills FROM segid.status WHERE name = 'n'");
    assert_eq!(refills, 0, "it was not evicted");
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
