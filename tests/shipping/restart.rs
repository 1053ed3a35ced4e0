//! Installing another build under a running server.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use segid_tests::{Cluster, CommandExt, Database, Installation, assert_no_duplicates, scratch_dir};

use crate::packages::{package, script};

/// Enough to need several refills.
pub const DRAW: &str = "SELECT unnest(ARRAY[snowflake_id()::text, next_business_id('n')])
                        FROM generate_series(1, 5000)";

pub fn start(installation: Arc<Installation>) -> Database {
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

#[track_caller]
pub fn assert_needs_restart(database: &Database, mut ids: Vec<String>) {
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
fn a_library_from_another_compiler_refuses_to_draw_until_a_restart() {
    let database = start_staged();
    let ids = database.connect().column(DRAW);

    let path = database.cluster().installation().library_dir().join("segid.so");
    let mut library = fs::read(&path).unwrap();
    let compiler = Command::new("rustc").arg("-V").run();
    let compiler = compiler.trim().as_bytes();
    let named_at = library.windows(compiler.len()).position(|bytes| bytes == compiler);
    library[named_at.expect("the library names its compiler")] ^= 1;
    // The server has the old file mapped, so this must be a new one.
    fs::remove_file(&path).unwrap();
    fs::write(path, library).unwrap();

    assert_needs_restart(&database, ids);
}

/// Checks what `install` prints while `library` is missing, is the one that `put_in_place` leaves
/// there, and is another.
fn assert_notice_of_upgrade(library: &Path, install: impl Fn() -> String, put_in_place: impl Fn()) {
    let names_the_steps = || {
        let said = install();
        ["restart each running server", "ALTER EXTENSION segid UPDATE"].map(|s| said.contains(s))
    };
    assert_eq!(names_the_steps(), [false; 2], "in a first installation");
    put_in_place();
    assert_eq!(names_the_steps(), [false; 2], "over the same library");
    fs::write(library, "another build").unwrap();
    assert_eq!(names_the_steps(), [true; 2], "over another library");
}

#[test]
fn make_install_names_the_steps_of_an_upgrade_when_it_replaces_a_different_library() {
    let bare = Installation::without_segid(&Installation::default_pg_config());
    let install = || script("install.sh").arg("install").env("DESTDIR", bare.root()).run();
    assert_notice_of_upgrade(&bare.library_dir().join("segid.so"), install, || drop(install()));
}

#[test]
fn the_deb_names_the_steps_of_an_upgrade_when_it_replaces_a_different_library() {
    let (dir, root) = (scratch_dir(), scratch_dir());
    let deb = package(dir.path(), ".deb");
    Command::new("dpkg-deb").arg("--control").args([&deb, dir.path()]).run();
    let library = format!("usr/lib/postgresql/{}/lib/segid.so", Installation::shared().major());
    let preinst = dir.path().join("preinst");
    assert_notice_of_upgrade(
        &root.path().join(library),
        || Command::new(&preinst).arg("upgrade").env("DPKG_ROOT", root.path()).run(),
        || drop(Command::new("dpkg-deb").arg("--extract").args([&deb, root.path()]).run()),
    );
}
