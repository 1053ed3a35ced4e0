//! Standbys, failover, and a cutover by logical replication.

use segid_tests::{Cluster, CommandExt, Database};

use crate::ledger::{Ledger, SCHEMA};
use crate::support::{
    CREATE_GAPLESS_N, MANY, NEXT, Pending, WORKER, assert_rising, draws, impatient, start_counter,
    wait_for_worker_to_leave,
};

#[test]
fn a_standby_refuses_draws_and_still_parses_decodes_and_reports() {
    let primary = Cluster::new();
    let db = primary.create_database();
    Ledger::open(&mut db.connect());
    let mut session = primary.standby().database(db.name()).connect();
    assert!(session.one::<bool>("SELECT pg_is_in_recovery()"));

    for draw in [
        "next_business_id('BL')",
        "next_business_id('NEW')",
        "next_business_id('invoice')",
        "segid.next_id('plain')",
        "segid.reserve('plain', 10)",
        "snowflake_id()",
        "snowflake_id('sonyflake')",
        "segid.uuidv7()",
        "segid.advance('plain', 1000)",
        "segid.create_generator('other')",
        "segid.reset_clock()",
    ] {
        assert_eq!(session.error(&format!("SELECT {draw}")).code, "25006", "{draw}");
    }
    for query in [
        "SELECT (segid.parse('ticket', scoped)).*, (segid.parse('secret', scrambled)).counter,
                segid.is_valid('BL', prefix), segid.snowflake_parts(twitter),
                segid.snowflake_min(segid.snowflake_time(twitter))
         FROM ids ORDER BY plain",
        "SELECT count(*) FROM segid.gaps('invoice', 'invoices', 'no')",
        "SELECT name, scope, period FROM segid.status ORDER BY name",
        "SELECT next_value, reserved_through FROM segid.status WHERE name = 'invoice'",
    ] {
        let answer = session.text(query);
        assert!(!answer.is_empty(), "{query}");
        assert_eq!(answer, db.connect().text(query));
    }
}

#[test]
fn a_promoted_standby_carries_on_though_its_clock_is_an_hour_behind() {
    let primary = Cluster::new();
    let db = primary.create_database();
    db.connect().run(SCHEMA);
    let standby = Cluster::builder().fake_clock().standby_of(&primary);
    standby.clock().shift(-3600.0);
    // This session has looked at the counters before there is anything to see.
    let mut session = impatient(&standby.database(db.name()));
    session.run("SELECT segid.is_valid('plain', '1'); TABLE segid.status");

    let mut ledger = Ledger::default();
    ledger.commit(&mut db.connect());
    ledger.commit(&mut db.connect());
    standby.catch_up_with(&primary);
    primary.crash();
    standby.promote();
    ledger.commit(&mut session);
}

#[test]
fn a_segment_is_not_used_until_a_synchronous_standby_has_it() {
    let primary = Cluster::new();
    let db = primary.create_database();
    let mut ids = vec![start_counter(&db)];
    let standby = primary.standby();
    primary.set("synchronous_standby_names", "*");
    let mut session = db.connect();
    session.run("SELECT pg_reload_conf()");
    session.wait_for("SELECT sync_state = 'sync' FROM pg_stat_replication");

    standby.stop();
    let mut open_transaction = impatient(&db);
    open_transaction.run("BEGIN");
    let mut caller = Pending::start_in(&db, open_transaction, &draws(MANY));
    session.wait_for(&format!("SELECT wait_event = 'SyncRep' FROM {WORKER}"));
    caller.waits_on("Extension");
    standby.start();
    ids.extend(caller.ids());

    primary.crash();
    standby.promote();
    ids.extend(standby.database(db.name()).connect().column::<i64>(&draws(10)));
    assert_rising(&ids);
}

