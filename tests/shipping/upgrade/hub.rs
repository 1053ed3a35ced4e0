//! A hub and its member upgrade one step at a time, and work together after each step.

use segid_tests::hub::Hub;
use segid_tests::{Cluster, Database, assert_no_duplicates};

use super::{install_new_library, start_released, update_extension};

#[derive(Clone, Copy)]
enum Step {
    HubLibrary,
    HubUpdate,
    MemberLibrary,
    MemberUpdate,
}
use Step::*;

#[test]
fn the_hub_upgrades_before_its_member() {
    upgrade_in_order([HubLibrary, HubUpdate, MemberLibrary, MemberUpdate]);
}

#[test]
fn the_member_upgrades_before_its_hub() {
    upgrade_in_order([MemberLibrary, MemberUpdate, HubLibrary, HubUpdate]);
}

#[test]
fn both_get_the_library_before_either_updates() {
    upgrade_in_order([HubLibrary, MemberLibrary, HubUpdate, MemberUpdate]);
}

/// A hub of 0.1.0 grants a segment even if it begins too late to hold the run.
#[test]
fn a_run_that_does_not_fit_is_refused_by_a_member_of_an_old_hub() {
    let hub = Hub::open(&start_released(Cluster::builder()).create_database());
    let mut on_hub = hub.database().connect();
    on_hub.run("SELECT segid.create_generator('short', '{seq}', max_length => 6, step => 1000)");
    let mut member = hub.start_member(Cluster::builder(), 1).connect();
    member.run("SET statement_timeout = '20s'; SELECT segid.next_id('short')");
    let reserve = |count: i64| format!("SELECT segid.reserve('short', {count})");
    let granted = "SELECT max_id FROM segid.segments";

    assert_eq!(member.error(&reserve(1_000_000)).code, "22001");
    assert_eq!(on_hub.one::<i64>(granted), 1000, "the member knew that there is no room");

    on_hub.run("SELECT segid.advance('short', 900000)");
    assert_eq!(member.error(&reserve(200_000)).code, "22001");
    assert!(on_hub.one::<i64>(granted) < 1_300_000, "the hub lost more than one run");

    on_hub.run("SELECT segid.alter_generator('short', max_length => 7)");
    member.run(&reserve(1_000_000));
}

#[test]
fn a_hub_of_0_1_0_serves_each_of_several_draws_that_share_a_request() {
    let hub = Hub::open(&start_released(Cluster::builder()).create_database());
    hub.database()
        .connect()
        .run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    hub.start_member(Cluster::builder(), 1).concurrently(8, |client, session| {
        let scopes = format!("{client} * 100 + generate_series(1, 20)");
        let firsts: Vec<i64> = session.column(&format!("SELECT segid.next_id('tenant', {scopes})"));
        assert_eq!(firsts, [1; 20]);
    });
}

/// It would ignore the option, and draw beyond the range.
#[test]
fn a_member_of_0_1_0_is_refused_a_generator_with_max_value_until_it_is_updated() {
    let hub = Hub::start(Cluster::builder());
    let member = start_released(Cluster::builder().setting("segid.node_id", 1)).create_database();
    hub.admit(&member);
    let create = "SELECT segid.create_generator('n', '{seq}', max_value => 1)";
    hub.database().connect().run(create);
    let next = "SELECT segid.next_id('n')";
    let assert_refused = || {
        let error = member.connect().error(next);
        assert!(error.code == "55000" && error.to_string().contains("max_value"), "{error}");
    };
    assert_refused();
    install_new_library(member.cluster());
    assert_refused();
    update_extension(&mut member.connect());
    assert_eq!(member.connect().text(next), "1");
    assert_eq!(member.connect().error(next).code, "2200H");
}

/// It would keep a copy of the definition that lacks the option.
#[test]
fn a_server_of_0_1_0_cannot_join_a_hub_that_has_a_generator_with_max_value() {
    let hub = Hub::start(Cluster::builder());
    hub.database().connect().run("SELECT segid.create_generator('n', '{seq}', max_value => 1)");
    let member = start_released(Cluster::builder().setting("segid.node_id", 1)).create_database();
    hub.link(&member);
    assert_eq!(member.connect().error("SELECT segid.join_hub('hub')").code, "55000");
    assert_eq!(member.connect().text("SELECT name FROM segid.generators"), "");
}

fn upgrade_in_order(steps: [Step; 4]) {
    let [hub, member] = [0, 1].map(|node| {
        start_released(Cluster::builder().setting("segid.node_id", node)).create_database()
    });
    // The member has defined one generator itself, as a migration that runs everywhere does.
    let plain = "SELECT segid.create_generator('plain', '{seq}')";
    member.connect().run(plain);
    hub.connect().run(plain);
    hub.connect().run(
        "SELECT segid.create_generator('daily', 'D{YYYYMMDD}-{seq:7}', reset => 'day');
         SELECT segid.create_generator('scrambled', 'S{seq:7}', scramble => true);
         SELECT segid.create_generator('tenant', 'T{scope}-{seq}')",
    );
    Hub::open(&hub).admit(&member);

    let mut ids = work_together(&hub, &member, 0);
    for (round, step) in (1..).zip(steps) {
        match step {
            HubLibrary => install_new_library(hub.cluster()),
            HubUpdate => update_extension(&mut hub.connect()),
            MemberLibrary => install_new_library(member.cluster()),
            MemberUpdate => update_extension(&mut member.connect()),
        }
        ids.extend(work_together(&hub, &member, round));
    }
    assert_no_duplicates(ids);

    assert!(hub.connect().one::<bool>("SELECT segid.release_node(1)"));
}

/// Makes every kind of request, and returns the IDs that both servers drew.
fn work_together(hub: &Database, member: &Database, round: u32) -> Vec<String> {
    // The member has to fetch a new definition, have a new prefix created, and notice a change.
    hub.connect().run(&format!(
        "SELECT segid.create_generator('new{round}', 'N{round}-{{seq}}');
         SELECT segid.alter_generator('tenant', step => 40 + {round})"
    ));
    let draw = format!(
        "SELECT unnest(ARRAY[
             next_business_id('plain'), next_business_id('daily'), next_business_id('scrambled'),
             next_business_id('tenant', g % 2 + {round}), next_business_id('new{round}'),
             next_business_id('BL'), next_business_id('P{round}'), 'F' || snowflake_id()])
         FROM generate_series(1, 200) g"
    );
    let draw_on_both = || [member, hub].map(|database| database.connect().column(&draw)).concat();
    let before_leaving: Vec<String> = draw_on_both();

    let claimed = "SELECT node FROM segid.members WHERE token IS NOT NULL";
    assert!(member.connect().one::<bool>("SELECT segid.leave_hub()"));
    assert_eq!(hub.connect().text(claimed), "");
    assert!(member.connect().one::<bool>("SELECT segid.join_hub('hub')"));
    assert_eq!(hub.connect().text(claimed), "1");

    [before_leaving, draw_on_both()].concat()
}
