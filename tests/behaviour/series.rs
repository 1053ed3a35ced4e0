//! Alterations that end a series or lengthen its periods, and what becomes of the counters.

use segid_tests::{Database, Session};

use crate::checks::{Checks, session};

fn alter(arguments: &str) -> String {
    format!("segid.alter_generator('n', {arguments})")
}

fn change(s: &mut Session, arguments: &str) {
    s.run(&format!("SELECT {}", alter(arguments)));
}

fn this_year(s: &mut Session) -> String {
    s.text("SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY')")
}

#[test]
fn a_series_gains_a_year_and_a_reset_and_counts_on() {
    let mut s = session();
    s.define("'n', 'INV-{seq:4}'");
    s.gives("next_business_id('n')", "INV-0001");
    change(&mut s, "'INV-{YYYY}-{seq:4}', reset => 'year'");
    let year = this_year(&mut s);
    s.gives("next_business_id('n')", &format!("INV-{year}-0002"));
    s.gives("next_business_id('n', on_date => '2020-01-01')", "INV-2020-0001");
    s.gives("segid.is_valid('n', 'inv-0001'), (segid.parse('n', 'INV-0001')).counter", "t|1");
}

#[test]
fn a_monthly_series_stops_resetting_and_goes_on_from_its_highest_month() {
    let mut s = session();
    s.define("'n', 'AC-{YYYYMM}-{seq:3}', reset => 'month'");
    s.draw::<String>("next_business_id('n', on_date => '2024-03-05')", 2);
    s.draw::<String>("next_business_id('n', on_date => '2024-04-05')", 4);
    change(&mut s, "reset => 'never'");
    s.gives("next_business_id('n', on_date => '2024-04-20')", "AC-202404-005");
    s.gives("next_business_id('n', on_date => '2024-03-20')", "AC-202403-006");
    s.refuses(&alter("reset => 'month'"), "55000", "reset");
}

#[test]
fn a_week_that_straddles_two_months_raises_both() {
    let mut s = session();
    s.define("'n', '{YYYYMMDD}-{seq}', reset => 'week'");
    s.draw::<String>("next_business_id('n', on_date => '2024-05-01')", 3);
    change(&mut s, "reset => 'month'");
    let on = |date| format!("next_business_id('n', on_date => '{date}')");
    s.gives(
        &["2024-04-30", "2024-05-01", "2024-06-01"].map(on).join(", "),
        "20240430-4|20240501-4|20240601-1",
    );
}

#[test]
fn turning_gapless_on_skips_nothing_that_was_only_reserved() {
    let mut s = session();
    s.define("'n', 'J-{seq:4}'");
    s.draw::<String>("next_business_id('n')", 3);
    change(&mut s, "gapless => true");
    s.gives("next_business_id('n')", "J-0004");
    change(&mut s, "gapless => false");
    s.gives("next_business_id('n')", "J-0005");
}

#[test]
fn values_that_a_cache_or_an_outside_writer_holds_are_not_taken_back() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'n', '{seq}', cache => 5");
    other.gives("segid.next_id('n')", "1");
    change(&mut s, "gapless => true, cache => 1");
    other.gives("segid.next_id('n')", "6");

    s.define("'m', '{seq}'");
    s.gives("segid.next_id('m')", "1");
    s.run("UPDATE segid.segments SET max_id = max_id + 10, version = version + 1 WHERE name = 'm'");
    s.run("SELECT segid.alter_generator('m', gapless => true)");
    s.gives("segid.next_id('m')", "43");
}

#[test]
fn no_value_repeats_while_gapless_goes_on_and_off_under_other_draws() {
    let db = Database::new();
    db.connect().define("'n', '{seq}', step => 100000");
    let drawn = db.concurrently(4, |client, s| {
        let mut ids: Vec<i64> = vec![];
        for round in 0..40 {
            if client == 0 {
                change(s, &format!("gapless => {}", round % 2 == 0));
            }
            ids.extend(s.draw::<i64>("segid.next_id('n')", 50));
        }
        ids
    });
    segid_tests::assert_no_duplicates(drawn.concat());
}

