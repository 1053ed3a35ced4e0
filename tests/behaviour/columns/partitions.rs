//! Partitioned tables.

use segid_tests::Session;

use super::{GAPLESS, Numbers};
use crate::checks::{Checks, session};

/// The second partition has its columns in another order, and a partition of its own.
fn partitioned(attachment: &str) -> Session {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.run(&format!(
        "CREATE TABLE t (key int, no text, region int, UNIQUE (key, region)) PARTITION BY LIST (region);
         CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
         SELECT segid.attach('n', 't', 'no'{attachment});
         CREATE TABLE rest (region int, no text, key int) PARTITION BY LIST (region);
         CREATE TABLE two PARTITION OF rest DEFAULT;
         ALTER TABLE t ATTACH PARTITION rest DEFAULT"
    ));
    s
}

#[test]
fn all_partitions_share_one_series() {
    for attachment in ["", ", at_commit => true"] {
        let mut s = partitioned(attachment);
        s.run("INSERT INTO t (key, region) VALUES (1, 1), (1, 1), (2, 2), (2, 2), (3, 1) ON CONFLICT DO NOTHING");
        s.run("INSERT INTO two (key, region) VALUES (4, 2); DELETE FROM two WHERE key = 2");
        s.has("N-1 N-3 N-4");
        s.finds("2|2|deleted");
        s.gives("tbl, kind FROM segid.columns", "t|attached");
    }
}

