//! Finding the numbers that a table lacks.

use crate::checks::{Checks, session};

#[test]
fn gaps_are_listed_per_scope_and_period() {
    let mut s = session();
    s.define("'n', '{scope}/{YYYY}/{seq:2}', reset => 'year'");
    s.run(
        "CREATE TABLE t AS SELECT unnest(ARRAY['a/2023/05', 'a/2023/01', 'a/2023/02', 'a/2023/02',
           'a/2023/07', 'a/2024/01', 'b/2024/03', 'draft', NULL]) AS no",
    );
    s.gives(
        "scope, period, first, last FROM segid.gaps('n', 't', 'no')",
        "a|2023-01-01|3|4\na|2023-01-01|6|6\nb|2024-01-01|1|2",
    );
}

#[test]
fn a_gapless_counter_also_reports_what_is_missing_at_its_end() {
    let mut s = session();
    s.define("'n', '{seq:3}', gapless => true, scoped => true, start => 10");
    s.run(
        "CREATE TABLE t AS SELECT i % 2 AS tenant, next_business_id('n', i % 2)::int AS no
         FROM generate_series(1, 10) i",
    );
    let gaps = "scope, period IS NULL, first, last FROM segid.gaps('n', 't', 'no', 'tenant')";
    s.gives(gaps, "");
    s.run("DELETE FROM t WHERE tenant = 0 OR no IN (10, 13, 14)");
    s.gives(gaps, "0|t|10|14\n1|t|10|10\n1|t|13|14");
}

#[test]
fn values_that_are_only_reserved_are_no_gap() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.run("CREATE TABLE t AS SELECT segid.next_id('n') AS id FROM generate_series(1, 5)");
    s.gives("* FROM segid.gaps('n', 't', 'id')", "");
}

#[test]
fn the_gaps_of_a_scrambled_counter_are_in_the_order_drawn() {
    let mut s = session();
    s.define("'n', '{seq:6}', scramble => true");
    s.run("CREATE TABLE t AS SELECT i, next_business_id('n') AS no FROM generate_series(1, 20) i");
    s.run("DELETE FROM t WHERE i BETWEEN 7 AND 9");
    s.gives("first, last FROM segid.gaps('n', 't', 'no')", "7|9");
}

#[test]
fn only_a_manager_learns_where_a_gapless_counter_stands() {
    let db = segid_tests::Database::new();
    let mut s = db.connect();
    s.define("'n', '{seq}', gapless => true");
    s.run(&format!("SELECT segid.advance('n', 137); CREATE ROLE guest_{} LOGIN", db.name()));
    let mut guest = db.connect_as(&format!("guest_{}", db.name()));
    guest.run("CREATE TEMP TABLE t AS SELECT 2 AS no");
    guest.gives("first, last FROM segid.gaps('n', 't', 'no')", "1|1");
}

#[test]
fn a_table_that_is_rewritten_meanwhile_has_no_gaps() {
    let db = segid_tests::Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'n', '{seq}', gapless => true");
    s.run("CREATE TABLE t AS SELECT segid.next_id('n') AS no, 1 AS i FROM generate_series(1, 50)");
    let pid = s.pid();
    other.run("BEGIN; ALTER TABLE t ALTER i TYPE bigint");
    std::thread::scope(|scope| {
        scope.spawn(|| s.gives("* FROM segid.gaps('n', 't', 'no')", ""));
        other.wait_until_blocked(pid);
        other.run("COMMIT");
    });
}
