//! IDs that were drawn under a definition that was rolled back do not come back.

use segid_tests::{Session, assert_no_duplicates};

use crate::checks::{Checks, session};

const DRAW: &str = "next_business_id('n')";

/// Runs `change`, draws, and rolls both back.
fn try_out(s: &mut Session, change: &str, draw: &str, count: usize) -> Vec<String> {
    s.run(&format!("BEGIN; SELECT segid.{change}"));
    let ids = s.draw(draw, count);
    s.run("ROLLBACK");
    ids
}

#[test]
fn the_sample_is_the_first_id_and_the_audit_explains_the_jump() {
    // The lock sends the second draw to the fallback, which leaves no counter behind.
    for lock in ["", "; LOCK segid.segments"] {
        let mut s = session();
        let lost = try_out(&mut s, &format!("create_generator('n', 'I-{{seq:4}}'){lock}"), DRAW, 1);
        assert_eq!(lost, ["I-0001"]);
        let sample = s.text("SELECT segid.create_generator('n', 'I-{seq:4}', gapless => true)");
        s.run("CREATE TABLE invoices (no text); SELECT segid.attach('n', 'invoices', 'no')");
        s.gives("segid.peek('n')", &sample);
        assert_eq!(s.text("INSERT INTO invoices DEFAULT VALUES RETURNING no"), sample);
        let first: i64 = sample[2..].parse().unwrap();
        assert!(first > 1, "{sample}");
        s.gives("first, last, finding FROM segid.audit('n')", &format!("1|{}|skipped", first - 1));
    }
}

#[test]
fn the_audit_explains_the_jump_of_a_definition_that_is_restored() {
    let (mut source, mut s) = (session(), session());
    source.define("'n', 'I-{seq:4}', gapless => true");
    try_out(&mut s, "create_generator('n', 'I-{seq:4}')", DRAW, 1);
    s.run(&source.text("SELECT * FROM segid.dump_generators()"));
    s.run("CREATE TABLE invoices (no text); SELECT segid.attach('n', 'invoices', 'no')");
    let first = s.text("INSERT INTO invoices DEFAULT VALUES RETURNING no");
    let first: i64 = first[2..].parse().unwrap();
    s.gives("first, last, finding FROM segid.audit('n')", &format!("1|{}|skipped", first - 1));
}

#[test]
fn counters_that_a_new_generator_cannot_use_are_not_in_its_audit() {
    let mut s = session();
    try_out(&mut s, "create_generator('n', 'A{YYYY}-{seq}', reset => 'year')", DRAW, 1);
    s.gives("segid.create_generator('n', 'B{seq}', gapless => true)", "B1");
    s.run("CREATE TABLE t (no text); SELECT segid.attach('n', 't', 'no')");
    s.run("INSERT INTO t DEFAULT VALUES");
    s.gives("no, (SELECT count(*) FROM segid.audit('n')) FROM t", "B1|0");
}

#[test]
fn a_generator_that_is_created_again_with_another_reset_repeats_nothing() {
    let draw = "next_business_id('n', on_date => '2024-04-05')";
    for (first, second) in [("never", "month"), ("month", "never"), ("month", "year")] {
        let create = |reset| format!("create_generator('n', '{{YYYYMM}}-{{seq}}', '{reset}')");
        let mut s = session();
        let mut ids = try_out(&mut s, &create(first), draw, 100);
        s.run(&format!("SELECT segid.{}", create(second)));
        ids.extend(s.draw::<String>(draw, 100));
        assert_no_duplicates(ids);
    }
}

#[test]
fn a_scrambled_generator_that_is_created_again_repeats_nothing() {
    let create = "create_generator('n', '{seq:3}', scramble => true)";
    let mut s = session();
    let mut ids = try_out(&mut s, create, DRAW, 300);
    s.refuses("segid.create_generator('n', '{seq:3}')", "55000", "rolled back");
    s.run(&format!("SELECT segid.{create}"));
    ids.extend(s.draw::<String>(DRAW, 300));
    assert_no_duplicates(ids);
}

