//! Snowflake layouts and their decoders.

use segid_tests::{Cluster, Database, assert_no_duplicates};

use crate::checks::{Checks, assert_clear, assert_rising, race, session};

const LAYOUTS: [&str; 5] = ["twitter", "js", "sonyflake", "twitter@2015-01-01", "js@2020-02-29"];

#[test]
fn published_ids_decode() {
    let mut s = session();
    for (arguments, time, rest) in [
        ("1050118621198921728", "2018-10-10 20:19:24.211+00", "347|0"),
        ("175928847299117063, 'twitter@2015-01-01'", "2016-04-30 11:18:25.796+00", "32|7"),
        ("282536111597682687, 'sonyflake'", "2020-01-02 03:04:05.67+00", "65535|255"),
        ("(1500 << 12) + (9 << 8) + 200, 'js'", "2026-01-01 00:00:01.5+00", "9|200"),
    ] {
        s.gives(
            &format!("issued_at, node, counter FROM segid.snowflake_parts({arguments})"),
            &format!("{time}|{rest}"),
        );
        s.gives(&format!("segid.snowflake_time({arguments})"), time);
    }
}

#[test]
fn every_layout_rises_and_shows_the_time_and_the_node() {
    let mut s = session();
    s.run("SET segid.node_id = 13");
    for layout in LAYOUTS {
        let before: String = s.one("SELECT (clock_timestamp() - interval '10 ms')::text");
        let ids: Vec<i64> = s.draw(&format!("snowflake_id('{layout}')"), 2000);
        assert_rising(&ids);
        s.gives(
            &format!(
                "node, issued_at BETWEEN '{before}' AND clock_timestamp() + interval '6 s'
                 FROM segid.snowflake_parts({}, '{layout}')",
                ids[0]
            ),
            "13|t",
        );
    }
}

#[test]
fn every_layout_is_unique_under_concurrency() {
    let db = Database::new();
    for layout in LAYOUTS {
        assert_no_duplicates(race::<i64>(&db, &format!("snowflake_id('{layout}')"), 4, 1000));
    }
}

#[test]
fn spellings_of_one_layout_share_one_counter() {
    let ids: Vec<Vec<i64>> = session()
        .draw("ARRAY[snowflake_id(), snowflake_id('twitter'), snowflake_id(' Twitter ')]", 10_000);
    assert_rising(&ids.concat());
}

#[test]
fn low_bits_are_uniform_for_two_tables_that_draw_in_turn_at_low_traffic() {
    let mut s = Cluster::new().create_database().connect();
    s.run(
        "CREATE TABLE t AS SELECT i % 2 AS which, snowflake_id() AS id, pg_sleep(0.001)::text
         FROM generate_series(1, 2048) i",
    );
    for (which, buckets) in [0, 1].into_iter().flat_map(|which| [2, 16, 1024].map(|b| (which, b))) {
        let chi_squared: f64 = s.one(&format!(
            "SELECT (sum(n * n) * {buckets} / 1024.0 - 1024)::float8
             FROM (SELECT count(*) AS n FROM t WHERE which = {which} GROUP BY id % {buckets}) b"
        ));
        // A uniform source passes this bound all but once in many millions of runs.
        let freedom = f64::from(buckets - 1);
        let bound = freedom + 7.0 * (2.0 * freedom).sqrt() + 25.0;
        assert!(chi_squared < bound, "table {which}, id % {buckets}: {chi_squared}");
    }
}

#[test]
fn a_js_snowflake_survives_a_json_number() {
    let mut s = session();
    s.run("SET segid.node_id = 15");
    for json in s.draw::<String>("to_json(snowflake_id('js@1970-01-01'))::text", 600) {
        assert_eq!(json.parse::<f64>().unwrap().to_string(), json);
    }
    s.gives(
        "segid.snowflake_min('2095-09-07 15:47:35.551+00', 'js') + 4095",
        &((1_i64 << 53) - 1).to_string(),
    );
}

#[test]
fn a_node_that_does_not_fit_the_layout_is_an_error() {
    let mut s = session();
    s.run("SET segid.node_id = 16");
    s.refuses("snowflake_id('js')", "22003", "16");
    s.run("SET segid.node_id = 1023");
    s.gives("node FROM segid.snowflake_parts(snowflake_id())", "1023");
}

