//! The format language, as SQL shows it.

use segid_tests::Cluster;

use crate::checks::{Checks, session};

#[test]
fn every_field_renders_in_both_spellings() {
    let cluster =
        Cluster::builder().clock_at("2027-01-02 15:30:00").setting("segid.node_id", 7).start();
    let mut s = cluster.create_database().connect();
    let cases = [
        ("{seq}", "^1$"),
        ("{seq:5}", "^00001$"),
        ("{name}/{node:3}/{seq}", "^n2/007/1$"),
        ("{{{seq}}} {{x}}", r"^\{1\} \{x\}$"),
        ("YYYY-{seq}", "^YYYY-1$"),
        ("{YYYY-MM/DD.HH24_MI}#{seq}", r"^2027-01/02\.15_3\d#1$"),
        ("{YY MM DD HH24:MI:SS.MS}#{seq}", r"^27 01 02 15:3\d:[0-5]\d\.\d{3}#1$"),
        ("{IYYY}W{IW}Q{Q}#{seq}", "^2026W53Q1#1$"),
        ("{FY}/{FY:2}/{FY_END}/{FY_END:2}#{seq}", "^2026/26/2027/27#1$"),
        ("{yyyyMMddHHmmss}#{seq}", r"^20270102153\d[0-5]\d#1$"),
        ("{yyyy-MM-dd HH:mm:ss.SSS}#{seq}", r"^2027-01-02 15:3\d:[0-5]\d\.\d{3}#1$"),
        ("{HH}h{MM}m{dd}{mm}#{seq}", r"^15h3\dm0201#1$"),
        (" { Name }{ fy_End : 2 }{yYyY}{ SEQ : 2 } ", "^n1227202701$"),
    ];
    for (n, (format, pattern)) in cases.into_iter().enumerate() {
        let sample = s.define(&format!("'n{n}', '{format}', fiscal_start_month => 4"));
        let id: String = s.one(&format!("SELECT next_business_id('n{n}')"));
        s.gives(&format!("'{sample}' ~ '{pattern}', '{id}' ~ '{pattern}'"), "t|t");
    }
}

#[test]
fn the_default_stamp_is_the_time_of_the_draw_and_not_of_the_transaction() {
    let mut s = session();
    s.run("BEGIN; SELECT next_business_id('BL'); SELECT pg_sleep(1)");
    let now = "to_char(clock_timestamp(), 'YYYYMMDDHH24MISS')";
    let stamps: Vec<String> =
        s.one(&format!("SELECT ARRAY[{now}, substr(next_business_id('BL'), 3, 14), {now}]"));
    assert!(stamps.is_sorted(), "{stamps:?}");
}

#[test]
fn check_digits_match_the_published_values() {
    let mut s = session();
    for (name, options, id) in [
        ("luhn", "'{seq:4}{luhn}', start => 7894", "78949"),
        ("gs1", "'4006381{seq:5}{gs1}', start => 33393", "4006381333931"),
        ("mod97", "'{seq:4}{mod97}', start => 5367", "536702"),
        ("letters", "'A-78/{seq:2}-{LUHN}-5', start => 94", "A-78/94-9-5"),
    ] {
        s.define(&format!("'{name}', {options}"));
        s.gives(&format!("next_business_id('{name}')"), id);
    }
    s.gives("DISTINCT next_business_id('mod97')::int % 97 FROM generate_series(1, 500)", "1");
}

#[test]
fn a_malformed_format_is_refused_with_its_position() {
    let mut s = session();
    for (format, position) in [
        ("INV-{seq", 5),
        ("INV-{seq}}", 10),
        ("é{sequence}", 2),
        ("{seq}-{seq:3}", 7),
        ("A{seq:0}", 2),
        ("A{seq:19}", 2),
        ("A{seq:x}", 2),
        ("AB{}{seq}", 3),
        ("{seq}{node}", 6),
        ("{seq}{FY:3}", 6),
        ("{seq}{MONTH}", 6),
        ("INV-{YYYY}", 10),
    ] {
        let error = s.refuses(&format!("segid.create_generator('n', '{format}')"), "22023", format);
        assert!(error.to_string().contains(&format!("position {position}")), "{error}");
    }
}

#[test]
fn a_format_that_could_render_two_draws_alike_is_refused() {
    let mut s = session();
    for (format, reset) in [
        ("{seq:3}", "year"),
        ("{MM}-{seq:3}", "month"),
        ("{YYYYMM}-{seq:3}", "day"),
        ("{YYYYMM}-{seq:3}", "week"),
        ("{YYYY}-{seq:3}", "quarter"),
        ("{IYYY}-{seq:3}", "year"),
        ("{YYYY}-{seq:3}", "fiscal_year"),
        ("{FY}-{seq:3}", "year"),
        ("{YYYYMMDDHH24SS}{seq:3}", "never"),
        ("{scope}{seq}", "never"),
        ("{seq:3}{YYYY}{scope}", "never"),
    ] {
        let arguments = format!("'n', '{format}', reset => '{reset}', fiscal_start_month => 4");
        s.refuses(&format!("segid.create_generator({arguments})"), "22023", format);
    }
    s.gives("count(*) FROM segid.generators", "0");
    assert_eq!(s.define("'n', '{scope}{seq:3}', overflow => 'error'"), "1001");
}

#[test]
fn an_iso_week_beside_a_calendar_year_is_refused_with_a_hint_to_the_iso_year() {
    let mut s = session();
    let error = s.refuses(
        "segid.create_generator('n', '{YYYY}-{IW}-{seq:3}', reset => 'week')",
        "22023",
        "{IW}",
    );
    assert!(error.hint.contains("{IYYY}"), "{error}");
    s.define("'n', '{IYYY}-{IW}-{seq:3}', reset => 'week'");
    s.gives("next_business_id('n', on_date => '2024-01-01')", "2024-01-001");
    s.gives("next_business_id('n', on_date => '2024-12-30')", "2025-01-001");
}

#[test]
fn a_format_may_have_255_bytes() {
    let mut s = session();
    s.define("'n', repeat('é', 125) || '{seq}'");
    s.gives("next_business_id('n')", &format!("{}1", "é".repeat(125)));
    s.refuses("segid.create_generator('m', repeat('é', 125) || 'x{seq}')", "22001", "ééé");
}

#[test]
fn a_node_that_is_wider_than_its_field_is_an_error() {
    let mut s = session();
    s.define("'n', '{node:2}-{seq}'");
    s.gives("next_business_id('n')", "00-1");
    s.run("SET segid.node_id = 99");
    s.gives("next_business_id('n')", "99-2");
    s.run("SET segid.node_id = 100");
    s.refuses("next_business_id('n')", "22003", "100");
}

#[test]
fn a_code_that_is_read_without_its_spaces_takes_no_scope_with_one() {
    let mut s = session();
    s.define("'n', '{scope}/{check_from}RF{check:rf}{seq:6}'");
    s.refuses("next_business_id('n', 'New York')", "22023", "New York");
    s.gives("scope FROM segid.parse('n', next_business_id('n', 'New-York'))", "New-York");
}
