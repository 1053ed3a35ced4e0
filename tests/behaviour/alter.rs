//! `alter_generator` allows what cannot repeat an ID, and nothing else.

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, session};

const NEXT: &str = "next_business_id('n')";

#[test]
fn null_leaves_every_option_as_it_is() {
    let mut s = session();
    let sample = s.define(
        "'n', '{FY}/{scope}/{seq:4}', reset => 'fiscal_year', fiscal_start_month => 7, start => 5,
         time_zone => 'Asia/Tokyo', max_length => 20, step => 9, cache => 3, scramble => true,
         usage_role => 'postgres'",
    );
    let before = s.text("SELECT to_jsonb(g) - 'updated_at' FROM segid.generators g");
    s.gives("segid.alter_generator('n', NULL, step => NULL, usage_role => NULL)", &sample);
    s.gives("to_jsonb(g) - 'updated_at' FROM segid.generators g", &before);
}

#[test]
fn the_free_options_change_under_a_backend_that_has_drawn() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'n', '{seq:1}', start => 8");
    other.gives(NEXT, "8");
    s.gives("segid.alter_generator('n', overflow => 'error')", "8");
    other.gives(NEXT, "9");
    other.refuses(NEXT, "2200H", "n");

    s.run("SELECT segid.alter_generator('n', overflow => 'widen', max_length => 1)");
    other.refuses(NEXT, "22001", "");
    s.run("SELECT segid.alter_generator('n', max_length => 0, step => 5000, cache => 10)");
    let ids: Vec<i64> = other.draw("segid.next_id('n')", 100);
    assert!(ids[0] > 9, "{ids:?}");
    s.gives("max_id > 5000 FROM segid.segments", "t");
    assert_eq!(ids[99] - ids[0], 99);
    assert_no_duplicates([ids, s.draw("segid.next_id('n')", 100)].concat());
}

#[test]
fn a_change_that_could_repeat_an_id_is_refused_once_the_generator_was_drawn_from() {
    let mut s = session();
    let stamped = "'{YYYYMMDDHH24MISS}{seq:3}'";
    let cases = [
        ("'{YYYYMM}-{seq:3}'", "reset => 'month'", "reset"),
        ("'{FY}-{seq:3}', reset => 'fiscal_year'", "fiscal_start_month => 4", "fiscal_start_month"),
        ("'{seq:3}'", "scoped => true", "scoped"),
        ("'{seq:3}'", "scramble => true", "scramble"),
        ("'{seq:3}', scramble => true", "scramble => false", "scramble"),
        ("'{seq:3}', scramble => true", "start => 100", "start"),
        ("'{seq:3}', scramble => true", "format => '1{seq:2}'", "format"),
        ("'A1{seq}'", "format => 'A{seq}'", "format"),
        ("'A{seq}'", "format => 'a{seq}'", "format"),
        (stamped, "time_zone => 'America/Lima'", "time_zone"),
        (stamped, "overflow => 'widen'", "overflow"),
        (stamped, "gapless => true", "gapless"),
    ];
    for (n, (definition, change, option)) in cases.into_iter().enumerate() {
        s.define(&format!("'n{n}', {definition}"));
        let alter = format!("segid.alter_generator('n{n}', {change})");
        s.run(&format!("BEGIN; SELECT {alter}; ROLLBACK"));
        s.run(&format!("SELECT next_business_id('n{n}')"));
        s.refuses(&alter, "55000", option);
    }
}

#[test]
fn an_alteration_obeys_the_rules_of_creation() {
    let mut s = session();
    s.define("'n', '{YYYY}-{seq}', reset => 'year'");
    s.refuses("segid.alter_generator('n', 'X{seq}')", "22023", "X{seq}");
    s.refuses("segid.alter_generator('n', step => -3)", "22023", "-3");
    s.refuses("segid.alter_generator('n', usage_role => 'nobody')", "42704", "nobody");
    s.refuses("segid.alter_generator('n', max_length => 3)", "22001", "-1");
}

#[test]
fn a_new_prefix_or_padding_continues_the_count_and_old_ids_stay_readable() {
    let mut s = session();
    s.define("'n', 'OLD-{seq:2}', gapless => true");
    s.run(&format!("CREATE TABLE t (no text DEFAULT {NEXT}); INSERT INTO t DEFAULT VALUES"));
    for (format, sample) in [("OLD-{seq:4}", "OLD-0001"), ("NEW-{seq:4}", "NEW-0001")] {
        s.gives(&format!("segid.alter_generator('n', '{format}')"), sample);
        s.run("INSERT INTO t DEFAULT VALUES");
    }
    s.gives("no, counter FROM t, segid.parse('n', no)", "OLD-01|1\nOLD-0002|2\nNEW-0003|3");
    s.gives("* FROM segid.adopt('n', 't', 'no')", "3|0");
    s.gives("* FROM segid.gaps('n', 't', 'no')", "");
    s.refuses("segid.alter_generator('n', 'OLD-0{seq}')", "55000", "format");
}

#[test]
fn switching_gapless_on_and_off_repeats_nothing() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'n', '{seq}'");
    let mut ids: Vec<String> = vec![];
    for gapless in [true, false, true, false] {
        ids.extend(other.draw(NEXT, 5));
        s.run(&format!("SELECT segid.alter_generator('n', gapless => {gapless})"));
        ids.extend(s.draw(NEXT, 50));
    }
    assert_no_duplicates(ids);
}

#[test]
fn a_new_start_applies_to_new_counters_and_never_moves_one_back() {
    let mut s = session();
    s.define("'n', '{seq}', scoped => true, start => 100");
    s.gives("segid.next_id('n', 'old')", "100");
    s.run("SELECT segid.alter_generator('n', start => 5)");
    s.gives("segid.next_id('n', 'old') > 100, segid.next_id('n', 'new')", "t|5");
}

#[test]
fn a_format_may_gain_a_prefix_and_may_not_lose_its_scope() {
    let mut s = session();
    s.define("'n', '{YYYY}/{scope}/{seq}'");
    s.run("SELECT next_business_id('n', 'a')");
    s.gives("left(segid.alter_generator('n', 'A{YYYY}/{scope}/{seq}'), 1)", "A");
    s.refuses("segid.alter_generator('n', 'B{YYYY}/{seq}')", "55000", "format");
}
