//! `segid.uuidv7()`.

use std::collections::HashSet;

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, assert_rising, session};

#[test]
fn uuids_follow_rfc_9562_and_begin_with_the_time() {
    let mut s = session();
    let now = "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
    let before: i64 = s.one(now);
    let ids: Vec<String> = s.draw("segid.uuidv7()::text", 20_000);
    let span = before..s.one::<i64>(now) + 6000;
    assert_rising(&ids);
    for id in &ids {
        let bits = u128::from_str_radix(&id.replace('-', ""), 16).unwrap();
        assert_eq!((bits >> 76 & 0xf, bits >> 62 & 0b11), (7, 0b10), "{id}");
        assert!(span.contains(&((bits >> 80) as i64)), "{id}");
    }
}

#[test]
fn the_random_bits_differ_between_draws_and_between_backends() {
    let tails = Database::new()
        .concurrently(6, |_, s| s.draw::<String>("right(segid.uuidv7()::text, 12)", 300));
    assert_no_duplicates(tails.concat());
}

#[test]
fn the_counter_begins_each_millisecond_at_random_in_its_lower_half() {
    // All databases of a server share the counter, so other tests must not draw meanwhile.
    let mut s = segid_tests::Cluster::new().create_database().connect();
    let ids: Vec<String> = s.draw("segid.uuidv7()::text, pg_sleep(0.001)", 100);
    // The twelve bits after the version are the highest of the counter.
    let starts: HashSet<_> = ids.iter().map(|id| &id[15..18]).collect();
    assert!(starts.len() > 50, "{starts:?}");
    assert!(starts.iter().all(|&start| start <= "800"), "{starts:?}");
}

#[test]
fn uuid_min_bounds_the_uuids_of_a_day_for_an_index() {
    let mut s = session();
    s.gives(
        "segid.uuid_min('2022-02-22 19:22:22.0009+00')",
        "017f22e2-79b0-7000-8000-000000000000",
    );
    s.gives(
        "segid.uuid_min('-infinity'), segid.uuid_min(NULL)",
        "00000000-0000-7000-8000-000000000000|",
    );
    s.refuses("segid.uuid_min('infinity')", "22023", "milliseconds");
    s.refuses("segid.uuid_min('10890-01-01')", "22023", "milliseconds");

    // The last UUID of 21 February, the first and the last of the 22nd, and the first of the 23rd.
    s.run(
        "CREATE TABLE t (id uuid PRIMARY KEY); SET enable_seqscan = off; SET TimeZone = 'UTC';
         INSERT INTO t VALUES ('017f1eba-4bff-7fff-bfff-ffffffffffff'), ('017f1eba-4c00-7000-8000-000000000000'),
                              ('017f23e0-a7ff-7fff-bfff-ffffffffffff'), ('017f23e0-a800-7000-8000-000000000000')",
    );
    let day =
        "FROM t WHERE id >= segid.uuid_min('2022-02-22') AND id < segid.uuid_min('2022-02-23')";
    s.gives(
        &format!("segid.uuid_time(id) {day} ORDER BY id"),
        "2022-02-22 00:00:00+00\n2022-02-22 23:59:59.999+00",
    );
    assert!(s.text(&format!("EXPLAIN SELECT {day}")).contains("Index Cond"));
}
