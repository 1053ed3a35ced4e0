//! `max_value`.

use segid_tests::Database;

use crate::checks::{Checks, race, session, sorted};

#[test]
fn clients_use_up_a_range_and_get_nothing_beyond_it() {
    for option in ["step => 7", "gapless => true", "scramble => true, overflow => 'error'"] {
        let db = Database::new();
        let mut s = db.connect();
        s.define(&format!("'n', '{{seq:3}}', start => 101, max_value => 500, {option}"));
        let ids = sorted(race::<i64>(&db, "segid.next_id('n')", 4, 100));
        assert!(ids.into_iter().eq(101..=500), "{option}");
        s.refuses("segid.next_id('n')", "2200H", "101 to 500");
    }
}

#[test]
fn status_reserve_and_advance_follow_the_range() {
    let mut s = session();
    s.define("'n', '{seq}', max_value => 50");
    s.gives("first, last FROM segid.reserve('n', 20)", "1|20");
    s.gives("round(pct_used) FROM segid.status", "40");
    s.refuses("segid.reserve('n', 31)", "2200H", "50");
    s.refuses("segid.advance('n', 51)", "22023", "51");
    s.gives("segid.next_id('n')", "21");
}

#[test]
fn a_range_can_be_shortened_replaced_and_lifted() {
    let mut s = session();
    s.define("'n', '{seq}', max_value => 50");
    s.gives("segid.next_id('n')", "1");
    s.run("SELECT segid.alter_generator('n', max_value => 2)");
    s.gives("segid.next_id('n')", "2");
    s.refuses("segid.next_id('n')", "2200H", "1 to 2");
    s.run("SELECT segid.alter_generator('n', start => 901, max_value => 901)");
    s.gives("segid.next_id('n')", "901");
    s.refuses("segid.next_id('n')", "2200H", "901 to 901");
    s.run("SELECT segid.alter_generator('n', max_value => 0)");
    s.gives("segid.next_id('n') > 901", "t");
}

#[test]
fn the_range_of_a_scrambled_counter_cannot_change() {
    let mut s = session();
    s.define("'n', '{seq:3}', max_value => 50, scramble => true");
    s.run("SELECT next_business_id('n')");
    s.refuses("segid.alter_generator('n', max_value => 60)", "55000", "max_value");
}

#[test]
fn a_range_must_hold_its_start_and_fit_a_counter_that_cannot_widen() {
    let mut s = session();
    for options in ["start => 2000", "overflow => 'error'"] {
        let create =
            format!("segid.create_generator('n', '{{seq:3}}', max_value => 1000, {options})");
        s.refuses(&create, "22023", "max_value");
    }
}
