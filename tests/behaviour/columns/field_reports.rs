//! Faults that users of other numbering tools have reported.

use super::{Numbers, database};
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
    let mut s = database(INVOICE, "").connect();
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
