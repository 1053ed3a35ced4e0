//! A database with every kind of generator carries on where 0.1.0 left it.

use segid_tests::{Cluster, ClusterBuilder, CommandExt, Database, Session};

use super::schema::assert_same_schema;
use super::{install_new_library, start_released, update_extension};

const ROLES: &str = "CREATE ROLE owner LOGIN; CREATE ROLE clerk LOGIN; CREATE ROLE loader LOGIN";

/// The new version runs an hour earlier, so only the recorded horizons can keep its IDs rising.
const OLD_TIME: &str = "2031-05-06 12:00:00";
const NEW_TIME: &str = "2031-05-06 11:00:00";

/// What 0.1.0 stored, and how it reads those IDs.
const FIRST_BATCH: &str = "
    SELECT * FROM readings WHERE batch = 0 ORDER BY name, id;
    SELECT segid.snowflake_parts(twitter), segid.snowflake_parts(js, 'js'),
           segid.snowflake_parts(sonyflake, 'sonyflake'),
           segid.snowflake_parts(own_epoch, 'twitter@2015-01-01')
    FROM orders WHERE batch = 0 ORDER BY twitter";

/// The functions that can stand in a DEFAULT, an index, a constraint, a trigger or a view.
const LASTING_FUNCTIONS: &str = "
    SELECT format('%s %s', oid::regprocedure, oid) FROM pg_proc
    WHERE probin = '$libdir/segid' AND proname IN (
        'next_business_id', 'next_id', 'reserve', 'assign', 'snowflake_id', 'uuidv7', 'parse',
        'snowflake_time', 'snowflake_parts', 'snowflake_min', 'is_valid', 'gaps')";

fn server() -> ClusterBuilder {
    Cluster::builder().setting("segid.node_id", 5)
}

/// A database whose owner is no superuser and has created the extension, with `orders.sql` in it.
fn filled_database(cluster: &Cluster) -> Database {
    let database = cluster.create_empty_database_with("OWNER owner");
    database.connect_as("owner").run("CREATE EXTENSION segid");
    database.psql(include_str!("orders.sql"));
    database
}

/// Starts a server with 0.1.0 and fills a database. Also returns the result of [`FIRST_BATCH`].
fn released_database() -> (Database, String) {
    let cluster = start_released(server().clock_at(OLD_TIME));
    cluster.connect().run(ROLES);
    let database = filled_database(&cluster);
    let first_batch = database.connect().text(FIRST_BATCH);
    (database, first_batch)
}

/// Adds a batch of orders. Every column is UNIQUE, so the insert itself fails on a repeat.
fn assert_carries_on(database: &Database, first_batch: &str) {
    let mut session = database.connect();
    let batch: i32 = session.one("SELECT max(batch) + 1 FROM orders");
    let insert = format!("INSERT INTO orders SELECT {batch} FROM generate_series(1, 100)");
    database.connect_as("clerk").run(&insert);
    assert_eq!(database.connect_as("loader").error(&insert).code, "42501", "usage_role is lost");

    assert_eq!(session.text(FIRST_BATCH), first_batch);
    assert_all_rose(&mut session, batch);
    assert_eq!(session.text("SELECT * FROM missing_invoices"), "");
    let last_invoice = format!("INV-north-2030-{:05}", (batch + 1) * 100);
    assert_eq!(session.text("SELECT max(invoice) FROM orders"), last_invoice);
    assert_eq!(session.text("SELECT count(DISTINCT name) FROM counters"), "20");
}

fn assert_all_rose(session: &mut Session, batch: i32) {
    let rose = session.text(&format!(
        r#"WITH ids (batch, name, position) AS (
               SELECT batch, name, format('%s %20s', issued_at, counter) FROM readings
               UNION ALL
               SELECT batch, name, lpad(to_jsonb(orders)->>name, 36)
               FROM orders, unnest('{{twitter, js, sonyflake, own_epoch, uuid}}'::text[]) AS name)
           SELECT name, min(position COLLATE "C") FILTER (WHERE batch = {batch})
                      > max(position COLLATE "C") FILTER (WHERE batch < {batch})
           FROM ids GROUP BY name"#
    ));
    assert_eq!(rose.lines().filter(|line| line.ends_with("|t")).count(), 25, "{rose}");
}

#[test]
fn a_database_carries_on_under_the_new_library_and_after_the_update() {
    let (database, first_batch) = released_database();
    let functions: Vec<String> = database.connect().column(LASTING_FUNCTIONS);
    assert_eq!(functions.len(), 19);

    install_new_library(database.cluster());
    database.cluster().clock().set(NEW_TIME);
    assert_carries_on(&database, &first_batch);

    // This connection and the worker have read the old catalog, and go on after the update.
    let mut bystander = database.connect();
    bystander.run("INSERT INTO orders SELECT 2 FROM generate_series(1, 50)");
    update_extension(&mut database.connect());
    bystander.run("INSERT INTO orders SELECT 2 FROM generate_series(1, 50)");
    assert_carries_on(&database, &first_batch);

    let kept: Vec<String> = database.connect().column(LASTING_FUNCTIONS);
    let lost: Vec<_> = functions.iter().filter(|function| !kept.contains(function)).collect();
    assert!(lost.is_empty(), "these have lost their signature or their OID: {lost:?}");
    assert_same_schema(&filled_database(database.cluster()), &database);
}

#[test]
fn an_owner_who_is_no_superuser_updates_and_default_privileges_change_nothing() {
    let (database, first_batch) = released_database();
    install_new_library(database.cluster());
    database.cluster().clock().set(NEW_TIME);

    // The script of a trusted extension makes its objects as the superuser, whoever runs it.
    for role in ["postgres", "owner"] {
        database.connect().run(&format!(
            "ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON TABLES TO PUBLIC, loader;
             ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON SEQUENCES TO PUBLIC, loader;
             ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON SCHEMAS TO PUBLIC, loader;
             ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON FUNCTIONS TO loader;
             ALTER DEFAULT PRIVILEGES FOR ROLE {role} REVOKE ALL ON FUNCTIONS FROM PUBLIC"
        ));
    }
    update_extension(&mut database.connect_as("owner"));

    assert_carries_on(&database, &first_batch);
    assert_same_schema(&filled_database(database.cluster()), &database);
}

#[test]
fn a_dump_made_with_the_release_restores_and_carries_on() {
    let (database, first_batch) = released_database();
    let dump = database.command("pg_dump").run();

    let cluster = server().clock_at(NEW_TIME).start();
    cluster.connect().run(ROLES);
    let restored = cluster.create_empty_database_with("OWNER owner");
    restored.psql(&dump);

    assert_carries_on(&restored, &first_batch);
    assert_same_schema(&filled_database(&cluster), &restored);
}
