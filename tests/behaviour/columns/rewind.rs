//! `segid.rewind`.

use segid_tests::Session;

use super::{Numbers, by_tenant, database};
use crate::checks::Checks;

const FOLLOW: &str = ", supplied => 'follow'";
const REWIND: &str = "segid.rewind('n')";

fn ten_invoices() -> Session {
    let mut s = database("'I-{seq:4}', gapless => true", FOLLOW).connect();
    s.run("INSERT INTO t SELECT generate_series(1, 10)");
    s
}

#[track_caller]
fn issues(s: &mut Session, id: &str) {
    assert_eq!(s.text("INSERT INTO t DEFAULT VALUES RETURNING no"), id);
}

#[test]
fn a_typo_whose_row_is_deleted_is_undone_and_the_journal_keeps_all_of_it() {
    let mut s = ten_invoices();
    s.run("DELETE FROM t WHERE key = 10");
    s.run("INSERT INTO t VALUES (11, 'I-0911'); DELETE FROM t WHERE key = 11");
    s.gives(REWIND, "10");
    issues(&mut s, "I-0011");
    s.finds("10|10|deleted");
    s.gives(
        "action, first, last FROM segid.journal WHERE first IS NOT NULL ORDER BY at",
        "deleted|10|10\nskipped|11|910\ndeleted|911|911\nrewind|11|911",
    );

    // The freed numbers are new ones: no entry explains them, and no jump ends at one.
    s.run("SELECT next_business_id('n'); INSERT INTO t SELECT generate_series(13, 911)");
    s.finds("10|10|deleted\n12|12|missing");
    s.refuses(REWIND, "55000", "911");
}

#[test]
fn it_stops_at_the_highest_number_that_a_row_holds_in_any_spelling_or_that_is_void() {
    let mut s = ten_invoices();
    s.run("INSERT INTO t VALUES (11, 'I-0911')");
    s.gives(REWIND, "911");
    s.run("UPDATE t SET no = 'I-40/b' WHERE key = 11; SELECT segid.void('n', 'I-0020', 'torn')");
    s.gives(REWIND, "40");
    s.run("DELETE FROM t WHERE key = 11");
    s.gives(REWIND, "20");
    issues(&mut s, "I-0021");
    s.finds("11|19|skipped\n20|20|void");
}

#[test]
fn jumps_are_undone_one_by_one_and_none_once_a_number_was_drawn_after_it() {
    let mut s = ten_invoices();
    s.refuses(REWIND, "55000", "10");
    s.run("SELECT segid.advance('n', 20); SELECT next_business_id('n')");
    s.refuses(REWIND, "55000", "21");
    s.run("SELECT segid.advance('n', 30); SELECT segid.advance('n', 40); SELECT segid.advance('n', 5)");
    s.run("BEGIN; SELECT next_business_id('n'); ROLLBACK");
    s.gives(&format!("{REWIND}, {REWIND}"), "30|21");
    s.refuses(REWIND, "55000", "21");
    s.run("SELECT segid.alter_generator('n', 'J-{seq:4}')");
    issues(&mut s, "J-0022");
}

#[test]
fn an_adoption_is_undone_only_while_its_table_can_be_read() {
    let mut s = ten_invoices();
    s.run("CREATE TABLE old AS SELECT unnest('{I-0011, I-0500}'::text[]) AS no");
    s.run("SELECT segid.adopt('n', 'old', 'no')");
    s.refuses(REWIND, "55000", "public.old");
    s.run(
        "UPDATE old SET no = 'I-0012' WHERE no = 'I-0500'; SELECT segid.attach('n', 'old', 'no')",
    );
    s.gives(REWIND, "12");
    issues(&mut s, "I-0013");
    s.finds("");
}

#[test]
fn it_moves_the_counter_of_one_scope_and_period() {
    let generator = "'{YYYY}-{seq}', reset => 'year', gapless => true, scoped => true";
    let mut s = database(generator, ", '{tenant}', 'day'").connect();
    let uuid = "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid";
    for scope in ["7", "'a'", uuid] {
        s.run(&format!(
            "SELECT segid.advance('n', 50, {scope}, '2024-06-01'), segid.advance('n', 50, {scope}, '2025-06-01')"
        ));
        s.gives(&format!("segid.rewind('n', {scope}, '2024-02-02')"), "0");
        s.gives(
            &format!("period, note ~ '^2025-1 to 2025-50: ' FROM segid.audit('n', {scope})"),
            "2025-01-01|t",
        );
    }
    s.refuses(REWIND, "22004", "scope");
}

#[test]
fn only_the_jump_of_a_gapless_counter_that_still_exists_can_be_undone() {
    let mut s = database("'N-{seq}'", "").connect();
    s.run("SELECT segid.advance('n', 50)");
    s.refuses(REWIND, "55000", "not gapless");
    s.run("SELECT segid.alter_generator('n', gapless => true)");
    s.refuses(REWIND, "55000", "50");

    let mut s = by_tenant("").connect();
    s.run("SELECT segid.advance('n', 2, 'a'); SELECT segid.drop_counter('n', 'a')");
    s.run("SELECT next_business_id('n', 'a'), next_business_id('n', 'a')");
    s.refuses("segid.rewind('n', 'a')", "55000", "2");
}

#[test]
fn a_jump_that_is_dated_ahead_of_the_clock_is_undone_only_once() {
    let mut s = ten_invoices();
    s.run("SELECT segid.advance('n', 12); UPDATE segid.journal_entries SET at = at + '1 hour'");
    s.gives(REWIND, "10");
    s.run("SELECT next_business_id('n'), next_business_id('n')");
    s.refuses(REWIND, "55000", "12");
    s.finds("11|12|missing");
}

#[test]
fn a_rewind_keeps_what_a_later_advance_or_adoption_was_to_pass() {
    for later in ["advance('n', 50)", "adopt('n', 'legacy', 'no')"] {
        let mut s = super::gapless("");
        s.run("CREATE TABLE legacy AS SELECT 'N-50' AS no; SELECT segid.advance('n', 900)");
        s.run(&format!("SELECT segid.{later}"));
        s.gives("segid.rewind('n')", "50");
    }
}

#[test]
fn a_jump_from_another_column_of_an_attached_table_cannot_be_rewound() {
    let mut s = super::gapless(", when_col => 'status'");
    s.run("INSERT INTO t (note) VALUES ('N-1'), ('N-2'); SELECT segid.adopt('n', 't', 'note')");
    s.refuses("segid.rewind('n')", "55000", "public.t");
}
