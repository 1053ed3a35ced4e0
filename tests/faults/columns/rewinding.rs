//! `segid.rewind` beside other writers, across a crash, and on a logical subscriber.

use segid_tests::{Cluster, Database, Session};

const SCHEMA: &str = "
    SELECT segid.create_generator('n', '{seq}', gapless => true);
    CREATE TABLE t (no bigint PRIMARY KEY);
    SELECT segid.attach('n', 't', 'no', supplied => 'follow')";

const REWIND: &str = "SELECT segid.rewind('n')";
const INSERT: &str = "INSERT INTO t DEFAULT VALUES RETURNING no";

/// Leaves ten rows, and the counter at a typo whose row is gone.
fn mistype(session: &mut Session) {
    session.run("INSERT INTO t SELECT FROM generate_series(1, 10)");
    session.run("INSERT INTO t VALUES (911)");
    session.run("DELETE FROM t WHERE no = 911");
}

#[test]
fn a_rewind_waits_for_whoever_draws_supplies_or_voids_and_frees_none_of_their_numbers() {
    for (other, stop) in [
        (INSERT, None),
        ("SELECT segid.next_id('n')", None),
        ("INSERT INTO t VALUES (500)", Some(500)),
        ("SELECT segid.void('n', '600', 'why')", Some(600)),
    ] {
        let db = Database::new();
        let mut session = db.connect();
        session.run(SCHEMA);
        mistype(&mut session);
        let mut rewinder = db.connect();
        let pid = rewinder.pid();
        session.run(&format!("BEGIN; {other}"));
        let result = std::thread::scope(|threads| {
            let rewind = threads.spawn(|| rewinder.try_one::<i64>(REWIND));
            session.wait_for(&format!("SELECT pg_blocking_pids({pid}) <> '{{}}'"));
            session.run("COMMIT");
            rewind.join().unwrap()
        });
        assert_eq!(result.map_err(|error| error.code), stop.ok_or("55000".into()), "{other}");
    }
}

#[test]
fn a_rewind_from_an_old_snapshot_frees_no_number_of_a_newer_row() {
    let db = Database::new();
    let mut session = db.connect();
    session.run(SCHEMA);
    mistype(&mut session);
    session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t");
    db.connect().run("INSERT INTO t VALUES (500)");
    assert_eq!(session.text(REWIND), "500");
}

#[test]
fn rewinds_among_concurrent_inserts_repeat_no_number_and_leave_none_unexplained() {
    let db = Database::new();
    db.connect().run(SCHEMA);
    let rewound = db.concurrently(4, |client, session| {
        let mut rewound = 0;
        for turn in 0..150 {
            if client > 1 {
                // The primary key fails the test if a number comes again.
                session.run(INSERT);
                continue;
            }
            // Every third jump and its rewind are one transaction, so that some are sure to succeed.
            let begin = if turn % 3 == 0 { "BEGIN;" } else { "" };
            session
                .run(&format!("{begin} SELECT segid.advance('n', segid.peek('n')::bigint + 500)"));
            match session.try_run(REWIND) {
                Ok(()) => rewound += 1,
                Err(error) => assert_eq!(error.code, "55000", "{error}"),
            }
            session.run("COMMIT");
        }
        rewound
    });
    assert!(rewound.iter().sum::<i32>() >= 50, "{rewound:?}");
    let mut session = db.connect();
    assert_eq!(session.text("SELECT * FROM segid.audit('n') WHERE finding <> 'skipped'"), "");
    let accounted = "SELECT (SELECT count(*) FROM t) + coalesce(sum(last - first + 1), 0) + 1
                     FROM segid.audit('n')";
    assert_eq!(session.text(accounted), session.text(INSERT));
}

#[test]
fn a_crash_keeps_a_committed_rewind_and_undoes_an_open_one() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    let mut open = db.connect();
    open.run(SCHEMA);
    mistype(&mut open);
    open.run(&format!("BEGIN; {REWIND}; {INSERT}"));
    db.connect().run("CHECKPOINT");
    cluster.crash();
    cluster.start();
    assert_eq!(db.connect().text("SELECT segid.peek('n')"), "912");
    assert_eq!(db.connect().text(REWIND), "10");
    cluster.crash();
    cluster.start();

    let mut session = db.connect();
    assert_eq!(session.text(INSERT), "11");
    assert_eq!(session.text("SELECT * FROM segid.audit('n')"), "");
    assert_eq!(session.error(REWIND).code, "55000");
}

#[test]
fn a_logical_subscriber_follows_a_rewind_and_can_make_the_next() {
    let publisher = Cluster::builder().setting("wal_level", "logical").start().create_database();
    let cluster = Cluster::builder().setting("wal_retrieve_retry_interval", "50ms").start();
    let (mut old, mut new) = (publisher.connect(), cluster.create_database().connect());
    old.run(&format!("{SCHEMA}; CREATE PUBLICATION everything FOR ALL TABLES"));
    new.run(SCHEMA);
    let source = publisher.conninfo();
    new.run(&format!("CREATE SUBSCRIPTION move CONNECTION '{source}' PUBLICATION everything"));
    new.wait_for("SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel");

    mistype(&mut old);
    new.wait_for("SELECT max_id = 911 FROM segid.segments");
    assert_eq!(old.text(REWIND), "10");
    new.wait_for("SELECT true FROM segid.journal WHERE action = 'rewind'");
    assert_eq!(new.text("SELECT max_id FROM segid.segments"), "10");

    old.run(&format!("{INSERT}; SELECT segid.advance('n', 700); INSERT INTO t VALUES (12)"));
    new.wait_for("SELECT true FROM t WHERE no = 12");
    new.run("DROP SUBSCRIPTION move");
    assert_eq!(new.text(REWIND), "12");
    assert_eq!(new.text(INSERT), "13");
    assert_eq!(new.text("SELECT * FROM segid.audit('n')"), "");
}
