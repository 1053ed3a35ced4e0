//! `make install`, `make uninstall`, `make package` and `cargo pgrx package`, from the build onward.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use segid_tests::{Cluster, CommandExt, Database, Installation, repository, scratch_dir};

use crate::manual::run_first_example;
use crate::upgrade::schema::assert_same_schema;

pub fn script(name: &str) -> Command {
    Command::new(repository().join("scripts").join(name))
}

/// make in the source tree, without the flags of the make that runs the tests.
pub fn make() -> Command {
    let mut make = Command::new("make");
    make.arg("--silent").current_dir(repository()).env_remove("MAKEFLAGS");
    make
}

pub fn database_on_bare_postgres() -> Database {
    let bare = Installation::without_segid(&Installation::default_pg_config());
    let db = Cluster::builder().installation(bare).start().create_empty_database();
    assert!(db.connect().error("CREATE EXTENSION segid").message.contains("not available"));
    db
}

/// Builds the packages into `dir`, and returns the one with this file name extension.
pub fn package(dir: &Path, kind: &str) -> PathBuf {
    let built = script("package.sh").arg(dir).run();
    built.lines().find(|path| path.ends_with(kind)).expect("the script names its output").into()
}

/// Installs the files of two directories in a PostgreSQL without segid, and returns a database there.
fn install_from(libraries: &Path, extensions: &Path) -> Database {
    let db = database_on_bare_postgres();
    let postgres = db.cluster().installation();
    for (from, to) in [(libraries, postgres.library_dir()), (extensions, postgres.extension_dir())]
    {
        for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
    db
}

pub fn run_first_example_from(libraries: &Path, extensions: &Path) {
    run_first_example(&install_from(libraries, extensions));
}

/// The names and contents of segid's control file and scripts in a directory.
fn extension_files(dir: &Path) -> BTreeMap<String, String> {
    let names = fs::read_dir(dir).unwrap().map(|file| file.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let read = |name: String| (name.clone(), fs::read_to_string(dir.join(name)).unwrap());
    names.filter(|name| name.starts_with("segid")).map(read).collect()
}

#[test]
#[ignore = "needs the package that `make test-pgrx` builds"]
fn cargo_pgrx_packages_the_same_extension_as_make() {
    let packaged = |option| {
        let dir = Command::new(Installation::default_pg_config()).arg(option).run();
        repository().join("target/pgrx-package").join(dir.trim().trim_start_matches('/'))
    };
    let extensions = packaged("--sharedir").join("extension");
    let (ours, theirs) =
        (extension_files(Installation::shared().extension_dir()), extension_files(&extensions));
    assert_eq!(Vec::from_iter(theirs.keys()), Vec::from_iter(ours.keys()));
    assert!(ours.contains_key("segid--0.1.0--0.2.0.sql"));
    for (name, contents) in &ours {
        // cargo-pgrx puts comments around the install script, and copies the other files.
        assert!(theirs[name].contains(contents), "{name} differs");
    }

    let db = install_from(&packaged("--pkglibdir"), &extensions);
    assert_same_schema(&Database::new(), &db.cluster().create_database());
    run_first_example(&db);
}

/// `pg::Local` and every call into PostgreSQL rely on this.
#[test]
fn the_library_cannot_start_a_thread() {
    let library = Installation::shared().library_dir().join("segid.so");
    let imports = Command::new("nm").args(["--dynamic", "--undefined-only"]).arg(library).run();
    assert!(imports.contains("clock_gettime") && !imports.contains("pthread_create"), "{imports}");
}

#[test]
fn install_adds_what_the_first_example_needs_and_uninstall_removes_just_that() {
    let db = database_on_bare_postgres();
    let root = db.cluster().installation().root();
    let files = || {
        let listing = Command::new("find").arg(root).run();
        listing.lines().map(String::from).collect::<BTreeSet<_>>()
    };
    let before = files();

    script("install.sh").arg("install").env("DESTDIR", root).run();
    run_first_example(&db);

    script("install.sh").arg("uninstall").env("DESTDIR", root).run();
    assert_eq!(files(), before);
}

#[test]
fn make_all_builds_the_extension_as_pgxn_install_expects() {
    let steps = |goal: &[&str]| make().arg("--dry-run").args(goal).run();
    assert!(steps(&["all"]).contains("scripts/stage.sh"));
    assert_eq!(steps(&["all"]), steps(&[]));
}

#[test]
fn the_deb_passes_lintian_and_holds_all_that_the_first_example_needs() {
    let dir = scratch_dir();
    let deb = package(dir.path(), ".deb");
    Command::new("lintian").args(["--no-cfg", "--fail-on", "error"]).arg(&deb).run();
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
fn with_segid_no_apt_make_installs_no_package_that_is_missing() {
    // With an empty database, dpkg takes every package for missing.
    let empty = scratch_dir();
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "build-essential"]).env("DPKG_ADMINDIR", empty.path());
    assert!(query.try_run().unwrap_err().contains("build-essential\n"));

    let mut setup = make();
    setup.args(["setup-build", "SEGID_NO_APT=1"]).env("DPKG_ADMINDIR", empty.path());
    assert_eq!(setup.run(), "");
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
