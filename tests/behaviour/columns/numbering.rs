//! No statement leaves a gap in a gapless column.

use std::io::Write;

use segid_tests::Database;

use super::{FOLLOW, GAPLESS, Numbers, by_tenant, database, gapless};
use crate::checks::{Checks, assert_clear, session};

#[test]
fn null_and_the_empty_string_are_numbered_and_returning_shows_it() {
    let mut s = gapless("");
    assert_eq!(s.text("INSERT INTO t VALUES (1, NULL), (2, '') RETURNING no"), "N-1\nN-2");
}

#[test]
fn rows_that_a_conflict_drops_use_no_number() {
    let mut s = gapless("");
    s.run("INSERT INTO t VALUES (1), (1), (2), (2), (1), (3), (3) ON CONFLICT DO NOTHING");
    s.run("INSERT INTO t VALUES (3) ON CONFLICT DO NOTHING");
    s.run("INSERT INTO t VALUES (4)");
    s.has("N-1 N-2 N-3 N-4");
    s.finds("");
}

#[test]
fn an_upsert_uses_no_number_and_renumbers_nothing() {
    for generator in [GAPLESS, "'N-{seq}'"] {
        for supplied in ["follow", "refuse"] {
            let mut s = database(generator, &format!(", supplied => '{supplied}'")).connect();
            s.run("INSERT INTO t VALUES (1), (2)");
            let upsert = "INSERT INTO t VALUES (2), (3), (1) ON CONFLICT (key)
                          DO UPDATE SET no = EXCLUDED.no, note = 'again' RETURNING no";
            let third = if generator == GAPLESS { "N-3" } else { "N-4" };
            assert_eq!(s.text(upsert), format!("N-2\n{third}\nN-1"));
        }
    }
}

#[test]
fn merge_and_copy_leave_no_gap() {
    let mut s = gapless("");
    let mut copy = s.client.copy_in("COPY t (key, no) FROM STDIN WHERE key <> 2").unwrap();
    copy.write_all(b"1\t\\N\n2\t\n3\t\n").unwrap();
    copy.finish().unwrap();
    s.run(
        "MERGE INTO t USING generate_series(1, 5) i ON key = i
         WHEN MATCHED THEN UPDATE SET no = NULL
         WHEN NOT MATCHED AND i = 4 THEN DO NOTHING
         WHEN NOT MATCHED THEN INSERT VALUES (i)",
    );
    s.gives("string_agg(no, ' ' ORDER BY no) FROM t WHERE key IN (1, 3)", "N-1 N-2");
    s.gives("count(*), max(no) FROM t", "4|N-4");
    s.finds("");
}

#[test]
fn a_rollback_to_a_savepoint_gives_back_only_its_own_numbers() {
    let mut s = gapless("");
    s.run(
        "BEGIN; SAVEPOINT a; INSERT INTO t VALUES (9); ROLLBACK TO a; INSERT INTO t VALUES (1);
         SAVEPOINT b; INSERT INTO t VALUES (2); SAVEPOINT c; INSERT INTO t VALUES (3); RELEASE c;
         SAVEPOINT d; INSERT INTO t VALUES (9); SELECT * FROM segid.segments; ROLLBACK TO d;
         RELEASE b; SAVEPOINT e; SAVEPOINT f; INSERT INTO t VALUES (9); RELEASE f; ROLLBACK TO e;
         INSERT INTO t VALUES (4); COMMIT",
    );
    s.run(
        "DO $$ BEGIN FOR i IN 3..6 LOOP
             BEGIN INSERT INTO t VALUES (i); EXCEPTION WHEN unique_violation THEN NULL; END;
         END LOOP; END $$",
    );
    s.has("N-1 N-2 N-3 N-4 N-5 N-6");
    s.finds("");
}

#[test]
fn a_row_that_a_later_trigger_drops_uses_no_number() {
    let mut s = gapless("");
    s.before("zzz", "INSERT", "IF NEW.key % 2 = 0 THEN RETURN NULL; END IF");
    s.run("INSERT INTO t SELECT generate_series(1, 6)");
    s.has("N-1 N-2 N-3");
    s.finds("");
}

