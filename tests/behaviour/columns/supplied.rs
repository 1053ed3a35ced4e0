//! Values that the client gives or edits.

use segid_tests::Session;

use super::{FOLLOW, Numbers, by_tenant, database, gapless};
use crate::checks::{Checks, session};

#[test]
fn a_gapless_counter_follows_at_once_and_the_journal_explains_its_jump() {
    let mut s = gapless(FOLLOW);
    s.run("INSERT INTO t VALUES (1, NULL), (2, 'n-5'), (3, NULL), (4, 'N-3'), (5, 'typed'), (6, NULL)");
    s.has("N-1 n-5 N-6 N-3 typed N-7");
    s.finds("||foreign\n2|2|skipped\n4|4|skipped");
    s.gives(
        "first, last, note FROM segid.journal WHERE action = 'skipped'",
        "2|4|n-5 was supplied to public.t",
    );
}

#[test]
fn a_value_moves_the_counter_only_if_its_row_is_stored() {
    for generator in [super::GAPLESS, "'N-{seq}'"] {
        let mut s = database(generator, FOLLOW).connect();
        s.run("INSERT INTO t VALUES (1); INSERT INTO t VALUES (1, 'N-500') ON CONFLICT DO NOTHING");
        s.error("INSERT INTO t VALUES (1, 'N-600')");
        s.run("INSERT INTO t VALUES (2)");
        s.has("N-1 N-2");
    }
}

#[test]
fn only_an_id_of_the_rows_own_scope_moves_a_counter() {
    for gapless in [true, false] {
        let generator = format!("'{{scope}}-{{seq}}', gapless => {gapless}");
        let mut s = database(&generator, ", '{tenant}', supplied => 'follow'").connect();
        s.run(
            "INSERT INTO t (key, no, tenant) VALUES (1, 'b-50', 'a'), (2, 'a-7', 'a'),
                 (3, 'b-60', NULL), (4, NULL, 'a'), (5, NULL, 'b')",
        );
        s.has("b-50 a-7 b-60 a-8 b-1");
    }
}

#[test]
fn following_a_counter_that_is_not_gapless_blocks_no_draw_and_outlasts_a_rollback() {
    for cache in [1, 20] {
        let db = database(&format!("'{{seq}}', cache => {cache}"), "");
        let (mut s, mut other) = (db.connect(), db.connect_with("-c statement_timeout=60s"));
        let next = |s: &mut Session| s.one::<i64>("SELECT segid.next_id('n')");
        assert_eq!(next(&mut other), 1);
        for supplied in [10, 5000] {
            s.run(&format!("BEGIN; INSERT INTO t VALUES (1, '{supplied}')"));
            assert!(next(&mut other) > supplied);
            other.draw::<i64>("segid.next_id('n')", 500);
            s.run("ROLLBACK");
        }
        s.gives("max_id > 5500 FROM segid.segments", "t");
    }
}

#[test]
fn a_value_that_leaves_the_column_no_room_for_the_next_is_refused() {
    for gapless in [true, false] {
        for (options, kind, last) in [
            ("'{seq:2}', overflow => 'error'", "text", 99),
            ("'{seq}', max_length => 2", "text", 99),
            ("'{seq}'", "varchar(2)", 99),
            ("'{seq}'", "smallint", 32767),
        ] {
            let mut s = session();
            s.define(&format!("'n', {options}, gapless => {gapless}"));
            s.run(&format!(
                "CREATE TABLE t (no {kind}); SELECT segid.attach('n', 't', 'no'{FOLLOW})"
            ));
            s.fails(&format!("INSERT INTO t VALUES ({last})"), "22003");
            s.run(&format!("INSERT INTO t VALUES ({last} - 1)"));
            assert_eq!(s.text("INSERT INTO t DEFAULT VALUES RETURNING no"), last.to_string());
            s.run(&format!("DELETE FROM t; INSERT INTO t VALUES ({last})"));
        }
    }
}

