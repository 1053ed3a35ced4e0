//! DDL on an attached table is followed or refused.

use super::{GAPLESS, Numbers, by_tenant, gapless};
use crate::checks::{Checks, session};

#[test]
fn what_would_end_the_numbering_unnoticed_is_refused() {
    let mut s = by_tenant(", 'day', 'status', at_commit => true").connect();
    for (ddl, code) in [
        ("ALTER TABLE t DROP day CASCADE", "2BP01"),
        ("ALTER TABLE t DROP tenant CASCADE", "2BP01"),
        ("ALTER TABLE t DROP status CASCADE", "2BP01"),
        ("DROP TRIGGER zz_segid_t_no_deleted ON t", "2BP01"),
        ("DROP TRIGGER zz_segid_t_no_truncate ON t", "2BP01"),
        ("ALTER TABLE t DISABLE TRIGGER zz_segid_t_no_stored", "55000"),
        ("ALTER TABLE t ALTER no SET DEFAULT 'N-1'", "55000"),
        ("ALTER TABLE t ALTER no SET NOT NULL", "55000"),
        ("CREATE TABLE child () INHERITS (t)", "55000"),
    ] {
        s.fails(ddl, code);
    }
    s.run("ALTER TABLE t DROP note; INSERT INTO t (key, tenant, status) VALUES (1, 'a', 'sent')");
    s.has("N-1");
    s.run("SELECT segid.attach('n', 't', 'no', '{tenant}'); ALTER TABLE t DROP day CASCADE");
}

#[test]
fn a_column_that_no_insert_could_fill_is_refused() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.run(
        "CREATE DOMAIN required AS text NOT NULL; CREATE DOMAIN nested AS required;
         CREATE DOMAIN filled AS text DEFAULT 'x'; CREATE DOMAIN plain AS text;
         CREATE TABLE t (a nested, b filled, c text, d text, no plain) PARTITION BY RANGE (c, lower(d))",
    );
    for (column, why) in [("a", "domain"), ("b", "domain"), ("c", "partition"), ("d", "partition")]
    {
        s.refuses(&format!("segid.attach('n', 't', '{column}')"), "55000", why);
    }
    s.run("SELECT segid.attach('n', 't', 'no')");
    s.fails("ALTER DOMAIN plain SET DEFAULT 'x'", "55000");
    s.fails("ALTER DOMAIN plain SET NOT NULL", "55000");
}

#[test]
fn a_label_that_the_attachment_uses_cannot_be_renamed() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}, scoped => true"));
    s.run(
        "CREATE TYPE stage AS ENUM ('draft', 'sent'); CREATE TYPE kind AS ENUM ('bill');
         CREATE DOMAIN known_kind AS kind; CREATE TABLE t (key int, no text, k known_kind, s stage);
         SELECT segid.attach('n', 't', 'no', '{k}', when_col => 's', when_values => '{sent}')",
    );
    s.run("ALTER TYPE kind ADD VALUE 'credit'; ALTER TYPE stage RENAME VALUE 'draft' TO 'new'");
    for label in
        ["stage RENAME VALUE 'sent'", "kind RENAME VALUE 'bill'", "kind RENAME VALUE 'credit'"]
    {
        s.fails(&format!("ALTER TYPE {label} TO 'other'"), "2BP01");
    }
    s.run(
        "INSERT INTO t VALUES (1, NULL, 'bill', 'sent'); SELECT segid.detach('t', 'no');
         ALTER TYPE kind RENAME VALUE 'bill' TO 'invoice';
         SELECT segid.attach('n', 't', 'no', '{k}', when_col => 's', when_values => '{sent}');
         INSERT INTO t VALUES (2, NULL, 'invoice', 'sent')",
    );
    s.has("N-1 N-2");
}

#[test]
fn a_table_inherits_from_an_attached_one_only_while_it_is_attached_too() {
    let mut s = gapless("");
    s.run("CREATE TABLE child (LIKE t)");
    s.fails("ALTER TABLE child INHERIT t", "55000");
    s.run("SELECT segid.attach('n', 'child', 'no'); ALTER TABLE child INHERIT t");
    s.run("SELECT segid.attach('n', 'child', 'no'); INSERT INTO child VALUES (1); INSERT INTO t VALUES (2)");
    s.has("N-1 N-2");
    s.finds("");
    s.refuses("segid.detach('child', 'no')", "55000", "public.child");
    s.run("SELECT segid.detach('t', 'no'), segid.detach('child', 'no')");
    s.refuses("segid.attach('n', 't', 'no')", "55000", "public.child");
}

#[test]
fn the_triggers_get_their_modes_back() {
    const MODES: &str =
        "string_agg(tgenabled::text, '' ORDER BY tgname) FROM pg_trigger WHERE tgname ~ '^zz'";
    let mut s = gapless("");
    for change in [
        "DISABLE TRIGGER ALL; ALTER TABLE t ENABLE TRIGGER ALL",
        "ENABLE REPLICA TRIGGER zz_segid_t_no_stored",
        "ENABLE ALWAYS TRIGGER zz_segid_t_no_deleted",
    ] {
        s.run(&format!("ALTER TABLE t {change}"));
        s.gives(MODES, "OAOOO");
    }
}

#[test]
fn a_migration_that_begins_as_a_dump_does_still_cannot_drop_a_column_or_rename_a_label() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.run(
        "CREATE TYPE stage AS ENUM ('sent'); CREATE TABLE t (no text, s stage);
         SELECT segid.attach('n', 't', 'no', when_col => 's', when_values => '{sent}');
         SET check_function_bodies = off",
    );
    s.fails("ALTER TABLE t DROP s CASCADE", "2BP01");
    s.fails("ALTER TYPE stage RENAME VALUE 'sent' TO 'issued'", "2BP01");
}

#[test]
fn the_ddl_that_segid_runs_as_a_superuser_fires_no_event_trigger() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.run(
        "CREATE TABLE t (key int, no text) PARTITION BY LIST (key); SELECT segid.attach('n', 't', 'no');
         SELECT segid.create_generator('other'); CREATE TABLE log (tag text);
         CREATE FUNCTION log() RETURNS event_trigger LANGUAGE plpgsql
         AS 'BEGIN INSERT INTO log VALUES (tg_tag); END';
         CREATE EVENT TRIGGER log ON ddl_command_end EXECUTE FUNCTION log()",
    );
    s.run(
        "CREATE TABLE part PARTITION OF t DEFAULT; ALTER TABLE t ENABLE TRIGGER ALL;
         ALTER TABLE t DETACH PARTITION part; SELECT segid.drop_generator('other')",
    );
    s.gives("tag FROM log", "CREATE TABLE\nALTER TABLE\nALTER TABLE");
}

#[test]
fn a_partition_that_is_added_under_an_old_snapshot_is_read() {
    let db = segid_tests::Database::new();
    let (mut s, mut adding) = (db.connect(), db.connect());
    s.define(&format!("'n', {GAPLESS}"));
    s.run("CREATE TABLE t (key int, no text) PARTITION BY LIST (key); CREATE TABLE part AS SELECT 1 AS key, 'N-1' AS no");
    adding.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    s.run("SELECT segid.attach('n', 't', 'no')");
    adding.run("ALTER TABLE t ATTACH PARTITION part DEFAULT; COMMIT");
    s.run("INSERT INTO t VALUES (2)");
    s.has("N-1 N-2");
}
