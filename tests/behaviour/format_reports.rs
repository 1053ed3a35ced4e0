//! Faults in formats that users of other numbering tools have reported.

use segid_tests::Cluster;

use crate::checks::{Checks, session};

/// The first ID of a new generator on this day.
fn first_id(definition: &str, day: &str) -> String {
    let mut s = session();
    s.define(&format!("'n', {definition}"));
    s.one(&format!("SELECT next_business_id('n', on_date => '{day}')"))
}

/// The hint of the refusal that a format gets.
fn hint(format: &str) -> String {
    session().refuses(&format!("segid.create_generator('n', '{format}')"), "22023", format).hint
}

#[test]
fn four_ds_get_a_refusal_that_names_the_day_of_the_year() {
    assert!(hint("{YYYY}{DDDD}-{seq}").contains("{DDD}"));
}

#[test]
fn a_placeholder_of_odoo_gets_a_refusal_that_names_the_field() {
    assert!(hint("INV/%(range_year)s/{seq}").contains("{FY}"));
}

#[test]
fn february_is_in_the_fourth_quarter_of_a_year_from_april() {
    let definition = "'Q{FQ}-{FY}/{FY_END:2}-{seq}', fiscal_start_month => 4";
    assert_eq!(first_id(definition, "2013-02-01"), "Q4-2012/13-1");
}

#[test]
fn a_monthly_series_can_show_the_name_of_the_month() {
    let definition = "'{YY}{MON}_BR01_{seq:5}', reset => 'month'";
    assert_eq!(first_id(definition, "2026-07-15"), "26JUL_BR01_00001");
}

#[test]
fn a_letter_number_can_show_a_roman_month() {
    assert_eq!(first_id("'{seq:3}/{RM}/{YYYY}'", "2018-07-15"), "001/VII/2018");
}

#[test]
fn a_daily_series_can_show_the_day_of_the_year() {
    assert_eq!(first_id("'{YY}{DDD}-{seq:3}', reset => 'day'", "2025-04-18"), "25108-001");
}

#[test]
fn an_integer_column_takes_an_id_that_begins_with_a_short_year() {
    let mut s = session();
    s.define("'n', '{YY}{seq:3}'");
    s.run(
        "CREATE TABLE t (no int, day date); SELECT segid.attach('n', 't', 'no', date_col => 'day')",
    );
    assert_eq!(s.text("INSERT INTO t (day) VALUES ('2023-03-01') RETURNING no"), "23001");
    assert_eq!(s.error("INSERT INTO t (day) VALUES ('2009-03-01')").code, "22023");
}

#[test]
fn a_creditor_reference_has_the_right_check_digits() {
    assert_eq!(first_id("'RF{check:rf}{seq}', start => 1000071", "today"), "RF741000071");
}

#[test]
fn a_belgian_structured_reference_has_the_right_check_digits() {
    let definition = "'+++{seq:###/####/###}{check:ogm}+++', start => 120330001";
    assert_eq!(first_id(definition, "today"), "+++012/0330/00146+++");
}

#[test]
fn a_sample_code_carries_into_its_letters() {
    let mut s = session();
    s.define("'n', '{seq:@@###}', start => 999");
    assert_eq!(s.draw::<String>("next_business_id('n')", 2), ["AA999", "AB000"]);
}

#[test]
fn the_draw_after_a_granted_range_names_the_range() {
    let mut s = session();
    s.define("'n', 'B01{seq:8}', max_value => 50");
    assert_eq!(s.draw::<String>("next_business_id('n')", 50)[49], "B0100000050");
    s.refuses("next_business_id('n')", "2200H", "1 to 50");
}

#[test]
fn tickets_that_show_no_date_start_from_one_each_day() {
    let cluster = Cluster::builder().clock_at("2027-03-01 20:00:00").start();
    let mut s = cluster.create_database().connect();
    s.define("'n', '{seq:3}', reset => 'day', allow_repeats => true");
    assert_eq!(s.draw::<String>("next_business_id('n')", 2), ["001", "002"]);
    cluster.clock().set("2027-03-02 08:00:00");
    s.gives("next_business_id('n')", "001");
}

/// The first UUID is the example in RFC 9562.
#[test]
fn the_time_in_a_version_7_uuid_can_be_read() {
    let mut s = session();
    s.gives("segid.uuid_time('017F22E2-79B0-7CC3-98C4-DC0C0C07398F')", "2022-02-22 19:22:22+00");
    s.gives("segid.uuid_time(gen_random_uuid()) IS NULL", "t");
}
