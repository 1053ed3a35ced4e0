//! The database's owner controls the defaults, names and rows among which the worker runs.

use std::thread;

use segid_tests::{Cluster, Database};

use crate::ledger::Ledger;
use crate::support::{
    CREATE_GAPLESS_N, CREATE_N, MANY, NEXT, Stall, WORKER, assert_rising, create_owner,
    create_role, draws, owned_database, start_counter,
};

#[test]
fn the_worker_is_unmoved_by_unhelpful_defaults_of_the_database() {
    let (db, owner) = owned_database();
    let mut ledger = Ledger::open(&mut db.connect_as(&owner));
    let mut ids = vec![start_counter(&db)];
    // A default reaches only those who connect later: the worker, and none of these.
    let (mut session, mut observer) = (db.connect_as(&owner), db.connect());
    let mut stall = Stall::begin(&db);
    let role = format!("role = {owner}");
    let mut defaults = vec![
        "default_transaction_isolation = serializable",
        "default_transaction_read_only = on",
        "statement_timeout = 1",
        "lock_timeout = 1",
        "idle_in_transaction_session_timeout = 1",
        "idle_session_timeout = 1",
        "search_path = nowhere",
        "DateStyle = 'SQL, DMY'",
        "TimeZone = 'Pacific/Kiritimati'",
        &role,
    ];
    if db.cluster().major() >= 17 {
        defaults.push("transaction_timeout = 1");
    }
    for default in defaults {
        session.run(&format!("ALTER DATABASE {} SET {default}", db.name()));
    }

    session.run("BEGIN");
    thread::scope(|scope| {
        let caller = scope.spawn(|| session.column::<i64>(&draws(MANY)));
        let worker = stall.worker();
        let outlasts_timeouts =
            format!("pid = {worker} AND backend_start < now() - interval '200 ms'");
        observer.wait_for(&format!("SELECT {outlasts_timeouts} FROM {WORKER}"));
        let predicate_locks =
            format!("SELECT FROM pg_locks WHERE pid = {worker} AND mode = 'SIReadLock'");
        assert!(observer.rows(&predicate_locks).is_empty(), "the worker is serializable");
        drop(stall);
        ids.extend(caller.join().unwrap());
    });
    session.run("SELECT next_business_id('NEW')");
    ledger.draw(&mut session);
    assert_rising(&ids);

    // The caller has not committed, so these are the worker's doing.
    assert!(
        observer.one::<i64>("SELECT max_id FROM segid.segments WHERE name = 'n'") > MANY as i64
    );
    assert_eq!(observer.text("SELECT count(*) FROM segid.generators WHERE name = 'NEW'"), "1");
}

#[test]
fn the_worker_flushes_its_bump_though_the_database_turns_synchronous_commit_off() {
    let cluster = Cluster::builder().setting("wal_writer_delay", "10s").start();
    let db = cluster.create_database();
    let mut session = db.connect_as(&create_owner(&db));
    session.run(CREATE_N);
    session.run(&format!("ALTER DATABASE {} SET synchronous_commit = off", db.name()));
    session.run("BEGIN");
    let before = session.one(NEXT);
    cluster.crash();
    cluster.start();
    assert_rising::<i64>(&[before, db.connect().one(NEXT)]);
}

#[test]
fn the_catalog_is_reached_with_a_fixed_user_and_search_path_in_a_restricted_operation() {
    for create in [CREATE_N, CREATE_GAPLESS_N] {
        let (db, owner) = owned_database();
        db.connect().run(
            "CREATE TABLE seen (context text);
             CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
             BEGIN
                 CREATE TEMP TABLE unrestricted ();
                 RETURN NULL;
             EXCEPTION WHEN insufficient_privilege THEN
                 INSERT INTO public.seen VALUES (current_user || ' ' || current_schemas(false)::text);
                 RETURN NULL;
             END $$;
             CREATE TRIGGER note AFTER INSERT OR UPDATE ON segid.segments
                 FOR EACH ROW EXECUTE FUNCTION note()",
        );
        let mut session = db.connect_as(&owner);
        session.run(create);
        session.run(NEXT);
        assert_eq!(db.connect().text("SELECT DISTINCT context FROM seen"), "postgres {pg_catalog}");
        assert_eq!(session.text("SELECT current_user, current_schema"), format!("{owner}|public"));
    }
}

