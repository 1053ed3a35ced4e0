//! A hub and a member work together only if they have the same version.

use segid_tests::hub::Hub;
use segid_tests::{Database, Session};

use crate::fleet::{self, JOIN, LEAVE, NEXT, applicant, granted, member, plain};

/// Has `database` claim an earlier version while `meanwhile` runs.
fn while_behind(database: &Database, meanwhile: impl FnOnce()) {
    let mut session = database.connect();
    let original: String = session.one("SELECT pg_get_functiondef('segid.protocol'::regproc)");
    let earlier: i64 = session.one("SELECT segid.protocol() - 1");
    session.run(&format!(
        "CREATE OR REPLACE FUNCTION segid.protocol() RETURNS bigint LANGUAGE sql RETURN {earlier}"
    ));
    meanwhile();
    session.run(&original);
}

/// Runs `test` with the member as the side that is behind, and then with the hub.
fn for_each_side(join: fn(&Hub, usize) -> Database, test: impl Fn(&Hub, Session, &Database, &str)) {
    for side in ["member", "hub"] {
        let hub = fleet::hub();
        let member = join(&hub, 1);
        test(&hub, member.connect(), if side == "hub" { hub.database() } else { &member }, side);
    }
}

#[track_caller]
fn assert_refused(session: &mut Session, statement: &str, side: &str) {
    let error = session.error(statement);
    let is_named = error.message.contains(&format!("the {side} has an older version"));
    assert!(error.code == "55000" && is_named, "{error}");
    assert!(error.hint.contains("ALTER EXTENSION segid UPDATE"), "{error}");
}

#[test]
fn while_one_side_is_behind_a_member_draws_only_what_it_holds() {
    for_each_side(member, |hub, mut session, behind, side| {
        assert_eq!(plain(&mut session, 1), [1]);
        while_behind(behind, || {
            assert_eq!(plain(&mut session, 9_999), Vec::from_iter(2..=10_000));
            assert_refused(&mut session, NEXT, side);
            assert_eq!(granted(hub), 10_000);
        });
        assert_eq!(plain(&mut session, 1), [10_001]);
    });
}

#[test]
fn while_one_side_is_behind_a_member_gets_no_definition_and_creates_no_prefix() {
    for_each_side(member, |hub, mut session, behind, side| {
        let mut on_hub = hub.database().connect();
        on_hub.run("SELECT segid.create_generator('later', 'L{seq}')");
        while_behind(behind, || {
            assert_refused(&mut session, "SELECT next_business_id('later')", side);
            assert_refused(&mut session, "SELECT next_business_id('BL')", side);
        });
        let known = "SELECT name FROM segid.generators WHERE name IN ('later', 'BL')";
        assert_eq!(session.text(known), "");
        assert_eq!(on_hub.text(known), "later");
        assert_eq!(session.text("SELECT next_business_id('later')"), "L1");
    });
}

#[test]
fn while_one_side_is_behind_a_server_cannot_join_and_leaves_only_by_force() {
    for_each_side(applicant, |hub, mut session, behind, side| {
        let claimed = "SELECT node FROM segid.members WHERE token IS NOT NULL";
        while_behind(behind, || assert_refused(&mut session, JOIN, side));
        assert_eq!(hub.database().connect().text(claimed), "");
        assert!(session.one::<bool>(JOIN));
        while_behind(behind, || {
            assert_refused(&mut session, LEAVE, side);
            assert!(session.one::<bool>("SELECT segid.leave_hub(force => true)"));
        });
        assert_eq!(hub.database().connect().text(claimed), "1");
    });
}

/// A hub before 0.3.0 answers any member, and its reply names no version.
#[test]
fn a_member_uses_no_reply_that_names_no_version() {
    let hub = fleet::hub();
    let (mut session, mut on_hub) = (member(&hub, 1).connect(), hub.database().connect());
    // Triggers fire by name, so this one follows segid's own.
    on_hub.run(
        "CREATE FUNCTION unwrap() RETURNS trigger LANGUAGE plpgsql AS $$
         BEGIN
             NEW.reply := NEW.reply->'answer';
             RETURN NEW;
         END $$;
         CREATE TRIGGER unwrap INSTEAD OF INSERT ON segid.hub_requests
         FOR EACH ROW EXECUTE FUNCTION unwrap()",
    );
    assert_refused(&mut session, NEXT, "hub");
    on_hub.run("DROP TRIGGER unwrap ON segid.hub_requests");
    assert_eq!(plain(&mut session, 1), [1]);
}

#[test]
fn a_hub_refuses_a_request_that_names_no_version() {
    let hub = fleet::hub();
    let request = r#"INSERT INTO segid.hub_requests VALUES ('{"action": "join", "node": 1}')"#;
    assert_refused(&mut hub.database().connect_as(Hub::ROLE), request, "member");
}
