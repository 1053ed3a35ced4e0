//! Generators are managed on the hub, and what that means for segments that members hold.

use crate::fleet::{self, CREATE_PLAIN, NEXT, member, plain};

#[test]
fn management_and_gapless_draws_are_refused_on_a_member() {
    let hub = fleet::hub();
    let mut on_hub = hub.database().connect();
    on_hub.run("SELECT segid.create_generator('invoice', 'INV-{seq}', gapless => true)");
    let mut session = member(&hub, 1).connect();
    session.run("CREATE TABLE t (id bigint)");
    for call in [
        "segid.create_generator('other', '{seq}')",
        "segid.alter_generator('plain', step => 5)",
        "segid.drop_generator('plain')",
        "segid.drop_counter('plain')",
        "segid.advance('plain', 100)",
        "segid.adopt('plain', 't', 'id')",
        "next_business_id('invoice')",
    ] {
        let error = session.error(&format!("SELECT {call}"));
        assert!(error.code == "55000" && error.hint.contains("hub"), "{call}: {error}");
    }
    assert_eq!(on_hub.text("SELECT next_business_id('invoice')"), "INV-1");
}

#[test]
fn advance_reaches_a_member_with_its_next_segment() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    assert_eq!(session.one::<i64>(NEXT), 1);
    hub.database().connect().run("SELECT segid.advance('plain', 1000000)");
    assert_eq!(plain(&mut session, 10_000), Vec::from_iter((2..=10_000).chain([1_000_001])));
}

#[test]
fn a_restart_makes_a_member_give_up_its_segments_after_an_advance() {
    let hub = fleet::hub();
    let member = hub.start_member(segid_tests::Cluster::builder(), 1);
    assert_eq!(member.connect().one::<i64>(NEXT), 1);
    hub.database().connect().run("SELECT segid.advance('plain', 1000000)");
    member.cluster().restart();
    assert_eq!(member.connect().one::<i64>(NEXT), 1_000_001);
}

#[test]
fn an_alteration_reaches_a_member_by_its_next_segment() {
    let hub = fleet::hub();
    let mut on_hub = hub.database().connect();
    on_hub.run("SELECT segid.create_generator('ticket', 'A-{seq}', step => 100)");
    let mut session = member(&hub, 1).connect();
    let draw = "SELECT next_business_id('ticket')";
    assert_eq!(session.text(draw), "A-1");
    on_hub.run("SELECT segid.alter_generator('ticket', 'B-{seq}')");
    assert_eq!(session.text(draw), "A-2");

    let ids: Vec<String> = session.column(&format!("{draw} FROM generate_series(1, 200)"));
    let values: Vec<i64> = ids.iter().map(|id| id[2..].parse().unwrap()).collect();
    assert!(values.is_sorted_by(|a, b| a < b), "{ids:?}");
    assert!(ids.iter().zip(values).all(|(id, n)| n <= 100 || id.starts_with('B')), "{ids:?}");
}

#[test]
fn an_unsafe_alteration_is_refused_once_only_a_member_has_drawn() {
    let hub = fleet::hub();
    member(&hub, 1).connect().run("SELECT next_business_id('scrambled')");
    let alter = "SELECT segid.alter_generator('scrambled', scramble => false)";
    assert_eq!(hub.database().connect().error(alter).code, "55000");
}

#[test]
fn a_drop_reaches_a_member_by_its_next_segment() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    assert_eq!(session.one::<i64>(NEXT), 1);
    let mut on_hub = hub.database().connect();
    on_hub.run("SELECT segid.drop_generator('plain')");
    assert_eq!(session.one::<i64>(NEXT), 2);
    assert_eq!(session.error(&format!("{NEXT} FROM generate_series(1, 9999)")).code, "42704");
    assert_eq!(on_hub.one::<i64>("SELECT count(*) FROM segid.segments"), 0);

    on_hub.run(CREATE_PLAIN);
    assert_eq!(session.one::<i64>(NEXT), 1);
}

#[test]
fn a_member_goes_on_past_its_own_values_after_the_hub_drops_a_counter() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    assert_eq!(session.one::<i64>(NEXT), 1);
    hub.database().connect().run("SELECT segid.drop_counter('plain')");
    assert_eq!(plain(&mut session, 10_000), Vec::from_iter(2..=10_001));
}

#[test]
fn a_member_gets_no_value_that_the_hub_used_in_a_format_that_was_rolled_back() {
    let hub = fleet::hub();
    let (mut session, mut on_hub) = (member(&hub, 1).connect(), hub.database().connect());
    let draw = |scope: &str| format!("SELECT next_business_id('h', '{scope}')");
    let alter = "SELECT segid.alter_generator('h', 'B{scope}-{seq}')";
    on_hub.run("SELECT segid.create_generator('h', 'A{scope}-{seq}')");
    on_hub.run(&format!("BEGIN; {alter}"));
    let mut ids: Vec<String> = on_hub.column(&format!("{} FROM generate_series(1, 5)", draw("x")));
    on_hub.run("ROLLBACK");
    session.run(&draw("x"));
    on_hub.run(alter);
    ids.extend(["y", "x"].map(|scope| session.text(&draw(scope))));
    assert!(ids.iter().all(|id| id.starts_with('B')), "{ids:?}");
    segid_tests::assert_no_duplicates(ids);
}