#[test]
fn a_cycling_or_scrambled_generator_takes_only_an_id_that_it_cannot_yet_issue() {
    for (generator, ahead) in [
        ("'{YYYYMMDDHH24MISS}{seq:3}'", "'29990101000000900'"),
        ("'{seq:9}', scramble => true", "segid.peek('n')"),
    ] {
        let mut s = database(generator, "").connect();
        s.run("INSERT INTO t VALUES (1, next_business_id('n')), (2, '20250101000000900')");
        s.fails(&format!("INSERT INTO t VALUES (3, {ahead})"), "55000");
    }
}

#[test]
fn an_id_of_another_node_moves_no_counter() {
    let mut s = database("'{node:1}-{seq}'", "").connect();
    s.run("INSERT INTO t VALUES (1, '7-500'), (2, NULL); SELECT segid.adopt('n', 't', 'no')");
    s.run("INSERT INTO t VALUES (3)");
    s.has("7-500 0-1 0-2");
}

#[test]
fn under_refuse_a_row_that_was_loaded_can_be_upserted() {
    let mut s = gapless("");
    s.run("ALTER TABLE t ADD UNIQUE (no); INSERT INTO t VALUES (1)");
    s.run(
        "INSERT INTO t (key, no, note) VALUES (1, 'N-1', 'saved')
         ON CONFLICT (key) DO UPDATE SET no = EXCLUDED.no, note = EXCLUDED.note",
    );
    s.gives("no, note FROM t", "N-1|saved");
}

#[test]
fn an_edit_journals_the_old_number_as_deleted() {
    let mut s = by_tenant(FOLLOW).connect();
    s.run("INSERT INTO t (key, tenant) VALUES (1, 'a'), (2, 'a'), (3, 'a')");
    s.run("UPDATE t SET no = 'N-4' WHERE key = 1; UPDATE t SET tenant = 'b' WHERE key = 2");
    s.run("UPDATE t SET no = 'n-3' WHERE key = 3; INSERT INTO t (key, tenant) VALUES (4, 'a'), (5, 'b')");
    s.has("N-4 N-2 n-3 N-5 N-3");
    s.gives(
        "scope, first, finding, substring(note FROM '.*: (.*)') FROM segid.audit('n')",
        "a|1|deleted|changed to N-4 in public.t\n\
         a|2|deleted|moved to another scope in public.t\n\
         b|1|skipped|N-2 was supplied to public.t",
    );
}

#[test]
fn refuse_allows_no_value_and_no_move_to_another_scope_or_period() {
    let generator = "'{YYYY}-{seq}', reset => 'year', scoped => true";
    let mut s = database(generator, ", '{tenant}', 'day', supplied => ' Refuse '").connect();
    s.run("INSERT INTO t (key, tenant, day) VALUES (1, 'a', '2024-05-01'), (2, 'a', NULL)");
    for sql in [
        "INSERT INTO t (no, tenant) VALUES ('2024-9', 'a')",
        "INSERT INTO t (key, no, tenant) VALUES (1, 'x', 'a') ON CONFLICT (key) DO UPDATE SET no = 'x'",
        "UPDATE t SET no = '2024-9' WHERE key = 1",
        "UPDATE t SET tenant = 'b' WHERE key = 1",
        "UPDATE t SET day = '2025-01-01' WHERE key = 1",
        "UPDATE t SET day = NULL WHERE key = 1",
        "UPDATE t SET day = '2024-01-01' WHERE key = 2",
    ] {
        s.fails(sql, "428C9");
    }
    s.run("UPDATE t SET no = no, tenant = tenant, day = '2024-12-31' WHERE key = 1");
    s.gives("no FROM t WHERE key = 1", "2024-1");
}

#[test]
fn a_value_beyond_max_length_is_kept_and_moves_nothing() {
    let mut s = database("'N-{seq}', gapless => true, max_length => 4", FOLLOW).connect();
    s.run("INSERT INTO t VALUES (1, 'N-100'), (2, NULL)");
    s.has("N-100 N-1");
}
