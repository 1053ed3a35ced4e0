//! Installing another build under a running server.

use std::fs;

use segid_tests::{Cluster, Database, Installation, assert_no_duplicates};

const LABEL: &[u8] = b"segid label ";

/// Enough to need several refills.
const DRAW: &str = "SELECT unnest(ARRAY[snowflake_id()::text, next_business_id('n')])
                    FROM generate_series(1, 5000)";

fn start(installation: std::sync::Arc<Installation>) -> Database {
    let database = Cluster::builder().installation(installation).start().create_database();
    database.connect().run("SELECT segid.create_generator('n', 'N-{seq}')");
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
    let error = database.connect().error(DRAW);
    assert!(error.code == "55000" && error.to_string().contains("Restart the server"), "{error}");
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