#[test]
fn a_series_that_was_rolled_back_goes_on_when_a_later_alteration_reaches_its_format() {
    for first_restarts in [true, false] {
        let mut s = session();
        s.define("'n', 'A{seq}'");
        s.draw::<String>(DRAW, 10);
        let change = format!("alter_generator('n', 'B{{seq}}', restart => {first_restarts})");
        let mut ids = try_out(&mut s, &change, DRAW, 50);
        ids.extend(s.draw::<String>(DRAW, 200));
        s.gives("segid.alter_generator('n', 'C{seq}', restart => true)", "C1");
        s.gives(DRAW, "C1");
        s.run("SELECT segid.alter_generator('n', 'B{seq}', restart => true)");
        let next = s.text("SELECT segid.peek('n')");
        ids.extend(s.draw::<String>(DRAW, 100));
        assert_eq!(ids[250], next);
        assert_no_duplicates(ids);
    }
}

#[test]
fn a_scope_whose_new_series_was_rolled_back_repeats_nothing() {
    let (change, draw) =
        ("alter_scope('n', 'a', 'B{seq}', restart => true)", "next_business_id('n', 'a')");
    let mut s = session();
    s.define("'n', 'A{seq}', scoped => true");
    s.gives(draw, "A1");
    let mut ids = try_out(&mut s, change, draw, 50);
    s.run(&format!("SELECT segid.{change}"));
    ids.extend(s.draw::<String>(draw, 50));
    assert_no_duplicates(ids);
    s.gives("next_business_id('n', 'b')", "A1");
}

#[test]
fn a_format_that_could_give_such_an_id_from_another_value_is_refused_until_it_is_forgotten() {
    let mut s = session();
    assert_eq!(try_out(&mut s, "create_generator('n', 'X1{seq}')", DRAW, 1), ["X11"]);
    s.refuses("segid.create_generator('n', 'X{seq}')", "55000", "X1{seq}");
    s.gives("segid.forget_rolled_back('n')", "t");
    s.gives("segid.forget_rolled_back('n')", "f");
    let sample = s.define("'n', 'X{seq}'");
    s.gives(DRAW, &sample);
}

#[test]
fn a_gapless_series_skips_what_was_drawn_while_a_rolled_back_transaction_had_gaps_on() {
    let mut s = session();
    s.define("'n', 'I-{seq}', gapless => true");
    s.run("CREATE TABLE t (no text); SELECT segid.attach('n', 't', 'no')");
    s.run("INSERT INTO t DEFAULT VALUES");
    let lost = try_out(&mut s, "alter_generator('n', gapless => false)", DRAW, 3);
    assert_eq!(lost, ["I-2", "I-3", "I-4"]);
    s.gives("next_value FROM segid.status", "5");
    assert_eq!(s.text("INSERT INTO t DEFAULT VALUES RETURNING no"), "I-5");
    s.gives("first, last, finding FROM segid.audit('n')", "2|4|skipped");
}

#[test]
fn a_dropped_counter_or_scope_starts_afresh_whatever_was_rolled_back() {
    for drop in ["drop_counter('n', 'a')", "drop_scope('n', 'a')"] {
        let (mut s, draw) = (session(), "next_business_id('n', 'a')");
        s.define("'n', '{seq}', scoped => true");
        try_out(&mut s, "advance('n', 100, 'a')", draw, 5);
        s.gives(&format!("segid.{drop}"), "t");
        s.gives(draw, "1");
    }
}

#[test]
fn many_rolled_back_draws_of_one_counter_leave_one_reservation() {
    let mut s = session();
    let ids = (0..30).flat_map(|_| try_out(&mut s, "create_generator('n', '{seq}')", DRAW, 40));
    assert_no_duplicates(ids.collect::<Vec<_>>());
    s.wait_for("SELECT count(*) = 1 FROM segid.reservations");
}

#[test]
fn a_cycling_generator_that_is_created_again_uses_no_time_that_was_borrowed() {
    let create = "create_generator('n', '{YYYYMMDDHH24MISS}{seq:2}')";
    let mut s = session();
    let mut ids = try_out(&mut s, create, DRAW, 300);
    s.run(&format!("SELECT segid.{create}"));
    ids.extend(s.draw::<String>(DRAW, 150));
    assert_no_duplicates(ids);
}

