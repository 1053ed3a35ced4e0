//! The fixtures are what the releases write. With `UPDATE_FIXTURES=1`, they write them anew.

use std::process::Command;
use std::{env, fs};

use segid_tests::{Cluster, CommandExt, Database, scratch_dir};

use super::{fill, with_release};
use crate::upgrade::data::{Released, database_with, dump, readings};
use crate::upgrade::fixtures::{RELEASES, Release};
use crate::upgrade::{formats, functions};

#[test]
#[ignore = "needs the earlier releases: make test-releases"]
fn the_fixtures_are_what_each_release_writes() {
    RELEASES.into_iter().for_each(check);
}

fn check(release: Release) {
    let Released { database, readings: fresh_readings, .. } = fill(release);
    let cluster = database.cluster();
    let (fresh_dump, fresh_horizon) = (dump(&database), horizon_words(&database));
    let script = format!("segid--{}.sql", release.version);
    let script = fs::read_to_string(cluster.installation().extension_dir().join(script)).unwrap();
    let builder = with_release(release, Cluster::builder());
    let repeatable = [
        ("install.sql", script),
        ("answers.txt", builder.clone().start().create_database().psql(functions::CALLS)),
        ("formats.txt", formats::digests(release, builder)),
    ];

    if env::var_os("UPDATE_FIXTURES").is_some() {
        assert_eq!(cluster.major(), 15, "only a dump of the oldest PostgreSQL loads on all");
        fs::create_dir_all(release.path("")).unwrap();
        let write = |file, text: &str| fs::write(release.path(file), text).unwrap();
        repeatable.iter().for_each(|(file, text)| write(file, text));
        write("dump.sql", &fresh_dump);
        write("readings.txt", &fresh_readings);
        write("horizon.txt", &fresh_horizon);
    }
    for (file, text) in &repeatable {
        assert_same(file, &release.read(file), text);
    }

    // The other files hold random keys and times, so no two runs write them alike. The release must
    // read the fixture's IDs as recorded, and write the same objects with as many rows.
    let restored = database_with(cluster, &release.read("dump.sql"));
    assert_same("dump.sql", &outline(&dump(&restored)), &outline(&fresh_dump));
    assert_same("readings.txt", &release.read("readings.txt"), &readings(release, &restored));

    let horizon = release.read("horizon.txt");
    assert_eq!(horizon.lines().count(), fresh_horizon.lines().count());
    let sequences = "SELECT last_value * 1000 FROM segid.snowflake_horizon
                     UNION ALL SELECT last_value * 1000 FROM segid.stamp_horizon";
    let beginning = format!("1\n{}\n", restored.connect().text(sequences));
    assert!(horizon.starts_with(&beginning), "{horizon} does not begin with {beginning}");
}

fn horizon_words(database: &Database) -> String {
    let bytes = fs::read(database.cluster().data_dir().join("segid_horizon")).unwrap();
    bytes
        .chunks(8)
        .map(|word| format!("{}\n", i64::from_le_bytes(word.try_into().unwrap())))
        .collect()
}

/// A dump with a mark in place of each row, and without the values of sequences.
fn outline(dump: &str) -> String {
    let mut is_in_copy = false;
    let lines = dump.lines().filter(|line| !line.starts_with("SELECT pg_catalog.setval("));
    let outlined = lines.map(|line| {
        let is_row = is_in_copy && line != "\\.";
        is_in_copy = is_row || line.starts_with("COPY ");
        if is_row { "a row" } else { line }
    });
    outlined.collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_same(file: &str, fixture: &str, written: &str) {
    let dir = scratch_dir();
    fs::write(dir.path().join("fixture"), fixture).unwrap();
    fs::write(dir.path().join("written"), written).unwrap();
    let mut diff = Command::new("diff");
    if let Err(diff) = diff.args(["-u", "fixture", "written"]).current_dir(&dir).try_run() {
        panic!(
            "the release writes another {file}; if that is meant, set UPDATE_FIXTURES=1\n{diff}"
        );
    }
}
