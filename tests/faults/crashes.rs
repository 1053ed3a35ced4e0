//! SIGKILL, of one process or of all.

use segid_tests::{Cluster, ClusterBuilder};

use crate::ledger::Ledger;
use crate::support::{
    CREATE_GAPLESS_N, CREATE_N, NEXT, Pending, Stall, assert_rising, repeat,
    wait_for_worker_to_leave,
};

#[derive(Clone, Copy, PartialEq)]
enum Victim {
    Backend,
    Worker,
    Server,
}

/// A server that writes WAL only when someone asks, so that a crash loses all that it may.
fn forgetful() -> ClusterBuilder {
    Cluster::builder()
        .setting("wal_writer_delay", "10s")
        .setting("wal_level", "minimal")
        .setting("max_wal_senders", 0)
        .setting("autovacuum", "off")
}

fn uncommitted_ids_survive(victim: Victim) {
    for synchronous_commit in ["on", "off"] {
        // The WAL writer may happen to wake just before the crash, which then proves nothing.
        let has_lost_wal = (0..4).any(|_| crash_while_drawing(victim, synchronous_commit));
        assert!(has_lost_wal, "the crash makes a plain sequence repeat itself");
    }
}

/// Checks that no ID comes back. Returns whether a plain sequence repeated itself.
fn crash_while_drawing(victim: Victim, synchronous_commit: &str) -> bool {
    let cluster = forgetful().setting("synchronous_commit", synchronous_commit).start();
    let db = cluster.create_database();
    let mut session = db.connect();
    let mut ledger = Ledger::open(&mut session);
    session.run(&format!("{CREATE_N}; CREATE SEQUENCE sequence"));
    session.run("CHECKPOINT");

    session.run("BEGIN");
    ledger.draw(&mut session);
    ledger.draw(&mut session);
    wait_for_worker_to_leave(&mut session);
    let refill = (victim == Victim::Worker).then(|| {
        let mut stall = Stall::begin(&db);
        let caller = Pending::start(&db, NEXT);
        (stall.worker(), stall, caller)
    });
    let from_sequence: i64 = session.one("SELECT nextval('sequence')");
    match victim {
        Victim::Backend => cluster.kill_and_recover(session.pid()),
        Victim::Worker => cluster.kill_and_recover(refill.as_ref().unwrap().0),
        Victim::Server => {
            cluster.crash();
            cluster.start();
        }
    }

    let mut session = db.connect();
    let again: i64 = session.one("SELECT nextval('sequence')");
    ledger.commit(&mut session);
    assert_eq!(session.one::<i64>(NEXT), 1, "nobody saw a value of the interrupted refill");
    again == from_sequence
}

#[test]
fn uncommitted_ids_do_not_come_back_after_a_backend_is_killed() {
    uncommitted_ids_survive(Victim::Backend);
}

#[test]
fn uncommitted_ids_do_not_come_back_after_the_worker_is_killed() {
    uncommitted_ids_survive(Victim::Worker);
}

#[test]
fn uncommitted_ids_do_not_come_back_after_the_server_is_killed() {
    uncommitted_ids_survive(Victim::Server);
}

#[test]
fn borrowed_time_is_not_used_again_after_a_crash() {
    // A layout or a format that runs many seconds ahead after a few draws, and how many.
    let borrowers = [("segid.next_id('narrow')", 1000), ("snowflake_id('sonyflake')", 1_000_000)];
    let cluster = forgetful()
        .setting("synchronous_commit", "off")
        .setting("segid.max_drift", "10min")
        .start();
    let db = cluster.create_database();
    db.connect().run("SELECT segid.create_generator('narrow', '{YYYYMMDDHH24MISS}{seq:1}')");
    db.connect().run("CHECKPOINT");
    for (draw, count) in borrowers {
        let mut session = db.connect();
        session.run("BEGIN");
        let last: i64 =
            session.one(&format!("SELECT max(id) FROM ({}) s (id)", repeat(draw, count)));
        cluster.crash();
        cluster.start();

        let mut session = db.connect();
        let is_ahead = match draw.starts_with("snowflake") {
            true => format!("SELECT segid.snowflake_time({last}, 'sonyflake') > now()"),
            false => format!("SELECT issued_at > now() FROM segid.parse('narrow', '{last}')"),
        };
        assert!(session.one::<bool>(&is_ahead), "the server is back before {last} is due");
        assert_rising(&[last, session.one(&format!("SELECT {draw}"))]);
    }
}

