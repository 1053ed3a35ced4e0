//! Other tests would pass for the wrong reason if the harness did not do what it says.

use segid_tests::{Cluster, Installation};

#[test]
fn a_crash_forces_recovery_and_a_standby_takes_over() {
    let primary = Cluster::new();
    primary.connect().run("CREATE TABLE t AS SELECT 7 AS n");
    primary.crash();
    primary.start();
    assert!(primary.log().contains("automatic recovery in progress"));

    let mut victim = primary.connect();
    primary.kill_and_recover(victim.pid());
    assert!(victim.try_run("SELECT").is_err());

    let standby = primary.standby();
    primary.connect().run("UPDATE t SET n = 8");
    standby.catch_up_with(&primary);
    standby.promote();
    assert_eq!(standby.database("postgres").psql("UPDATE t SET n = n + 1 RETURNING n"), "9\n");
}

#[test]
fn the_fake_clock_moves_under_a_running_session() {
    let cluster = Cluster::builder().clock_at("2031-05-06 12:00:00").start();
    let mut session = cluster.connect();
    assert_eq!(session.text("SELECT current_date"), "2031-05-06");
    cluster.clock().shift(-86_400.0);
    assert_eq!(session.text("SELECT current_date"), "2031-05-05");
    cluster.clock().freeze("2040-01-02 03:04:05.25");
    assert_eq!(session.text("SELECT now()"), "2040-01-02 03:04:05.25+00");
}

#[test]
fn servers_take_extensions_from_the_private_copy() {
    let sql = "SELECT setting FROM pg_config WHERE name IN ('PKGLIBDIR', 'SHAREDIR')";
    let dirs: Vec<String> = Cluster::shared().connect().column(sql);
    let root = Installation::shared().root().to_str().unwrap().to_owned();
    assert_eq!(dirs.iter().filter(|dir| dir.starts_with(&root)).count(), 2, "{dirs:?}");
}
