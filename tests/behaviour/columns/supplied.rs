//! Values that the client gives or edits.

use segid_tests::Session;

use super::{Numbers, by_tenant, database, gapless};
use crate::checks::Checks;

#[test]
fn a_gapless_counter_follows_at_once_and_the_journal_explains_its_jump() {
    let mut s = gapless("");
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
        let mut s = database(generator, "").connect();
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
        let mut s = database(&generator, ", '{tenant}'").connect();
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
fn the_last_value_can_be_supplied_and_uses_the_counter_up() {
    for gapless in [true, false] {
        let generator = format!("'{{seq:2}}', overflow => 'error', gapless => {gapless}");
        let mut s = database(&generator, "").connect();
        s.run("INSERT INTO t VALUES (1, '99'), (2, '99'), (3, '98')");
        s.fails("INSERT INTO t VALUES (4)", "2200H");
    }
}

#[test]
fn a_cycling_or_scrambled_generator_keeps_a_value_and_does_not_move() {
    for (generator, id) in [
        ("'{YYYYMMDDHH24MISS}{seq:3}'", "20250101000000900"),
        ("'{seq:3}', scramble => true", "900"),
    ] {
        let mut s = database(generator, "").connect();
        s.run(&format!("INSERT INTO t VALUES (1, '{id}')"));
        s.has(id);
        s.gives("count(*) FROM segid.segments", "0");
    }
}

#[test]
fn an_edit_journals_the_old_number_as_deleted() {
    let mut s = by_tenant("").connect();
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
        "INSERT INTO t (key, no, tenant) VALUES (1, 'x', 'a') ON CONFLICT DO NOTHING",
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
    let mut s = database("'N-{seq}', gapless => true, max_length => 4", "").connect();
    s.run("INSERT INTO t VALUES (1, 'N-100'), (2, NULL)");
    s.has("N-100 N-1");
}
