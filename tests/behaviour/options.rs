//! `start`, `overflow`, `max_length`, `scramble` and `usage_role`.

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, assert_rising, session, sorted};

const NEXT: &str = "next_business_id('n')";

#[test]
fn start_is_the_first_value_and_where_a_reset_returns_to() {
    let mut s = session();
    s.define("'zero', '{seq}', start => 0");
    assert_eq!(s.draw::<i64>("segid.next_id('zero')", 2), [0, 1]);
    s.define("'n', '{YYYY}-{seq}', reset => 'year', start => 500");
    let ids: Vec<String> =
        s.draw("next_business_id('n', on_date => make_date(2020 + i / 3, 1, 1))", 3);
    assert_eq!(ids, ["2020-500", "2020-501", "2021-500"]);
}

#[test]
fn a_cycle_returns_to_start_on_a_later_stamp() {
    let mut s = session();
    s.define("'n', '{YYYYMMDDHH24MISS}{seq:1}', start => 7");
    let ids: Vec<String> = s.draw(NEXT, 7);
    assert_eq!(ids.iter().map(|id| &id[14..]).collect::<String>(), "7897897");
    assert_rising(&ids);
}

#[test]
fn a_counter_widens_and_no_digit_is_cut_off() {
    let mut s = session();
    s.define("'n', 'A{seq:2}Z', start => 98");
    assert_eq!(s.draw::<String>(NEXT, 4), ["A98Z", "A99Z", "A100Z", "A101Z"]);
}

#[test]
fn a_counter_that_may_not_widen_gives_its_last_value_and_then_an_error() {
    let mut s = session();
    for (name, options) in
        [("plain", ""), ("cached", ", cache => 7"), ("gapless", ", gapless => true")]
    {
        s.define(&format!("'{name}', '{{seq:2}}', overflow => 'error'{options}"));
        let call = format!("next_business_id('{name}')");
        assert_eq!(s.draw::<String>(&call, 99)[98], "99");
        s.refuses(&call, "2200H", name);
        s.refuses(&call, "2200H", "99");
    }
}

#[test]
fn a_counter_ends_at_the_largest_bigint() {
    let mut s = session();
    for (name, options) in
        [("plain", ""), ("cached", ", cache => 7"), ("gapless", ", gapless => true")]
    {
        s.define(&format!("'{name}', '{{seq}}', start => {}{options}", i64::MAX - 1));
        let call = format!("segid.next_id('{name}')");
        assert_eq!(s.draw::<i64>(&call, 2), [i64::MAX - 1, i64::MAX]);
        s.refuses(&call, "2200H", name);
    }
}

#[test]
fn the_default_overflow_follows_the_format() {
    let mut s = session();
    let cases = [
        ("'{YYYYMMDDHH24MISS}{seq:3}'", "cycle"),
        ("'{YYYYMMDDHH24MISS}{seq:3}{luhn}', scramble => true", "cycle"),
        ("'{YYYYMMDDHH24MISS}{seq:3}', gapless => true", "widen"),
        ("'{YYYYMMDDHH24MISS}{seq:3}', reset => 'day'", "widen"),
        ("'{YYYYMMDDHH24MISS}{seq}'", "widen"),
        ("'{YYYYMMDDHH24MI}{seq:3}'", "widen"),
        ("'{seq:3}{gs1}'", "error"),
        ("'{seq:3}', scramble => true", "error"),
    ];
    for (n, (arguments, overflow)) in cases.into_iter().enumerate() {
        s.define(&format!("'n{n}', {arguments}"));
        s.gives(&format!("overflow FROM segid.generators WHERE name = 'n{n}'"), overflow);
        if overflow != "cycle" {
            s.refuses(
                &format!("segid.create_generator('x', {arguments}, overflow => 'cycle')"),
                "22023",
                "cycle",
            );
        }
    }
}

