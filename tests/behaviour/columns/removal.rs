//! Deleting and truncating.

use super::{FOLLOW, Numbers, by_tenant, database, gapless};
use crate::checks::Checks;

#[test]
fn a_deleted_number_is_journalled_and_never_issued_again() {
    let mut s = gapless("");
    s.run("BEGIN; INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE key = 2; COMMIT");
    s.run("BEGIN; DELETE FROM t; ROLLBACK; INSERT INTO t VALUES (3)");
    s.has("N-1 N-3");
    s.finds("2|2|deleted");
}

#[test]
fn a_truncate_journals_the_numbers_that_were_there() {
    let mut s = by_tenant("").connect();
    s.run("INSERT INTO t (key, tenant) SELECT i, i % 2 FROM generate_series(1, 10) i");
    s.run("SET session_replication_role = replica; DELETE FROM t WHERE key = 5; RESET ALL");
    s.run("TRUNCATE t; INSERT INTO t (key, tenant) VALUES (1, '0')");
    s.has("N-6");
    s.finds("1|5|deleted\n1|2|deleted\n3|3|missing\n4|5|deleted");
}

#[test]
fn refuse_keeps_numbered_rows_but_not_drafts() {
    let mut s = gapless(", when_col => 'status', on_delete => 'REFUSE', supplied => 'follow'");
    s.run("INSERT INTO t VALUES (1); TRUNCATE t; INSERT INTO t (key, status) VALUES (1, NULL), (2, 'sent')");
    s.fails("DELETE FROM t", "23001");
    s.fails("TRUNCATE t", "23001");
    s.fails("MERGE INTO t USING (SELECT) s ON true WHEN MATCHED THEN DELETE", "23001");
    s.run("DELETE FROM t WHERE key = 1");
    s.has("N-1");
    s.run("UPDATE t SET no = 'typed'");
    s.fails("DELETE FROM t", "23001");
    s.fails("TRUNCATE t", "23001");
}

#[test]
fn a_delete_that_a_trigger_cancels_is_none() {
    let mut s = gapless(", on_delete => 'refuse'");
    s.before("zzz", "DELETE", "RETURN NULL");
    s.run("INSERT INTO t VALUES (1); DELETE FROM t");
    s.has("N-1");
}

#[test]
fn a_generator_that_is_not_gapless_refuses_deletions_if_asked_and_journals_none() {
    let mut s = database("'N-{seq}'", ", on_delete => 'refuse'").connect();
    s.run("INSERT INTO t VALUES (1), (2)");
    s.fails("DELETE FROM t", "23001");
    s.fails("TRUNCATE t", "23001");
    s.run("SELECT segid.attach('n', 't', 'no'); DELETE FROM t WHERE key = 1; TRUNCATE t");
    s.gives("count(*) FROM segid.journal WHERE action = 'deleted'", "0");
}

#[test]
fn the_actions_of_foreign_keys_are_journalled_or_refused() {
    let db = by_tenant(FOLLOW);
    let mut s = db.connect();
    s.run(
        "CREATE TABLE tenants (name text PRIMARY KEY); INSERT INTO tenants VALUES ('a'), ('b'), ('c');
         ALTER TABLE t ADD FOREIGN KEY (tenant) REFERENCES tenants ON DELETE CASCADE ON UPDATE CASCADE;
         INSERT INTO t (key, tenant) VALUES (1, 'a'), (2, 'b'), (3, 'c');
         DELETE FROM tenants WHERE name = 'a'; UPDATE tenants SET name = 'd' WHERE name = 'b'",
    );
    s.gives("scope, first, finding FROM segid.audit('n')", "a|1|deleted\nb|1|deleted");
    s.run("SELECT segid.attach('n', 't', 'no', '{tenant}', supplied => 'refuse', on_delete => 'refuse')");
    s.fails("DELETE FROM tenants", "23001");
    s.fails("TRUNCATE tenants CASCADE", "23001");
    s.fails("UPDATE tenants SET name = name || 'x'", "428C9");
}
