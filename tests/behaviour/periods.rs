//! Resets, `on_date` and time zones.

use segid_tests::{Cluster, Database, Session};

use crate::checks::{Checks, session, sorted};

/// Odd offsets, half-hour daylight saving, changes at midnight, and a day that was skipped.
const ZONES: [&str; 8] = [
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "Pacific/Chatham",
    "America/St_Johns",
    "America/Santiago",
    "America/Havana",
    "Pacific/Apia",
    "Europe/Berlin",
];
const RESETS: [&str; 6] = ["day", "week", "month", "quarter", "year", "fiscal_year"];
const FORMAT: &str = "{YYYY-MM-DD IYYY IW Q} {FY}#{seq}";

/// Creates `shown(local)` and `period(reset, local)`: what PostgreSQL's own date functions make
/// of [`FORMAT`], for a fiscal year from April.
fn create_oracle(s: &mut Session) {
    s.run(
        "CREATE FUNCTION shown(local timestamp) RETURNS text
           RETURN to_char(local, 'YYYY-MM-DD IYYY IW Q ') || to_char(local
             - interval '3 months', 'YYYY');
         CREATE FUNCTION period(reset text, local timestamp) RETURNS date
           RETURN CASE reset WHEN 'fiscal_year'
                  THEN date_trunc('year', local - interval '3 months') + interval '3 months'
                  ELSE date_trunc(reset, local) END",
    );
}

/// A query for seeded instants on both sides of a zone's midnights and changes of offset.
fn edges(zone: &str, seed: f64, count: usize) -> String {
    format!(
        "SELECT setseed({seed});
         SET LOCAL TimeZone = '{zone}';
         CREATE TEMP TABLE edges AS
         SELECT day + (ARRAY[-3601, -1, 0, 1, 3600, 9000])[1 + floor(random() * 6)]
           * interval '1 s' AS at
         FROM generate_series(timestamp '2010-01-01', '2035-01-01', '1 day') local,
              LATERAL (SELECT local::timestamptz AS day) d
         WHERE extract(day FROM local) = 1 AND extract(month FROM local) IN (1, 4)
            OR (local + interval '1 day')::timestamptz - (local
              - interval '1 day')::timestamptz <> '48 h'
         ORDER BY random() LIMIT {count}"
    )
}

#[test]
fn the_periods_of_given_instants_agree_with_postgresql() {
    let mut s = session();
    create_oracle(&mut s);
    for (n, zone) in ZONES.into_iter().enumerate() {
        s.run(&edges(zone, n as f64 / 10.0, 100));
        for reset in RESETS {
            let name = format!("{zone} {reset}");
            s.define(&format!(
                "'{name}', '{FORMAT}', reset => '{reset}', time_zone => '{zone}',
                 fiscal_start_month => 4, gapless => true"
            ));
            s.run(&format!(
                "CREATE TEMP TABLE t (n serial, at timestamptz, id text);
                 CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW
                   EXECUTE FUNCTION segid.assign(id, '{name}', '', at);
                 INSERT INTO t (at) TABLE edges"
            ));
            let local = format!("at AT TIME ZONE '{zone}'");
            let period = format!("period('{reset}', {local})");
            let rank = format!("rank() OVER (PARTITION BY {period} ORDER BY n)");
            let expected =
                s.text(&format!("SELECT shown({local}) || '#' || {rank} FROM t ORDER BY n"));
            assert!(expected.lines().count() >= 50, "{name}");
            s.gives("id FROM t ORDER BY n", &expected);
            let expected = s.text(&format!("SELECT DISTINCT {period} FROM t ORDER BY 1"));
            s.gives(
                &format!("period FROM segid.segments WHERE name = '{name}' ORDER BY 1"),
                &expected,
            );
            s.run("DROP TABLE t");
        }
        s.run("DROP TABLE edges");
    }
}

#[test]
fn the_period_of_the_present_agrees_with_postgresql() {
    let cluster = Cluster::builder().fake_clock().start();
    let mut s = cluster.create_database().connect();
    create_oracle(&mut s);
    for (n, zone) in ZONES.into_iter().enumerate() {
        let reset = RESETS[n % RESETS.len()];
        s.define(&format!(
            "'{zone}', '{FORMAT}', reset => '{reset}', time_zone => '{zone}',
             fiscal_start_month => 4"
        ));
        s.run(&edges(zone, -(n as f64) / 10.0, 12));
        for at in s.column::<String>("SELECT at::timestamp::text FROM edges") {
            cluster.clock().set(&at);
            let now = format!("clock_timestamp() AT TIME ZONE '{zone}'");
            s.run(&format!(
                "CREATE TEMP TABLE d AS
                 SELECT {now} AS before, next_business_id('{zone}') AS id, {now} AS after"
            ));
            s.gives("split_part(id, '#', 1) IN (shown(before), shown(after)) FROM d", "t");
            s.gives(
                &format!(
                    "count(*) > 0 FROM d, segid.segments g WHERE g.name = '{zone}'
                     AND g.period IN (period('{reset}', before), period('{reset}', after))"
                ),
                "t",
            );
            s.run("DROP TABLE d");
        }
        s.run("DROP TABLE edges");
    }
}

