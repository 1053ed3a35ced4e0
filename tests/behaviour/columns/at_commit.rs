//! Rows that are numbered as their transaction commits.

use std::thread;

use segid_tests::{Database, Session};

use super::{GAPLESS, Numbers, by_tenant, database, gapless};
use crate::checks::{Checks, assert_clear};

const AT_COMMIT: &str = ", at_commit => true";
const DRAFTS: &str = ", when_col => 'status', at_commit => true";

/// A role that may only insert into `t`, and its name.
fn clerk(db: &Database) -> (Session, String) {
    let name = format!("clerk_{}", db.name());
    db.connect().run(&format!(
        "CREATE ROLE {name} LOGIN; GRANT INSERT ON t TO {name};
         GRANT CREATE ON SCHEMA public TO {name}"
    ));
    (db.connect_as(&name), name)
}

/// Makes a trigger that raises this notice. `definition` is what stands between its name and EXECUTE.
fn tell(s: &mut Session, trigger: &str, definition: &str, notice: &str) {
    let kind = if definition.contains("DEFERRED") { "CONSTRAINT" } else { "" };
    s.run(&format!(
        "CREATE FUNCTION {trigger}() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN RAISE NOTICE '%', {notice}; RETURN NEW; END $$;
         CREATE {kind} TRIGGER {trigger} {definition} EXECUTE FUNCTION {trigger}()"
    ));
}

fn told(s: &mut Session) -> Vec<String> {
    s.notices().into_iter().map(|notice| notice.message).collect()
}

#[test]
fn rows_are_numbered_in_the_order_stored_and_a_deleted_one_uses_no_number() {
    for generator in [GAPLESS, "'N-{seq}'"] {
        let mut s = database(generator, ", at_commit => true, supplied => 'refuse'").connect();
        s.run(
            "BEGIN; INSERT INTO t VALUES (1, ''), (2, NULL), (3, NULL); UPDATE t SET note = 'x' WHERE key = 1;
             SAVEPOINT a; INSERT INTO t VALUES (9); UPDATE t SET note = 'y'; ROLLBACK TO a;
             DELETE FROM t WHERE key = 2; INSERT INTO t VALUES (3), (4) ON CONFLICT DO NOTHING",
        );
        s.has("- - -");
        s.run("COMMIT");
        s.has("N-1 N-2 N-3");
        s.finds("");
    }
}

#[test]
fn an_open_transaction_keeps_no_other_waiting() {
    let db = database(GAPLESS, AT_COMMIT);
    let (mut slow, mut quick) = (db.connect(), db.connect_with("-c lock_timeout=50ms"));
    slow.run("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (1)");
    quick.run("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (2); COMMIT");
    slow.run("COMMIT");
    slow.has("N-2 N-1");
}

#[test]
fn set_constraints_gives_the_numbers_early() {
    let mut s = gapless(AT_COMMIT);
    s.run("BEGIN; INSERT INTO t VALUES (1); SAVEPOINT a; SET CONSTRAINTS zz_segid_t_no_stored IMMEDIATE");
    s.has("N-1");
    s.run("ROLLBACK TO a");
    s.has("-");
    s.run("SET CONSTRAINTS ALL IMMEDIATE; INSERT INTO t VALUES (2)");
    s.has("N-1 N-2");
    s.run("COMMIT");
    s.finds("");
}

#[test]
fn transactions_that_store_scopes_in_any_order_do_not_deadlock() {
    let db = by_tenant(AT_COMMIT);
    db.concurrently(8, |client, s| {
        let mut rng = fastrand::Rng::with_seed(client as u64);
        for _ in 0..25 {
            let mut tenants = ["('a')", "('b')", "('c')", "('d')"];
            rng.shuffle(&mut tenants);
            s.run(&format!("INSERT INTO t (tenant) VALUES {}", tenants.join(", ")));
        }
    });
    let mut s = db.connect();
    s.gives("count(DISTINCT (tenant, no)), max(substr(no, 3)::int) FROM t", "800|200");
    s.finds("");
}

#[test]
fn only_a_row_that_is_still_due_at_the_commit_is_numbered() {
    let mut s = gapless(DRAFTS);
    s.run(
        "INSERT INTO t (key, status) VALUES (1, 'sent'), (2, NULL), (3, 'sent');
           UPDATE t SET status = CASE key WHEN 2 THEN 'sent' END WHERE key < 3",
    );
    s.has("- N-2 N-1");
}

