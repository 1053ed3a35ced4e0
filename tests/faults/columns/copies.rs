//! Attached columns and the journal through a dump and restore, and a logical cutover.

use std::path::{Path, PathBuf};
use std::process::Command;

use segid_tests::{Cluster, CommandExt, Database, Session, scratch_dir};

use super::books::{self, GENERATORS, JOURNAL, TABLES, assert_carries_on};
use crate::support::{create_owner, create_role, owned_database};

fn migrate(mut session: Session) -> Session {
    session.run(GENERATORS);
    session.run(TABLES);
    session
}

fn source() -> (Database, Session) {
    let db = Database::new();
    let mut session = migrate(db.connect());
    books::fill(&mut session);
    (db, session)
}

#[test]
fn a_plain_dump_restores_attached_columns_and_adds_nothing_to_the_journal() {
    let ((source, mut old), target) = (source(), Database::empty());
    target.psql(&source.command("pg_dump").run());
    assert_eq!(target.connect().text(JOURNAL), old.text(JOURNAL));
    assert_eq!(target.connect().text(UNREAD), "");
    assert_carries_on(&mut old, &mut target.connect());
}

const UNREAD: &str = "SELECT DISTINCT relid::regclass FROM segid.unread";

#[test]
fn a_table_that_was_unread_at_the_dump_is_so_after_the_restore() {
    let ((source, mut old), target) = (source(), Database::empty());
    old.run("SET session_replication_role = replica; INSERT INTO receipts VALUES (9, 'R9')");
    target.psql(&source.command("pg_dump").run());
    assert_eq!(target.connect().text(UNREAD), "early_receipts");
    assert_eq!(target.connect().text("SELECT segid.peek('receipt')"), "R10");
}

#[test]
fn the_counter_moves_past_the_rows_in_a_dump_of_one_table() {
    let ((source, _), target) = (source(), Database::new());
    let mut new = target.connect();
    new.run(GENERATORS);
    let entries = new.text(JOURNAL);
    target.psql(&source.command("pg_dump").args(["-t", "invoices"]).run());
    let insert = "INSERT INTO invoices VALUES (9, 7, '2030-05-01', 'sent') RETURNING no";
    assert_eq!(new.text(insert), "INV-2030-5");
    assert_eq!(new.text(JOURNAL), entries);
}

#[test]
fn a_parallel_dump_restores_attached_columns_also_over_an_earlier_restore() {
    let ((source, mut old), target, dir) = (source(), Database::empty(), scratch_dir());
    let dump = dir.path().join("dump");
    source.command("pg_dump").args(["-Fd", "-j4", "--no-sync", "-f"]).arg(&dump).run();
    for options in [&[][..], &["--clean", "--if-exists"]] {
        let mut restore = target.command("pg_restore");
        restore.args(["-j4", "-e", "-d", target.name()]).args(options).arg(&dump).run();
        assert_eq!(target.connect().text(&format!("{UNREAD} WHERE name = 'invoice'")), "");
        assert_carries_on(&mut old, &mut target.connect());
    }
}

/// A dump that went through a pipe does not say how large its tables are. `pg_restore` then takes its
/// parts in the order of their numbers, which has a table's triggers before its partitions' rows.
fn piped_dump(pg_dump: &mut Command, dir: impl AsRef<Path>) -> PathBuf {
    let (piped, dump) = (pg_dump.arg("-Fc").output().unwrap(), dir.as_ref().join("dump"));
    assert!(piped.status.success());
    std::fs::write(&dump, piped.stdout).unwrap();
    dump
}

#[test]
fn a_parallel_restore_that_makes_the_triggers_first_leaves_the_rows_of_partitions_as_they_were() {
    let ((source, mut old), target, dir) = (source(), Database::empty(), scratch_dir());
    let dump = piped_dump(&mut source.command("pg_dump"), &dir);
    target.command("pg_restore").args(["-j2", "-e", "-d", target.name()]).arg(&dump).run();
    assert_eq!(target.connect().text(JOURNAL), old.text(JOURNAL));
    assert_carries_on(&mut old, &mut target.connect());
}

#[test]
fn a_dump_that_loads_partitions_through_their_root_restores_in_parallel() {
    let ((source, mut old), target, dir) = (source(), Database::empty(), scratch_dir());
    let dump = piped_dump(source.command("pg_dump").arg("--load-via-partition-root"), &dir);
    target.command("pg_restore").args(["-j2", "-e", "-d", target.name()]).arg(&dump).run();
    assert_eq!(target.connect().text(JOURNAL), old.text(JOURNAL));
    assert_carries_on(&mut old, &mut target.connect());
}

