//! What the mapped role needs on the hub, and what roles on a member may do.

use segid_tests::hub::Hub;

use crate::fleet::{self, JOIN, LEAVE, NEXT, applicant, member};

#[test]
fn the_mapped_role_needs_both_of_its_two_rights() {
    for right in ["SELECT", "INSERT"] {
        let hub = fleet::hub();
        let revoke = format!("REVOKE {right} ON segid.hub_requests FROM {}", Hub::ROLE);
        hub.database().connect().run(&revoke);
        assert_eq!(applicant(&hub, 1).connect().error(JOIN).code, "42501", "without {right}");
    }
}

#[test]
fn the_mapped_role_can_neither_read_nor_manage_the_catalog() {
    let hub = fleet::hub();
    member(&hub, 1).connect().run(NEXT);
    let mut session = hub.database().connect_as(Hub::ROLE);
    for statement in [
        "TABLE segid.generators",
        "TABLE segid.members",
        "UPDATE segid.segments SET max_id = 0",
        "DELETE FROM segid.segments",
        "SELECT segid.drop_generator('plain')",
        "SELECT segid.advance('plain', 100000)",
        "SELECT segid.release_node(1)",
    ] {
        assert_eq!(session.error(statement).code, "42501", "{statement}");
    }
    assert_eq!(session.text("TABLE segid.hub_requests"), "");
}

#[test]
fn a_member_reports_a_revoked_right_and_recovers_when_it_is_back() {
    let hub = fleet::hub();
    let mut session = member(&hub, 1).connect();
    hub.database().connect().run(&format!("REVOKE ALL ON segid.hub_requests FROM {}", Hub::ROLE));
    let error = session.error(NEXT);
    assert!(error.code == "42501" && error.message.contains("hub"), "{error}");
    Hub::open(hub.database());
    assert_eq!(session.one::<i64>(NEXT), 1);
}

#[test]
fn an_ordinary_role_on_a_member_draws_with_no_mapping_but_cannot_use_the_link() {
    let hub = fleet::hub();
    let database = member(&hub, 1);
    let (name, role) = (database.name(), format!("owner_of_{}", database.name()));
    database
        .connect()
        .run(&format!("CREATE ROLE {role} LOGIN; ALTER DATABASE {name} OWNER TO {role}"));
    let mut session = database.connect_as(&role);
    assert_eq!(session.one::<i64>(NEXT), 1);
    for statement in [JOIN, LEAVE, "INSERT INTO segid.hub VALUES ('{}')"] {
        assert_eq!(session.error(statement).code, "42501", "{statement}");
    }
}

#[test]
fn a_usage_role_set_on_the_hub_holds_on_a_member() {
    let hub = fleet::hub();
    let role = format!("clerks_of_{}", hub.database().name());
    hub.database().connect().run(&format!(
        "CREATE ROLE {role}; SELECT segid.alter_generator('plain', usage_role => '{role}')"
    ));
    let database = member(&hub, 1);
    database.connect().run(&format!("CREATE ROLE {role} LOGIN; CREATE ROLE not_{role} LOGIN"));
    assert_eq!(database.connect_as(&format!("not_{role}")).error(NEXT).code, "42501");
    assert_eq!(database.connect_as(&role).one::<i64>(NEXT), 1);
}

#[test]
fn the_mapped_role_can_neither_lower_the_horizon_of_a_node_nor_put_it_far_ahead() {
    let hub = fleet::hub();
    let mut session = hub.database().connect_as(Hub::ROLE);
    let protocol = hub.database().connect().text("SELECT segid.protocol()");
    let request = |action: &str, hours: i64| {
        format!(
            "INSERT INTO segid.hub_requests VALUES (jsonb_build_object(
                 'protocol', {protocol}, 'action', '{action}', 'node', 5, 'token', md5('')::uuid,
                 'horizon', (extract(epoch FROM now()) * 1000)::bigint + {hours} * 3600000::bigint))"
        )
    };
    let hours_ahead = || {
        let sql =
            "SELECT round((horizon / 1000 - extract(epoch FROM now())) / 3600) FROM segid.members";
        hub.database().connect().text(sql)
    };
    for hours in [2, -5] {
        session.run(&request("join", 0));
        session.run(&request("leave", hours));
        assert_eq!(hours_ahead(), "2");
    }
    session.run(&request("join", 0));
    assert_eq!(session.error(&request("leave", 27)).code, "55000");
    assert_eq!(hours_ahead(), "2");
}
