//! The functions of each release answer as they did, and keep their OIDs and their grants.

use segid_tests::{Cluster, CommandExt, Database};

use super::fixtures::RELEASES;
use super::{install_new_library, update_extension};

pub const CALLS: &str = include_str!("functions.sql");

/// The functions that users call, or that their triggers name.
const REMEMBER_FUNCTIONS: &str = "
    CREATE TABLE released AS
    SELECT p.oid AS id, proname, pronamespace, proargtypes::text || ' ' AS types,
           pg_get_function_identity_arguments(p.oid) AS arguments
    FROM pg_proc p JOIN pg_depend ON (classid, objid, deptype) = (p.tableoid, p.oid, 'e')
    WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'segid')
      AND (obj_description(p.oid, 'pg_proc') NOT LIKE 'internal:%'
           OR proname IN ('attached', 'still_needs_number'))";

/// Only these may gain arguments or another result, and so be replaced. Any other can stand in a
/// default, an index, a constraint, a trigger or a view. So can `reserve`, which has its own test.
const REPLACEABLE: &str = "^(create_|alter_|drop_|attach$|reserve$)";

#[test]
fn every_released_function_answers_alike_after_the_update() {
    for release in RELEASES {
        let database = release.start_stand_in(Cluster::builder()).create_database();
        install_new_library(database.cluster());
        update_extension(&mut database.connect());
        assert_eq!(database.psql(CALLS), release.read("answers.txt"));
    }
}

#[test]
fn functions_keep_their_oids_and_their_grants_which_a_dump_still_has() {
    for release in RELEASES {
        let database = release.start_stand_in(Cluster::builder()).create_database();
        database.psql(&format!(
            r"CREATE ROLE migrator; CREATE ROLE clerk; {REMEMBER_FUNCTIONS};
              SELECT format('REVOKE EXECUTE ON FUNCTION %1$s FROM PUBLIC;
                             GRANT EXECUTE ON FUNCTION %1$s TO migrator WITH GRANT OPTION',
                            id::regprocedure)
              FROM released \gexec"
        ));
        install_new_library(database.cluster());
        let mut session = database.connect();
        update_extension(&mut session);

        let lost = session.text(&format!(
            "SELECT proname, arguments FROM released r WHERE NOT EXISTS (
                 SELECT FROM pg_proc p
                 WHERE (p.proname, p.pronamespace) = (r.proname, r.pronamespace)
                   AND (p.oid = id OR proname ~ '{REPLACEABLE}' AND (proargtypes::text || ' ') ^@ types)
                   AND has_function_privilege('migrator', p.oid, 'EXECUTE WITH GRANT OPTION')
                   AND NOT has_function_privilege('clerk', p.oid, 'EXECUTE'))"
        ));
        assert_eq!(lost, "", "these have lost their OID or their grants");

        let count: i64 = session.one("SELECT count(*) FROM released");
        assert!(count > 30, "only {count} functions were checked");
        let dump = database.command("pg_dump").arg("--schema-only").run();
        let grants = dump.lines().filter(|line| line.contains(" ON FUNCTION "));
        let grants: Vec<_> = grants.map(|line| line.split_once(") ").unwrap().1).collect();
        let of_each = ["FROM PUBLIC;", "TO migrator WITH GRANT OPTION;"];
        assert_eq!(grants, of_each.repeat(count as usize));
    }
}

#[test]
fn views_and_defaults_that_name_reserve_work_after_the_update_and_from_its_dump() {
    for release in RELEASES {
        let database = release.start_stand_in(Cluster::builder()).create_database();
        database.psql(
            "CREATE VIEW block AS SELECT * FROM segid.reserve('n', 10);
             CREATE TABLE blocks (first bigint DEFAULT (segid.reserve('n', 10)).first)",
        );
        database.psql(&format!("CREATE ROLE app; ALTER DATABASE {} OWNER TO app", database.name()));
        install_new_library(database.cluster());
        update_extension(&mut database.connect());
        let owner = "SELECT proowner::regrole FROM pg_proc WHERE proname = 'former_reserve'";
        assert_eq!(database.psql(owner), "app\n");
        database.psql("SELECT segid.create_generator('n', '{seq}')");
        let copy = database.cluster().create_empty_database();
        copy.psql(&database.command("pg_dump").run());
        let draws = "TABLE block; INSERT INTO blocks DEFAULT VALUES; TABLE blocks;
                     SELECT (segid.reserve('n', 10)).*";
        for one in [&database, &copy] {
            assert_eq!(one.psql(draws), "1|10\n11\n21|30\n");
        }
    }
}

/// A release's own functions can fail before this check, for a C symbol that is gone.
#[test]
fn the_library_refuses_a_catalog_of_another_version_and_names_the_step() {
    let database = Database::new();
    let mut session = database.connect();
    session.run("SELECT segid.create_generator('n', '{seq}')");
    session.run("UPDATE pg_extension SET extversion = '0.0.9' WHERE extname = 'segid'");
    for call in ["segid.next_id('n')", "snowflake_id()", "segid.create_generator('m')"] {
        let error = database.connect().error(&format!("SELECT {call}"));
        assert!(error.code == "55000" && error.message.contains("0.0.9"), "{error}");
        assert!(error.hint.contains("ALTER EXTENSION segid UPDATE"), "{error}");
    }
}
