//! Two-phase commit.

use segid_tests::{Cluster, Database};

use crate::ledger::Ledger;
use crate::support::{
    CREATE_GAPLESS_N, LOCK_ROW, MANY, NEXT, Pending, assert_rising, draws, impatient, start_counter,
};

fn database() -> Database {
    Cluster::builder().setting("max_prepared_transactions", 4).start().create_database()
}

#[test]
fn a_prepared_transaction_that_has_drawn_blocks_nobody_and_keeps_its_ids_through_a_crash() {
    let db = database();
    let mut session = impatient(&db);
    let mut ledger = Ledger::open(&mut session);
    for name in ["kept", "undone"] {
        session.run("BEGIN");
        ledger.draw(&mut session);
        session.run(&format!("PREPARE TRANSACTION '{name}'"));
    }
    db.cluster().crash();
    db.cluster().start();

    let mut session = impatient(&db);
    ledger.commit(&mut session);
    session.run("COMMIT PREPARED 'kept'");
    session.run("ROLLBACK PREPARED 'undone'");
    ledger.commit(&mut session);
}

#[test]
fn a_refill_waits_for_a_prepared_transaction_that_drew_under_its_own_lock() {
    let db = database();
    let mut ids = vec![start_counter(&db)];
    let mut session = impatient(&db);
    for (end, count) in [("ROLLBACK", MANY), ("COMMIT", 10 * MANY)] {
        session.run(&format!("BEGIN; {LOCK_ROW}"));
        ids.extend(session.column::<i64>(&draws(count)));
        session.run("PREPARE TRANSACTION 'holder'");
        // The backend that prepared it no longer owns the lock, or the private values.
        let mut caller = Pending::start_in(&db, session, &draws(count));
        caller.waits_on("Lock");
        db.connect().run(&format!("{end} PREPARED 'holder'"));
        let drawn;
        (session, drawn) = caller.finish();
        ids.extend(drawn.unwrap());
    }
    assert_rising(&ids);
}

#[test]
fn management_in_a_prepared_transaction_holds_once_it_commits() {
    let db = database();
    start_counter(&db);
    let mut bystander = impatient(&db);
    bystander.run("SELECT next_business_id('n')");
    db.connect().run(
        "BEGIN; SELECT segid.advance('n', 1000000), segid.alter_generator('n', '{seq:8}');
         PREPARE TRANSACTION 'migration'",
    );
    db.connect().run("COMMIT PREPARED 'migration'");
    assert_eq!(bystander.text("SELECT next_business_id('n')"), "01000001");
}

#[test]
fn a_gapless_number_waits_for_the_fate_of_a_prepared_one() {
    let db = database();
    db.connect().run(CREATE_GAPLESS_N);
    for (end, expected) in [("ROLLBACK", 1), ("COMMIT", 3)] {
        db.connect().run(&format!("BEGIN; {NEXT}; PREPARE TRANSACTION 'invoice'"));
        let mut caller = Pending::start(&db, NEXT);
        caller.waits_on("Lock");
        db.connect().run(&format!("{end} PREPARED 'invoice'"));
        assert_eq!(caller.ids(), [expected]);
    }
}

#[test]
fn a_rolled_back_drop_repeats_nothing_however_the_sessions_last_drop_ended() {
    let db = database();
    let mut session = impatient(&db);
    let prepare = |end| vec!["PREPARE TRANSACTION 'drop'", end];
    let endings = [
        (true, vec!["COMMIT"]),
        (true, prepare("COMMIT PREPARED 'drop'")),
        (false, vec!["ROLLBACK"]),
        (false, vec!["ROLLBACK TO a", "COMMIT"]),
        (false, prepare("ROLLBACK PREPARED 'drop'")),
    ];
    let rounds = endings.iter().flat_map(|first| endings.iter().flat_map(move |it| [first, it]));
    for (round, (is_kept, ending)) in rounds.enumerate() {
        let name = format!("'n{round}'");
        let next = format!("SELECT segid.next_id({name})");
        session.run(&format!("SELECT segid.create_generator({name}, '{{seq}}')"));
        session.run(&next);
        // Only a value that this transaction reserved itself depends on how it ends.
        session.run(&format!("BEGIN; SAVEPOINT a; SELECT segid.advance({name}, 32)"));
        let drawn: i64 = session.one(&next);
        session.run(&format!("SELECT segid.drop_counter({name})"));
        assert_eq!(session.one::<i64>(&next), 1);
        ending.iter().for_each(|statement| session.run(statement));
        let after: i64 = session.one(&next);
        assert!(*is_kept || after > drawn, "round {round}, {ending:?}: {after} after {drawn}");
    }
}
