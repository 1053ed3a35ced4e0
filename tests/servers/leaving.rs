//! Leaving a hub, and handing a node ID on.

use segid_tests::Cluster;

use crate::fleet::{self, CREATE_PLAIN, JOIN, LEAVE, NEXT, applicant, member};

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
