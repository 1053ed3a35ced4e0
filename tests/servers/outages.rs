//! Crashes of members and of the hub, failover, and replies that never arrive.

use std::thread;

use segid_tests::hub::{Hub, repoint, synchronous_standby};
use segid_tests::{Cluster, Signal, assert_no_duplicates, signal, wait_until};

use crate::fleet::{self, NEXT, Seen, granted, member, plain};

#[test]
fn a_member_that_crashes_repeats_nothing() {
    let hub = fleet::hub();
    let victim = hub.start_member(Cluster::builder(), 3);
    let all = [hub.database().clone(), member(&hub, 1), member(&hub, 2), victim.clone()];
    let mut seen = Seen::default();
    seen.draw_through(&all, || {
        victim.cluster().crash();
        victim.cluster().start();
    });
    seen.draw(&all, 500);
}

#[test]
fn a_hub_that_crashes_grants_nothing_twice_even_with_asynchronous_commit() {
    let hub = fleet::own_hub();
    hub.cluster().set("synchronous_commit", "off");
    hub.cluster().set("wal_writer_delay", "10s");
    hub.cluster().restart();
    let all = [hub.database().clone(), member(&hub, 1), member(&hub, 2), member(&hub, 3)];
    let mut seen = Seen::default();
    seen.draw_through(&all, || {
        hub.cluster().crash();
        hub.cluster().start();
    });
    seen.draw(&all, 500);
}

#[test]
fn a_hub_that_fails_over_to_a_synchronous_standby_grants_nothing_twice() {
    let hub = fleet::own_hub();
    let members = [1, 2, 3].map(|node| member(&hub, node));
    let standby = synchronous_standby(Cluster::builder(), hub.cluster());
    let mut seen = Seen::default();
    seen.draw(&[hub.database().clone()], 100);
    seen.draw_through(&members, || {
        hub.cluster().crash();
        standby.promote();
        members.iter().for_each(|member| repoint(member, &standby));
    });
    seen.draw(&[&members[..], &[standby.database(hub.database().name())]].concat(), 500);
}

#[test]
fn a_member_uses_up_both_segments_while_the_hub_is_down_then_fails_and_recovers() {
    let hub = fleet::own_hub();
    let mut session = member(&hub, 1).connect();
    assert_eq!(plain(&mut session, 8_000).last(), Some(&8_000));
    session.wait_for("SELECT reserved_through > 10000 FROM segid.status WHERE name = 'plain'");
    let held = granted(&hub);
    hub.cluster().crash();

    assert_eq!(plain(&mut session, held as u32 - 8_000), Vec::from_iter(8_001..=held));
    for draw in [NEXT, "SELECT segid.reserve('plain', 5)", "SELECT next_business_id('BL')"] {
        let error = session.error(draw);
        assert!(error.code.starts_with("08") && error.message.contains("hub"), "{error}");
        assert!(!error.hint.is_empty(), "{error}");
    }
    assert_eq!(session.text("SELECT count(*) FROM segid.segments"), "0");

    hub.cluster().start();
    assert_eq!(session.one::<i64>(NEXT), held + 1);
}

#[test]
fn snowflakes_never_need_the_hub() {
    let hub = fleet::own_hub();
    let member = hub.start_member(Cluster::builder(), 7);
    hub.cluster().stop();
    member.cluster().restart();
    let mut session = member.connect();
    assert_eq!(session.text("SELECT node FROM segid.snowflake_parts(snowflake_id())"), "7");
    session.run("SELECT snowflake_id('js'), snowflake_id('sonyflake'), segid.uuidv7()");
}

#[test]
fn a_bump_whose_reply_is_lost_costs_a_gap_and_no_repeat() {
    let hub = fleet::own_hub();
    let (mut session, mut other) = (member(&hub, 1).connect(), member(&hub, 2).connect());
    // A commit that waits for an absent standby is durable, and not yet acknowledged.
    hub.cluster().set("synchronous_standby_names", "absent");
    hub.cluster().restart();
    let mut on_hub = hub.database().connect();

    let outcome = thread::scope(|scope| {
        let draw = scope.spawn(|| session.try_one::<i64>(NEXT));
        on_hub.wait_for(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
             WHERE wait_event = 'SyncRep'",
        );
        assert_eq!(granted(&hub), 10_000);
        hub.cluster().set("synchronous_standby_names", "");
        on_hub.run("SELECT pg_reload_conf()");
        draw.join().unwrap()
    });
    let next = outcome.unwrap_or_else(|_| session.one(NEXT));
    assert!(next > 10_000, "{next} comes from the segment whose reply was lost");
    assert!(other.one::<i64>(NEXT) >= next + 10_000);
}

/// The hub's standby receives nothing while a member asks for its first segment. `interfere` runs
/// once the hub's commit waits. Then the hub fails over, and both draw.
fn fail_over_under_a_request(hub: &Hub, interfere: &str) {
    let database = member(hub, 1);
    let standby = synchronous_standby(Cluster::builder(), hub.cluster());
    let mut on_hub = hub.database().connect();
    signal(on_hub.one("SELECT pid FROM pg_stat_replication"), Signal::SIGSTOP);

    let mut session = database.connect();
    let caller = thread::spawn(move || session.try_column::<i64>(NEXT));
    let waiting = format!("SELECT {interfere} FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    wait_until("the hub's commit waits", || {
        caller.is_finished() || !on_hub.rows(&waiting).is_empty()
    });
    if interfere.contains("cancel") {
        wait_until("the member has an outcome", || caller.is_finished());
    }
    hub.cluster().crash();
    let mut ids = caller.join().unwrap().unwrap_or_default();

    standby.promote();
    repoint(&database, &standby);
    ids.extend(plain(&mut standby.database(hub.database().name()).connect(), 5));
    ids.extend(plain(&mut database.connect(), 5));
    assert_no_duplicates(ids);
}

#[test]
fn a_hub_whose_wait_for_its_standby_is_cancelled_grants_nothing() {
    fail_over_under_a_request(&fleet::own_hub(), "pg_cancel_backend(pid)");
}

#[test]
fn a_hub_that_commits_locally_still_waits_for_its_standby_before_it_grants() {
    let hub = fleet::own_hub();
    hub.cluster().set("synchronous_commit", "local");
    hub.cluster().restart();
    fail_over_under_a_request(&hub, "pid");
}