#[test]
fn a_prefix_created_on_first_use_survives_a_crash_of_its_transaction() {
    let cluster = forgetful().setting("synchronous_commit", "off").start();
    let db = cluster.create_database();
    let mut session = db.connect();
    session.run("CHECKPOINT");
    session.run("BEGIN");
    let before: String = session.one("SELECT next_business_id('CSC')");
    cluster.crash();
    cluster.start();

    let mut session = db.connect();
    assert_eq!(session.text("SELECT name FROM segid.generators"), "CSC");
    assert_rising(&[before, session.one("SELECT next_business_id('CSC')")]);
}

#[test]
fn a_gapless_number_lost_in_a_crash_is_issued_again() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    let mut session = db.connect();
    session.run(CREATE_GAPLESS_N);
    assert_eq!(session.one::<i64>(NEXT), 1);
    session.run("BEGIN");
    assert_eq!(session.one::<i64>(NEXT), 2);
    db.connect().run("CHECKPOINT");
    cluster.crash();
    cluster.start();
    assert_eq!(db.connect().one::<i64>(NEXT), 2);
}

#[test]
fn a_crash_between_a_draw_and_its_commit_leaves_no_gap_in_an_attached_column() {
    let cluster = Cluster::builder().setting("max_prepared_transactions", 1).start();
    for at_commit in [false, true] {
        let db = cluster.create_database();
        db.connect().run(&format!(
            "SELECT segid.create_generator('n', '{{seq}}', gapless => true, scoped => true);
             CREATE TABLE t (tenant text, no bigint);
             SELECT segid.attach('n', 't', 'no', '{{tenant}}', at_commit => {at_commit});
             INSERT INTO t VALUES ('counted'), ('prepared'), ('written')"
        ));
        let draw = |tenant: &str| {
            let mut session = db.connect();
            session.run("BEGIN; SET CONSTRAINTS ALL IMMEDIATE");
            session.run(&format!("INSERT INTO t VALUES ('{tenant}'), ('{tenant}')"));
            assert_eq!(session.text("SELECT max(no) FROM t"), "3");
            session
        };
        // One count is only in its backend's memory, one is in the row, and one is prepared.
        let (_counted, mut written) = (draw("counted"), draw("written"));
        written.run("DELETE FROM t WHERE no = 3");
        assert_eq!(written.text("SELECT max(max_id) FROM segid.segments"), "3");
        draw("prepared").run("PREPARE TRANSACTION 'p'");
        db.connect().run("CHECKPOINT");
        cluster.crash();
        cluster.start();

        let mut session = db.connect();
        session.run("COMMIT PREPARED 'p'");
        session.run("INSERT INTO t VALUES ('counted'), ('prepared'), ('written')");
        let series = "SELECT tenant, array_agg(no ORDER BY no) FROM t GROUP BY 1 ORDER BY 1";
        assert_eq!(session.text(series), "counted|{1,2}\nprepared|{1,2,3,4}\nwritten|{1,2}");
        assert_eq!(session.text("SELECT * FROM segid.audit('n')"), "");
        assert_eq!(session.text("SELECT * FROM segid.journal WHERE action = 'deleted'"), "");
    }
}

#[test]
fn a_server_that_is_back_within_the_second_begins_on_a_later_stamp() {
    let cluster = forgetful().clock_at("2030-01-01 12:00:00").start();
    let db = cluster.create_database();
    let (mut session, draw) = (db.connect(), "SELECT left(next_business_id('BL'), 16)");
    session.run(draw);
    wait_for_worker_to_leave(&mut session);
    cluster.clock().freeze("2030-01-01 13:00:00.1");
    // Its horizon is not ahead of the clock, so it is not flushed, and the crash loses it.
    session.run("BEGIN");
    assert_eq!(session.text(draw), "BL20300101130000");
    cluster.crash();
    cluster.clock().freeze("2030-01-01 13:00:00.6");
    cluster.start();
    assert_eq!(db.connect().text(draw), "BL20300101130001");
}

#[test]
fn a_refused_reserve_uses_up_nothing_that_a_restart_would_lose() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    let mut session = db.connect();
    session.run(
        "SELECT segid.create_generator('ends', '{seq:6}', start => 100000, overflow => 'error'),
                segid.create_generator('short', '{seq}', start => 100000, max_length => 6)",
    );
    for (name, code) in [("ends", "2200H"), ("short", "22001")] {
        // The second is served by the fallback.
        for begin in ["BEGIN", "BEGIN; LOCK segid.segments"] {
            session.run(&format!("{begin}; SAVEPOINT s"));
            let error = session.error(&format!("SELECT segid.reserve('{name}', 1000000)"));
            assert_eq!(error.code, code, "{error}");
            session.run("ROLLBACK TO s; COMMIT");
        }
        assert_eq!(session.text(&format!("SELECT segid.next_id('{name}')")), "100000");
    }
    cluster.restart();
    let next = "SELECT segid.next_id('ends') < 101000, segid.next_id('short') < 101000";
    assert_eq!(db.connect().text(next), "t|t");
}
