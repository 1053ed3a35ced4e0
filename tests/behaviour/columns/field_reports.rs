//! Faults that users of other numbering tools have reported.

use super::{FOLLOW, Numbers, database};
use crate::checks::{Checks, session};

const INVOICE: &str = "'INV-{seq:4}', gapless => true";

/// Django's `full_clean()` and Alembic's comparison both evaluate a column's default.
#[test]
fn validation_finds_no_default_to_use_up() {
    let mut s = database(INVOICE, "").connect();
    s.gives("count(*) FROM pg_attrdef WHERE adrelid = 't'::regclass", "0");
    s.run("INSERT INTO t VALUES (1, DEFAULT); INSERT INTO t VALUES (2, '')");
    s.has("INV-0001 INV-0002");
}

#[test]
fn a_number_typed_by_hand_does_not_block_the_series() {
    let mut s = database(INVOICE, FOLLOW).connect();
    s.run("CREATE UNIQUE INDEX ON t (no); INSERT INTO t VALUES (1), (2)");
    s.run("INSERT INTO t VALUES (3, 'INV-0003')");
    assert_eq!(s.text("INSERT INTO t VALUES (4) RETURNING no"), "INV-0004");
}

#[test]
fn the_latest_invoice_is_deleted_with_who_and_when() {
    let mut s = database(INVOICE, "").connect();
    s.run("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE key = 2");
    s.finds("2|2|deleted");
    s.gives(
        "a.note = 'INV-0002: ' || to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')
                  || ' UTC, postgres: deleted from public.t'
         FROM segid.audit('n') a, segid.journal WHERE action = 'deleted'",
        "t",
    );
}

#[test]
fn numbers_that_advance_passed_over_are_skipped_and_not_missing() {
    for generator in [INVOICE, "'INV-{seq:4}'"] {
        let mut s = database(generator, "").connect();
        s.run("SELECT segid.advance('n', 30); INSERT INTO t VALUES (1)");
        s.has("INV-0031");
        s.finds("1|30|skipped");
    }
}

#[test]
fn each_pair_of_company_and_category_has_a_counter() {
    let mut s = session();
    s.define("'n', 'A{seq:3}', scoped => true");
    s.run(
        "CREATE TABLE t (key serial, no text, company int, category bigint);
         SELECT segid.attach('n', 't', 'no', scope_cols => '{company,category}');
         INSERT INTO t (company, category) VALUES (1, 11), (11, 1), (1, 11), (1, 2)",
    );
    s.has("A001 A001 A002 A001");
}

#[test]
fn a_task_that_moves_to_another_project_with_its_number_emptied_gets_the_next_one_there() {
    let scoped = format!("{INVOICE}, scoped => true");
    for at_commit in [false, true] {
        let options = format!(", '{{tenant}}', at_commit => {at_commit}");
        let mut s = database(&scoped, &format!("{options}{FOLLOW}")).connect();
        s.run("INSERT INTO t (key, tenant) VALUES (1, '1'), (2, '2'), (3, '2')");
        s.run("UPDATE t SET tenant = '2', no = NULL WHERE key = 1");
        s.has("INV-0003 INV-0001 INV-0002");
        s.gives("scope, first, finding FROM segid.audit('n')", "1|1|deleted");
        s.run(&format!("SELECT segid.attach('n', 't', 'no'{options}, supplied => 'refuse')"));
        s.fails("UPDATE t SET tenant = '1', no = NULL WHERE key = 1", "428C9");
    }
}

#[test]
fn a_row_that_is_redated_to_another_year_with_its_number_emptied_gets_one_of_that_year() {
    let yearly = "'{YYYY}-{seq}', 'year', gapless => true";
    let mut s = database(yearly, &format!(", date_col => 'day'{FOLLOW}")).connect();
    s.run("INSERT INTO t (key, day) VALUES (1, '2025-12-30'), (2, '2025-12-30')");
    s.run("UPDATE t SET no = NULL, day = day + key");
    s.has("2025-1 2026-1");
    s.finds("2|2|deleted");
}

#[test]
fn a_draft_with_a_placeholder_gets_its_number_when_it_is_posted() {
    let mut s = database(INVOICE, ", when_col => 'status', on_delete => 'refuse'").connect();
    s.run("ALTER TABLE t ALTER no SET NOT NULL, ADD UNIQUE (no)");
    s.run("INSERT INTO t VALUES (1, '(PROV1)'), (2, '(PROV2)'), (3, '(PROV3)')");
    s.run("UPDATE t SET no = '(NEW2)' WHERE key = 2; DELETE FROM t WHERE key = 3");
    s.run("UPDATE t SET status = 'posted' WHERE key = 1");
    s.has("INV-0001 (NEW2)");
    s.finds("");
    s.fails("UPDATE t SET status = NULL, no = '(PROV1)' WHERE key = 1", "428C9");
    s.fails("UPDATE t SET no = 'INV-0009' WHERE key = 2", "428C9");
    s.fails("INSERT INTO t (no, status) VALUES ('(PROV4)', 'posted')", "428C9");

    s.run("SELECT segid.attach('n', 't', 'no', when_col => 'status', supplied => 'follow')");
    s.run("INSERT INTO t VALUES (3, '(PROV3)')");
    s.run("UPDATE t SET status = 'posted', no = CASE key WHEN 3 THEN no END WHERE key > 1");
    s.has("INV-0001 INV-0002 (PROV3)");
}

#[test]
fn blanks_and_a_zero_that_no_id_can_be_mean_no_number() {
    let mut s = database(INVOICE, "").connect();
    s.run(r"INSERT INTO t VALUES (1, '  '), (2, E'\t\u00a0')");
    s.has("INV-0001 INV-0002");
    for (start, expected) in [(1, "1\n2"), (0, "0\n0")] {
        s.define(&format!("'from {start}', '{{seq}}', start => {start}"));
        s.run(&format!(
            "CREATE TEMP TABLE own (no int); SELECT segid.attach('from {start}', 'own', 'no')"
        ));
        assert_eq!(s.text("INSERT INTO own VALUES (0), (0) RETURNING no"), expected);
        s.run("DROP TABLE own");
    }
}

#[test]
fn a_year_that_two_digits_would_show_as_another_is_refused() {
    let mut s =
        database("'{YY}-{seq:4}', 'year', gapless => true", ", date_col => 'day'").connect();
    s.run(
        "INSERT INTO t (key, day) VALUES (1, '2026-01-01'), (2, '1970-01-01'), (3, '2069-12-31')",
    );
    for year in [2126, 1926, 2070] {
        s.fails(&format!("INSERT INTO t (day) VALUES ('{year}-01-01')"), "22008");
        s.refuses(
            &format!("next_business_id('n', on_date => '{year}-01-01')"),
            "22008",
            &year.to_string(),
        );
    }
    s.has("26-0001 70-0001 69-0001");
}
