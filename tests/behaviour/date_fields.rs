//! Date fields, `fiscal_start_day` and `day_starts`, judged by PostgreSQL's own date functions.

use segid_tests::Cluster;

use crate::checks::{Checks, session};

/// The calendar repeats every 28 years, which have 10,227 days.
const DAYS: &str = "(SELECT date '2000-01-01' + generate_series(0, 10226) AS day) days";

#[test]
fn each_date_field_agrees_with_to_char_on_every_day_of_28_years() {
    let mut s = session();
    let fiscal = "day - 5 - interval '3 months'";
    let cases = [
        ("{YYYY} {YY Y Q MM DD DDD}", "to_char(day, 'YYYY YY Y Q MM DD DDD')".to_owned()),
        ("{IYYY IY IW}", "to_char(day, 'IYYY IY IW')".into()),
        ("{MON}/{MMM}/{RM}", "to_char(day, 'MON/MON/FMRM')".into()),
        ("{YYYY+543}/{YY+543}", "to_char(day + interval '543 years', 'YYYY/YY')".into()),
        ("{YYYY-1911}/{YY-1911}", "to_char(day - interval '1911 years', 'YYYY/YY')".into()),
        ("{FY}/{FY:2}/{FQ}", format!("to_char({fiscal}, 'YYYY/YY/Q')")),
        ("{FY_END}", format!("to_char({fiscal} + interval '1 year', 'YYYY')")),
    ];
    for (n, (format, expected)) in cases.into_iter().enumerate() {
        s.define(&format!(
            "'n{n}', '{format}#{{seq}}', fiscal_start_month => 4, fiscal_start_day => 6"
        ));
        s.gives(
            &format!(
                "count(*) FROM {DAYS}, next_business_id('n{n}', on_date => day) id
                 WHERE split_part(id, '#', 1) = {expected} AND segid.is_valid('n{n}', lower(id))"
            ),
            "10227",
        );
    }
}

#[test]
fn parse_finds_the_day_that_the_fields_show() {
    let mut s = session();
    for (n, format) in ["{YY}{DDD}", "{DD}{MON}{YYYY+543}", "{DD}/{RM}/{YY-1911}", "{FY}{MM}{DD}"]
        .iter()
        .enumerate()
    {
        s.define(&format!(
            "'n{n}', '{format}-{{seq}}', fiscal_start_month => 4, fiscal_start_day => 6"
        ));
        s.gives(
            &format!(
                "count(*) FROM {DAYS}, next_business_id('n{n}', on_date => day) id,
                               segid.parse('n{n}', id) WHERE issued_at = day"
            ),
            "10227",
        );
    }
}

#[test]
fn a_fiscal_year_can_start_on_the_sixth_of_april() {
    let mut s = session();
    let options = "reset => 'fiscal_year', fiscal_start_month => 4, fiscal_start_day => 6";
    s.define(&format!("'n', '{{FY}}-{{seq}}', {options}"));
    for (day, id) in [("2025-04-06", "2025-1"), ("2026-04-05", "2025-2"), ("2026-04-06", "2026-1")]
    {
        s.gives(&format!("next_business_id('n', on_date => '{day}')"), id);
    }
    s.refuses("segid.alter_generator('n', fiscal_start_day => 1)", "55000", "fiscal_start_day");
    // One April holds days of two fiscal years.
    let by_month = format!("segid.create_generator('m', '{{YYYYMM}}-{{seq}}', {options})");
    s.refuses(&by_month, "22023", "fiscal_year");
    let leap_day = "fiscal_start_month => 2, fiscal_start_day => 29";
    s.refuses(&format!("segid.create_generator('m', '{{seq}}', {leap_day})"), "22023", "29");
}

#[test]
fn a_date_before_its_era_is_an_error() {
    let mut s = session();
    s.define("'n', '{YY-2018}-{seq}'");
    s.refuses("next_business_id('n', on_date => '2017-12-31')", "22008", "2017-12-31");
}

#[test]
fn rows_are_dated_by_day_starts_across_both_daylight_saving_changes() {
    let mut s = session();
    // The clocks skip 02:30 in March, and show it twice in October.
    for starts in ["04:00", "02:30"] {
        s.define(&format!(
            "'{starts}', '{{YYYYMMDD}}-{{seq}}', reset => 'day', gapless => true,
             time_zone => 'Europe/Berlin', day_starts => '{starts}'"
        ));
        s.run(&format!(
            "CREATE TABLE t (at timestamptz, no text UNIQUE);
             SELECT segid.attach('{starts}', 't', 'no', date_col => 'at');
             INSERT INTO t SELECT first + quarter * interval '15 min' - before
             FROM unnest('{{2026-03-28, 2026-10-24}}'::timestamptz[]) first,
                  generate_series(0, 287) quarter, unnest('{{1 us, 0}}'::interval[]) before"
        ));
        let day =
            format!("to_char(at AT TIME ZONE 'Europe/Berlin' - interval '{starts}', 'YYYYMMDD')");
        s.gives(&format!("count(*) FROM t WHERE left(no, 8) = {day}"), "1152");
        s.gives(&format!("count(*) FROM segid.audit('{starts}')"), "0");
        s.run("DROP TABLE t");
    }
}

#[test]
fn draws_are_dated_by_day_starts_across_both_daylight_saving_changes() {
    let cluster = Cluster::builder().clock_at("2026-03-28 12:00:00").start();
    let mut s = cluster.create_database().connect();
    s.define(
        "'n', '{YYYYMMDD}-{seq}', reset => 'day', time_zone => 'Europe/Berlin',
         day_starts => '04:00'",
    );
    for (utc, id) in [
        ("2026-03-28 23:30:00", "20260328-1"),
        ("2026-03-29 01:55:00", "20260328-2"),
        ("2026-03-29 02:00:01", "20260329-1"),
        ("2026-10-25 00:30:00", "20261024-1"),
        ("2026-10-25 02:55:00", "20261024-2"),
        ("2026-10-25 03:00:01", "20261025-1"),
    ] {
        cluster.clock().set(utc);
        s.gives("next_business_id('n')", id);
    }
    s.gives("issued_at FROM segid.parse('n', '20261025-1')", "2026-10-25 03:00:00+00");
    for time in ["24:00", "04:00:30"] {
        s.refuses(&format!("segid.alter_generator('n', day_starts => '{time}')"), "22023", time);
    }
}