#[test]
fn a_restart_needs_a_new_format_and_rules_the_old_one_out_for_good() {
    let mut s = session();
    s.define("'n', 'A-{seq:3}'");
    s.draw::<String>("next_business_id('n')", 5);
    s.refuses(&alter("restart => true"), "55000", "format stays");
    s.refuses(&alter("'a-{seq:2}', restart => true"), "55000", "A-{seq:3}");
    change(&mut s, "'B-{seq:3}', restart => true, start => 0");
    s.gives("next_business_id('n')", "B-000");
    s.refuses(&alter("'A-{seq:3}'"), "55000", "A-111");
    s.run("SELECT segid.drop_counter('n')");
    s.refuses(&alter("'A-{seq:3}'"), "55000", "A-111");
}

#[test]
fn a_refusal_names_the_former_format_shows_an_id_of_both_and_changes_nothing() {
    let mut s = session();
    s.define("'n', 'X{seq:4}'");
    s.gives("next_business_id('n')", "X0001");
    let error = s.refuses(&alter("'X{YYMM}{seq:2}{luhn}', reset => 'month'"), "55000", "X{seq:4}");
    let id = error.message.rsplit('"').nth(1).unwrap();
    s.define("'other', 'X{YYMM}{seq:2}{luhn}'");
    s.gives(&format!("segid.is_valid('n', '{id}'), segid.is_valid('other', '{id}')"), "t|t");
    s.gives("next_business_id('n')", "X0002");
}

#[test]
fn formats_that_differ_only_in_the_middle_or_in_length_can_follow_each_other() {
    let mut s = session();
    s.define("'n', '{seq}-A-{YYYY}'");
    s.run("SELECT next_business_id('n')");
    change(&mut s, "'{seq}-B-{YYYY}'");
    change(&mut s, "'{seq:@@}', restart => true");
    s.gives("next_business_id('n')", "AB");
}

#[test]
fn a_count_that_the_new_format_cannot_hold_is_refused() {
    let mut s = session();
    s.define("'n', 'A{seq}', start => 500");
    s.run("SELECT next_business_id('n')");
    let narrow = "'B{YY}{seq:2}', reset => 'year', start => 1, overflow => 'error'";
    s.refuses(&alter(narrow), "55000", "500");
    s.gives("next_business_id('n')", "A501");
}

#[test]
fn a_prefix_that_was_created_by_mistake_gets_its_intended_format() {
    let mut s = session();
    s.run("SELECT next_business_id('SO')");
    s.run(
        "SELECT segid.alter_generator('SO', 'SO-{YYYY}-{seq:5}', reset => 'year', gapless => true)",
    );
    let year = this_year(&mut s);
    s.gives("next_business_id('SO')", &format!("SO-{year}-00002"));
}

#[test]
fn ids_drawn_after_a_longer_reset_do_not_come_back_if_that_is_rolled_back() {
    let mut s = session();
    s.define("'n', '{YYYYMM}-{seq}', reset => 'month'");
    let draw = "next_business_id('n', on_date => '2024-04-05')";
    let mut ids: Vec<String> = s.draw(draw, 1);
    s.run("BEGIN");
    change(&mut s, "reset => 'never'");
    ids.extend(s.draw::<String>(draw, 100));
    s.run("ROLLBACK");
    ids.extend(s.draw::<String>(draw, 100));

    // The draw for February finds its value in the segment that January's draws won.
    s.define("'m', '{YYYYMM}-{seq}', reset => 'month'");
    let [january, february] = ["01", "02"]
        .map(|month| format!("'m' || next_business_id('m', on_date => '2024-{month}-05')"));
    s.run(&format!("SELECT {january}; SELECT segid.advance('m', 100, on_date => '2024-01-05')"));
    s.run("BEGIN; SELECT segid.alter_generator('m', reset => 'never')");
    ids.extend([s.draw::<String>(&january, 2), s.draw(&february, 1)].concat());
    s.run("ROLLBACK");
    ids.extend(s.draw::<String>(&february, 200));
    segid_tests::assert_no_duplicates(ids);
}

