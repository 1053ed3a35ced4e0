//! Who can change a `segid.*` setting, above all the node that keeps two servers' IDs apart.

use segid_tests::{Cluster, Database, Session};

use crate::privileges::assert_denied;
use crate::support::{create_owner, create_role};

const NODE: &str = "SELECT node FROM segid.snowflake_parts(snowflake_id())";

const SETTINGS: [(&str, &str); 5] = [
    ("segid.node_id", "3"),
    ("segid.time_zone", "Asia/Tokyo"),
    ("segid.max_drift", "1s"),
    ("segid.auto_create", "off"),
    ("segid.max_counters", "256"),
];

fn database_on_node_7() -> Database {
    let db = Cluster::builder().setting("segid.node_id", 7).start().create_database();
    db.connect().run("SELECT segid.create_generator('shown', '{node:2}-{seq}')");
    db
}

/// Draws twice, since loading the library is what rejects the setting.
#[track_caller]
fn assert_node_7_or_refused(session: &mut Session) {
    let of_format = "SELECT left(next_business_id('shown'), 2)::bigint";
    for sql in [NODE, of_format, NODE, of_format] {
        match session.try_one::<i64>(sql) {
            Ok(node) => assert_eq!(node, 7, "{sql}"),
            Err(error) => {
                assert!(error.code == "55000" && error.message.contains("segid."), "{error}")
            }
        }
    }
}

#[test]
fn neither_an_ordinary_role_nor_the_owner_can_change_a_setting() {
    let db = Database::new();
    for role in [create_role(&db, "clerk"), create_owner(&db)] {
        let mut session = db.connect_as(&role);
        session.run(NODE);
        for (name, value) in SETTINGS {
            let error = session.error(&format!("SET {name} = '{value}'"));
            assert!(["42501", "55P02"].contains(&&*error.code), "{error}");
        }
        // This one has not loaded the library.
        let mut session = db.connect_as(&role);
        assert_denied(&mut session, &format!("ALTER ROLE {role} SET segid.node_id = 3"));
        assert_denied(&mut session, &format!("ALTER DATABASE {} SET segid.node_id = 3", db.name()));
    }
}

#[test]
fn a_client_that_names_the_node_before_the_library_loads_never_draws_as_another_node() {
    let db = database_on_node_7();
    for role in [create_role(&db, "clerk"), create_owner(&db)] {
        assert_eq!(db.connect_as(&role).one::<i64>(NODE), 7);
        for value in ["3", "0", "7", "junk"] {
            let mut session =
                db.try_connect_with(&role, &format!("-c segid.node_id={value}")).unwrap();
            assert_node_7_or_refused(&mut session);
            session.run("RESET ALL");
            assert_node_7_or_refused(&mut session);

            for set in ["SET", "BEGIN; SET LOCAL"] {
                let mut session = db.connect_as(&role);
                session.run(&format!("{set} segid.node_id = '{value}'"));
                session.run("SELECT segid.snowflake_time(1); COMMIT");
                assert_node_7_or_refused(&mut session);
            }
        }
    }
}

#[test]
fn naming_any_other_setting_in_the_start_up_options_does_not_undo_the_configuration() {
    let cluster = Cluster::builder()
        .setting("segid.node_id", 7)
        .setting("segid.auto_create", "off")
        .setting("segid.max_counters", 128)
        .start();
    let db = cluster.create_database();
    let clerk = create_role(&db, "clerk");
    db.connect().run("SELECT segid.create_generator('shown', '{node:2}-{seq}')");
    for (name, value) in SETTINGS {
        let mut session = db.try_connect_with(&clerk, &format!("-c {name}={value}")).unwrap();
        assert_node_7_or_refused(&mut session);
        let error = session.error("SELECT next_business_id('BL')");
        assert!(["42704", "55000"].contains(&&*error.code), "{name}: {error}");
    }
}

#[test]
fn a_node_that_is_out_of_range_in_the_configuration_is_not_taken_for_node_0() {
    let db = Cluster::builder().setting("segid.node_id", 1024).start().create_database();
    let error = db.connect().error(NODE);
    assert_eq!((&*error.code, error.message.contains("segid.node_id")), ("55000", true), "{error}");
}

#[test]
fn a_superuser_sets_the_node_with_a_reload_and_snowflakes_keep_rising() {
    let db = database_on_node_7();
    let mut session = db.connect();
    let before: i64 = session.one("SELECT snowflake_id()");
    session.run("ALTER SYSTEM SET segid.node_id = 2");
    session.run("SELECT pg_reload_conf()");
    session.wait_for("SELECT current_setting('segid.node_id') = '2'");
    assert_eq!(session.one::<i64>(NODE), 2);
    assert!(session.one::<i64>("SELECT snowflake_id()") > before);
    assert_eq!(session.text("SELECT next_business_id('shown')"), "02-1");
}

#[test]
fn with_preloading_the_connection_itself_is_refused() {
    let cluster = Cluster::builder()
        .setting("shared_preload_libraries", "segid")
        .setting("segid.node_id", 7)
        .start();
    let db = cluster.create_database();
    let clerk = create_role(&db, "clerk");
    let refusal = db.try_connect_with(&clerk, "-c segid.node_id=3").err().expect("a refusal");
    assert_eq!(refusal.code, "42501");
    assert_eq!(db.connect_as(&clerk).one::<i64>(NODE), 7);
}

#[test]
fn a_reload_does_not_give_such_a_client_the_node_of_the_file_for_that_of_its_database() {
    let db = Cluster::builder().setting("segid.node_id", 1).start().create_database();
    let mut admin = db.connect();
    admin.run(&format!("ALTER DATABASE {} SET segid.node_id = 7", db.name()));
    admin.run("SELECT segid.create_generator('shown', '{node:2}-{seq}')");
    let mut session =
        db.try_connect_with(&create_role(&db, "clerk"), "-c segid.node_id=9").unwrap();
    assert_node_7_or_refused(&mut session);
    admin.run("SELECT pg_reload_conf()");
    session.wait_for("SELECT current_setting('segid.node_id') = '1'");
    assert_node_7_or_refused(&mut session);
}
