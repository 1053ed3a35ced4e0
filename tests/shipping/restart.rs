//! Installing another build under a running server.

use std::fs;
use std::process::Command;

use segid_tests::{Cluster, CommandExt, Database, Installation, assert_no_duplicates, scratch_dir};

use crate::packages::{package, script};

const LABEL: &[u8] = b"segid label ";

/// Enough to need several refills.
const DRAW: &str = "SELECT unnest(ARRAY[snowflake_id()::text, next_business_id('n')])
                    FROM generate_series(1, 5000)";

fn start(installation: std::sync::Arc<Installation>) -> Database {
    let database = Cluster::builder().installation(installation).start().create_database();
    database.connect().run(
        "SELECT segid.create_generator('n', 'N-{seq}');
         SELECT segid.create_generator('gapless', 'G-{seq}', gapless => true)",
    );
    database
}

fn start_staged() -> Database {
    start(Installation::with_segid(&Installation::default_pg_config()))
}

/// Puts a new file in the library's place, as a package does.
fn replace_library(database: &Database, change: impl FnOnce(&mut Vec<u8>)) {
    let path = database.cluster().installation().library_dir().join("segid.so");
    let mut library = fs::read(&path).unwrap();
    change(&mut library);
    fs::remove_file(&path).unwrap();
    fs::write(path, library).unwrap();
}

#[track_caller]
fn assert_needs_restart(database: &Database, mut ids: Vec<String>) {
    for draw in [DRAW, "SELECT next_business_id('gapless')"] {
        let error = database.connect().error(draw);
        assert!(
            error.code == "55000" && error.to_string().contains("Restart the server"),
            "{error}"
        );
    }
    database.cluster().restart();
    ids.extend(database.connect().column::<String>(DRAW));
    assert_no_duplicates(ids);
}

#[test]
fn a_library_with_the_same_label_works_beside_the_one_that_it_replaces() {
    let database = start_staged();
    let mut old = database.connect();
    let mut ids: Vec<String> = old.column(DRAW);
    replace_library(&database, |library| library.extend(b"another build"));
    let mut new = database.connect();
    for _ in 0..3 {
        ids.extend(new.column::<String>(DRAW));
        ids.extend(old.column::<String>(DRAW));
    }
    assert_no_duplicates(ids);
    assert!(!database.cluster().log().contains("segid: no refill worker"));
}

#[test]
fn new_connections_draw_while_make_install_replaces_the_library() {
    let database = start_staged();
    let root = database.cluster().installation().root();
    std::thread::scope(|scope| {
        let install = || script("install.sh").arg("install").env("DESTDIR", root).run();
        let installing = scope.spawn(move || (0..40).for_each(|_| drop(install())));
        while !installing.is_finished() {
            database.connect().run("SELECT next_business_id('n')");
        }
    });
}

#[test]
fn a_library_with_another_label_refuses_to_draw_until_a_restart() {
    let database = start_staged();
    let ids = database.connect().column(DRAW);
    replace_library(&database, |library| {
        let start = library.windows(LABEL.len()).position(|bytes| bytes == LABEL).unwrap();
        library[start + LABEL.len()] ^= 1;
    });
    assert_needs_restart(&database, ids);
}

#[test]
fn the_library_refuses_to_draw_beside_0_1_0_until_a_restart() {
    let database = start(Installation::with_released_segid());
    let ids = database.connect().column(DRAW);
    database.cluster().installation().install_staged();
    assert_needs_restart(&database, ids);
}

#[test]
fn make_install_and_the_deb_say_whether_a_restart_is_needed() {
    let dir = scratch_dir();
    let deb = package(dir.path(), ".deb");
    Command::new("dpkg-deb").arg("--control").args([&deb, dir.path()]).run();
    for (old, notice) in [
        (Installation::with_released_segid(), "restart each running server"),
        (Installation::with_segid(&Installation::default_pg_config()), "needs no restart"),
    ] {
        let root = scratch_dir();
        let libraries = root.path().join(format!("usr/lib/postgresql/{}/lib", old.major()));
        fs::create_dir_all(&libraries).unwrap();
        fs::copy(old.library_dir().join("segid.so"), libraries.join("segid.so")).unwrap();
        let mut preinst = Command::new(dir.path().join("preinst"));
        let said = preinst.arg("upgrade").env("DPKG_ROOT", root.path()).run();
        assert!(said.contains(notice), "{said}");

        let said = script("install.sh").arg("install").env("DESTDIR", old.root()).run();
        assert!(said.contains(notice), "{said}");
    }
    let said = script("install.sh").arg("install").env("DESTDIR", dir.path()).run();
    assert!(!said.contains("restart"), "{said}");
}