#[test]
fn a_partition_that_a_parallel_restore_adds_to_a_live_table_moves_the_counter() {
    const ATTACHED: &str = "
        SELECT segid.create_generator('r', 'R{seq}', gapless => true);
        CREATE TABLE whole (key int, no text) PARTITION BY LIST (key);
        SELECT segid.attach('r', 'whole', 'no')";
    let (source, target, dir) = (Database::new(), Database::new(), scratch_dir());
    let (mut old, mut new) = (source.connect(), target.connect());
    old.run(ATTACHED);
    old.run("CREATE TABLE part PARTITION OF whole DEFAULT; INSERT INTO whole VALUES (1), (2), (3)");
    let dump = piped_dump(source.command("pg_dump").args(["-t", "part"]), &dir);
    new.run(ATTACHED);
    target.command("pg_restore").args(["-j2", "-e", "-d", target.name()]).arg(&dump).run();
    assert_eq!(new.text("INSERT INTO whole VALUES (4) RETURNING no"), "R4");
}

/// The row that had no number comes first, and so would be given that of the second.
#[test]
fn pg_restore_numbers_no_row() {
    const TABLE: &str = "
        SELECT segid.create_generator('r', 'R{seq}', gapless => true);
        CREATE TABLE t (key int, no text)";
    const ATTACH: &str = "SELECT segid.attach('r', 't', 'no')";
    let (source, target, dir) = (Database::new(), Database::new(), scratch_dir());
    let (mut old, mut new) = (source.connect(), target.connect());
    old.run(&format!(
        "{TABLE}; {ATTACH}; SET session_replication_role = replica; INSERT INTO t VALUES (1);
         RESET ALL; INSERT INTO t VALUES (2)"
    ));
    let dump = piped_dump(source.command("pg_dump").arg("--data-only"), &dir);
    new.run(&format!("{TABLE}; {ATTACH}"));
    target.command("pg_restore").args(["-e", "-d", target.name()]).arg(&dump).run();
    assert_eq!(new.text("INSERT INTO t VALUES (3) RETURNING no"), "R2");
    assert_eq!(new.text("SELECT key, coalesce(no, '-') FROM t ORDER BY key"), "1|-\n2|R1\n3|R2");
}

#[test]
fn only_an_owner_who_loads_rows_as_a_dump_does_gets_past_the_triggers() {
    const AS_DUMP: &str = "SET LOCAL check_function_bodies = off";
    const LOAD: &str = "INSERT INTO early_receipts VALUES (9, 'R9')";
    let (db, mut session) = source();
    let as_clerk = format!("SET LOCAL ROLE {}", create_role(&db, "clerk"));
    session.run(&format!(
        "GRANT ALL ON early_receipts TO public;
         CREATE PROCEDURE reload() SECURITY DEFINER LANGUAGE sql AS $${LOAD}$$"
    ));
    for refused in [
        format!("SET LOCAL application_name = pg_restore; {LOAD}"),
        format!("{as_clerk}; {AS_DUMP}; {LOAD}"),
        format!("{as_clerk}; {AS_DUMP}; CALL reload()"),
        format!("{AS_DUMP}; {LOAD}; UPDATE early_receipts SET no = 'R8'"),
    ] {
        assert_eq!(session.error(&refused).code, "428C9", "{refused}");
    }
    session.run(&format!("{AS_DUMP}; {LOAD}"));
    assert_eq!(session.text("SELECT segid.peek('receipt')"), "R10");
}

#[test]
fn a_schema_only_dump_has_attachments_that_work() {
    let ((source, _), target) = (source(), Database::empty());
    target.psql(&source.command("pg_dump").arg("--schema-only").run());
    let mut new = target.connect();
    assert_eq!(new.text(JOURNAL), "");
    books::fill(&mut new);
    assert_carries_on(&mut target.connect(), &mut new);
}

#[test]
fn a_data_only_restore_is_faithful_whatever_becomes_of_the_triggers() {
    let (source, mut old) = source();
    for (option, setting) in [
        ("--no-sync", ""),
        ("--inserts", ""),
        ("--disable-triggers", ""),
        ("--no-sync", "SET session_replication_role = replica;"),
    ] {
        let (dump, target) =
            (source.command("pg_dump").args(["-a", option]).run(), Database::new());
        let mut new = migrate(target.connect());
        let of_migration: Vec<String> = new.column(JOURNAL);
        target.psql(&format!("{setting}\n{dump}"));
        let entries = new.column::<String>(JOURNAL).len();
        assert_eq!(entries, of_migration.len() + old.column::<String>(JOURNAL).len());
        assert_carries_on(&mut old, &mut new);
    }
}

#[test]
fn an_owner_who_is_no_superuser_restores_attached_columns_whole_or_as_data() {
    let ((source, owner), dir) = (owned_database(), scratch_dir());
    let (mut old, dump) = (migrate(source.connect_as(&owner)), dir.path().join("dump"));
    books::fill(&mut old);
    source.command("pg_dump").args(["-Fc", "-U", &owner, "-f"]).arg(&dump).run();
    let restore = |target: &Database, role: &str, options: &[&str]| {
        let common = ["--no-owner", "-e", "-U", role, "-d", target.name()];
        target.command("pg_restore").args(common).args(options).arg(&dump).run();
    };

    let target = Database::empty();
    let new_owner = create_owner(&target);
    restore(&target, &new_owner, &[]);
    assert_carries_on(&mut old, &mut target.connect_as(&new_owner));

    let (target, new_owner) = owned_database();
    let mut new = migrate(target.connect_as(&new_owner));
    restore(&target, &new_owner, &["--data-only"]);
    assert_carries_on(&mut old, &mut new);
}

