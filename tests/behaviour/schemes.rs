//! Well-known ID schemes, each drawn by many clients at once.

use segid_tests::{Cluster, Database, assert_no_duplicates};

use crate::checks::{Checks, race, sorted};

/// 10,000 IDs of a new generator, from 20 clients at once, checked for duplicates.
fn race_new(definition: &str) -> Vec<String> {
    let db = Database::new();
    db.connect().define(&format!("'n', {definition}"));
    let ids = race(&db, "next_business_id('n')", 20, 500);
    assert_no_duplicates(&ids);
    ids
}

/// The numbers after the 14 digits of a timestamp, in order.
fn counters(ids: &[String]) -> Vec<i64> {
    sorted(ids.iter().map(|id| id[14..].parse().unwrap()).collect())
}

#[test]
fn twelve_prefixes_side_by_side_each_get_a_timestamp_and_six_digits() {
    let prefixes = ["BL", "SY", "UC", "SC", "CSC", "CN", "ST", "SK", "SP", "MSP", "AR", "AF"];
    let calls = prefixes.map(|prefix| format!("next_business_id('{prefix}')")).join(", ");
    let rows: Vec<Vec<String>> = race(&Database::new(), &format!("ARRAY[{calls}]"), 10, 200);
    for (column, prefix) in prefixes.into_iter().enumerate() {
        let rest = |row: &Vec<String>| row[column].strip_prefix(prefix).unwrap().to_owned();
        let ids: Vec<_> = rows.iter().map(rest).collect();
        assert!(ids.iter().all(|id| id.len() == 20));
        assert!(counters(&ids).into_iter().eq(1..=2000), "{prefix}");
    }
}

#[test]
fn a_timestamp_and_six_digits_cycle_from_100000() {
    let db = Database::new();
    let mut s = db.connect();
    s.define("'n', '{yyyyMMddHHmmss}{seq:6}', start => 100000");
    s.gives(
        "right(min(next_business_id('n')), 6) FROM (SELECT generate_series(1, 895000)) rows",
        "100000",
    );
    let ids = race(&db, "next_business_id('n')", 20, 500);
    assert!(counters(&ids).into_iter().eq((100_000..105_000).chain(995_000..1_000_000)));
}

#[test]
fn a_timestamp_and_three_digits_from_100_take_ten_thousand_draws_at_once() {
    let counters = counters(&race_new("'{yyyyMMddHHmmss}{seq:3}', start => 100"));
    assert_eq!((counters[0], counters[9999]), (100, 999));
}

#[test]
fn a_timestamp_and_a_bare_counter_count_from_zero() {
    let ids = race_new("'{yyyyMMddHHmmss}{seq}', start => 0");
    assert!(counters(&ids).into_iter().eq(0..10_000));
}

#[test]
fn a_timestamp_and_random_looking_digits_cannot_collide() {
    let counters = counters(&race_new("'{yyyyMMddHHmmss}{seq:6}', scramble => true"));
    assert!(counters[0] < 10_000 && counters[9999] > 990_000);
    assert_no_duplicates(counters);
}

#[test]
fn a_plain_auto_increment_counts_from_one() {
    let ids = race_new("'{seq}'").into_iter().map(|id| id.parse::<i64>().unwrap());
    assert!(sorted(ids.collect()).into_iter().eq(1..=10_000));
}

#[test]
fn batches_for_clients_never_overlap() {
    let db = Database::new();
    db.connect().define("'n', '{seq}'");
    let firsts = sorted(race::<i64>(&db, "(segid.reserve('n', 1000)).first", 10, 50));
    assert!(firsts.windows(2).all(|pair| pair[1] - pair[0] >= 1000), "{firsts:?}");
}

#[test]
fn a_snowflake_of_datacenter_five_worker_five_takes_a_random_twentieth_digit() {
    let db = Cluster::builder().setting("segid.node_id", 5 * 32 + 5).start().create_database();
    let ids: Vec<i64> = race(&db, "snowflake_id()", 20, 500);
    assert!(ids.iter().all(|id| (id >> 17 & 31, id >> 12 & 31) == (5, 5)));
    let long: Vec<String> = race(&db, "snowflake_id()::text || floor(random() * 10)", 20, 500);
    assert!(long.iter().all(|id| id.len() == 20));
    assert_no_duplicates(long.iter().map(|id| id[..19].parse().unwrap()).chain(ids));
}
