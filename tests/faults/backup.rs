//! Copies of a database, and a catalog that is rewritten in place.

use segid_tests::{Cluster, CommandExt, Database, scratch_dir};

use crate::ledger::{Ledger, SCHEMA};
use crate::support::{NEXT, create_owner, create_role, impatient, owned_database, start_counter};

fn source() -> (Database, Ledger) {
    let db = Database::new();
    let ledger = Ledger::open(&mut db.connect());
    (db, ledger)
}

/// An empty database whose clock is an hour behind, so that only a restored horizon can keep its
/// IDs above the source's.
fn target() -> Database {
    let cluster = Cluster::builder().fake_clock().start();
    cluster.clock().shift(-3600.0);
    cluster.create_empty_database()
}

#[track_caller]
fn assert_carries_on(source: &Database, target: &Database, mut ledger: Ledger) {
    let rows = "SELECT * FROM ids ORDER BY plain";
    assert_eq!(target.connect().text(rows), source.connect().text(rows));
    ledger.commit(&mut impatient(target));
}

#[test]
fn a_plain_dump_restores_cleanly_and_numbering_carries_on() {
    let ((source, ledger), target) = (source(), target());
    target.psql(&source.command("pg_dump").run());
    assert_carries_on(&source, &target, ledger);
}

#[test]
fn a_parallel_dump_restores_cleanly_and_numbering_carries_on() {
    let ((source, ledger), target, dir) = (source(), target(), scratch_dir());
    let dump = dir.path().join("dump");
    source.command("pg_dump").args(["-Fd", "-j4", "--no-sync", "-f"]).arg(&dump).run();
    target.command("pg_restore").args(["-j4", "-e", "-d", target.name()]).arg(&dump).run();
    assert_carries_on(&source, &target, ledger);
}

#[test]
fn a_data_only_dump_restores_after_migrations_that_made_the_same_generators() {
    for options in
        [&["--data-only"][..], &["--data-only", "--inserts"], &["-a", "--disable-triggers"]]
    {
        let ((source, ledger), target) = (source(), target());
        target.connect().run(&format!("CREATE EXTENSION segid; {SCHEMA}"));
        target.psql(&source.command("pg_dump").args(options).run());
        assert_carries_on(&source, &target, ledger);
    }
}

#[test]
fn a_data_only_restore_overtakes_segments_that_the_target_already_holds() {
    let ((source, mut ledger), target) = (source(), target());
    ledger.commit(&mut source.connect());
    let mut smoke_test = impatient(&target);
    smoke_test.run("CREATE EXTENSION segid");
    smoke_test.run(SCHEMA);
    smoke_test.run("BEGIN; INSERT INTO ids DEFAULT VALUES; ROLLBACK");
    target.psql(&source.command("pg_dump").arg("--data-only").run());
    ledger.commit(&mut smoke_test);
}

#[test]
fn an_owner_who_is_no_superuser_can_dump_and_restore() {
    let ((source, owner), target, dir) = (owned_database(), target(), scratch_dir());
    let ledger = Ledger::open(&mut source.connect_as(&owner));
    let (new_owner, dump) = (create_owner(&target), dir.path().join("dump"));
    source.command("pg_dump").args(["-Fc", "-U", &owner, "-f"]).arg(&dump).run();
    let options = ["--no-owner", "-e", "-U", &new_owner, "-d", target.name()];
    target.command("pg_restore").args(options).arg(&dump).run();
    assert_carries_on(&source, &target, ledger);
}

#[test]
fn a_restore_over_the_same_database_carries_on_from_the_dump() {
    let (db, mut ledger) = source();
    let mut session = impatient(&db);
    ledger.commit(&mut session);
    db.psql(&db.command("pg_dump").arg("--clean").run());
    ledger.commit(&mut session);
}

#[test]
fn a_template_can_be_copied_right_after_a_draw_and_both_carry_on() {
    let (source, mut ledger) = source();
    let name = format!("{}_copy", source.name());
    let cluster = source.cluster();
    cluster.connect().run(&format!("CREATE DATABASE {name} TEMPLATE {}", source.name()));
    assert_carries_on(&source, &cluster.database(&name), ledger.clone());
    ledger.commit(&mut source.connect());
}

#[test]
fn vacuum_full_of_the_catalog_disturbs_no_counter() {
    let (db, mut ledger) = source();
    let mut session = impatient(&db);
    let file = "SELECT pg_relation_filenode('segid.segments')";
    let before = session.text(file);
    session.run("SELECT segid.create_generator('n', '{seq}', step => 1000), segid.next_id('n')");
    db.connect().run("VACUUM FULL segid.segments, segid.generators");
    assert_ne!(session.text(file), before);
    assert_eq!(db.connect().text("SELECT segid.next_id('n')"), "2", "the segment is still in use");
    ledger.commit(&mut session);
    ledger.commit(&mut db.connect());
}

#[test]
fn a_restored_counter_overtakes_the_segments_of_the_very_same_generator() {
    let db = Database::new();
    start_counter(&db);
    let mut session = impatient(&db);
    session.run("INSERT INTO segid.segments (name, max_id, created_at) VALUES ('n', 900, 'epoch')");
    assert_eq!(session.one::<i64>(NEXT), 901);
}

#[test]
fn an_ordinary_role_can_dump_the_schema() {
    let (db, _) = source();
    let role = create_role(&db, "reader");
    db.connect().run(&format!("GRANT SELECT ON ids, invoices TO {role}"));
    let dump = db.command("pg_dump").args(["--schema-only", "-U", &role]).run();
    assert!(dump.contains("CREATE EXTENSION IF NOT EXISTS segid"));
}