/// The definitions reach the subscriber in the first copy, and the numbers as a stream of changes.
#[test]
fn a_logical_cutover_carries_attached_columns_and_their_journal() {
    const NAMED: &str = "TABLE invoices, receipts, segid.generators, segid.segments, \
                         segid.horizons, segid.journal_entries";
    let publishers = Cluster::builder().setting("wal_level", "logical").start();
    let subscribers = Cluster::builder().setting("wal_retrieve_retry_interval", "50ms").start();
    for (tables, is_migrated) in [("ALL TABLES", false), (NAMED, true)] {
        let (publisher, subscriber) = (publishers.create_database(), subscribers.create_database());
        let mut old = migrate(publisher.connect());
        if is_migrated {
            migrate(subscriber.connect());
        } else {
            subscriber.psql(&publisher.command("pg_dump").arg("--schema-only").run());
        }
        old.run(&format!("CREATE PUBLICATION p FOR {tables}"));
        let (mut new, source) = (subscriber.connect(), publisher.conninfo());
        new.run(&format!("CREATE SUBSCRIPTION move CONNECTION '{source}' PUBLICATION p"));
        new.wait_for("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");

        books::fill(&mut old);
        new.wait_for("SELECT count(no) = 3 FROM receipts");
        // The publisher moves the counter on and back again, since this row is not stored.
        old.run(
            "SELECT segid.create_generator('unused', '{seq}', gapless => true);
             CREATE TEMP TABLE t (key int UNIQUE, no int); INSERT INTO t VALUES (1, -1);
             SELECT segid.attach('unused', 't', 'no'); INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING",
        );
        new.wait_for("SELECT version = 2 FROM segid.segments WHERE name = 'unused'");
        assert_eq!(new.text("SELECT max_id FROM segid.segments WHERE name = 'unused'"), "0");
        new.run("DROP SUBSCRIPTION move");
        assert_carries_on(&mut old, &mut new);
    }
}

#[test]
fn the_counters_move_past_the_rows_of_a_subscription_to_the_tables_alone() {
    let publishers = Cluster::builder().setting("wal_level", "logical").start();
    let subscribers = Cluster::builder().setting("wal_retrieve_retry_interval", "50ms").start();
    let (publisher, subscriber) = (publishers.create_database(), subscribers.create_database());
    let (mut old, mut new) = (migrate(publisher.connect()), migrate(subscriber.connect()));
    books::fill(&mut old);
    old.run("CREATE PUBLICATION p FOR TABLE invoices, receipts");
    let (entries, source) = (new.text(JOURNAL), publisher.conninfo());
    new.run(&format!("CREATE SUBSCRIPTION move CONNECTION '{source}' PUBLICATION p"));
    new.wait_for("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
    assert_eq!(new.text("SELECT segid.peek('invoice', 7, '2030-01-01')"), "INV-2030-5");
    old.run("INSERT INTO receipts VALUES (3)");
    new.wait_for("SELECT count(no) = 4 FROM receipts");
    new.run("DROP SUBSCRIPTION move");
    assert_eq!(new.text("SELECT next_business_id('receipt')"), "R5");
    assert_eq!(new.text(JOURNAL), entries);
}

#[test]
fn a_row_that_is_added_between_two_sections_of_a_restore_is_read() {
    let ((source, _), target, dir) = (source(), Database::empty(), scratch_dir());
    let dump = piped_dump(&mut source.command("pg_dump"), &dir);
    let restore = |sections: &[&str]| {
        target
            .command("pg_restore")
            .args(sections)
            .args(["-e", "-d", target.name()])
            .arg(&dump)
            .run()
    };
    restore(&["--section=pre-data", "--section=data"]);
    let mut new = target.connect();
    new.run("INSERT INTO receipts VALUES (9, 'R4')");
    new.wait_for("SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pg_restore'");
    restore(&["--section=post-data"]);
    assert_eq!(new.text("SELECT segid.peek('receipt')"), "R5");
}

#[test]
fn a_restore_with_clean_replaces_the_database_that_it_came_from() {
    let ((db, mut session), (_other, mut same), dir) = (source(), source(), scratch_dir());
    let dump = piped_dump(&mut db.command("pg_dump"), &dir);
    let triggers = "SELECT tgrelid::regclass::text, tgname, tgenabled FROM pg_trigger WHERE tgname ~ '^zz' ORDER BY 1, 2";
    db.command("pg_restore").args(["--clean", "-1", "-d", db.name()]).arg(&dump).run();
    assert_eq!(session.text(triggers), same.text(triggers));
    assert_carries_on(&mut db.connect(), &mut session);
}