#[test]
fn a_row_that_moves_is_neither_deleted_nor_supplied() {
    for at_commit in [false, true] {
        let options = "supplied => 'refuse', on_delete => 'refuse'";
        let mut s = partitioned(&format!(", {options}, at_commit => {at_commit}"));
        s.run("ALTER TABLE t ADD PRIMARY KEY (region, key);
               CREATE TABLE lines (region int, key int, FOREIGN KEY (region, key) REFERENCES t ON UPDATE CASCADE)");
        s.run(
            "INSERT INTO t (key, region) VALUES (1, 1), (2, 2); UPDATE t SET region = 3 - region",
        );
        s.run("UPDATE t SET region = 3 - region, no = NULL");
        s.run("MERGE INTO t USING (SELECT) s ON true WHEN MATCHED THEN UPDATE SET region = 3 - region");
        s.gives("string_agg(no, ' ' ORDER BY no) FROM t", "N-1 N-2");
        s.gives("count(*) FROM segid.journal WHERE first IS NOT NULL", "0");
        s.finds("");
    }
}

#[test]
fn a_draft_that_moves_as_it_is_issued_gets_one_number() {
    let mut s = partitioned(", when_col => 'region', when_values => '{2}'");
    s.run("INSERT INTO t (key, region) VALUES (1, 1), (2, 1); UPDATE t SET region = 2");
    s.has("N-1 N-2");
    s.finds("");
}

#[test]
fn the_numbers_of_a_partition_that_is_truncated_or_detached_are_journalled_once_or_kept() {
    for removal in [
        "TRUNCATE two",
        "TRUNCATE rest",
        "ALTER TABLE t DETACH PARTITION rest",
        "ALTER TABLE rest DETACH PARTITION two",
    ] {
        let mut s = partitioned("");
        s.run(&format!("INSERT INTO t (key, region) VALUES (1, 1), (2, 2); {removal}"));
        s.finds("2|2|deleted");
        s.run("TRUNCATE t");
        s.gives("first FROM segid.journal WHERE first IS NOT NULL ORDER BY at", "2\n1");

        let mut s = partitioned(", on_delete => 'refuse'");
        s.run("INSERT INTO t (key, region) VALUES (2, 2)");
        s.fails(removal, "23001");
    }
}

#[test]
fn a_partition_is_detached_before_it_is_dropped_and_may_come_back() {
    let mut s = partitioned("");
    s.run("INSERT INTO t (key, region) VALUES (1, 1), (2, 2)");
    s.fails("DROP TABLE one", "2BP01");
    s.fails("DROP TABLE rest", "2BP01");
    s.run(
        "ALTER TABLE t DETACH PARTITION one; ALTER TABLE t ATTACH PARTITION one FOR VALUES IN (1)",
    );
    s.finds("");
    s.run("ALTER TABLE t DETACH PARTITION one");
    s.gives("count(*) FROM pg_trigger WHERE tgrelid = 'one'::regclass", "0");
    s.run("DROP TABLE one");
    s.finds("1|1|deleted");
    s.run("DROP TABLE t");
    s.gives("count(*) FROM segid.attachments", "0");
}

#[test]
fn a_row_that_moves_keeps_its_number_though_a_trigger_empties_it_on_the_way() {
    let mut s = partitioned("");
    s.before("aaa", "INSERT", "NEW.no := NULL");
    s.run("INSERT INTO t (key, region) VALUES (1, 1); UPDATE t SET region = 2");
    s.has("N-1");
    s.finds("");
}

#[test]
fn a_row_that_moves_while_it_waits_for_the_commit_is_numbered() {
    let mut s = partitioned(", at_commit => true");
    s.run("BEGIN; INSERT INTO t (key, region) VALUES (1, 1); UPDATE t SET region = 2; COMMIT");
    s.has("N-1");
}

#[test]
fn a_column_is_attached_at_one_level_only() {
    let mut s = partitioned("");
    s.refuses("segid.attach('n', 'two', 'no')", "55000", "public.t");
    s.refuses("segid.detach('one', 'no')", "55000", "public.t");
    s.run("SELECT segid.detach('t', 'no'), segid.attach('n', 'two', 'no')");
    s.refuses("segid.attach('n', 't', 'no')", "55000", "public.two");

    s.run(
        "SELECT segid.detach('two', 'no'), segid.attach('n', 't', 'no');
         CREATE TABLE three (LIKE t); SELECT segid.attach('n', 'three', 'no')",
    );
    let add = "ALTER TABLE t ATTACH PARTITION three FOR VALUES IN (3)";
    s.fails(add, "55000");
    s.run(&format!(
        "SELECT segid.detach('three', 'no'); {add}; INSERT INTO t (key, region) VALUES (1, 3)"
    ));
    s.has("N-1");
}

#[test]
fn a_row_that_is_dropped_as_it_moves_counts_as_deleted() {
    let mut s = partitioned("");
    s.run("INSERT INTO t (key, region) VALUES (1, 1), (2, 1)");
    s.run("BEGIN; UPDATE t SET region = 2; ROLLBACK");
    s.before("zzz", "INSERT", "IF NEW.key = 1 THEN RETURN NULL; END IF");
    s.error("UPDATE t SET region = 2 WHERE key = 2 RETURNING 1 / (region - 2)");
    s.run("DELETE FROM t WHERE key = 2; UPDATE t SET region = 2");
    s.finds("1|2|deleted");
}

#[test]
fn a_row_that_leaves_an_attached_partition_takes_no_new_number_with_it() {
    let mut s = partitioned("");
    s.run(
        "SELECT segid.detach('t', 'no'); ALTER TABLE t ADD sent boolean;
         SELECT segid.attach('n', 'one', 'no', when_col => 'sent');
         INSERT INTO t (key, region, sent) VALUES (1, 1, true), (2, 1, false), (3, 1, false);
         UPDATE t SET sent = true, region = CASE key WHEN 3 THEN 1 ELSE 2 END",
    );
    s.has("N-1 - N-2");
    s.finds("1|1|deleted");
}

#[test]
fn the_counter_moves_past_the_rows_of_a_new_partition() {
    let mut s = partitioned("");
    s.run("CREATE TABLE three (LIKE t); INSERT INTO three VALUES (1, 'N-5', 3)");
    s.run("ALTER TABLE t ATTACH PARTITION three FOR VALUES IN (3)");
    s.run("INSERT INTO t VALUES (2, NULL, 1)");
    s.run("INSERT INTO t VALUES (3, NULL, 1)");
    s.has("N-5 N-6 N-7");
}

#[test]
fn no_partition_is_numbered_while_the_triggers_of_another_are_disabled() {
    let mut s = partitioned("");
    s.run("INSERT INTO t VALUES (1, NULL, 2); ALTER TABLE one DISABLE TRIGGER USER");
    s.run("INSERT INTO t VALUES (2, 'N-2', 1)");
    s.fails("INSERT INTO t VALUES (3, NULL, 2)", "55000");
    s.run("ALTER TABLE one ENABLE TRIGGER USER; INSERT INTO t VALUES (3, NULL, 2)");
    s.has("N-1 N-2 N-3");
}

#[test]
fn a_number_that_leaves_before_it_was_read_is_not_issued_again() {
    for removal in [
        "DELETE FROM t",
        "TRUNCATE t",
        "UPDATE t SET no = 'typed'",
        "ALTER TABLE t DETACH PARTITION three",
        "SELECT segid.detach('t', 'no')",
    ] {
        let mut s = partitioned(super::FOLLOW);
        s.run("CREATE TABLE three (LIKE t); INSERT INTO three VALUES (1, 'N-5', 3)");
        s.run(&format!("ALTER TABLE t ATTACH PARTITION three FOR VALUES IN (3); {removal}"));
        s.gives("next_business_id('n')", "N-6");
    }
}

#[test]
fn a_rewind_keeps_the_numbers_of_a_detached_partition() {
    let mut s = partitioned(super::FOLLOW);
    s.run("INSERT INTO t VALUES (1, 'N-5', 1); ALTER TABLE t DETACH PARTITION one");
    s.gives("segid.rewind('n')", "5");
}