/// Replicates every table to a server whose clock is an hour behind, and cuts over to it.
fn cut_over(prepare_subscriber: impl FnOnce(&Database, &Database)) {
    let publisher = Cluster::builder().setting("wal_level", "logical").start().create_database();
    let cluster =
        Cluster::builder().fake_clock().setting("wal_retrieve_retry_interval", "50ms").start();
    cluster.clock().shift(-3600.0);
    let subscriber = cluster.create_empty_database();
    let mut old = publisher.connect();
    let mut ledger = Ledger::open(&mut old);
    prepare_subscriber(&publisher, &subscriber);

    old.run("CREATE PUBLICATION everything FOR ALL TABLES");
    let mut new = impatient(&subscriber);
    let source = publisher.conninfo();
    new.run(&format!("CREATE SUBSCRIPTION move CONNECTION '{source}' PUBLICATION everything"));
    new.wait_for("SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel");
    assert_eq!(new.text("SELECT segid.is_valid('daily', '20300101-0001')"), "t");

    // A smoke test leaves segments in the subscriber's memory that the publisher goes on to issue.
    new.run("BEGIN; INSERT INTO ids DEFAULT VALUES; ROLLBACK");
    old.run("SELECT segid.next_id('plain') FROM generate_series(1, 2000)");

    old.run("SELECT segid.alter_generator('daily', 'D{YYYYMMDD}-{seq:4}')");
    ledger.commit(&mut old);
    ledger.commit(&mut old);
    let invoices = old.text("SELECT count(*) FROM invoices");
    new.wait_for(&format!("SELECT count(*) = {invoices} FROM invoices"));
    // The worker copies a horizon a moment after it is in use.
    let reached = old.text("SELECT last_value FROM segid.stamp_horizon");
    new.wait_for(&format!(
        "SELECT reached >= {reached} FROM segid.horizons WHERE name = 'stamp_horizon'"
    ));
    new.run("DROP SUBSCRIPTION move");
    publisher.cluster().stop_immediately();

    ledger.commit(&mut new);
    assert!(new.text("SELECT next_business_id('daily')").starts_with('D'));
}

#[test]
fn a_logical_cutover_needs_no_counter_fixed_by_hand() {
    cut_over(|publisher, subscriber| {
        subscriber.psql(&publisher.command("pg_dump").arg("--schema-only").run());
    });
}

#[test]
fn a_logical_cutover_overtakes_a_subscriber_that_was_migrated_and_has_drawn() {
    cut_over(|_, subscriber| {
        let mut session = subscriber.connect();
        session.run(&format!("CREATE EXTENSION segid; {SCHEMA}"));
        session.run("BEGIN; INSERT INTO ids DEFAULT VALUES; ROLLBACK");
    });
}

#[test]
fn a_segment_still_waits_for_the_standby_if_the_wait_of_its_commit_was_cancelled() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    start_counter(&db);
    cluster.set("synchronous_standby_names", "away");
    cluster.restart();
    let mut session = db.connect();
    session.run("CHECKPOINT");
    let mut caller = Pending::start(&db, NEXT);
    session.wait_for(&format!(
        "SELECT pg_cancel_backend(pid) FROM {WORKER} AND wait_event = 'SyncRep'"
    ));
    session.wait_for("SELECT version > 1 FROM segid.segments");
    session.run("SET statement_timeout = '500ms'");
    assert_eq!(session.error(NEXT).code, "57014");
    session.run("RESET statement_timeout");
    caller.waits_on("Extension");

    cluster.set("synchronous_standby_names", "");
    session.run("SELECT pg_reload_conf()");
    assert_eq!(caller.ids(), [2]);
}

#[test]
fn the_workers_copy_of_the_horizon_is_not_taken_for_a_publishers_in_replica_mode() {
    let db = Cluster::builder().setting("wal_level", "logical").start().create_database();
    let mut session = db.connect();
    session.run(&format!("ALTER DATABASE {} SET session_replication_role = replica", db.name()));
    for _ in 0..30 {
        db.connect().run("SELECT snowflake_id()");
        wait_for_worker_to_leave(&mut session);
    }
    assert_eq!(session.text("SELECT name FROM segid.horizons"), "snowflake_horizon");
    let is_near = "SELECT segid.snowflake_time(snowflake_id()) < clock_timestamp() + '5 s'";
    assert!(db.connect().one::<bool>(is_near));
}

#[test]
fn a_gapless_draw_is_refused_as_an_update_is_if_a_publication_cannot_carry_it() {
    for unfit in [
        "CREATE PUBLICATION p FOR TABLE segid.segments WHERE (max_id > 0)",
        "CREATE PUBLICATION p FOR TABLE segid.segments (name, max_id)",
        "CREATE PUBLICATION p FOR TABLE segid.segments;
         ALTER TABLE segid.segments REPLICA IDENTITY NOTHING",
    ] {
        let mut session = Database::new().connect();
        session.run(CREATE_GAPLESS_N);
        session.run(NEXT);
        session.run(unfit);
        let by_executor = session.error("UPDATE segid.segments SET max_id = max_id + 1");
        assert_eq!(session.error(NEXT).code, by_executor.code, "{unfit}");
    }
}
