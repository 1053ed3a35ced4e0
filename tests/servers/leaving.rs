//! Leaving a hub, and handing a node ID on.

use std::thread;

use segid_tests::Cluster;
use segid_tests::hub::name_standby;

use crate::fleet::{self, CREATE_PLAIN, JOIN, LEAVE, NEXT, applicant, member};

const CANCEL_THE_WAIT: &str =
    "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

#[test]
fn a_server_that_has_left_draws_nothing_from_the_generators_of_its_hub() {
    let hub = fleet::hub();
    let database = member(&hub, 1);
    let mut bystander = database.connect();
    let draws = [NEXT, "SELECT next_business_id('BL')"];
    draws.iter().for_each(|draw| bystander.run(draw));

    assert!(database.connect().one::<bool>(LEAVE));
    for draw in draws {
        let error = bystander.error(draw);
        assert!(error.code == "55000" && error.message.contains("has left"), "{error}");
    }
    bystander.run("SELECT snowflake_id()");
    assert!(!bystander.one::<bool>(LEAVE), "leaving again changes nothing");
}

#[test]
fn a_server_that_has_left_can_join_again_and_repeats_nothing() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    assert_eq!(session.one::<i64>(NEXT), 1);
    session.run(LEAVE);
    session.run(JOIN);
    assert_eq!(session.one::<i64>(NEXT), 10_001);
}

#[test]
fn a_server_that_has_left_can_go_on_alone() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    session.run(NEXT);
    session.run(LEAVE);
    session.run("SELECT segid.drop_generator('plain')");
    session.run(CREATE_PLAIN);
    session.run("SELECT segid.advance('plain', 500000)");
    assert_eq!(session.one::<i64>(NEXT), 500_001);
    assert_eq!(fleet::granted(&hub), 10_000);
}

#[test]
fn the_next_holder_of_a_node_starts_after_the_last_even_if_its_clock_is_behind() {
    let hub = fleet::hub();
    let draw = "SELECT snowflake_id(), next_business_id('cycling')";
    let first = hub.start_member(Cluster::builder().fake_clock(), 1);
    first.cluster().clock().shift(300.0);
    let before = first.connect().rows(draw).remove(0);
    first.connect().run(LEAVE);

    let second = hub.start_member(Cluster::builder(), 1);
    let after = second.connect().rows(draw).remove(0);
    assert!(after.get::<_, i64>(0) > before.get(0));
    assert!(after.get::<_, &str>(1) > before.get::<_, &str>(1));
}

#[test]
fn leaving_a_hub_that_is_down_takes_force_and_keeps_the_node_claimed() {
    let hub = fleet::own_hub();
    let mut session = member(&hub, 1).connect();
    session.run(NEXT);
    hub.cluster().stop();
    assert!(session.error(LEAVE).code.starts_with("08"));
    assert!(session.one::<bool>("SELECT segid.leave_hub(force => true)"));
    assert_eq!(session.error(NEXT).code, "55000");

    hub.cluster().start();
    assert_eq!(session.error(JOIN).code, "42710");
    assert!(hub.database().connect().one::<bool>("SELECT segid.release_node(1)"));
    session.run(JOIN);
    assert_eq!(session.one::<i64>(NEXT), 10_001);
}

#[test]
fn a_member_whose_node_was_released_gets_no_more_segments() {
    let hub = fleet::hub();
    let mut evicted = member(&hub, 1).connect();
    let mut on_hub = hub.database().connect();
    assert!(on_hub.one::<bool>("SELECT segid.release_node(1)"));
    assert!(!on_hub.one::<bool>("SELECT segid.release_node(1)"));
    let mut successor = applicant(&hub, 1).connect();
    successor.run(JOIN);

    let error = evicted.error(NEXT);
    assert!(error.code == "55000" && error.hint.contains("leave_hub"), "{error}");
    evicted.run(LEAVE);
    assert_eq!(successor.one::<i64>(NEXT), 1, "the successor keeps its claim");
}

#[test]
fn a_server_that_has_left_cannot_join_a_hub_whose_generator_starts_afresh() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    session.run(NEXT);
    session.run(LEAVE);
    hub.database().connect().run(&format!("SELECT segid.drop_generator('plain'); {CREATE_PLAIN}"));
    let error = session.error(JOIN);
    assert!(error.code == "55000" && error.message.contains("plain"), "{error}");
}

#[test]
fn a_leave_whose_reply_was_lost_records_the_later_horizon_when_it_is_repeated() {
    let hub = fleet::own_hub();
    let first = hub.start_member(Cluster::builder().fake_clock(), 1);
    let (mut session, mut on_hub) = (first.connect(), hub.database().connect());
    name_standby(hub.cluster(), "absent");
    thread::scope(|scope| {
        scope.spawn(|| assert!(session.error(LEAVE).code.starts_with("08")));
        on_hub.wait_for(CANCEL_THE_WAIT);
    });
    name_standby(hub.cluster(), "");
    assert_eq!(on_hub.text("SELECT token IS NULL FROM segid.members"), "t");

    first.cluster().clock().shift(300.0);
    let last: i64 = session.one("SELECT snowflake_id()");
    assert!(session.one::<bool>(LEAVE));
    let second = hub.start_member(Cluster::builder(), 1);
    assert!(second.connect().one::<i64>("SELECT snowflake_id()") > last);
}

#[test]
fn a_hub_hangs_up_if_the_wait_for_a_standby_named_during_its_commit_is_cancelled() {
    let hub = fleet::own_hub();
    let (mut session, mut on_hub) = (member(&hub, 1).connect(), hub.database().connect());
    on_hub.run(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
         CREATE CONSTRAINT TRIGGER stall AFTER UPDATE ON segid.members INITIALLY DEFERRED
             FOR EACH ROW EXECUTE FUNCTION stall();
         SELECT pg_advisory_lock(1)",
    );
    thread::scope(|scope| {
        scope.spawn(|| assert!(session.error(LEAVE).code.starts_with("08")));
        on_hub.wait_for("SELECT wait_event = 'advisory' FROM pg_stat_activity");
        name_standby(hub.cluster(), "absent");
        on_hub.run("SELECT pg_advisory_unlock(1)");
        on_hub.wait_for(CANCEL_THE_WAIT);
    });
}
