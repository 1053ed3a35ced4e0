//! An upgraded schema equals a fresh one.

use std::fs;
use std::process::Command;

use segid_tests::{Cluster, CommandExt, Database, scratch_dir};

use super::fixtures::RELEASES;
use super::{install_new_library, update_extension};

/// The beginnings of the lines of a dump that hold OIDs, transaction IDs, data or a random key.
const INCIDENTAL: [&str; 8] = [
    "SELECT pg_catalog.binary_upgrade_set_next_",
    "SELECT pg_catalog.binary_upgrade_create_empty_extension",
    "SELECT pg_catalog.binary_upgrade_set_missing_value",
    "SELECT pg_catalog.setval(",
    "SET relfrozenxid",
    "WHERE oid = '",
    "\\restrict ",
    "\\unrestrict ",
];

/// The definition of every object in the database, whatever its kind. Declarations are left out, since
/// they follow from the data.
fn describe(database: &Database) -> String {
    // Only in this mode does pg_dump write out the objects that belong to an extension.
    let options = ["--binary-upgrade", "--schema-only", "--no-privileges", "-Nsegid_generators"];
    let dump = database.command("pg_dump").args(options).run();
    assert!(dump.contains("CREATE TABLE segid.segments"), "the dump lacks the extension's objects");
    let is_incidental = |line: &str| INCIDENTAL.iter().any(|start| line.starts_with(start));
    // A line that is left out may have had a comment and blank lines around it.
    let is_filler = |line: &str| line.is_empty() || line.starts_with("--");
    let lines = dump.lines().filter(|line| !is_incidental(line) && !is_filler(line));
    // A restore gives a partition's own trigger a random name.
    let mut lines = Vec::from_iter(lines);
    let mut of_partitions = Vec::from_iter(
        lines
            .extract_if(.., |line| line.contains("OR TRUNCATE ON public."))
            .map(|line| line.split_once(" BEFORE ").unwrap().1),
    );
    of_partitions.sort();
    [lines, of_partitions].concat().join("\n") + "\n" + &database.psql(include_str!("schema.sql"))
}

#[track_caller]
pub fn assert_same_schema(fresh: &Database, upgraded: &Database) {
    let dir = scratch_dir();
    fs::write(dir.path().join("fresh"), describe(fresh)).unwrap();
    fs::write(dir.path().join("upgraded"), describe(upgraded)).unwrap();
    let mut diff = Command::new("diff");
    if let Err(diff) = diff.args(["-u", "fresh", "upgraded"]).current_dir(&dir).try_run() {
        panic!("the upgraded schema differs from a fresh one\n{diff}");
    }
}

#[test]
fn an_upgraded_schema_equals_a_fresh_one() {
    for release in RELEASES {
        let cluster = release.start_stand_in(Cluster::builder());
        let create_in = |schema: &str| {
            let database = cluster.create_empty_database();
            database.connect().run(&format!(
                "CREATE SCHEMA IF NOT EXISTS {schema}; CREATE EXTENSION segid SCHEMA {schema}"
            ));
            database
        };
        let schemas = ["public", r#""Our IDs""#];
        let databases = schemas.map(create_in);
        install_new_library(&cluster);
        for (schema, database) in schemas.into_iter().zip(databases) {
            update_extension(&mut database.connect());
            assert_same_schema(&create_in(schema), &database);
        }
    }
}

#[test]
fn the_comparison_of_schemas_sees_each_kind_of_difference() {
    let database = Database::new();
    let mut before = describe(&database);
    for change in [
        "ALTER FUNCTION segid.uuidv7 COST 7",
        "UPDATE pg_proc SET prosrc = prosrc || ' ' WHERE proname = 'leave_hub'",
        "COMMENT ON FUNCTION segid.uuidv7 IS 'changed'",
        "UPDATE pg_trigger SET tgenabled = 'R' WHERE tgname = 'changed'",
        "ALTER TABLE segid.segments ADD CHECK (step >= 0)",
        "CREATE INDEX ON segid.segments (step)",
        "ALTER TABLE segid.segments ALTER step SET DEFAULT 1",
        "CREATE OR REPLACE VIEW segid.status AS SELECT * FROM segid.read_status() LIMIT 1",
        "ALTER SEQUENCE segid.stamp_horizon CACHE 2",
        "ALTER EXTENSION segid DROP FUNCTION segid.uuidv7",
        "UPDATE pg_extension SET extcondition[1] = 'WHERE false' WHERE extname = 'segid'",
        "GRANT DELETE ON segid.segments TO PUBLIC",
        "GRANT UPDATE (step) ON segid.segments TO PUBLIC",
        "REVOKE EXECUTE ON FUNCTION snowflake_id() FROM PUBLIC",
        "DELETE FROM pg_init_privs WHERE objoid = 'segid.segments'::regclass",
    ] {
        database.connect().run(change);
        let after = describe(&database);
        assert!(after != before, "the comparison misses: {change}");
        before = after;
    }
}
