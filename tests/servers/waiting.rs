//! A member that cannot get a segment waits or fails, and never numbers by itself.

use std::thread;

use segid_tests::{Cluster, Signal, signal};

use crate::fleet::{self, NEXT, member};

#[test]
fn a_wait_for_a_hub_that_does_not_answer_ends_on_cancel_or_timeout() {
    let hub = fleet::own_hub();
    let database = member(&hub, 1);
    let mut session = database.connect();
    let (pid, cancel) = (session.pid(), session.canceller());
    signal(hub.cluster().pid(), Signal::SIGSTOP);

    thread::scope(|scope| {
        let draw = scope.spawn(|| session.error(NEXT));
        database.connect().wait_for(&format!(
            "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = {pid}"
        ));
        cancel();
        assert_eq!(draw.join().unwrap().code, "57014");
    });
    assert_eq!(session.error(&format!("SET statement_timeout = 100; {NEXT}")).code, "57014");
    session.run("SELECT snowflake_id()");

    signal(hub.cluster().pid(), Signal::SIGCONT);
    assert_eq!(session.one::<i64>(NEXT), 1);
}

#[test]
fn a_member_shuts_down_while_its_hub_does_not_answer() {
    let hub = fleet::own_hub();
    let member = hub.start_member(Cluster::builder(), 1);
    signal(hub.cluster().pid(), Signal::SIGSTOP);
    let impatient = format!("SET statement_timeout = 300; {NEXT}");
    assert_eq!(member.connect().error(&impatient).code, "57014");
    member.cluster().stop();
    assert!(member.cluster().log().contains("database system is shut down"));
}

#[test]
fn a_row_locked_on_the_hub_makes_its_callers_wait_and_holds_up_no_other_counter() {
    let hub = fleet::hub();
    let database = member(&hub, 1);
    let mut locker = hub.database().connect();
    locker.run("SELECT segid.advance('plain', 100)");
    locker.run("BEGIN; SELECT FROM segid.segments FOR UPDATE");

    let mut session = database.connect();
    let pid = session.pid();
    thread::scope(|scope| {
        let draw = scope.spawn(|| session.one::<i64>(NEXT));
        let mut other = database.connect();
        other.wait_for(&format!(
            "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = {pid}"
        ));
        assert_eq!(other.text("SELECT next_business_id('tenant', 'a')"), "Ta-1");
        assert!(!draw.is_finished());
        locker.run("COMMIT");
        assert_eq!(draw.join().unwrap(), 101);
    });
}

#[test]
fn a_hub_that_stays_locked_is_an_error_since_no_deadlock_detector_spans_servers() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    let mut locker = hub.database().connect();
    locker.run("BEGIN; LOCK segid.segments");
    assert_eq!(session.error(NEXT).code, "55P03");
    locker.run("COMMIT");
    assert_eq!(session.one::<i64>(NEXT), 1);
}

#[test]
fn a_member_with_no_worker_slot_never_falls_back_to_a_local_bump() {
    let hub = fleet::hub();
    let member = hub.start_member(Cluster::builder().setting("max_worker_processes", 0), 1);
    let mut session = member.connect();
    let error = session.error(NEXT);
    assert!(error.code == "55P03" && error.message.contains("worker"), "{error}");
    assert_eq!(session.text("SELECT count(*) FROM segid.segments"), "0");
}

#[test]
fn a_draw_in_the_transaction_that_joins_never_falls_back_to_a_local_bump() {
    let hub = fleet::hub();
    let mut session = fleet::applicant(&hub, 1).connect();
    let error = session.error(&format!("{}; {NEXT}", fleet::JOIN));
    assert_eq!(error.code, "55P03", "{error}");
}

#[test]
fn a_hub_that_falls_silent_is_an_error_and_can_be_left() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect_with("-c statement_timeout=60s");
    let mut locker = hub.database().connect();
    // No lock_timeout is in force before the view's trigger runs.
    locker.run("BEGIN; LOCK segid.hub_requests");
    assert_eq!(session.error(NEXT).code, "55P03");
    assert!(session.one::<bool>("SELECT segid.leave_hub(force => true)"));
}

#[test]
fn a_member_that_waited_for_the_row_gets_nothing_that_the_hub_drew_and_rolled_back() {
    let hub = fleet::hub();
    let database = member(&hub, 1);
    let (mut on_hub, mut observer) = (hub.database().connect(), hub.database().connect());
    for round in 1..=5 {
        let name = format!("'n{round}'");
        on_hub.run(&format!("SELECT segid.create_generator({name}, '{{seq}}')"));
        let next = format!("SELECT segid.next_id({name})");
        on_hub.run(&format!("BEGIN; SELECT segid.advance({name}, 100); {next}"));
        thread::scope(|scope| {
            let draw = scope.spawn(|| database.connect().one::<i64>(&next));
            observer.wait_for("SELECT wait_event = 'transactionid' FROM pg_stat_activity WHERE datname = current_database()");
            let last = on_hub.text(&format!(
                "SELECT max(id) FROM ({next} FROM generate_series(1, 9)) s (id); ROLLBACK"
            ));
            assert!(draw.join().unwrap() > last.parse().unwrap());
        });
    }
}
