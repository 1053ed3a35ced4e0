//! `segid.audit` and `segid.void`.

use super::{GAPLESS, Numbers, UNSEEN, by_tenant, database, gapless};
use crate::checks::{Checks, session};

#[test]
fn audit_names_each_kind_of_fault_with_its_counter() {
    let generator = "'{YYYY}-{seq}', reset => 'year', scoped => true, gapless => true";
    let mut s = database(generator, ", '{tenant}', 'day'").connect();
    s.run("INSERT INTO t (key, tenant, day) SELECT i, 'a', date '2024-01-01' + i FROM generate_series(1, 9) i");
    s.finds("");
    s.run(&format!(
        "{UNSEEN}; DELETE FROM t WHERE key IN (2, 3, 9); UPDATE t SET day = '2024-01-01' WHERE key = 7;
         INSERT INTO t (no, tenant) VALUES ('2024-5', 'a'), ('2024-5', 'a'), ('typed', 'b'), ('', 'b')"
    ));
    s.gives(
        "* FROM segid.audit('n')",
        "b||||foreign|typed\na|2024-01-01|2|3|missing|2024-2 to 2024-3\n\
         a|2024-01-01|5|5|duplicate|2024-5\na|2024-01-01|7|7|out_of_order|2024-7\n\
         a|2024-01-01|9|9|missing|2024-9\n\
         b||||unnumbered|1 row in column \"no\" of public.t",
    );
}

#[test]
fn due_rows_without_a_number_are_counted_and_drafts_and_their_placeholders_are_not() {
    let mut s = by_tenant(", when_col => 'status', when_values => '{sent}'").connect();
    s.run(&format!(
        "{UNSEEN}; INSERT INTO t (no, tenant, status) VALUES (NULL, 'a', 'sent'), (NULL, 'b', 'sent'),
         ('', 'a', 'sent'), (NULL, 'a', 'draft'), ('(PROV1)', 'a', 'draft'), ('(PROV2)', 'a', 'sent')"
    ));
    s.gives(
        "scope, finding, split_part(note, ' of ', 1) FROM segid.audit('n')",
        "a|foreign|(PROV2)\na|unnumbered|2 rows in column \"no\"\nb|unnumbered|1 row in column \"no\"",
    );
    s.run("DELETE FROM t");
    s.gives(
        "scope, note FROM segid.journal WHERE action = 'deleted'",
        "a|(PROV2): deleted from public.t",
    );
}

#[test]
fn an_invoice_that_is_redated_to_another_year_is_in_the_wrong_period() {
    let generator = "'{YYYY}-{seq}', reset => 'year', gapless => true";
    let mut s = database(generator, ", date_col => 'day', supplied => 'follow'").connect();
    s.run("INSERT INTO t (key, day) VALUES (1, '2025-12-29'), (2, '2025-12-30')");
    for day in ["2026-01-05", "infinity"] {
        s.run(&format!("UPDATE t SET day = '{day}' WHERE key = 2"));
        s.gives("period, finding, note FROM segid.audit('n')", "2025-01-01|wrong_period|2025-2");
    }
}

#[test]
fn every_row_that_is_dated_on_a_day_before_an_earlier_number_is_out_of_order() {
    let mut s = gapless("");
    s.run("ALTER TABLE t ADD at timestamp; SELECT segid.attach('n', 't', 'no', date_col => 'at')");
    s.run(
        "INSERT INTO t (at) SELECT unnest('{2024-03-20 15:00, 2024-03-01, 2024-03-02, 2024-03-03,
                                           2024-03-20 09:00}'::timestamp[])",
    );
    s.gives("finding, note FROM segid.audit('n')", "out_of_order|N-2 to N-4");
}

#[test]
fn a_number_that_was_deleted_or_voided_and_is_in_a_row_again_is_reused() {
    let mut s = gapless(", supplied => 'follow'");
    s.run("INSERT INTO t VALUES (1), (2), (3); DELETE FROM t WHERE key < 3");
    s.run("SELECT segid.void('n', 'N-2', 'torn'); INSERT INTO t VALUES (4, 'N-1'), (5, 'N-2')");
    s.gives(
        "finding, regexp_replace(note, ': .*: ', ': ') FROM segid.audit('n')",
        "reused|N-1: deleted from public.t\nreused|N-2: torn",
    );
}

#[test]
fn a_generator_without_a_column_is_not_audited() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.gives(
        "* FROM segid.audit('n')",
        "||||not_audited|the generator has no column in segid.columns",
    );
}

