//! `make install`, `make uninstall` and `make package`, from the staged build onward.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use segid_tests::{Cluster, CommandExt, Database, Installation, repository, scratch_dir};

use crate::manual::run_first_example;

fn script(name: &str) -> Command {
    Command::new(repository().join("scripts").join(name))
}

fn database_on_bare_postgres() -> Database {
    let bare = Installation::without_segid(&Installation::default_pg_config());
    let db = Cluster::builder().installation(bare).start().create_empty_database();
    assert!(db.connect().error("CREATE EXTENSION segid").message.contains("not available"));
    db
}

/// Builds the packages into `dir`, and returns the one with this file name extension.
fn package(dir: &Path, kind: &str) -> PathBuf {
    let built = script("package.sh").arg(dir).run();
    built.lines().find(|path| path.ends_with(kind)).expect("the script names its output").into()
}

/// Installs the files of two directories in a PostgreSQL without segid, and uses them there.
fn run_first_example_from(libraries: &Path, extensions: &Path) {
    let db = database_on_bare_postgres();
    let postgres = db.cluster().installation();
    for (from, to) in [(libraries, postgres.library_dir()), (extensions, postgres.extension_dir())]
    {
        for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
    run_first_example(&db);
}

#[test]
fn install_adds_what_the_first_example_needs_and_uninstall_removes_just_that() {
    let db = database_on_bare_postgres();
    let root = db.cluster().installation().root();
    let files = || {
        let listing = Command::new("find").arg(root).run();
        listing.lines().map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    let before = files();

    script("install.sh").arg("install").env("DESTDIR", root).run();
    run_first_example(&db);

    script("install.sh").arg("uninstall").env("DESTDIR", root).run();
    assert_eq!(files(), before);
}

#[test]
fn the_deb_holds_all_that_the_first_example_needs() {
    let dir = scratch_dir();
    let deb = package(dir.path(), ".deb");
    let major = Installation::shared().major();
    let field = |name| Command::new("dpkg-deb").arg("--field").arg(&deb).arg(name).run();
    assert_eq!(field("Package").trim(), format!("postgresql-{major}-segid"));
    assert!(field("Depends").starts_with(&format!("postgresql-{major}, libc6")));

    let root = dir.path().join("root");
    Command::new("dpkg-deb").arg("--extract").args([&deb, &root]).run();
    run_first_example_from(
        &root.join(format!("usr/lib/postgresql/{major}/lib")),
        &root.join(format!("usr/share/postgresql/{major}/extension")),
    );
}

#[test]
fn the_tarball_holds_all_that_the_first_example_needs() {
    let dir = scratch_dir();
    let tarball = package(dir.path(), ".tar.gz");
    Command::new("tar").arg("--strip-components=1").arg("-xf").arg(tarball).current_dir(&dir).run();
    run_first_example_from(&dir.path().join("lib"), &dir.path().join("extension"));
}

#[test]
fn the_crate_the_extension_and_the_pgxn_metadata_have_one_version() {
    let db = Database::new();
    let mut session = db.connect();
    let version = session.text("SELECT extversion FROM pg_extension WHERE extname = 'segid'");
    let read = |name| fs::read_to_string(repository().join(name)).unwrap();
    assert!(read("Cargo.toml").contains(&format!("\nversion = \"{version}\"\n")));

    let sql = "SELECT ARRAY[meta ->> 'version', meta #>> '{provides,segid,version}']
               FROM CAST($1::text AS jsonb) meta";
    let row = session.client.query_one(sql, &[&read("META.json")]).unwrap();
    assert_eq!(row.get::<_, Vec<&str>>(0), [&version, &version]);
}