#[test]
fn an_earlier_trigger_may_set_the_scope_but_a_later_one_may_not_change_it_or_the_number() {
    let mut s = by_tenant(FOLLOW).connect();
    s.before("set_tenant", "INSERT", "NEW.tenant := 'a'");
    s.before(
        "zzz",
        "INSERT",
        "CASE NEW.note WHEN 'scope' THEN NEW.tenant := 'b'; WHEN 'dress' THEN NEW.no := NEW.no || '!';
         WHEN 'lower' THEN NEW.no := lower(NEW.no); WHEN 'empty' THEN NEW.no := NULL;
         WHEN 'other' THEN NEW.no := 'N-3'; ELSE END CASE",
    );
    s.fails("INSERT INTO t (note) VALUES ('scope')", "55000");
    s.fails("INSERT INTO t (note) VALUES ('dress')", "55000");
    s.fails("INSERT INTO t (note) VALUES ('empty')", "55000");
    s.run("INSERT INTO t (key, note) VALUES (1, 'lower'), (3, 'other'), (4, NULL)");
    s.has("n-1 N-3 N-4");
    s.finds("2|2|skipped");
}

#[test]
fn a_nested_draw_fails_while_the_row_of_the_last_number_is_on_its_way() {
    let mut s = gapless("");
    s.before(
        "zzz",
        "INSERT",
        "CASE NEW.note WHEN 'draw' THEN PERFORM next_business_id('n');
         WHEN 'insert' THEN INSERT INTO t VALUES (9); WHEN 'move' THEN PERFORM segid.advance('n', 50);
         WHEN 'look' THEN PERFORM FROM segid.status, segid.segments; END CASE",
    );
    for nested in ["draw", "insert", "move"] {
        s.fails(&format!("INSERT INTO t (key, note) VALUES (1, '{nested}')"), "55000");
    }
    s.run("INSERT INTO t (key, note) VALUES (1, 'look'), (2, 'look')");
    s.has("N-1 N-2");
    s.finds("");
}

#[test]
fn earlier_and_after_triggers_may_draw_even_if_the_row_before_was_dropped() {
    let mut s = gapless("");
    s.run(
        "CREATE TABLE other (no text); SELECT segid.attach('n', 'other', 'no');
         CREATE FUNCTION more() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN INSERT INTO other DEFAULT VALUES; RETURN NEW; END $$;
         CREATE TRIGGER early BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION more();
         CREATE TRIGGER late AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION more();
         INSERT INTO t VALUES (1), (1), (1) ON CONFLICT DO NOTHING",
    );
    s.has("N-2");
    s.gives("string_agg(no, ' ') FROM other", "N-1 N-3 N-4 N-5");
    s.finds("");
}

#[test]
fn a_statement_may_write_two_attached_tables() {
    let mut s = gapless("");
    s.run(
        "CREATE TABLE other (key int UNIQUE, no text); SELECT segid.attach('n', 'other', 'no');
         WITH first AS (INSERT INTO t VALUES (1), (1), (2), (4) ON CONFLICT DO NOTHING RETURNING key)
         INSERT INTO other SELECT key % 2 FROM first ON CONFLICT DO NOTHING;
         WITH changed AS (UPDATE t SET note = 'x' WHERE key = 1 RETURNING key)
         INSERT INTO t SELECT key + 10 FROM changed",
    );
    s.has("N-1 N-3 N-5 N-6");
    s.finds("");
}

#[test]
fn an_update_that_empties_a_numbered_row_keeps_the_number() {
    let mut s = gapless(", supplied => 'refuse'");
    s.run("INSERT INTO t VALUES (1), (2); UPDATE t SET no = CASE key WHEN 1 THEN '' END");
    s.has("N-1 N-2");
    s.finds("");
}

#[test]
fn the_scope_and_the_period_come_from_the_row() {
    let generator = "'{scope}:{YYYY}:{seq}', reset => 'year', gapless => true";
    let mut s = database(generator, ", '{tenant,status}', 'day', supplied => 'follow'").connect();
    s.run(
        "INSERT INTO t (key, tenant, status, day) VALUES (1, 'a', 'x', '2024-01-01'),
             (2, 'a', 'x', '2025-01-01'), (3, ' a ', 'x', '2024-12-31'), (4, 'a', 'y', '2024-01-01')",
    );
    s.has("a/x:2024:1 a/x:2025:1 a/x:2024:2 a/y:2024:1");
    s.fails("INSERT INTO t (tenant, status) VALUES ('a/b', 'c')", "22023");
    s.fails("INSERT INTO t (tenant, status, no) VALUES ('a/b', 'c', 'typed')", "22023");
    assert_clear(&s.error("INSERT INTO t (tenant) VALUES ('a')"), "22004", "\"status\"");
    let blank = s.error("INSERT INTO t (tenant, status) VALUES (' ', 'x')");
    assert_clear(&blank, "22004", "\"tenant\"");
    s.finds("");
}

