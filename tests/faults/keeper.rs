//! The keeper stays for as long as a database needs it, and no longer.

use std::thread;
use std::time::Duration;

use segid_tests::{Cluster, wait_until};

use crate::support::{NEXT, start_counter};

#[test]
fn the_keeper_leaves_with_the_last_database_that_has_segid_and_comes_back_for_the_next() {
    let cluster = Cluster::new();
    let [first, last] = [(); 2].map(|()| cluster.create_database());
    start_counter(&first);
    start_counter(&last);
    let keepers = cluster.keepers();
    assert_eq!(keepers.len(), 1);
    cluster.connect().run(&format!("DROP DATABASE {} WITH (FORCE)", first.name()));
    let mut session = last.connect();
    session.run("VACUUM FULL segid.generators, segid.segments");
    session.run("BEGIN; DROP EXTENSION segid");
    thread::sleep(Duration::from_millis(2500));
    session.run("ROLLBACK");
    assert_eq!(cluster.keepers(), keepers);

    session.run("DROP EXTENSION segid");
    wait_until("the keeper leaves", || cluster.keepers().is_empty());
    thread::sleep(Duration::from_millis(300));
    assert_eq!(cluster.keepers(), []);

    session.run("CREATE EXTENSION segid");
    let drawn = start_counter(&last);
    wait_until("a keeper runs", || cluster.keepers().len() == 1);
    cluster.restart();
    assert_eq!(last.connect().one::<i64>(NEXT), drawn + 1, "the shutdown saved the counter");
}

#[test]
fn the_keeper_forgets_databases_that_have_dropped_segid_while_an_earlier_one_keeps_it() {
    let cluster = Cluster::new();
    let [first, other] = [(); 2].map(|()| cluster.create_database());
    start_counter(&first);
    // Each new catalog counts as another database, and the keeper's list has room for 256.
    let mut session = other.connect();
    for round in 0..280 {
        session.run("SELECT segid.create_generator('n', '{seq}')");
        session.run(NEXT);
        session.run("DROP EXTENSION segid; CREATE EXTENSION segid");
        if round == 140 {
            thread::sleep(Duration::from_millis(1500));
        }
    }
    session.run("DROP EXTENSION segid");
    first.connect().run("DROP EXTENSION segid");
    wait_until("the keeper leaves", || cluster.keepers().is_empty());
}
