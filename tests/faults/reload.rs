//! A reload of the configuration while a statement waits for a synchronous standby.

use segid_tests::Cluster;
use segid_tests::hub::name_standby;

use crate::support::Pending;

#[test]
fn a_statement_that_waits_for_a_standby_keeps_its_settings() {
    let cluster = Cluster::builder().setting("segid.max_drift", "10min").start();
    let db = cluster.create_database();
    db.connect().run(
        "SELECT segid.create_generator(
             'narrow', '{yyyyMMddHHmmss}{seq:3}', start => 100, step => 900000)",
    );
    db.connect().run("SELECT segid.next_id('narrow')");
    name_standby(&cluster, "absent");
    let mut session = db.connect();
    session.run("BEGIN");
    let sql =
        "SELECT count(DISTINCT current_setting('work_mem')) + 0 * max(segid.next_id('narrow'))
               FROM generate_series(1, 30000)";
    let mut caller = Pending::start_in(&db, session, sql);
    caller.waits_on("Extension");
    cluster.set("work_mem", "7MB");
    name_standby(&cluster, "");
    assert_eq!(caller.ids(), [1]);
}