#[test]
fn one_scope_is_audited_alone_through_its_index() {
    let uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    for (kind, own, other) in
        [("text", "o''brien", "x"), ("bigint", "7", "8"), ("uuid", uuid, &uuid.replace('a', "b"))]
    {
        let mut s = session();
        s.define(&format!("'n', {GAPLESS}, scoped => true"));
        s.run(&format!(
            "CREATE TABLE t (tenant {kind}, no text); CREATE INDEX ON t (tenant);
             SELECT segid.attach('n', 't', 'no', '{{tenant}}');
             INSERT INTO t SELECT '{own}' FROM generate_series(1, 3);
             INSERT INTO t SELECT '{other}' FROM generate_series(1, 2000);
             DELETE FROM t WHERE no = 'N-2'; ANALYZE t"
        ));
        let read =
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 't'";
        s.run("BEGIN");
        let before: i64 = s.one(read);
        let audit = format!("scope, first, finding FROM segid.audit('n', '{own}'::{kind})");
        s.gives(&audit, &format!("{}|2|deleted", own.replace("''", "'")));
        assert_eq!(s.one::<i64>(read) - before, 2);
        s.refuses(&format!("segid.audit('n', NULL::{kind})"), "22004", "scope");
    }
    gapless("").refuses("segid.audit('n', 7)", "22023", "7");
}

#[test]
fn audit_reads_all_columns_of_a_generator_together() {
    let mut s = gapless("");
    s.run(
        "CREATE TABLE by_default (no text DEFAULT next_business_id('n'));
         CREATE TABLE child () INHERITS (by_default); CREATE TABLE by_trigger (no text);
         CREATE TRIGGER a BEFORE INSERT ON by_trigger FOR EACH ROW EXECUTE FUNCTION segid.assign('no', 'n');
         INSERT INTO t DEFAULT VALUES; INSERT INTO by_default DEFAULT VALUES;
         INSERT INTO child DEFAULT VALUES; INSERT INTO by_trigger DEFAULT VALUES",
    );
    s.finds("");
    s.run("INSERT INTO by_trigger VALUES ('N-1'); DELETE FROM child");
    s.finds("1|1|duplicate\n3|3|missing");
}

#[test]
fn audit_refuses_what_it_cannot_judge() {
    let mut s = session();
    s.define("'timed'");
    s.define(&format!("'n', {GAPLESS}, scoped => true"));
    s.run("CREATE TABLE t (no text DEFAULT next_business_id('n', current_user::text))");
    s.refuses("segid.audit('timed')", "55000", "timed");
    s.refuses("segid.audit('n')", "55000", "public.t");
    s.refuses("segid.audit('nope')", "42704", "nope");
}

#[test]
fn audit_sees_the_numbers_of_its_own_transaction_and_none_of_an_open_one() {
    let db = database(GAPLESS, "");
    let (mut s, mut other) = (db.connect(), db.connect());
    s.run("BEGIN; INSERT INTO t VALUES (1), (2); SELECT next_business_id('n')");
    s.finds("3|3|missing");
    other.finds("");
}

#[test]
fn void_explains_a_number_with_who_when_and_why() {
    let mut s = by_tenant("").connect();
    s.run("INSERT INTO t (key, tenant) VALUES (1, '7'), (2, '7'); SELECT next_business_id('n', 7)");
    s.gives(
        "segid.void('n', ' n-3 ', 'printer jam', 7), segid.void('n', 'N-3', 'again', '7')",
        "t|f",
    );
    s.refuses("segid.void('n', 'N-2', 'entered twice', 7)", "55000", "public.t");
    s.run("DELETE FROM t WHERE key = 2");
    s.gives("segid.void('n', 'N-2', 'entered twice', 7)", "t");
    s.gives(
        "first, regexp_replace(note, '[-0-9]{10} [:0-9]{8} UTC', 'when') FROM segid.audit('n')",
        "2|N-2: when, postgres: entered twice\n3|N-3: when, postgres: printer jam",
    );
    s.refuses("segid.void('n', 'N-4', 'why', 7)", "55000", "N-4");
    s.refuses("segid.void('n', 'typed', 'why', 7)", "22P02", "typed");
    s.refuses("segid.void('n', 'N-1', ' ', 7)", "22023", "reason");
    s.refuses("segid.void('n', 'N-1', 'why')", "22004", "scope");
}