#[test]
fn an_audit_follows_a_series_across_its_alterations() {
    let mut s = session();
    s.define("'n', 'A{YYYYMM}-{seq}', reset => 'month', gapless => true");
    s.run("CREATE TABLE t (no text, day date); SELECT segid.attach('n', 't', 'no', date_col => 'day')");
    let insert = |day: &str| format!("INSERT INTO t (day) SELECT {day} FROM generate_series(1, 3)");
    s.run(&[insert("date '2024-03-01'"), insert("date '2024-04-01'")].join(";"));
    change(&mut s, "reset => 'never'");
    s.run(&insert("date '2024-04-02'"));
    s.gives("count(*) FROM segid.audit('n')", "0");
    s.run("DELETE FROM t WHERE no = 'A202404-5'");
    s.gives("first, finding FROM segid.audit('n')", "5|deleted");

    change(&mut s, "'B-{seq}', restart => true");
    s.run(&[insert("current_date"), insert("current_date")].join(";"));
    s.run("SET session_replication_role = replica; DELETE FROM t WHERE no = 'B-5'; RESET ALL");
    s.gives("first, finding FROM segid.audit('n')", "5|deleted\n5|missing");
}

#[test]
fn adopt_reads_another_padding_and_a_suffix_and_prefers_an_exact_match() {
    let mut s = session();
    let mut adopt = |name: &str, format: &str, ids: &str| {
        s.define(&format!("'{name}', '{format}'"));
        s.run(&format!("CREATE TABLE {name} AS SELECT unnest('{{{ids}}}'::text[]) AS no"));
        s.run(&format!("SELECT segid.adopt('{name}', '{name}', 'no')"));
        s.text(&format!("SELECT next_business_id('{name}')"))
    };
    assert_eq!(adopt("padded", "{seq:9}", "000000098,99,100"), "000000101");
    assert_eq!(adopt("amended", "SI-{seq:4}", "SI-0031,SI-0032-1"), "SI-0033");
    assert_eq!(adopt("mixed", "SI-{seq:4}", "si-7/b,SI-00000040 (copy),SI-50x"), "SI-0041");
    assert_eq!(adopt("exact", "{seq:2}-1", "07-1,5-1-1"), "08-1");
}

#[test]
fn adopt_moves_past_a_value_beyond_max_value_since_that_can_be_raised() {
    let mut s = session();
    s.define("'n', '{seq}', max_value => 1000");
    s.run("CREATE TABLE t AS SELECT 1500 AS no; SELECT segid.adopt('n', 't', 'no')");
    change(&mut s, "max_value => 2000");
    s.gives("segid.next_id('n')", "1501");
}

#[test]
fn an_open_change_of_step_stalls_no_draw_and_another_generator_spoils_no_cache() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect_with("-c statement_timeout=20s"));
    s.define("'n', '{seq}', scoped => true, cache => 10");
    other.gives("segid.next_id('n', 'a')", "1");
    s.define("'unrelated', '{seq}'");
    s.run("SELECT segid.alter_scope('n', 'b', start => 5)");
    other.gives("segid.next_id('n', 'a')", "2");
    s.run("BEGIN");
    change(&mut s, "step => 7");
    assert_eq!(other.draw::<i64>("segid.next_id('n', 'c')", 500), Vec::from_iter(1..=500));
}

#[test]
fn twenty_thousand_generators_are_created_in_one_transaction() {
    let mut s = session();
    s.gives(
        "count(segid.create_generator('g' || i, '{seq}')) FROM generate_series(1, 20000) i",
        "20000",
    );
}