#[test]
fn operators_and_tables_on_the_owners_search_path_are_never_used() {
    let db = Database::empty();
    let owner = create_owner(&db);
    let mut session = db.connect_as(&owner);
    for (operator, kind, result) in
        [("=", "text", "bool"), ("=", "int8", "bool"), ("+", "int8", "int8")]
    {
        session.run(&format!(
            "CREATE FUNCTION \"{operator}\"({kind}, {kind}) RETURNS {result} LANGUAGE plpgsql
                 AS 'BEGIN RAISE ''the operator of the owner ran''; END';
             CREATE OPERATOR {operator} (FUNCTION = \"{operator}\", LEFTARG = {kind}, RIGHTARG = {kind})"
        ));
    }
    session.run(&format!("ALTER DATABASE {} SET search_path = public, pg_catalog", db.name()));

    let mut session = db.connect_as(&owner);
    assert_eq!(session.error("SELECT 1::int8 + 1::int8").code, "P0001");
    session.run(
        "CREATE TEMP TABLE segments (); CREATE TEMP TABLE generators (); CREATE EXTENSION segid",
    );
    session
        .run(&format!("{CREATE_N}, segid.create_generator('gapless', '{{seq}}', gapless => true)"));
    assert_rising(&session.column::<i64>(&draws(MANY)));
    session.run("SELECT segid.advance('gapless', 6), segid.alter_generator('n', step => 5)");
    assert_eq!(
        session.text("SELECT next_business_id('gapless'), count(*) FROM segid.status"),
        "7|2"
    );
}

#[test]
fn a_name_or_scope_that_looks_like_sql_is_only_text() {
    let (db, owner) = owned_database();
    let mut session = db.connect_as(&owner);
    let text = r"$$x'); DELETE FROM segid.segments; --\$$";
    session.run(&format!("SELECT segid.create_generator({text}, '{{seq}}', scoped => true)"));
    assert_eq!(session.text(&format!("SELECT segid.next_id({text}, {text})")), "1");
    let stored = format!("SELECT name = {text} AND scope = {text} FROM segid.segments");
    assert!(session.one::<bool>(&stored));
}

#[test]
fn a_lookalike_catalog_under_the_old_name_of_the_schema_is_never_touched() {
    let (db, owner) = owned_database();
    let mut ids = vec![start_counter(&db)];
    let mut warm = db.connect_as(&create_role(&db, "clerk"));
    ids.push(warm.one(NEXT));
    // Only a superuser can rename the schema, since it belongs to one.
    let mut session = db.connect_as(&owner);
    let rename = "ALTER SCHEMA segid RENAME TO moved";
    assert_eq!(session.error(rename).code, "42501");
    db.connect().run(rename);
    session.run(
        "CREATE SCHEMA segid;
         CREATE TABLE segid.segments (LIKE moved.segments INCLUDING ALL);
         CREATE TABLE segid.generators AS TABLE moved.generators",
    );

    let draw = "SELECT next_business_id('n')::bigint FROM generate_series(1, 5000)";
    for caller in [&mut warm, &mut session] {
        let error = caller.error(draw);
        assert_eq!((&*error.code, error.hint.contains("names back")), ("55000", true), "{error}");
    }
    assert_eq!(session.text("SELECT count(*) FROM segid.segments"), "0");

    db.connect().run("DROP SCHEMA segid CASCADE; ALTER SCHEMA moved RENAME TO segid");
    ids.extend(warm.column::<i64>(draw));
    assert_rising(&ids);
}

#[test]
fn a_superusers_copy_of_the_catalog_in_the_owners_schema_is_never_read() {
    let (db, owner) = owned_database();
    let (mut admin, mut session) = (db.connect(), db.connect_as(&owner));
    session.run("CREATE SCHEMA backup");
    admin.run(CREATE_N);
    for table in ["generators", "segments", "members", "membership"] {
        admin.run(&format!("CREATE TABLE backup.{table} AS TABLE segid.{table}"));
    }
    admin.run("ALTER SCHEMA segid RENAME TO moved");
    session.run("ALTER SCHEMA backup RENAME TO segid");
    assert_eq!(session.error("SELECT moved.is_valid('n', '1')").code, "55000");
}

#[test]
fn a_table_that_a_superuser_has_put_in_the_place_of_the_counters_issues_nothing() {
    for create in [CREATE_N, CREATE_GAPLESS_N] {
        let db = Database::new();
        let mut session = db.connect();
        session.run(create);
        session.run(NEXT);
        session.run(
            "ALTER TABLE segid.segments RENAME TO moved;
             CREATE TABLE segid.segments (LIKE segid.moved INCLUDING ALL);
             INSERT INTO segid.segments (name, max_id) VALUES ('n', 0)",
        );
        for caller in [&mut db.connect(), &mut session] {
            assert_eq!(caller.error(NEXT).code, "55000");
        }
    }
}

#[test]
fn renaming_the_schema_of_the_extension_disturbs_no_column_default() {
    let (db, owner) = owned_database();
    let mut session = db.connect_as(&owner);
    let mut ledger = Ledger::open(&mut session);
    session.run("ALTER SCHEMA public RENAME TO app; SET search_path = app");
    ledger.commit(&mut session);
}

#[test]
fn invalid_catalog_rows_give_a_clear_error_and_can_be_dropped() {
    let (db, owner) = owned_database();
    let mut session = db.connect_as(&owner);
    session.run(CREATE_N);
    for damage in [
        r#""format": "{nonsense}""#,
        r#""former_formats": [null]"#,
        r#""reset": "day""#,
        r#""reset": "hourly""#,
        r#""overflow": "cycle""#,
        r#""time_zone": "Mars/Olympus""#,
        r#""fiscal_start_month": 13"#,
        r#""start": -9223372036854775808"#,
        r#""step": 0"#,
        r#""cache": -1"#,
        r#""scramble_key": 1"#,
    ] {
        session.run(&format!(
            r#"INSERT INTO segid.generators
               SELECT (jsonb_populate_record(g, '{{"name": "bad", {damage}}}'::jsonb
                                                || jsonb_build_object('created_at', now()))).*
               FROM segid.generators g WHERE name = 'n'"#
        ));
        let error = session.error("SELECT next_business_id('bad')");
        assert_eq!(
            (&*error.code, error.message.contains("\"bad\"")),
            ("55000", true),
            "{damage}: {error}"
        );
        session.run("TABLE segid.status; SELECT segid.drop_generator('bad')");
    }
}

#[test]
fn extreme_counter_rows_give_a_value_from_the_start_or_a_clear_error() {
    let (db, owner) = owned_database();
    let mut session = db.connect_as(&owner);
    session.run(
        "SELECT segid.create_generator('n', '{seq}', scoped => true);
         INSERT INTO segid.segments (name, scope, max_id, step, version) VALUES
             ('n', 'spent', 9223372036854775807, 0, 0),
             ('n', 'negative', -9223372036854775808, -1, -1),
             ('n', 'busy', 10, 9223372036854775807, 0)",
    );
    assert_eq!(session.error("SELECT segid.next_id('n', 'spent')").code, "2200H");
    assert_eq!(
        session.text("SELECT segid.next_id('n', 'negative'), segid.next_id('n', 'busy')"),
        "1|11"
    );
    assert_eq!(session.text("SELECT count(*) FROM segid.status"), "3");
}

#[test]
fn an_owner_cannot_move_the_snowflakes_of_other_databases_far_ahead() {
    let cluster = Cluster::new();
    let (db, neighbour) = (cluster.create_database(), cluster.create_database());
    let mut session = db.connect_as(&create_owner(&db));
    session.run("SELECT setval('segid.snowflake_horizon', (extract(epoch FROM now() + '2 days') * 1000)::bigint)");
    assert_eq!(session.error("SELECT snowflake_id()").code, "55000");
    assert!(
        neighbour
            .connect()
            .one::<bool>("SELECT segid.snowflake_time(snowflake_id()) < now() + '1 min'")
    );
}

#[test]
fn an_owner_cannot_push_snowflakes_past_26_hours_in_small_steps_or_over_restarts() {
    let cluster = Cluster::new();
    let (db, neighbour) = (cluster.create_database(), cluster.create_database());
    let owner = create_owner(&db);
    let push = |milliseconds: i64| {
        let mut session = db.connect_as(&owner);
        session.run(&format!(
            "SELECT setval('segid.snowflake_horizon', last_value + {milliseconds})
             FROM segid.snowflake_horizon"
        ));
        session.try_run("SELECT snowflake_id()").is_ok()
    };
    let assert_bounded = || {
        let lead = "SELECT segid.snowflake_time(snowflake_id()) - clock_timestamp()";
        let is_bounded = format!("SELECT ({lead}) BETWEEN '25 h' AND '26 h 30 s'");
        assert!(neighbour.connect().one::<bool>(&is_bounded), "{}", neighbour.connect().text(lead));
    };
    db.connect().run("SELECT snowflake_id()");
    assert!(push(26 * 3_600_000), "a restore may move the horizon this far");
    (0..100).find(|_| !push(500));
    assert_bounded();

    cluster.restart();
    assert!(!push(25 * 3_600_000));
    assert_bounded();
}

#[test]
fn a_catalog_that_the_worker_sees_otherwise_is_an_error_and_no_endless_loop() {
    let db = Database::new();
    let mut session = db.connect_with("-c statement_timeout=60s");
    session.run(CREATE_N);
    session.run("BEGIN; INSERT INTO segid.membership VALUES (0, gen_random_uuid())");
    assert_eq!(session.error(NEXT).code, "55000");
}
