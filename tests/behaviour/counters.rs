//! `advance` and `drop_counter`.

use segid_tests::Database;

use crate::checks::{Checks, session};

#[test]
fn a_counter_that_was_never_drawn_from_goes_on_from_where_it_is_advanced() {
    let mut s = session();
    for gapless in [false, true] {
        s.define(&format!("'{gapless}', '{{seq}}', gapless => {gapless}"));
        s.gives(&format!("segid.advance('{gapless}', 1000), segid.next_id('{gapless}')"), "t|1001");
    }
}

#[test]
fn values_already_reserved_are_passed_over_in_every_backend() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'n', '{seq}', step => 1000");
    other.gives("segid.next_id('n')", "1");
    s.run("SELECT segid.advance('n', 10)");
    other.gives("segid.next_id('n') > 10", "t");
}

#[test]
fn advance_never_moves_back_and_null_does_nothing() {
    let mut s = session();
    s.define("'n', '{seq}', gapless => true, start => 50");
    s.gives("segid.advance('n', NULL), segid.advance('n', 7), segid.next_id('n')", "f|f|50");
    for past in ["NULL", "50", "0", "-1", "'-9223372036854775808'"] {
        s.gives(&format!("segid.advance('n', {past})"), "f");
    }
    s.gives("segid.next_id('n')", "51");
}

#[test]
fn advance_moves_one_scope_and_period_only() {
    let mut s = session();
    s.define("'n', '{scope}/{YYYY}/{seq}', reset => 'year'");
    s.gives("segid.advance('n', 70, 'a', '2023-12-31')", "t");
    s.gives(
        "next_business_id('n', 'a', '2023-01-01'), next_business_id('n', 'a', '2024-01-01'),
         next_business_id('n', 'b', '2023-01-01')",
        "a/2023/71|a/2024/1|b/2023/1",
    );
    s.gives("segid.advance('n', 80, 'a'), right(next_business_id('n', 'a'), 3)", "t|/81");
    s.refuses("segid.advance('n', 90)", "22004", "n");
}

#[test]
fn advance_refuses_a_cycling_counter_and_a_value_beyond_the_last() {
    let mut s = session();
    s.define("'cycling'");
    s.refuses("segid.advance('cycling', 5)", "55000", "cycling");
    s.define("'n', '{seq:2}', overflow => 'error'");
    s.refuses("segid.advance('n', 100)", "22023", "100");
    s.gives("segid.advance('n', 99)", "t");
    s.refuses("next_business_id('n')", "2200H", "n");
    s.define("'wide', '{seq}'");
    s.gives(&format!("segid.advance('wide', {})", i64::MAX), "t");
    s.refuses("next_business_id('wide')", "2200H", "wide");
}

#[test]
fn a_dropped_counter_starts_afresh_and_the_others_go_on() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'n', '{scope}/{YYYY}/{seq}', reset => 'year', cache => 5");
    let draws =
        "next_business_id('n', 'a', '2023-01-01'), next_business_id('n', 'b', '2023-01-01')";
    other.gives(draws, "a/2023/1|b/2023/1");
    s.gives("segid.drop_counter('n', 'a', '2024-01-01')", "f");
    s.gives("segid.drop_counter('n', 'a', '2023-07-07')", "t");
    other.gives("next_business_id('n', 'a', '2023-01-01')", "a/2023/1");
    other.gives("next_business_id('n', 'b', '2023-01-01') <> 'b/2023/1'", "t");
}