#[test]
fn adopt_explains_only_the_numbers_that_no_row_held() {
    let mut s = gapless("");
    s.run(&format!("INSERT INTO t VALUES (1), (2); {UNSEEN}; DELETE FROM t WHERE key = 2"));
    s.run(&format!("{UNSEEN}; INSERT INTO t VALUES (5, 'N-5'), (8, 'N-8')"));
    s.gives("* FROM segid.adopt('n', 't', 'no')", "3|0");
    s.run(&format!("{UNSEEN}; DELETE FROM t WHERE key = 5"));
    s.finds("2|2|missing\n3|4|skipped\n5|5|missing\n6|7|skipped");
}

#[test]
fn entries_of_a_dropped_counter_or_generator_explain_nothing_of_its_successor() {
    let again = format!(
        "SELECT segid.detach('t', 'no'), segid.drop_generator('n'), segid.create_generator('n', {GAPLESS});
         SELECT segid.attach('n', 't', 'no')"
    );
    for restart in ["SELECT segid.drop_counter('n')", &again] {
        let mut s = gapless("");
        s.run("SELECT segid.advance('n', 5)");
        s.run(&format!("{restart}; SELECT next_business_id('n')"));
        s.finds("1|1|missing");
    }
}

#[test]
fn audit_and_gaps_spill_to_disk_beyond_work_mem() {
    let mut s = gapless("");
    s.run("INSERT INTO t SELECT generate_series(1, 30000); DELETE FROM t WHERE key = 20000");
    s.run("SET work_mem = '64kB'");
    s.finds("20000|20000|deleted");
    s.run("SET temp_file_limit = '100kB'");
    for select in ["SELECT segid.audit('n')", "SELECT segid.gaps('n', 't', 'no')"] {
        assert_eq!(s.error(select).code, "53400");
    }
}

#[test]
fn gaps_and_adopt_read_views() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.run(
        "CREATE TABLE a AS SELECT 1 AS no; CREATE TABLE b AS SELECT 4 AS no;
         CREATE VIEW v AS TABLE a UNION ALL TABLE b; CREATE MATERIALIZED VIEW m AS TABLE v",
    );
    for view in ["v", "m"] {
        s.gives(&format!("first, last FROM segid.gaps('n', '{view}', 'no')"), "2|3");
        s.gives(&format!("* FROM segid.adopt('n', '{view}', 'no')"), "2|0");
    }
    s.gives("segid.next_id('n')", "5");
}

#[test]
fn what_others_commit_during_an_audit_is_not_taken_for_missing() {
    let db = database(GAPLESS, "");
    let (mut s, mut other) = (db.connect(), db.connect());
    let pid = s.pid();
    // The audit waits for the journal once it has read the table.
    other.run("BEGIN; LOCK segid.journal_entries");
    std::thread::scope(|scope| {
        scope.spawn(|| s.finds(""));
        other.wait_until_blocked(pid);
        other.run("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE key = 2; COMMIT");
    });
}

#[test]
fn an_id_of_another_node_neither_fills_a_gap_nor_explains_one() {
    let mut s = super::database("'N{node:1}-{seq}', gapless => true", super::FOLLOW).connect();
    s.run("SELECT next_business_id('n'); INSERT INTO t VALUES (1, 'N7-1')");
    s.finds("1|1|missing\n||not_audited");
    s.run("DELETE FROM t");
    s.finds("1|1|missing");
}

#[test]
fn the_audit_of_a_scope_sees_it_with_spaces_around_it_and_says_if_it_is_unknown() {
    let mut s = super::by_tenant(super::FOLLOW).connect();
    s.run("INSERT INTO t (tenant, no) VALUES ('a', NULL), ('a ', 'N-1'), ('     a', NULL)");
    s.gives("count(*) FROM segid.audit('n', 'a') WHERE finding = 'duplicate'", "1");
    s.refuses("segid.void('n', 'N-2', 'why', 'a')", "55000", "public.t");
    s.gives("finding FROM segid.audit('n', 'A')", "not_audited");
}

#[test]
fn a_number_that_is_added_to_a_series_after_its_end_is_foreign() {
    let mut s = super::gapless(super::FOLLOW);
    s.run(
        "INSERT INTO t VALUES (1); SELECT segid.alter_generator('n', 'M-{seq}', restart => true)",
    );
    s.run("INSERT INTO t VALUES (2, 'N-2')");
    s.gives("finding, note FROM segid.audit('n')", "foreign|N-2");
}
