//! Taking over the IDs that a table already holds.

use std::thread;

use segid_tests::Database;

use crate::checks::{Checks, session};

#[test]
fn each_scope_and_period_goes_on_from_its_highest_id() {
    let mut s = session();
    s.define("'n', 'INV/{scope}/{YYYY}/{seq:3}', reset => 'year'");
    s.run(
        "CREATE TABLE t (no varchar(30));
         INSERT INTO t VALUES ('INV/a/2023/041'), ('INV/a/2023/007'), (' inv/a/2024/1200 '),
                              ('INV/b/2024/009'), ('INV/b/2024/x'), ('draft')",
    );
    s.gives("adopted, skipped FROM segid.adopt('n', 't', 'no')", "4|2");
    for (scope, year, next) in
        [("a", 2023, "042"), ("a", 2024, "1201"), ("b", 2024, "010"), ("b", 2023, "001")]
    {
        s.gives(
            &format!("next_business_id('n', '{scope}', '{year}-06-01')"),
            &format!("INV/{scope}/{year}/{next}"),
        );
    }
}

#[test]
fn integer_columns_are_adopted_with_the_scope_from_another_column() {
    let mut s = session();
    for (n, kind) in ["smallint", "integer", "bigint"].into_iter().enumerate() {
        s.define(&format!("'n{n}', '{{seq:4}}', scoped => true"));
        s.run(&format!(
            r#"CREATE TABLE "T {n}" ("No" {kind}, "Tenant id" {kind});
               INSERT INTO "T {n}" VALUES (5, 1), (17, 1), (3, 2), (-4, 2), (9, NULL)"#
        ));
        s.gives(&format!(r#"* FROM segid.adopt('n{n}', '"T {n}"', 'No', 'Tenant id')"#), "3|2");
        s.gives(&format!("next_business_id('n{n}', 1), next_business_id('n{n}', 2)"), "0018|0004");
    }
}

#[test]
fn adopting_discards_reserved_values_and_never_moves_a_counter_back() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'n', '{seq}', cache => 10");
    other.gives("segid.next_id('n')", "1");
    s.run("CREATE TABLE t AS SELECT 5 AS id; SELECT segid.adopt('n', 't', 'id')");
    let after: i64 = other.one("SELECT segid.next_id('n')");
    assert!(after > 5, "{after}");
    s.run("SELECT segid.adopt('n', 't', 'id')");
    s.gives(&format!("segid.next_id('n') > {after}"), "t");
}

#[test]
fn partitions_are_read_and_an_empty_table_changes_nothing() {
    let mut s = session();
    s.define("'n', '{seq}', gapless => true");
    s.run(
        "CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF t DEFAULT",
    );
    s.gives("* FROM segid.adopt('n', 't', 'id')", "0|0");
    s.gives("segid.next_id('n')", "1");
    s.run("INSERT INTO t VALUES (40)");
    s.gives("* FROM segid.adopt('n', 't', 'id')", "1|0");
    s.gives("segid.next_id('n')", "41");
}

#[test]
fn adopting_waits_for_open_writers_and_blocks_new_ones() {
    let db = Database::new();
    let (mut s, mut writer) = (db.connect(), db.connect());
    s.define("'n', '{seq}'");
    s.run("CREATE TABLE t (id bigint)");
    let pid = s.pid();
    writer.run("BEGIN; INSERT INTO t VALUES (700)");
    s.run("BEGIN");
    thread::scope(|scope| {
        scope.spawn(|| s.gives("* FROM segid.adopt('n', 't', 'id')", "1|0"));
        writer.wait_until_blocked(pid);
        writer.run("COMMIT");
    });
    writer.run("SET lock_timeout = '50ms'");
    assert_eq!(writer.error("INSERT INTO t VALUES (800)").code, "55P03");
    writer.gives("id FROM t", "700");
    s.run("COMMIT");
    s.gives("segid.next_id('n')", "701");
}

#[test]
fn adopting_from_an_old_snapshot_misses_no_row() {
    let db = Database::new();
    let mut s = db.connect();
    s.define("'n', '{seq}'");
    s.run("CREATE TABLE t (id bigint)");
    s.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t");
    db.connect().run("INSERT INTO t VALUES (700)");
    s.gives("* FROM segid.adopt('n', 't', 'id')", "1|0");
}

#[test]
fn adopting_fails_if_row_security_would_hide_rows() {
    let db = Database::new();
    let (mut admin, name) = (db.connect(), db.name());
    admin.define("'n', '{seq}'");
    admin.run(&format!(
        "CREATE ROLE clerk_{name} LOGIN;
         ALTER FUNCTION segid_generators.n OWNER TO clerk_{name};
         CREATE TABLE hidden AS SELECT generate_series(1, 9) AS id;
         GRANT ALL ON hidden TO clerk_{name};
         ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
         CREATE POLICY low ON hidden USING (id < 5)"
    ));
    db.connect_as(&format!("clerk_{name}")).refuses(
        "segid.adopt('n', 'hidden', 'id')",
        "42501",
        "hidden",
    );
}

#[test]
fn what_cannot_be_adopted_is_refused() {
    let mut s = session();
    s.define("'cycling'");
    s.define("'scrambled', '{seq:4}', scramble => true");
    s.define("'plain', '{seq}'");
    s.define("'tenant', '{seq}', scoped => true");
    s.run("CREATE TABLE t (id text, born date)");
    s.refuses("segid.adopt('scrambled', 't', 'id')", "55000", "scrambled");
    s.refuses("segid.gaps('cycling', 't', 'id')", "55000", "cycling");
    for function in ["adopt", "gaps"] {
        s.refuses(&format!("segid.{function}('plain', 't', 'nope')"), "42703", "nope");
        s.refuses(&format!("segid.{function}('plain', 't', 'born')"), "42804", "born");
        s.refuses(&format!("segid.{function}('tenant', 't', 'id')"), "22004", "tenant");
        s.refuses(&format!("segid.{function}('plain', 't', 'id', 'born')"), "22023", "born");
    }
}