#[test]
fn a_row_without_its_scope_fails_when_it_is_stored() {
    let mut s = by_tenant(AT_COMMIT).connect();
    s.run("BEGIN");
    assert_clear(&s.error("INSERT INTO t VALUES (1)"), "22004", "\"tenant\"");
}

#[test]
fn the_numbering_is_an_update_with_its_triggers_and_constraints() {
    let mut s = gapless(AT_COMMIT);
    s.before("zzz", "UPDATE", "NEW.note := 'got ' || NEW.no");
    s.run(
        "CREATE TABLE keys (key int PRIMARY KEY); ALTER TABLE t ADD CHECK (no <> 'N-2'),
           ADD FOREIGN KEY (key) REFERENCES keys INITIALLY DEFERRED",
    );
    s.run("INSERT INTO t VALUES (1); INSERT INTO keys VALUES (1), (2)");
    s.gives("note FROM t", "got N-1");
    assert_eq!(s.error("INSERT INTO t VALUES (2)").code, "23514");
    s.run("CREATE PUBLICATION p FOR TABLE t");
    assert!(s.error("INSERT INTO t VALUES (2)").message.contains("replica identity"));
}

#[test]
fn the_commit_fails_if_the_update_does_not_store_the_number() {
    for code in ["RETURN NULL", "NEW.no := NULL"] {
        let mut s = gapless(AT_COMMIT);
        s.before("zzz", "UPDATE", code);
        s.run("BEGIN; INSERT INTO t VALUES (1)");
        s.fails("COMMIT", "55000");
        s.has("");
    }
    let mut s = gapless(AT_COMMIT);
    s.run("CREATE RULE frozen AS ON UPDATE TO t DO INSTEAD NOTHING");
    s.fails("INSERT INTO t VALUES (1)", "0A000");
}

#[test]
fn a_row_is_found_by_its_place_though_the_table_was_small_when_the_update_was_planned() {
    let mut s = gapless(AT_COMMIT);
    s.run("INSERT INTO t VALUES (1)");
    s.run("ANALYZE t");
    s.run("BEGIN; INSERT INTO t SELECT generate_series(2, 300)");
    let scans = "SELECT pg_stat_get_xact_numscans('t'::regclass)";
    let before: i64 = s.one(scans);
    s.run("SET CONSTRAINTS ALL IMMEDIATE");
    assert_eq!(s.one::<i64>(scans), before);
    s.gives("no FROM t WHERE key = 300", "N-300");
}

#[test]
fn a_column_whose_rows_wait_for_their_numbers_cannot_be_detached() {
    let mut s = gapless(AT_COMMIT);
    let error = s.error("INSERT INTO t VALUES (1); SELECT segid.detach('t', 'no')");
    assert_eq!(error.code, "55006");
}