#[test]
fn a_generator_in_use_draws_on_after_its_drop_and_replacement_were_rolled_back() {
    let mut s = session();
    s.define("'n', 'X{seq:6}'");
    let mut ids: Vec<String> = s.draw(DRAW, 1);
    let replace = "drop_generator('n'), segid.create_generator('n', 'X{seq:6}', scramble => true)";
    try_out(&mut s, replace, DRAW, 1);
    ids.extend(s.draw::<String>(DRAW, 100));
    assert_no_duplicates(ids);
}

#[test]
fn a_transaction_that_has_rewritten_the_reservations_must_commit_before_it_draws() {
    let mut s = session();
    s.define("'n', '{seq}'");
    for rewrite in ["REINDEX TABLE segid.reservations", "TRUNCATE segid.reservations"] {
        s.run(&format!("BEGIN; {rewrite}"));
        s.refuses(DRAW, "55000", "segid.reservations");
        s.run("ROLLBACK");
    }
    s.gives(DRAW, "1");
}

#[test]
fn scopes_and_the_fiscal_year_are_part_of_how_ids_look() {
    let mut s = session();
    let scoped = "create_generator('n', 'S{seq:3}', scramble => true, scoped => true)";
    try_out(&mut s, scoped, "next_business_id('n', 'a')", 1);
    s.refuses("segid.create_generator('n', 'S{seq:3}', scramble => true)", "55000", "rolled back");

    let create =
        |month| format!("'f', '{{FY}}-{{MM}}-{{seq}}', 'month', fiscal_start_month => {month}");
    let draw = |date| format!("next_business_id('f', on_date => '{date}')");
    let mut ids =
        try_out(&mut s, &format!("create_generator({})", create(4)), &draw("2026-02-10"), 1);
    s.define(&create(1));
    ids.push(s.text(&format!("SELECT {}", draw("2025-02-10"))));
    assert!(ids.iter().all(|id| id.starts_with("2025-02-")), "{ids:?}");
    assert_no_duplicates(ids);
}

#[test]
fn only_counters_that_could_show_the_same_ids_are_moved() {
    let mut s = session();
    let draw = |date| format!("next_business_id('n', on_date => '{date}')");
    try_out(&mut s, "create_generator('n', '{YYYY}-{seq}')", &draw("2024-05-05"), 1);
    s.define("'n', '{YYYY}-{seq}', 'year', gapless => true");
    s.gives(&format!("{}, {} = '2024-1'", draw("2025-01-01"), draw("2024-01-01")), "2025-1|f");

    try_out(&mut s, "create_generator('g', 'G{seq}')", "next_business_id('g')", 1);
    s.gives("segid.create_generator('g', 'H{seq}', gapless => true)", "H1");
    s.gives("next_business_id('g')", "H1");
}

#[test]
fn a_counter_that_an_earlier_release_left_behind_goes_on_and_is_explained() {
    let mut s = session();
    s.run("INSERT INTO segid.segments (name, max_id) VALUES ('n', 32)");
    s.gives("segid.create_generator('n', 'I-{seq:4}', gapless => true)", "I-0033");
    s.run("CREATE TABLE t (no text); SELECT segid.attach('n', 't', 'no')");
    assert_eq!(s.text("INSERT INTO t DEFAULT VALUES RETURNING no"), "I-0033");
    s.gives("first, last, finding FROM segid.audit('n')", "1|32|skipped");
}

#[test]
fn a_catalog_column_of_the_wrong_type_is_an_error_and_not_a_default() {
    let mut s = session();
    s.define("'n', '{seq}', max_value => 2");
    s.run("ALTER TABLE segid.generators ALTER max_value TYPE numeric");
    s.refuses(DRAW, "55000", "max_value");
    s.run("ALTER TABLE segid.generators ALTER max_value TYPE bigint");
    s.gives(DRAW, "1");
    s.run("ALTER TABLE segid.segments ALTER max_id TYPE numeric");
    s.refuses("* FROM segid.status", "55000", "max_id");
}
