//! The foreign server, the foreign table and the user mapping that link a member to its hub.

use segid_tests::hub::Hub;
use segid_tests::{CommandExt, Database};

use crate::fleet::{self, JOIN, LEAVE, NEXT, applicant, granted, member, plain};

fn create_role(database: &Database, attributes: &str) -> String {
    let role = format!("someone_in_{}", database.name());
    database.connect().run(&format!("CREATE ROLE {role} LOGIN {attributes}"));
    role
}

#[test]
fn a_server_that_an_ordinary_role_owns_is_refused_at_the_join() {
    let hub = fleet::hub();
    let database = applicant(&hub, 1);
    let mut session = database.connect();
    session.run(&format!("ALTER SERVER hub OWNER TO {}", create_role(&database, "")));
    let error = session.error(JOIN);
    assert!(error.code == "42501" && error.hint.contains("ALTER SERVER hub OWNER"), "{error}");
    assert_eq!(hub.database().connect().text("TABLE segid.members"), "");
}

#[test]
fn a_link_that_passes_to_an_ordinary_role_is_refused_at_each_use() {
    for part in ["SERVER hub", "FOREIGN TABLE segid.hub"] {
        let hub = fleet::hub();
        let database = member(&hub, 1);
        let mut session = database.connect();
        session.run(&format!("ALTER {part} OWNER TO {}", create_role(&database, "")));
        for request in [NEXT, "SELECT next_business_id('BL')", LEAVE] {
            let error = session.error(request);
            assert!(error.code == "42501" && error.message.contains(part), "{request}: {error}");
        }
        session.run(&format!("ALTER {part} OWNER TO postgres"));
        assert_eq!(session.one::<i64>(NEXT), 1);
    }
}

#[test]
fn every_request_uses_the_mapping_of_the_superuser_who_joined() {
    let hub = fleet::hub();
    let database = applicant(&hub, 1);
    let (joiner, mapped) = (create_role(&database, "SUPERUSER"), Hub::ROLE);
    let mut session = database.connect();
    session.run(&format!(
        "DROP USER MAPPING FOR postgres SERVER hub;
         CREATE USER MAPPING FOR {joiner} SERVER hub OPTIONS (user '{mapped}')"
    ));
    database.connect_as(&joiner).run(JOIN);
    assert_eq!(session.one::<i64>(NEXT), 1);
    assert!(session.one::<bool>(LEAVE));
}

#[test]
fn a_schema_only_copy_of_a_member_can_join() {
    let hub = fleet::hub();
    let original = member(&hub, 1);
    let copy = fleet::database_on(2).cluster().create_empty_database();
    let reader = create_role(&original, "");
    original.command("pg_dump").args(["--schema-only", "-U", &reader]).run();
    original.command("pg_dump").args(["-N", "segid", "-U", &reader]).run();
    copy.psql(&original.command("pg_dump").arg("--schema-only").run());
    assert!(copy.connect().one::<bool>(JOIN));
    assert_eq!(original.connect().one::<i64>(NEXT), 1);
    assert_eq!(copy.connect().one::<i64>(NEXT), 10_001);
}

#[test]
fn a_schema_only_copy_of_a_member_draws_nothing_until_it_joins_or_drops_the_link() {
    let hub = fleet::hub();
    let schema = member(&hub, 1).command("pg_dump").arg("--schema-only").run();
    for remedy in [JOIN, "DROP FOREIGN TABLE segid.hub"] {
        let copy = fleet::database_on(2).cluster().create_empty_database();
        copy.psql(&schema);
        let mut session = copy.connect();
        session.run(fleet::CREATE_PLAIN);
        let draws = ["SELECT next_business_id('BL')", NEXT, "SELECT segid.reserve('plain', 5)"];
        for draw in draws {
            let error = session.error(draw);
            assert!(error.code == "55000" && error.hint.contains("segid.join_hub"), "{error}");
        }
        assert_eq!(session.text("SELECT name FROM segid.generators"), "plain");
        copy.connect().run(remedy);
        draws.iter().for_each(|draw| session.run(draw));
    }
}

#[test]
fn a_member_that_is_restored_without_its_link_says_so_and_joins_again() {
    let hub = fleet::hub();
    let original = member(&hub, 1);
    plain(&mut original.connect(), 5);
    let restored = original.cluster().create_empty_database();
    restored.connect().run("DROP SCHEMA public");
    let dump = original.command("pg_dump").args(["-n", "public", "--extension=segid"]).run();
    restored.psql(&dump);

    let mut session = restored.connect();
    let error = session.error(NEXT);
    assert!(error.code == "55000" && error.hint.contains("segid.join_hub"), "{error}");
    hub.link(&restored);
    let held = granted(&hub);
    assert!(session.one::<bool>(JOIN));
    assert_eq!(session.one::<i64>(NEXT), held + 1);
}

#[test]
fn a_hub_whose_trigger_does_not_fire_is_an_error_and_no_success() {
    let hub = fleet::hub();
    let (joined, mut late) = (member(&hub, 2), applicant(&hub, 2).connect());
    let set_mode = |mode: &str| {
        let name = hub.database().name();
        let alter = format!("ALTER DATABASE {name} SET session_replication_role = {mode}");
        hub.database().connect().run(&alter);
    };
    set_mode("replica");
    let mut session = joined.connect();
    for error in
        [late.error(JOIN), session.error(NEXT), session.error("SELECT next_business_id('BL')")]
    {
        assert!(
            error.code == "55000" && error.hint.contains("session_replication_role"),
            "{error}"
        );
    }
    assert_eq!(late.text("SELECT count(*) FROM segid.membership"), "0");
    assert_eq!(session.text("SELECT segid.is_valid('plain', '1')"), "t", "the definition is kept");

    assert_eq!(session.error(LEAVE).code, "55000");
    assert!(session.one::<bool>("SELECT segid.leave_hub(force => true)"));
}
