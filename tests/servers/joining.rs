//! Who may join a hub.

use segid_tests::hub::Hub;
use segid_tests::{Cluster, Database, concurrently};

use crate::fleet::{self, CREATE_PLAIN, JOIN, NEXT, applicant, member};

/// Checks the error, and that neither side has kept anything of the attempt.
#[track_caller]
fn assert_refused(hub: &Hub, applicant: &Database, code: &str, words: &str) {
    let claims = || hub.database().connect().text("TABLE segid.members");
    let (before, mut session) = (claims(), applicant.connect());
    let error = session.error(JOIN);
    assert!(error.code == code && error.message.contains(words), "{error}");
    assert!(!error.hint.is_empty(), "{error}");
    assert_eq!(claims(), before);
    assert_eq!(
        session.text("SELECT to_regclass('segid.hub'), count(*) FROM segid.membership"),
        "|0"
    );
}

#[test]
fn a_node_that_a_member_or_the_hub_holds_is_refused() {
    let hub = fleet::hub();
    member(&hub, 1);
    assert_refused(&hub, &applicant(&hub, 1), "42710", "node 1 is taken by another member");
    assert_refused(&hub, &applicant(&hub, 0), "42710", "node 0 is taken by the hub");
}

#[test]
fn only_one_of_several_servers_that_claim_a_node_at_once_gets_it() {
    let hub = fleet::hub();
    let sessions = [(); 3].map(|()| applicant(&hub, 1).connect());
    let outcomes = concurrently(sessions, |mut session| session.try_run(JOIN));
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1, "{outcomes:?}");
}

#[test]
fn local_counters_are_refused_until_the_hub_has_taken_them_over() {
    let hub = fleet::hub();
    let database = applicant(&hub, 1);
    let mut session = database.connect();
    session.run(CREATE_PLAIN);
    assert_eq!(session.one::<i64>(NEXT), 1);
    assert_refused(&hub, &database, "55000", "\"plain\" has local counters");

    let reached = session.text("SELECT max_id FROM segid.segments");
    hub.database().connect().run(&format!("SELECT segid.advance('plain', {reached})"));
    session.run("SELECT segid.drop_generator('plain')");
    session.run(JOIN);
    assert_eq!(session.one::<i64>(NEXT), 10_001);
}

#[test]
fn a_local_prefix_is_refused_with_advice_that_suits_a_cycling_generator() {
    let hub = fleet::hub();
    let mut session = applicant(&hub, 1).connect();
    session.run("SELECT next_business_id('BL')");
    let error = session.error(JOIN);
    assert!(error.code == "55000" && error.hint.contains("if it cycles"), "{error}");
    session.run("SELECT segid.drop_generator('BL')");
    session.run(JOIN);
    session.run("SELECT next_business_id('BL')");
}

#[test]
fn a_join_needs_a_user_mapping_and_segid_in_the_database_of_the_hub() {
    let hub = fleet::hub();
    let mut session = applicant(&hub, 1).connect();
    session.run("ALTER SERVER hub OPTIONS (SET dbname 'postgres')");
    assert_eq!(session.error(JOIN).code, "42P01");
    session.run("DROP USER MAPPING FOR postgres SERVER hub");
    assert_eq!(session.error(JOIN).code, "42704");
}

#[test]
fn a_draw_in_the_transaction_of_the_join_is_told_to_commit_first() {
    let hub = fleet::hub();
    let error = applicant(&hub, 1).connect().error(&format!("{JOIN}; {NEXT}"));
    assert!(error.code == "55P03" && error.hint.starts_with("Commit"), "{error}");
}

#[test]
fn a_local_definition_is_refused_unless_the_hub_has_the_same() {
    let hub = fleet::hub();
    let database = applicant(&hub, 1);
    let mut session = database.connect();
    for (name, format) in [("plain", "P{seq}"), ("unknown", "{seq}")] {
        session.run(&format!("SELECT segid.create_generator('{name}', '{format}', step => 10000)"));
        assert_refused(&hub, &database, "55000", &format!("\"{name}\" is not defined alike"));
        session.run(&format!("SELECT segid.drop_generator('{name}')"));
    }

    // As when every server ran the same migrations. The hub's key must replace the local one.
    session.run("SELECT segid.create_generator('scrambled', 'S{seq:7}', scramble => true)");
    session.run(JOIN);
    let id = session.text("SELECT next_business_id('scrambled')");
    let parse = format!("SELECT counter FROM segid.parse('scrambled', '{id}')");
    assert_eq!(hub.database().connect().text(&parse), "1");
}

#[test]
fn hubs_cannot_be_chained() {
    let (hub, other_hub) = (fleet::hub(), fleet::hub());
    let middle = Hub::open(&member(&hub, 1));
    assert_refused(&middle, &applicant(&middle, 2), "55000", "is itself a member");

    let lower_hub = Hub::open(&applicant(&other_hub, 1));
    member(&lower_hub, 2);
    assert_refused(&other_hub, lower_hub.database(), "55000", "a hub with members");
}

#[test]
fn joining_needs_a_postgres_fdw_server_that_answers() {
    let hub = fleet::own_hub();
    assert_refused(&hub, &fleet::database_on(1), "42704", "no postgres_fdw server");
    let mut session = applicant(&hub, 1).connect();
    hub.cluster().stop();
    assert_eq!(session.error(JOIN).code, "08001");
    hub.cluster().start();
    assert!(session.one::<bool>(JOIN));
    assert!(!session.one::<bool>(JOIN), "joining again changes nothing");
}

#[test]
fn a_join_that_is_rolled_back_claims_nothing() {
    let hub = fleet::hub();
    let mut session = applicant(&hub, 1).connect();
    session.run(&format!("BEGIN; {JOIN}; ROLLBACK"));
    assert_eq!(session.error(NEXT).code, "42704");
    assert_eq!(member(&hub, 1).connect().one::<i64>(NEXT), 1);
}

#[test]
fn a_server_that_takes_another_node_than_it_claimed_cannot_draw() {
    let hub = fleet::own_hub();
    let member = hub.start_member(Cluster::builder(), 1);
    for (database, node) in [(&member, 2), (hub.database(), 1)] {
        database.cluster().set("segid.node_id", node);
        database.cluster().restart();
        for call in ["snowflake_id()", "next_business_id('cycling')"] {
            let error = database.connect().error(&format!("SELECT {call}"));
            assert!(error.code == "55000" && error.hint.contains("segid.node_id"), "{error}");
        }
    }
}

#[test]
fn a_claim_is_known_after_its_table_was_rewritten_or_moved() {
    let hub = fleet::hub();
    let member = member(&hub, 1);
    for (database, table, node) in [(&member, "membership", 2), (hub.database(), "members", 1)] {
        let mut admin = database.connect();
        admin.run("SET allow_in_place_tablespaces = on");
        admin.run("CREATE TABLESPACE apart LOCATION ''");
        let mut warm = database.connect();
        warm.run(&format!("LOAD 'segid'; SET segid.node_id = {node}"));
        for change in ["VACUUM FULL segid.#", "ALTER TABLE segid.# SET TABLESPACE apart"] {
            admin.run(&change.replace('#', table));
            for session in
                [&mut warm, &mut database.connect_with(&format!("-c segid.node_id={node}"))]
            {
                let error = session.error("SELECT snowflake_id()");
                assert!(error.message.starts_with(&format!("segid.node_id is {node}")), "{error}");
            }
        }
    }
}