#[test]
fn a_new_month_begins_at_midnight_in_the_generators_zone() {
    let cluster = Cluster::builder().clock_at("2031-01-31 16:00:00").start();
    let mut s = cluster.create_database().connect();
    s.define("'n', '{YYYY}/{MM}/{seq:3}', reset => 'month', time_zone => 'Asia/Bangkok'");
    s.gives("next_business_id('n'), next_business_id('n')", "2031/01/001|2031/01/002");
    // 06:48 on the first in Bangkok.
    cluster.clock().set("2031-01-31 23:48:00");
    s.gives("next_business_id('n')", "2031/02/001");
    s.gives("next_business_id('n', on_date => '2031-01-31')", "2031/01/003");
}

#[test]
fn a_statement_that_runs_through_midnight_changes_text_and_counter_together() {
    let cluster = Cluster::builder().clock_at("2031-12-31 12:00:00").start();
    let mut s = cluster.create_database().connect();
    s.define("'n', '{YYYYMMDD}-{seq}', reset => 'day'");
    s.run("CREATE TABLE t (n serial, id text)");
    s.run("INSERT INTO t (id) VALUES (next_business_id('n'))");
    cluster.clock().set("2031-12-31 23:59:59.8");
    s.run(
        "DO $$ DECLARE id text; BEGIN
           LOOP
             id := next_business_id('n');
             INSERT INTO t (id) VALUES (id);
             EXIT WHEN id = '20320101-100';
           END LOOP;
         END $$",
    );
    s.gives(
        "DISTINCT left(id, 8), substr(id, 10)::int = rank() OVER (PARTITION BY left(id, 8)
         ORDER BY n)
         FROM t ORDER BY 1",
        "20311231|t\n20320101|t",
    );
}

#[test]
fn the_callers_time_zone_and_date_style_never_matter() {
    let mut s = session();
    s.run("SET TimeZone = 'Pacific/Kiritimati'; SET DateStyle = 'German'");
    s.define("'n', '{YYYYMMDDHH24}-{seq}', reset => 'day', time_zone => 'Pacific/Pago_Pago'");
    let now = "to_char(clock_timestamp() AT TIME ZONE 'Pacific/Pago_Pago', 'YYYYMMDDHH24')";
    for zone in ["Asia/Kathmandu", "Pacific/Kiritimati"] {
        s.run(&format!("SET TimeZone = '{zone}'"));
        let hours: Vec<String> =
            s.one(&format!("SELECT ARRAY[{now}, left(next_business_id('n'), 10), {now}]"));
        assert!(hours.is_sorted(), "{hours:?}");
    }
}

#[test]
fn racing_first_draws_of_a_period_get_one_and_two() {
    let db = Database::new();
    for gapless in [false, true] {
        db.connect().define(&format!(
            "'{gapless}', '{{YYYY}}{{seq:1}}', reset => 'year', gapless => {gapless}"
        ));
        let gate = std::sync::Barrier::new(2);
        let ids = db.concurrently(2, |_, s| {
            let first_of = |year| {
                gate.wait();
                s.try_one::<i64>(&format!(
                    "SELECT segid.next_id('{gapless}', on_date => '{year}-05-05')"
                ))
            };
            (2000..2020).map(first_of).collect::<Vec<_>>()
        });
        let ids = sorted(ids.into_iter().flatten().map(Result::unwrap).collect());
        assert!(ids.into_iter().eq((2000..2020).flat_map(|year| [year * 10 + 1, year * 10 + 2])));
    }
}

#[test]
fn a_document_dated_before_april_continues_the_old_fiscal_year() {
    let cluster = Cluster::builder().clock_at("2031-03-30 12:00:00").start();
    let mut s = cluster.create_database().connect();
    s.define("'n', '{FY}-{FY_END:2}/{seq}', reset => 'fiscal_year', fiscal_start_month => 4");
    s.gives("next_business_id('n')", "2030-31/1");
    cluster.clock().set("2031-04-03 12:00:00");
    s.gives("next_business_id('n')", "2031-32/1");
    s.gives("next_business_id('n', on_date => '2031-03-31')", "2030-31/2");
    s.gives("next_business_id('n')", "2031-32/2");
    s.gives("period FROM segid.segments ORDER BY 1", "2030-04-01\n2031-04-01");
}

#[test]
fn a_date_after_the_counter_resets_it_all_the_same() {
    let mut s = session();
    s.define("'n', 'INV/{seq:3}/{MM}/{YY}', reset => 'month'");
    let ids: Vec<String> = s.draw("next_business_id('n', on_date => date '2024-01-29' + i)", 4);
    assert_eq!(ids, ["INV/001/01/24", "INV/002/01/24", "INV/001/02/24", "INV/002/02/24"]);
}

#[test]
fn without_a_reset_the_date_changes_and_the_counter_runs_on() {
    let mut s = session();
    s.define("'n', '{YYYY}-{seq}'");
    let ids: Vec<String> = s.draw("next_business_id('n', on_date => make_date(2020 + i, 1, 1))", 2);
    assert_eq!(ids, ["2021-1", "2022-2"]);
}

#[test]
fn on_date_is_refused_beside_a_time_of_day_and_outside_four_digit_years() {
    let mut s = session();
    s.define("'hourly', '{YYYYMMDDHH24}-{seq}', reset => 'day'");
    s.refuses("next_business_id('hourly', on_date => '2024-01-01')", "22023", "2024-01-01");
    s.define("'n', '{YYYY}-{seq}', reset => 'year'");
    s.gives(
        "next_business_id('n', NULL, '1001-01-01'), next_business_id('n', NULL, '9998-12-31')",
        "1001-1|9998-1",
    );
    for date in ["1000-12-31", "9999-01-01", "infinity", "-infinity", "0044-03-15 BC"] {
        s.refuses(&format!("next_business_id('n', on_date => '{date}')"), "22008", date);
    }
}
