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
    assert_carries_on(&mut old, &mut target.connect());
}

#[test]
fn a_parallel_dump_restores_attached_columns_also_over_an_earlier_restore() {
    let ((source, mut old), target, dir) = (source(), Database::empty(), scratch_dir());
    let dump = dir.path().join("dump");
    source.command("pg_dump").args(["-Fd", "-j4", "--no-sync", "-f"]).arg(&dump).run();
    for options in [&[][..], &["--clean", "--if-exists"]] {
        let mut restore = target.command("pg_restore");
        restore.args(["-j4", "-e", "-d", target.name()]).args(options).arg(&dump).run();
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
fn a_dump_that_loads_partitions_through_their_root_restores_section_by_section() {
    let ((source, mut old), target, dir) = (source(), Database::empty(), scratch_dir());
    let dump = piped_dump(source.command("pg_dump").arg("--load-via-partition-root"), &dir);
    for section in ["pre-data", "data", "post-data"] {
        let options = ["-j2", "-e", "--section", section, "-d", target.name()];
        target.command("pg_restore").args(options).arg(&dump).run();
    }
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
    old.run(&format!("{TABLE}; INSERT INTO t VALUES (1); {ATTACH}; INSERT INTO t VALUES (2)"));
    let dump = piped_dump(source.command("pg_dump").arg("--data-only"), &dir);
    new.run(&format!("{TABLE}; {ATTACH}"));
    target.command("pg_restore").args(["-e", "-d", target.name()]).arg(&dump).run();
    assert_eq!(new.text("INSERT INTO t VALUES (3) RETURNING no"), "R2");
    assert_eq!(new.text("SELECT key, coalesce(no, '-') FROM t ORDER BY key"), "1|-\n2|R1\n3|R2");
}

#[test]
fn only_an_owner_who_loads_a_partition_as_a_parallel_restore_does_gets_past_the_triggers() {
    const NAME: &str = "SET LOCAL application_name = pg_restore";
    const TRUNCATE: &str = "TRUNCATE ONLY early_receipts";
    const LOAD: &str = "INSERT INTO early_receipts VALUES (9, 'R9')";
    let (db, mut session) = source();
    let as_clerk = format!("SET LOCAL ROLE {}", create_role(&db, "clerk"));
    session.run(&format!(
        "GRANT ALL ON early_receipts TO public;
         CREATE PROCEDURE reload() SECURITY DEFINER LANGUAGE sql AS $${TRUNCATE}; {LOAD}$$"
    ));
    for refused in [
        format!("{NAME}; {LOAD}"),
        format!("{TRUNCATE}; {LOAD}"),
        format!("{as_clerk}; {NAME}; {TRUNCATE}; {LOAD}"),
        format!("{as_clerk}; {NAME}; CALL reload()"),
        format!("{NAME}; {TRUNCATE}; {LOAD}; UPDATE early_receipts SET no = 'R8'"),
    ] {
        assert_eq!(session.error(&refused).code, "428C9", "{refused}");
    }
    session.run(&format!("{NAME}; {TRUNCATE}; {LOAD}"));
    assert_eq!(session.text("SELECT no FROM early_receipts"), "R9");
}

#[test]
fn a_schema_only_dump_has_the_attachments_which_work_once_their_generators_exist() {
    let ((source, _), target) = (source(), Database::empty());
    target.psql(&source.command("pg_dump").arg("--schema-only").run());
    let mut new = target.connect();
    assert_eq!(new.text(JOURNAL), "");
    assert_eq!(new.error("INSERT INTO receipts VALUES (1)").code, "42704");

    new.run(GENERATORS);
    books::fill(&mut new);
    assert_carries_on(&mut target.connect(), &mut new);
}

#[test]
fn a_data_only_restore_works_as_a_replica_or_with_the_column_detached() {
    let (source, mut old) = source();
    for options in [&["--data-only"][..], &["--data-only", "--inserts"]] {
        let dump = source.command("pg_dump").args(options).run();

        let target = Database::new();
        let mut new = migrate(target.connect());
        let of_migration: Vec<String> = new.column(JOURNAL);
        let mut psql = target.command("psql");
        let failure = psql.args(["-1", "-v", "ON_ERROR_STOP=1", "-f-"]).input(&dump).try_run();
        assert!(failure.unwrap_err().to_string().contains("\"R1\""), "it counts as supplied");
        target.psql(&format!("SET session_replication_role = replica;\n{dump}"));
        let entries = new.column::<String>(JOURNAL).len();
        assert_eq!(entries, of_migration.len() + old.column::<String>(JOURNAL).len());
        assert_carries_on(&mut old, &mut new);

        let target = Database::new();
        let mut new = migrate(target.connect());
        new.run(DETACH);
        target.psql(&dump);
        new.run(ATTACH);
        assert_carries_on(&mut old, &mut new);
    }
}

const DETACH: &str = "SELECT segid.detach(tbl, col) FROM segid.columns";
const ATTACH: &str = "
    SELECT segid.attach('invoice', 'invoices', 'no', '{tenant}', 'day', 'status',
                        '{sent,\"it''s paid\"}');
    SELECT segid.attach('receipt', 'receipts', 'no', at_commit => true, supplied => 'refuse',
                        on_delete => 'refuse')";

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
    new.run(DETACH);
    restore(&target, &new_owner, &["--data-only"]);
    new.run(ATTACH);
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
             CREATE TEMP TABLE t (key int UNIQUE, no int); INSERT INTO t VALUES (1);
             SELECT segid.attach('unused', 't', 'no'); INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING",
        );
        new.wait_for("SELECT version = 2 FROM segid.segments WHERE name = 'unused'");
        assert_eq!(new.text("SELECT max_id FROM segid.segments WHERE name = 'unused'"), "0");
        new.run("DROP SUBSCRIPTION move");
        assert_carries_on(&mut old, &mut new);
    }
}
