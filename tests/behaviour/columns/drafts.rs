//! `when_col` and `when_values`.

use super::{GAPLESS, Numbers, gapless};
use crate::checks::{Checks, session};

#[test]
fn a_draft_is_numbered_once_when_it_gets_one_of_the_values() {
    let mut s = gapless(", when_col => 'status', when_values => '{sent,paid}'");
    s.run(
        "INSERT INTO t (key, no, status) VALUES (1, '', 'draft'), (2, NULL, NULL), (3, '', 'paid')",
    );
    s.has("- - N-1");
    s.run("UPDATE t SET status = 'sent' WHERE key = 2; UPDATE t SET status = 'paid' WHERE key = 2");
    s.run("UPDATE t SET status = 'draft', no = NULL");
    s.has("- N-2 N-1");
    s.finds("");
}

#[test]
fn an_upsert_that_issues_a_draft_uses_one_number() {
    let mut s = gapless(", when_col => 'status', when_values => '{sent}'");
    s.run("INSERT INTO t (key) VALUES (1), (2), (3)");
    for (key, set) in
        [(1, "no = EXCLUDED.no, status = 'sent'"), (2, "no = EXCLUDED.no"), (3, "status = 'sent'")]
    {
        s.run(&format!(
            "INSERT INTO t (key, status) VALUES ({key}, 'sent') ON CONFLICT (key) DO UPDATE SET {set}"
        ));
    }
    s.has("N-1 - N-2");
    s.finds("");
}

#[test]
fn with_no_values_a_row_is_numbered_once_the_column_is_true_or_not_null() {
    for (kind, values, draft, due) in [
        ("boolean", "NULL", "false", "true"),
        ("timestamptz", "'{}'", "NULL", "now()"),
        ("boolean", "'{ No }'", "true", "false"),
        ("int", "'{007}'", "70", "7"),
        ("char(5)", "'{ok}'", "'no'", "'ok'"),
        ("stage", "'{sent}'", "'draft'", "'sent'"),
    ] {
        let mut s = session();
        s.define(&format!("'n', {GAPLESS}"));
        s.run(&format!(
            "CREATE TYPE stage AS ENUM ('draft', 'sent'); CREATE TABLE t (key int, no text, w {kind});
             SELECT segid.attach('n', 't', 'no', when_col => 'w', when_values => {values});
             INSERT INTO t VALUES (1, NULL, {draft}), (2, NULL, {due}), (3, NULL, NULL)"
        ));
        s.has("- N-1 -");
    }
}

#[test]
fn a_draft_keeps_the_empty_string_where_null_is_not_allowed() {
    let mut s = gapless(", when_col => 'day', date_col => 'day'");
    s.run("ALTER TABLE t ALTER no SET NOT NULL; INSERT INTO t VALUES (1, '')");
    s.run("INSERT INTO t (key, day) VALUES (1, '2025-01-01') ON CONFLICT (key) DO UPDATE SET no = EXCLUDED.no");
    s.gives("no = '' FROM t", "t");
    s.run("UPDATE t SET day = '2025-01-01'");
    s.has("N-1");
    s.finds("");
}

#[test]
fn a_status_that_another_trigger_sets_counts_whether_it_fires_earlier_or_later() {
    for name in ["aaa", "zzz"] {
        let mut s = gapless(", when_col => 'status'");
        s.before(name, "UPDATE", "NEW.status := NEW.note");
        s.run("INSERT INTO t VALUES (1); UPDATE t SET note = 'sent'");
        s.has("N-1");
    }
}
