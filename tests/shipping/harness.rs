//! Other tests would pass for the wrong reason if the harness did not do what it says.

use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::unistd::Pid;
use segid_tests::{Cluster, Installation, Signal, wait_until};

const INTERNAL_ERROR: &str = "DO $$ BEGIN RAISE internal_error USING MESSAGE = 'planted'; END $$";

#[track_caller]
fn assert_drop_fails<T>(handle: T, expected: &str) {
    let panic = catch_unwind(AssertUnwindSafe(|| drop(handle))).expect_err(expected);
    let complaint = panic.downcast::<String>().unwrap();
    assert!(complaint.contains(expected), "{complaint}");
}

#[test]
fn an_internal_error_fails_the_test_while_the_server_lives_on() {
    let cluster = Cluster::new();
    let mut session = cluster.connect();
    session.error("SELECT 'only text\n[1] XX000 PANIC:  in a statement'::int");
    cluster.check_log().unwrap();
    session.error(INTERNAL_ERROR);
    assert_drop_fails(session, "XX000 ERROR:  planted");

    cluster.allow_in_log("planted");
    cluster.connect().error(INTERNAL_ERROR);
    cluster.check_log().unwrap();
}

#[test]
fn a_signal_that_the_harness_did_not_send_fails_the_test() {
    let kill_unnoticed = |pid| nix::sys::signal::kill(Pid::from_raw(pid), Signal::SIGKILL).unwrap();
    let cluster = Cluster::new();
    let mut session = cluster.connect();
    kill_unnoticed(session.pid());
    wait_until("the crash is logged", || cluster.log().contains("all server processes terminated"));
    assert_drop_fails(session, "was terminated by signal 9");

    cluster.wait_until_ready();
    kill_unnoticed(cluster.pid());
    assert_drop_fails(cluster, "the postmaster ended with signal: 9");
}

#[test]
fn a_panic_fails_the_test_when_the_server_is_dropped() {
    let cluster = Cluster::new();
    // A checkpoint that cannot write the control file is a PANIC.
    std::fs::remove_file(cluster.data_dir().join("global/pg_control")).unwrap();
    cluster.stop();
    assert_drop_fails(cluster, "PANIC:  could not open file");
}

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
