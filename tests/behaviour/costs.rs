//! Calls whose cost must not depend on what else a transaction, a server or a value holds.

use segid_tests::{Database, Session};

use crate::checks::{Checks, session};

/// A statement that named the table as a `regclass` would have all counts written.
const WRITES: &str = "SELECT pg_stat_get_xact_tuples_updated(oid) FROM pg_class
                      WHERE relname = 'segments' AND relnamespace = 'segid'::regnamespace";

/// A session whose open transaction has drawn twice from 300 scopes of `n`, and from `other`.
fn holding_counters() -> Session {
    let mut s = session();
    s.define("'n', '{seq}', scoped => true, gapless => true");
    s.define("'other', '{seq}', gapless => true");
    s.run("BEGIN; SELECT segid.next_id('other'), segid.next_id('other')");
    s.run("SELECT segid.next_id('n', i), segid.next_id('n', i) FROM generate_series(1, 300) i");
    s
}

#[test]
fn a_call_writes_only_the_held_counters_that_it_concerns() {
    let mut s = holding_counters();
    for call in [
        "segid.alter_scope('n', 1, max_value => 99)",
        "segid.drop_scope('n', 2)",
        "segid.advance('n', 7, 3)",
        "* FROM segid.status WHERE name = 'other'",
        "* FROM segid.audit('other')",
        "segid.alter_generator('other', 'X{seq}')",
        "segid.drop_generator('other')",
    ] {
        let before: i64 = s.one(WRITES);
        s.run(&format!("SELECT {call}"));
        let written = s.one::<i64>(WRITES) - before;
        assert!(written <= 3, "{call} wrote {written} rows");
    }
    s.run("COMMIT");
    s.gives("scope, max_id FROM segid.segments WHERE scope::int <= 4 ORDER BY 1", "1|2\n3|7\n4|2");
    s.gives("count(*) FROM segid.segments WHERE max_id = 2", "298");
}

#[test]
fn counts_whose_write_was_rolled_back_are_written_at_the_commit() {
    let mut s = holding_counters();
    s.run("SAVEPOINT a; SELECT FROM segid.status; ROLLBACK TO a; COMMIT");
    s.gives("count(*) FROM segid.segments WHERE max_id = 2", "301");
}

#[test]
fn savepoints_in_any_order_restore_the_counts() {
    let mut s = session();
    s.define("'n', '{seq}', scoped => true, gapless => true");
    let mut rng = fastrand::Rng::with_seed(19);
    let (mut counts, mut saved) = ([0_i64; 4], vec![]);
    s.run("BEGIN");
    for _ in 0..3000 {
        let (scope, level) = (rng.usize(..4), saved.len().saturating_sub(rng.usize(1..3)));
        match rng.u8(..40) {
            0 => {
                s.run("COMMIT; BEGIN");
                saved.clear();
            }
            1..3 => s.run("SELECT FROM segid.segments"),
            3..13 => {
                s.run(&format!("SAVEPOINT s{}", saved.len()));
                saved.push(counts);
            }
            13..18 if !saved.is_empty() => {
                s.run(&format!("RELEASE s{level}"));
                saved.truncate(level);
            }
            18..23 if !saved.is_empty() => {
                s.run(&format!("ROLLBACK TO s{level}"));
                saved.truncate(level + 1);
                counts = saved[level];
            }
            _ => {
                counts[scope] += 1;
                s.gives(&format!("segid.next_id('n', {scope})"), &counts[scope].to_string());
            }
        }
    }
    s.run("COMMIT");
    assert_eq!(s.column::<i64>("SELECT max_id FROM segid.segments ORDER BY scope"), counts);
}

#[test]
fn no_call_waits_for_a_table_of_another_generator() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect_with("-c lock_timeout=2s"), db.connect());
    s.define("'n', '{seq}', scoped => true, gapless => true");
    s.define("'m', '{seq}'");
    other.run(
        "CREATE TABLE t (a bigint DEFAULT segid.next_id('m'), b text, c text);
         CREATE TRIGGER b BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION segid.assign('b', 'm');
         SELECT segid.attach('m', 't', 'c')",
    );
    other.run("BEGIN; ALTER TABLE t ADD d int");
    s.gives("string_agg(name || col, ' ' ORDER BY col) FROM segid.columns", "ma mb mc");
    s.run("SELECT segid.alter_generator('n', '{scope}-{seq}')");
    s.run("SELECT segid.alter_scope('n', 1, start => 5), segid.drop_scope('n', 1)");
    s.run("SELECT segid.audit('n'); SELECT segid.drop_generator('n')");
}

#[test]
fn a_long_comparison_of_formats_ends_on_a_cancel() {
    let mut s = session();
    let (name, start) = ("a".repeat(63), format!("{{scope}}{}-{{seq}}", "{name}".repeat(39)));
    s.define(&format!("'{name}', '{start}x', scoped => true"));
    s.run(&format!(
        "UPDATE segid.generators
         SET former_formats = ARRAY(SELECT '{start}z' || i || 'z' FROM generate_series(1, 2000) i)"
    ));
    s.run("SET statement_timeout = '1s'");
    assert_eq!(
        s.error(&format!("SELECT segid.alter_generator('{name}', '{start}y')")).code,
        "57014"
    );
}

#[test]
fn the_longest_id_is_read_and_a_huge_value_is_passed_over() {
    let mut s = session();
    let (name, format) = ("a".repeat(63), format!("{{scope}}{}-{{seq}}", "{name}".repeat(40)));
    s.define(&format!("'{name}', '{format}', scoped => true"));
    s.gives(
        &format!("segid.is_valid('{name}', next_business_id('{name}', repeat('s', 128)))"),
        "t",
    );
    s.define("'n', 'N-{seq}'");
    s.run("CREATE TABLE t AS SELECT 'N-7' || repeat('/x', 2000000) AS no; SET statement_timeout = '60s'");
    s.gives("* FROM segid.adopt('n', 't', 'no')", "1|0");
}