#[test]
fn all_code_that_the_numbering_runs_has_the_rights_of_the_caller() {
    let db = database(GAPLESS, AT_COMMIT);
    let (mut owner, (mut clerk, name)) = (db.connect(), clerk(&db));
    owner.run(&format!(
        "GRANT TRIGGER ON t TO {name};
         CREATE FUNCTION seen(place text, no text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
         BEGIN
             IF no IS NOT NULL THEN RAISE NOTICE '% %', place, current_user; END IF;
             RETURN no;
         END $$;
         ALTER TABLE t ADD CHECK (seen('check', no) <> ''),
             ADD copy text GENERATED ALWAYS AS (seen('generated', no)) STORED;
         CREATE INDEX ON t (seen('index', no));
         CREATE RULE told AS ON UPDATE TO t DO ALSO SELECT seen('rule', 'any')"
    ));
    tell(&mut clerk, "a", "BEFORE UPDATE ON t FOR EACH ROW", "'before ' || current_user");
    tell(&mut clerk, "b", "AFTER UPDATE ON t FOR EACH ROW", "'after ' || current_user");
    tell(&mut clerk, "c", "AFTER UPDATE ON t", "'statement ' || current_user");
    clerk.run("INSERT INTO t VALUES (1)");
    let places = ["rule", "before", "generated", "check", "index", "after", "statement"];
    assert_eq!(told(&mut clerk), places.map(|place| format!("{place} {name}")));
    owner.gives("no, copy FROM t", "N-1|N-1");
}

#[test]
fn a_caller_that_may_only_insert_gets_its_number_whatever_the_policies() {
    let db = database(GAPLESS, AT_COMMIT);
    let (mut admin, (mut clerk, name)) = (db.connect(), clerk(&db));
    admin.run(&format!(
        "CREATE ROLE owner_{name}; ALTER TABLE t OWNER TO owner_{name};
         SELECT segid.attach('n', 't', 'no'{AT_COMMIT});
         ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, ADD CHECK (no <> 'N-3');
         CREATE POLICY adding ON t FOR INSERT WITH CHECK (true)"
    ));
    clerk.run("INSERT INTO t VALUES (1), (2)");
    admin.has("N-1 N-2");
    for sql in ["UPDATE t SET no = no", "SELECT no FROM t"] {
        assert_eq!(clerk.error(sql).code, "42501");
    }
    let error = clerk.error("INSERT INTO t VALUES (3)");
    assert_eq!((&*error.code, &*error.detail), ("23514", ""), "the row is not the clerk's to read");
}

#[test]
fn the_role_of_a_security_definer_function_keeps_the_search_path_of_that_function() {
    let db = database(GAPLESS, AT_COMMIT);
    let (mut owner, (mut clerk, name)) = (db.connect(), clerk(&db));
    owner.run(
        "CREATE TABLE log (who text DEFAULT current_user);
         CREATE FUNCTION add() RETURNS void SECURITY DEFINER SET search_path = public, pg_temp
         LANGUAGE sql AS 'INSERT INTO t DEFAULT VALUES'",
    );
    owner.before("logged", "UPDATE", "INSERT INTO log DEFAULT VALUES");
    clerk.run("CREATE TEMP TABLE log (who text DEFAULT current_user)");
    clerk.run("SELECT add(); INSERT INTO t DEFAULT VALUES");
    clerk.run("BEGIN; SELECT add(); SET CONSTRAINTS ALL IMMEDIATE; COMMIT");
    clerk.gives("who FROM log", &name);
    owner.gives("count(*) FROM log WHERE who = current_user", "2");
}

#[test]
fn after_the_action_of_a_foreign_key_the_numbering_has_the_role_of_its_after_triggers() {
    let db = database(GAPLESS, DRAFTS);
    let (mut owner, (mut clerk, name)) = (db.connect(), clerk(&db));
    owner.run(&format!(
        "CREATE TABLE states (status text PRIMARY KEY); INSERT INTO states VALUES ('sent');
         ALTER TABLE t ADD FOREIGN KEY (status) REFERENCES states ON UPDATE CASCADE;
         GRANT UPDATE ON states TO {name}"
    ));
    tell(&mut owner, "a", "AFTER UPDATE ON t FOR EACH ROW", "current_user");
    owner.run("SELECT segid.detach('t', 'no'); INSERT INTO t (status) VALUES ('sent')");
    owner.run(&format!("SELECT segid.attach('n', 't', 'no'{DRAFTS}, when_values => '{{paid}}')"));
    clerk.run("UPDATE states SET status = 'paid'");
    let [of_action, of_numbering] = told(&mut clerk).try_into().unwrap();
    assert_eq!(of_numbering, of_action);
}

#[test]
fn a_statement_trigger_gets_the_numbered_rows_in_its_transition_table() {
    let mut s = gapless(AT_COMMIT);
    let numbers = "(SELECT string_agg(no, ' ') FROM numbered)";
    tell(&mut s, "a", "AFTER UPDATE ON t REFERENCING NEW TABLE AS numbered", numbers);
    s.run("INSERT INTO t VALUES (1), (2); INSERT INTO t VALUES (3)");
    assert_eq!(told(&mut s), ["N-1 N-2", "N-3"]);
}

#[test]
fn a_deferred_trigger_that_fires_later_finds_the_row_numbered() {
    let mut s = gapless(AT_COMMIT);
    s.run("CREATE TABLE lines (key int)");
    let deferred = |table| format!("AFTER INSERT ON {table} INITIALLY DEFERRED FOR EACH ROW");
    let number = "(SELECT no FROM t WHERE key = NEW.key)";
    tell(&mut s, "a", &deferred("lines"), number);
    s.run("INSERT INTO t VALUES (1), (2); INSERT INTO lines VALUES (1); INSERT INTO t VALUES (3)");
    tell(&mut s, "zzz", &deferred("t"), number);
    s.run("INSERT INTO t VALUES (4), (5)");
    assert_eq!(told(&mut s), ["N-1", "N-4", "N-5"]);
}

#[test]
fn many_rows_keep_the_order_stored_across_partitions_and_later_updates() {
    let mut s = gapless("");
    s.run(
        "DROP TABLE t; CREATE TABLE t (key int, no text, part boolean) PARTITION BY LIST (part);
         CREATE TABLE one PARTITION OF t FOR VALUES IN (true); CREATE TABLE two PARTITION OF t DEFAULT;
         SELECT segid.attach('n', 't', 'no', at_commit => true)",
    );
    s.run(
        "INSERT INTO t SELECT i, NULL, i < 100 AND i % 3 = 0 FROM generate_series(1, 2500) i;
         UPDATE t SET key = key WHERE key % 7 = 0",
    );
    s.gives("count(*) FROM t WHERE no = 'N-' || key", "2500");
}

#[test]
fn a_row_that_the_numbering_of_another_changes_or_adds_is_numbered_too() {
    let mut s = gapless(AT_COMMIT);
    s.run(
        "CREATE FUNCTION more() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             UPDATE t SET note = 'y' WHERE key = 2; INSERT INTO t VALUES (3), (4); RETURN NULL;
         END $$;
         CREATE TRIGGER more AFTER UPDATE ON t FOR EACH ROW WHEN (NEW.no = 'N-1')
             EXECUTE FUNCTION more()",
    );
    s.run("INSERT INTO t VALUES (1), (2); UPDATE t SET note = 'x' WHERE key = 1");
    s.has("N-1 N-2 N-3 N-4");
}

#[test]
fn rows_are_numbered_after_a_failed_attempt_and_a_failed_statement() {
    let mut s = gapless(AT_COMMIT);
    s.before("zzz", "UPDATE", "PERFORM 1 / (NEW.key - 1200)");
    s.run("BEGIN; INSERT INTO t SELECT generate_series(1, 1500); SAVEPOINT a");
    for sql in ["SET CONSTRAINTS ALL IMMEDIATE", "INSERT INTO t VALUES (1501), (1502), (1)"] {
        s.error(sql);
        s.run("ROLLBACK TO a");
    }
    s.run("INSERT INTO t VALUES (1501); UPDATE t SET key = -key WHERE key = 1200; COMMIT");
    s.gives("count(*) FROM t WHERE no = 'N-' || abs(key)", "1501");
}

#[test]
fn rows_that_were_copied_frozen_are_numbered() {
    let mut s = gapless(AT_COMMIT);
    s.run("BEGIN; TRUNCATE t");
    let mut copy = s.client.copy_in("COPY t (key) FROM STDIN FREEZE").unwrap();
    std::io::Write::write_all(&mut copy, b"1\n2\n3\n").unwrap();
    copy.finish().unwrap();
    s.run("UPDATE t SET note = 'x' WHERE key = 2; COMMIT");
    s.has("N-1 N-2 N-3");
}

#[test]
fn the_commit_fails_if_another_trigger_has_taken_the_event_of_a_row() {
    let mut s = gapless(AT_COMMIT);
    let condition = "WHEN (NEW.key = 2 AND segid.still_needs_number(NEW.no))";
    tell(&mut s, "a", &format!("AFTER INSERT ON t FOR EACH ROW {condition}"), "NEW.key");
    s.fails("INSERT INTO t VALUES (1), (2)", "55000");
    s.has("");
}

/// Has a transaction store a row, issue draft 1 and commit, while another has run `locking`. A third
/// must get its number meanwhile.
fn assert_counter_is_free_while_commit_waits(set_up: &str, locking: &str) {
    let db = database(GAPLESS, DRAFTS);
    let [mut issuer, mut locker, mut other] =
        ["60s", "5s", "5s"].map(|limit| db.connect_with(&format!("-c lock_timeout={limit}")));
    other.run(&format!("INSERT INTO t (key, tenant) VALUES (1, 'a'); {set_up}"));
    issuer.run(
        "BEGIN; INSERT INTO t (key, status) VALUES (2, 'sent');
         UPDATE t SET status = 'sent' WHERE key = 1",
    );
    locker.run(&format!("BEGIN; {locking}"));
    let pid = issuer.pid();
    let inserted = thread::scope(|scope| {
        scope.spawn(|| issuer.run("COMMIT"));
        other.wait_until_blocked(pid);
        let inserted = other.try_run("INSERT INTO t (key, status) VALUES (3, 'sent')");
        locker.run("COMMIT");
        inserted
    });
    assert_eq!(inserted, Ok(()));
    other.has("N-3 N-2 N-1");
}

#[test]
fn a_commit_waits_for_the_writer_of_a_child_table_before_it_takes_the_counter() {
    assert_counter_is_free_while_commit_waits(
        "ALTER TABLE t ADD UNIQUE (no); CREATE TABLE lines (key int REFERENCES t (key))",
        "INSERT INTO lines VALUES (1)",
    );
}

#[test]
fn a_commit_waits_for_a_row_that_its_own_refers_to_before_it_takes_the_counter() {
    assert_counter_is_free_while_commit_waits(
        "CREATE TABLE tenants (tenant text PRIMARY KEY); INSERT INTO tenants VALUES ('a');
         ALTER TABLE t ADD FOREIGN KEY (tenant) REFERENCES tenants",
        "SELECT FROM tenants FOR UPDATE",
    );
}

#[test]
fn a_commit_does_not_wait_for_the_writer_of_a_child_table_if_the_number_is_no_key() {
    let db = database(GAPLESS, DRAFTS);
    let (mut issuer, mut writer) = (db.connect_with("-c lock_timeout=5s"), db.connect());
    writer.run("CREATE TABLE lines (key int REFERENCES t (key)); INSERT INTO t VALUES (1)");
    writer.run("BEGIN; INSERT INTO lines VALUES (1)");
    issuer.run("UPDATE t SET status = 'sent'");
    issuer.has("N-1");
}

#[test]
fn a_deferred_foreign_key_may_refer_to_the_number() {
    let mut s = gapless(AT_COMMIT);
    s.run(
        "ALTER TABLE t ADD UNIQUE (no);
         CREATE TABLE lines (no text REFERENCES t (no) INITIALLY DEFERRED)",
    );
    s.run("INSERT INTO t VALUES (1), (2); INSERT INTO lines VALUES ('N-1')");
    s.gives("key FROM t JOIN lines USING (no)", "1");
}

#[test]
fn statement_timeout_ends_the_wait_for_the_counter() {
    let db = database(GAPLESS, AT_COMMIT);
    let (mut holder, mut s) = (db.connect(), db.connect_with("-c lock_timeout=10s"));
    let insert = "INSERT INTO t VALUES (2)";
    holder.run("BEGIN; INSERT INTO t VALUES (1); SET CONSTRAINTS ALL IMMEDIATE");
    s.run(&format!("BEGIN; {insert}; SET statement_timeout = '300ms'"));
    let explicit = s.error("COMMIT");
    s.run("SET statement_timeout = '300ms'");
    for error in [explicit, s.error(insert), s.try_rows(insert).unwrap_err()] {
        assert_eq!(error.message, "canceling statement due to statement timeout");
    }
    holder.run("COMMIT");

    // The timer is stopped once the row has its number, and so spares the triggers that follow.
    holder.run("CREATE TABLE slow ()");
    tell(&mut holder, "a", "AFTER INSERT ON slow INITIALLY DEFERRED FOR EACH ROW", "pg_sleep(1.2)");
    s.run("SET statement_timeout = '1s'");
    s.run(&format!("{insert}; INSERT INTO slow DEFAULT VALUES"));
    holder.has("N-1 N-2");
}

#[test]
fn the_pages_read_for_a_row_are_in_proportion_to_its_updates() {
    const UPDATES: i64 = 500;
    for change in ["note = i", "status = CASE i % 2 WHEN 0 THEN 'sent' END"] {
        let mut s = gapless(DRAFTS);
        s.run(&format!(
            "BEGIN; ALTER TABLE t ADD UNIQUE (no); INSERT INTO t (key, status) VALUES (1, 'sent');
             DO $$ BEGIN FOR i IN 1..{UPDATES} LOOP UPDATE t SET {change}; END LOOP; END $$"
        ));
        let pages = "SELECT pg_stat_get_xact_blocks_fetched('t'::regclass)";
        let before: i64 = s.one(pages);
        s.run("SET CONSTRAINTS ALL IMMEDIATE");
        let read = s.one::<i64>(pages) - before;
        assert!(read < 20 * UPDATES, "{read} pages were read");
        s.has("N-1");
    }
}

#[test]
fn serializable_inserts_do_not_conflict_whatever_the_settings_of_the_planner() {
    for setting in ["plan_cache_mode=force_custom_plan", "enable_tidscan=off"] {
        let db = database(GAPLESS, AT_COMMIT);
        let [mut first, mut second] = [(); 2].map(|()| db.connect_with(&format!("-c {setting}")));
        first.run("INSERT INTO t VALUES (1)");
        first.run("ANALYZE t");
        let (name, value) = setting.split_once('=').unwrap();
        first.before("zzz", "UPDATE", &format!("NEW.note := current_setting('{name}')"));
        first.run("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (2)");
        second.run("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (3)");
        first.run("COMMIT");
        second.run("COMMIT");
        first.gives("no, note FROM t WHERE key = 3", &format!("N-3|{value}"));
    }
}
