//! `advance`, `alter_generator` and the drops, against running statements and open transactions.

use segid_tests::{Database, assert_no_duplicates};

use crate::support::{
    MANY, NEXT, Paused, Pending, Stall, assert_rising, draws, impatient, start_counter,
};

const DRAW: &str = "segid.next_id('n')";

#[test]
fn advance_and_adopt_reach_a_running_statement_and_its_cached_values() {
    for manage in ["segid.advance('n', 500)", "segid.adopt('n', 'old', 'id')"] {
        for cache in [1, 100] {
            let db = Database::new();
            let mut session = impatient(&db);
            // 500 lies inside the segment that is in memory.
            session.run(&format!(
                "SELECT segid.create_generator('n', '{{seq}}', step => 1000, cache => {cache});
                 CREATE TABLE old AS SELECT 500::bigint AS id"
            ));
            let statement = Paused::halfway(&db, DRAW, 2);
            session.run(&format!("SELECT {manage}"));
            let ids = statement.resume().unwrap();
            assert!(ids[..2] == [1, 2] && ids[2] > 500, "{manage}, cache {cache}: {ids:?}");
        }
    }
}

#[test]
fn advance_reaches_an_open_transaction_with_an_older_snapshot() {
    let db = Database::new();
    start_counter(&db);
    let mut old = impatient(&db);
    old.run(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; {NEXT}"));
    impatient(&db).run("SELECT segid.advance('n', 1000000)");
    assert_eq!(old.one::<i64>(NEXT), 1_000_001);
    old.run("COMMIT");
}

#[test]
fn draws_wait_for_an_open_advance_and_repeat_nothing_whichever_way_it_ends() {
    for end in ["COMMIT", "ROLLBACK"] {
        let db = Database::new();
        let first = start_counter(&db);
        let mut manager = impatient(&db);
        manager.run("BEGIN; SELECT segid.advance('n', 1000)");
        let own: Vec<i64> = manager.column(&draws(10));
        assert_eq!(own[0], 1001, "it holds at once in its own transaction");
        let mut caller = Pending::start(&db, &draws(MANY));
        caller.waits_on("Lock");
        manager.run(end);
        assert_rising(&[vec![first], own, caller.ids()].concat());
    }
}

#[test]
fn advance_discards_a_segment_that_is_on_its_way() {
    let db = Database::new();
    let mut session = impatient(&db);
    session.run("SELECT segid.create_generator('n', '{seq}', step => 100)");
    session.run(NEXT);
    let mut stall = Stall::begin(&db);
    session.run(&draws(80));
    stall.worker();
    let mut manager = Pending::start(&db, "SELECT segid.advance('n', 150)::int::bigint");
    manager.waits_on("Lock");
    drop(stall);
    manager.ids();
    assert!(session.one::<i64>(NEXT) > 150);
}

#[test]
fn every_value_after_an_advance_exceeds_it_while_others_draw() {
    let db = Database::new();
    start_counter(&db);
    let ids = db.concurrently(6, |client, session| {
        let mut ids: Vec<i64> = vec![];
        for _ in 0..15 {
            ids.extend(session.column::<i64>(&draws(20)));
            if client < 2 {
                let past = ids.last().unwrap() + 50;
                session.run(&format!("SELECT segid.advance('n', {past})"));
                ids.push(session.one(NEXT));
                assert!(ids.last() > Some(&past), "{:?} is not past {past}", ids.last());
            }
        }
        ids
    });
    ids.iter().for_each(|ids| assert_rising(ids));
    assert_no_duplicates(ids.concat());
}

#[test]
fn an_alteration_under_a_running_statement_repeats_nothing() {
    for change in ["step => 7", "cache => 50", "start => 5", "'{seq:9}'", "gapless => true"] {
        let db = Database::new();
        let first = start_counter(&db);
        let mut session = impatient(&db);
        let draw = "next_business_id('n')::bigint";
        let statement = Paused::halfway(&db, draw, 200);
        session.run(&format!("SELECT segid.alter_generator('n', {change})"));
        let between: Vec<i64> =
            session.column(&format!("SELECT {draw} FROM generate_series(1, 200)"));
        assert_no_duplicates([vec![first], between, statement.resume().unwrap()].concat());
    }
}

#[test]
fn an_alteration_reaches_an_open_transaction_and_a_rolled_back_one_reaches_nobody() {
    let db = Database::new();
    start_counter(&db);
    let (mut open, mut manager) = (impatient(&db), impatient(&db));
    let draw = "SELECT next_business_id('n')";
    open.run(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; {draw}"));

    manager.run("BEGIN; SELECT segid.alter_generator('n', '{seq:6}')");
    let mut ids = vec![manager.text(draw)];
    manager.run("ROLLBACK");
    ids.extend([manager.text(draw), open.text(draw)]);
    manager.run("SELECT segid.alter_generator('n', '{seq:9}')");
    ids.push(open.text(draw));

    let is_padded: Vec<_> = ids.iter().map(|id| id.starts_with('0').then_some(id.len())).collect();
    assert_eq!(is_padded, [Some(6), None, None, Some(9)], "{ids:?}");
    assert_rising(&ids.iter().map(|id| id.parse().unwrap()).collect::<Vec<i64>>());
}

#[test]
fn a_dropped_generator_ends_a_running_statement_and_leaves_no_counter_behind() {
    let db = Database::new();
    start_counter(&db);
    let mut session = impatient(&db);
    let statement = Paused::halfway(&db, DRAW, 2);
    session.run("SELECT segid.drop_generator('n')");
    assert_eq!(statement.resume().unwrap_err().code, "42704");
    assert_eq!(session.text("SELECT count(*) FROM segid.segments"), "0");
}

#[test]
fn a_running_statement_shares_the_fresh_counter_after_a_drop() {
    for drop in [
        "SELECT segid.drop_counter('n')",
        "SELECT segid.drop_generator('n'), segid.create_generator('n', '{seq}')",
    ] {
        let db = Database::new();
        start_counter(&db);
        let mut session = impatient(&db);
        let statement = Paused::halfway(&db, DRAW, 2);
        session.run(drop);
        assert_eq!(session.column::<i64>(&draws(10)), (1..=10).collect::<Vec<_>>());
        assert_eq!(statement.resume().unwrap(), [2, 3, 11, 12], "{drop}");
    }
}

#[test]
fn a_drop_that_is_rolled_back_starts_nothing_afresh() {
    for drop in [
        "SELECT segid.drop_counter('n')",
        "SELECT segid.drop_generator('n'), segid.create_generator('n', '{seq}')",
    ] {
        let db = Database::new();
        let first = start_counter(&db);
        let (mut open, mut manager) = (impatient(&db), impatient(&db));
        open.run("BEGIN");
        let second = open.one(NEXT);
        manager.run(&format!("BEGIN; {drop}"));
        assert_eq!(manager.one::<i64>(NEXT), 1);
        let mut caller = Pending::start_in(&db, open, &draws(MANY));
        caller.waits_on("Lock");
        manager.run("ROLLBACK");
        assert_rising(&[vec![first, second], caller.ids(), vec![manager.one(NEXT)]].concat());
    }
}

#[test]
fn a_rolled_back_drop_does_not_bring_back_what_its_transaction_drew_before_it() {
    for (begin, end) in [("BEGIN", "ROLLBACK"), ("BEGIN; SAVEPOINT a", "ROLLBACK TO a; COMMIT")] {
        let db = Database::new();
        start_counter(&db);
        let mut session = impatient(&db);
        session.run(&format!("{begin}; SELECT segid.advance('n', 32)"));
        let drawn = session.one(NEXT);
        session.run("SELECT segid.drop_counter('n')");
        assert_eq!(session.one::<i64>(NEXT), 1);
        session.run(end);
        assert_rising::<i64>(&[drawn, session.one(NEXT)]);
    }
}

#[test]
fn a_refill_notices_a_change_that_was_never_announced() {
    let db = Database::new();
    start_counter(&db);
    let mut session = impatient(&db);
    session.run("ALTER TABLE segid.generators DISABLE TRIGGER changed");
    session.run(NEXT);
    db.connect().run("DELETE FROM segid.generators");
    assert_eq!(session.error(&draws(MANY)).code, "42704");
}

#[test]
fn an_alteration_does_not_forget_the_values_of_a_fallback_that_was_rolled_back() {
    let db = Database::new();
    let mut session = impatient(&db);
    session.run("SELECT segid.create_generator('n', '{seq}')");
    session.run("BEGIN; LOCK segid.segments");
    let drawn = session.one(NEXT);
    session.run("ROLLBACK");
    assert_eq!(session.error("SELECT segid.alter_generator('n', scoped => true)").code, "55000");
    session.run("SELECT segid.alter_generator('n', gapless => true)");
    assert_rising::<i64>(&[drawn, session.one(NEXT)]);
}