#[test]
fn an_option_out_of_range_or_at_odds_with_another_is_refused() {
    let mut s = session();
    for (arguments, value) in [
        ("'{seq}', start => -1", "-1"),
        ("'{seq:2}', start => 100, overflow => 'error'", "100"),
        ("'{seq}', step => 0", "0"),
        ("'{seq}', step => 1000000001", "1000000001"),
        ("'{seq}', cache => 0", "0"),
        ("'{seq}', cache => 1000001", "1000001"),
        ("'{seq}', max_length => -5", "-5"),
        ("'{seq}', fiscal_start_month => 13", "13"),
        ("'{seq}', reset => 'yearly'", "yearly"),
        ("'{seq}', overflow => 'wrap'", "wrap"),
        ("'{seq}', time_zone => 'Mars/Olympus'", "Mars/Olympus"),
        ("'{seq}', gapless => true, cache => 2", "cache"),
        ("'{seq}', scramble => true", "scramble"),
        ("'{seq:3}', scramble => true, overflow => 'widen'", "widen"),
        ("'{scope}-{seq}', scoped => false", "scoped"),
    ] {
        s.refuses(&format!("segid.create_generator('n', {arguments})"), "22023", value);
    }
}

#[test]
fn keywords_and_zones_are_taken_as_people_type_them() {
    let mut s = session();
    s.define(
        "'n', '{FY}-{seq:3}', reset => ' Fiscal Year ', overflow => 'ERROR ',
         time_zone => ' europe/berlin'",
    );
    s.gives("reset, overflow, time_zone FROM segid.generators", "fiscal_year|error|Europe/Berlin");
}

#[test]
fn an_id_longer_than_max_length_is_an_error() {
    let mut s = session();
    s.define("'n', 'é{seq}', max_length => 2, start => 9");
    s.gives(NEXT, "é9");
    s.refuses(NEXT, "22001", "é10");
    s.define("'number', '{seq}', max_length => 1, start => 9");
    s.gives("segid.next_id('number')", "9");
    s.refuses("segid.next_id('number')", "22001", "10");
    s.define("'scoped', '{scope}-{seq}', max_length => 5");
    s.refuses("next_business_id('scoped', 'ABCD')", "22001", "ABCD-1");
    s.refuses(
        "segid.create_generator('long', 'INV-{seq:5}', max_length => 8)",
        "22001",
        "INV-00001",
    );
}

#[test]
fn scrambling_issues_every_value_once_in_an_order_of_its_own_per_scope_and_period() {
    let mut s = session();
    s.define(
        "'n', '{YYYY}{seq:3}', scramble => true, scoped => true, reset => 'year',
         start => 100, step => 900",
    );
    let orders = [("a", 2020), ("b", 2020), ("a", 2021)].map(|(scope, year)| {
        let call = format!("segid.next_id('n', '{scope}', '{year}-06-01') % 1000");
        let values: Vec<i64> = s.draw(&call, 900);
        s.refuses(&call, "2200H", "n");
        let neighbours = values.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) == 1);
        assert!(neighbours.count() < 30, "{values:?}");
        assert!(sorted(values.clone()).into_iter().eq(100..=999));
        values
    });
    assert_no_duplicates(orders);
}

#[test]
fn each_generator_scrambles_with_a_key_of_its_own() {
    let mut s = session();
    assert_no_duplicates(["a", "b"].map(|name| {
        let sample = s.define(&format!("'{name}', '{{seq:12}}', scramble => true"));
        s.gives(&format!("next_business_id('{name}')"), &sample);
        sample
    }));
}

#[test]
fn only_members_of_the_usage_role_may_draw() {
    let db = Database::new();
    let [role, user] = ["Clerks", "ann"].map(|name| format!("{name}_{}", db.name()));
    let mut admin = db.connect();
    admin.run(&format!(r#"CREATE ROLE "{role}"; CREATE ROLE {user} LOGIN"#));
    admin.define(&format!("'n', '{{seq}}', usage_role => '{role}'"));
    admin.refuses("segid.create_generator('m', usage_role => 'nobody')", "42704", "nobody");

    let mut s = db.connect_as(&user);
    for call in [NEXT, "segid.next_id('n')", "segid.reserve('n', 2)"] {
        let error = s.refuses(call, "42501", "n");
        assert!(error.to_string().contains(&role), "{error}");
    }
    admin.run(&format!(r#"GRANT "{role}" TO {user}"#));
    s.gives(NEXT, "1");
    admin.run(&format!(r#"REVOKE "{role}" FROM {user}"#));
    s.refuses(NEXT, "42501", "n");
    admin.run("SELECT segid.alter_generator('n', usage_role => '')");
    s.gives(NEXT, "2");
}
