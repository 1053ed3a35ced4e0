//! segid needs no preloading, but must work with it.

use segid_tests::{Cluster, Database, assert_no_duplicates};

fn draw(db: &Database) -> Vec<String> {
    let sql =
        "SELECT unnest(ARRAY[snowflake_id()::text, next_business_id('BL'), next_business_id('n')])
               FROM generate_series(1, 2000)";
    db.concurrently(4, |_, session| session.column::<String>(sql)).concat()
}

fn draws_through_crashes_and_restarts(preload_setting: &str) {
    let cluster =
        Cluster::builder().setting(preload_setting, "segid").setting("segid.node_id", 7).start();
    let loaded = "SELECT setting FROM pg_settings WHERE name = 'segid.node_id'";
    assert_eq!(cluster.connect().text(loaded), "7", "in a database without the extension");

    let db = cluster.create_database();
    db.connect().run("SELECT segid.create_generator('n', 'N-{seq}')");
    let mut ids = draw(&db);

    // The postmaster lives through this, and with it all that a preloaded library left there.
    let mut victim = db.connect();
    cluster.kill_and_recover(victim.pid());
    ids.extend(draw(&db));

    cluster.restart();
    ids.extend(draw(&db));

    assert_no_duplicates(ids);
    assert_eq!(db.connect().text("SELECT node FROM segid.snowflake_parts(snowflake_id())"), "7");
    assert!(!cluster.log().contains("segid: no refill worker"));
}

#[test]
fn a_server_that_preloads_segid_draws_through_crashes_and_restarts() {
    draws_through_crashes_and_restarts("shared_preload_libraries");
}

#[test]
fn sessions_that_preload_segid_draw_through_crashes_and_restarts() {
    draws_through_crashes_and_restarts("session_preload_libraries");
}