#[test]
fn the_last_tick_of_an_epoch_gives_ids_and_then_an_error() {
    let cluster = Cluster::builder().clock_at("2080-07-10 17:00:00").start();
    let mut s = cluster.create_database().connect();
    s.gives("segid.snowflake_time(9223372036854775807)", "2080-07-10 17:30:30.208+00");
    cluster.clock().freeze("2080-07-10 17:30:30.2085");
    let mut ids: Vec<i64> = vec![];
    let error = loop {
        match s.try_one("SELECT snowflake_id()") {
            Ok(id) => ids.push(id),
            Err(error) => break error,
        }
        assert!(ids.len() <= 4096);
    };
    assert_clear(&error, "2200H", "twitter");
    assert_rising(&ids);
    assert!(ids.iter().all(|id| id >> 12 == ((1 << 41) - 1) << 10), "{ids:?}");
    s.refuses("snowflake_id()", "2200H", "twitter");
    s.gives("snowflake_id('js') > 0", "t");
}

#[test]
fn an_epoch_that_is_spent_or_has_not_begun_is_an_error() {
    let mut s = session();
    s.refuses("snowflake_id('twitter@1900-01-01')", "2200H", "1900-01-01");
    s.refuses("snowflake_id('twitter@2999-01-01')", "22023", "2999-01-01");
    s.gives("segid.snowflake_time(snowflake_id()) < now() + interval '1 minute'", "t");
}

#[test]
fn an_unknown_layout_or_a_foreign_id_is_an_error() {
    let mut s = session();
    for layout in
        ["discord", "", "twitter@", "twitter@2015-02-30", "twitter@yesterday", "@2015-01-01"]
    {
        for call in ["snowflake_id(", "segid.snowflake_time(1, ", "segid.snowflake_min(now(), "] {
            s.refuses(&format!("{call}'{layout}')"), "22023", layout);
        }
    }
    s.refuses("snowflake_id(NULL)", "22004", "layout");
    s.refuses("segid.snowflake_time(-1)", "22023", "-1");
    s.refuses("segid.snowflake_parts(1050118621198921728, 'js')", "22023", "1050118621198921728");
    s.gives("num_nulls(segid.snowflake_time(NULL), segid.snowflake_min(NULL))", "2");
}

#[test]
fn snowflake_min_is_the_lowest_id_of_an_instant() {
    let mut s = session();
    s.gives(
        "segid.snowflake_min('2018-10-10 20:19:24.2119+00')",
        &(1050118621198921728_i64 >> 22 << 22).to_string(),
    );
    for layout in LAYOUTS {
        s.gives(
            &format!(
                "segid.snowflake_time(id, '{layout}') = at, segid.snowflake_time(id
                 - 1, '{layout}') < at
                 FROM (VALUES (timestamptz '2030-03-04 05:06:07.89+00')) v (at),
                   segid.snowflake_min(at, '{layout}') id"
            ),
            "t|t",
        );
        s.gives(
            &format!(
                "segid.snowflake_min('1999-01-01', '{layout}'),
             segid.snowflake_min('-infinity', '{layout}')"
            ),
            "0|0",
        );
    }
}

#[test]
fn decoders_work_in_a_generated_column_and_an_index_whatever_the_time_zone() {
    let mut s = session();
    s.run(
        "CREATE TABLE t (id bigint, at timestamptz
         GENERATED ALWAYS AS (segid.snowflake_time(id, 'twitter@2015-01-01')) STORED);
         CREATE INDEX ON t (segid.snowflake_time(id));
         CREATE INDEX ON t (((segid.snowflake_parts(id)).node))
           WHERE id >= segid.snowflake_min('2011-01-01 00:00+00');
         SET TimeZone = 'Asia/Kathmandu';
         INSERT INTO t VALUES (175928847299117063), (NULL);
         RESET TimeZone",
    );
    s.gives("at FROM t WHERE id > 0", "2016-04-30 11:18:25.796+00");
}

#[test]
fn an_epoch_can_be_given_in_milliseconds() {
    let mut s = session();
    s.gives("segid.snowflake_time(0, 'twitter@1314220021721')", "2011-08-24 21:07:01.721+00");
    let layout = "'twitter@1288834974657'";
    s.gives(&format!("segid.snowflake_min(now(), {layout}) = segid.snowflake_min(now())"), "t");
    s.refuses("snowflake_id('twitter@1314220021')", "22023", "1314220021");
}
