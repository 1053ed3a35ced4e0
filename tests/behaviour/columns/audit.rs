//! `segid.audit` and `segid.void`.

use super::{GAPLESS, Numbers, by_tenant, database, gapless};
use crate::checks::{Checks, session};

const UNSEEN: &str = "SET LOCAL session_replication_role = replica";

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
        "b||||foreign|typed\na|2024-01-01|2|3|missing|\na|2024-01-01|5|5|duplicate|\n\
         a|2024-01-01|7|7|out_of_order|\na|2024-01-01|9|9|missing|",
    );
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
    s.gives("segid.void('n', 'N-2', 'entered twice', 7)", "t");
    s.finds("3|3|void");
    s.run("DELETE FROM t WHERE key = 2");
    s.gives(
        "first, regexp_replace(note, '^[-0-9]{10} [:0-9]{8} UTC', 'when') FROM segid.audit('n')",
        "2|when, postgres: entered twice\n3|when, postgres: printer jam",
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
        "SELECT segid.detach('t', 'no'), segid.drop_generator('n'), segid.create_generator('n', {GAPLESS})"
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
