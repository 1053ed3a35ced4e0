//! `allow_repeats`.

use segid_tests::Database;

use crate::checks::{Checks, race, session, sorted};

#[test]
fn nothing_repeats_without_the_option() {
    let mut s = session();
    for definition in [
        "'A{seq:3}', reset => 'day'",
        "'{Y}-{seq}', reset => 'year'",
        "'{seq:2}', overflow => 'cycle'",
    ] {
        let error = s.refuses(&format!("segid.create_generator('n', {definition})"), "22023", "");
        assert!(error.hint.contains("allow_repeats"), "{error}");
        s.define(&format!("'n', {definition}, allow_repeats => true"));
        s.run("SELECT segid.drop_generator('n')");
    }
}

#[test]
fn a_counter_with_no_timestamp_cycles_through_its_whole_range() {
    let db = Database::new();
    let mut s = db.connect();
    s.define(
        "'n', '{seq}', start => 3, max_value => 7, overflow => 'cycle', allow_repeats => true",
    );
    assert_eq!(s.draw::<i64>("segid.next_id('n')", 7), [3, 4, 5, 6, 7, 3, 4]);
    s.gives("next_value FROM segid.status", "5");
    let ids = sorted(race::<i64>(&db, "segid.next_id('n')", 5, 100));
    assert!(ids.into_iter().eq((3..=7).flat_map(|value| [value; 100])));
    s.refuses("segid.advance('n', 5)", "55000", "cycles");
    s.refuses("segid.reserve('n', 2)", "55000", "cycles");
}

#[test]
fn reserve_and_draws_share_the_counter_of_a_period_that_is_not_shown() {
    let mut s = session();
    s.define("'n', '{seq}', reset => 'year', allow_repeats => true");
    s.gives("first, last FROM segid.reserve('n', 10)", "1|10");
    s.gives("segid.next_id('n')", "11");
}

#[test]
fn an_id_that_hides_its_period_moves_no_counter_and_is_not_audited() {
    let mut s = session();
    s.define("'n', 'A{seq:3}', reset => 'day', allow_repeats => true, gapless => true");
    s.run("CREATE TABLE t (no text, day date)");
    s.run("SELECT segid.attach('n', 't', 'no', date_col => 'day', supplied => 'follow')");
    s.run(
        "INSERT INTO t VALUES (NULL, '2026-01-01'), ('A500', '2026-01-01'), (NULL, '2026-01-01')",
    );
    s.run("INSERT INTO t VALUES (NULL, '2026-01-02')");
    s.gives("string_agg(no, ' ' ORDER BY day, no) FROM t", "A001 A002 A500 A001");
    s.gives("counter, issued_at FROM segid.parse('n', 'a002')", "2|");
    s.refuses("segid.adopt('n', 't', 'no')", "55000", "period");
    s.refuses("segid.audit('n')", "55000", "period");
}