#[test]
fn integer_padded_and_domain_columns_are_numbered() {
    for (kind, format, second) in [
        ("int", "7{seq:2}", "702"),
        ("bigint NOT NULL", "{seq}", "2"),
        ("char(6)", "N{seq}", "N2    "),
        ("varchar(2)", "N{seq}", "N2"),
        ("code", "N{seq}", "N2"),
    ] {
        let mut s = session();
        s.define(&format!("'n', '{format}', gapless => true"));
        s.run(&format!(
            "CREATE DOMAIN code AS text CHECK (VALUE LIKE 'N%');
             CREATE TABLE t (gone int, key int UNIQUE, no {kind}); ALTER TABLE t DROP gone;
             SELECT segid.attach('n', 't', 'no');
             INSERT INTO t VALUES (1), (1), (2) ON CONFLICT DO NOTHING; UPDATE t SET no = NULL"
        ));
        s.gives("no FROM t WHERE key = 2", second);
        s.finds("");
    }
}

#[test]
fn attaching_an_integer_column_is_refused_while_ids_start_with_a_zero() {
    let mut s = session();
    s.define("'n', '{seq:3}', gapless => true");
    s.run("CREATE TABLE t (no int)");
    s.refuses("segid.attach('n', 't', 'no')", "22023", "001");
    s.run(
        "SELECT segid.advance('n', 99), segid.attach('n', 't', 'no'); INSERT INTO t DEFAULT VALUES",
    );
    s.gives("no FROM t", "100");
}

#[test]
fn a_prepared_transaction_keeps_its_numbers_and_its_counter() {
    let cluster = segid_tests::Cluster::builder().setting("max_prepared_transactions", 2).start();
    let mut s = cluster.create_database().connect();
    s.define(&format!("'n', {GAPLESS}"));
    s.run(&format!("{}; SELECT segid.attach('n', 't', 'no')", super::TABLE));
    s.run("SET lock_timeout = '50ms'");
    for (key, ending) in [(1, "COMMIT"), (3, "ROLLBACK"), (3, "COMMIT")] {
        s.run(&format!(
            "BEGIN; INSERT INTO t VALUES ({key}), ({key} + 1); PREPARE TRANSACTION 'p'"
        ));
        assert_eq!(s.error("INSERT INTO t VALUES (9)").code, "55P03");
        s.run(&format!("{ending} PREPARED 'p'"));
    }
    s.has("N-1 N-2 N-3 N-4");
    s.finds("");
}

#[test]
fn concurrent_upserts_at_serializable_raise_no_failure_and_leave_no_gap() {
    let db: Database = by_tenant("");
    db.concurrently(8, |client, s| {
        for round in 0..40 {
            s.run(&format!(
                "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1;
                 INSERT INTO t (key, tenant) VALUES ({client} * 100 + {round}, {round} / 4); COMMIT"
            ));
        }
    });
    let mut s = db.connect();
    s.gives("count(DISTINCT (tenant, no)), max(substr(no, 3)::int) FROM t", "320|32");
    s.finds("");
}

#[test]
fn a_row_that_a_later_trigger_redirects_is_taken_for_dropped() {
    let mut s = gapless("");
    s.run("CREATE TABLE elsewhere (no text)");
    s.before("zzz", "INSERT", "INSERT INTO elsewhere VALUES (NEW.no); RETURN NULL");
    s.run("INSERT INTO t VALUES (1), (2)");
    s.gives("no FROM elsewhere", "N-1\nN-1");
}

#[test]
fn an_upsert_renumbers_nothing_though_it_writes_another_table_midway() {
    let mut s = gapless("");
    s.run(
        "CREATE TABLE other (note text); INSERT INTO t VALUES (1);
         WITH x AS (INSERT INTO other VALUES ('x') RETURNING note) INSERT INTO t VALUES (1)
         ON CONFLICT (key) DO UPDATE SET no = EXCLUDED.no, note = (SELECT note FROM x)",
    );
    s.has("N-1");
    s.finds("");
}
