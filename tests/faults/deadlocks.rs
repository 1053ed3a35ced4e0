//! Cycles of waits that pass through a draw.

use segid_tests::Database;

use crate::support::{
    CREATE_GAPLESS_N, LOCK_ROW, LOCK_TABLE, MANY, NEXT, Pending, assert_rising, draws, impatient,
    start_counter,
};

/// One transaction holds an advisory lock and runs `draw`; the other runs `block`, which makes
/// `draw` wait, and asks for the advisory lock. Either may be the one that closes the cycle.
fn assert_detected(create: impl Fn(&Database), block: &str, draw: &str) {
    for drawer_waits_first in [true, false] {
        let db = Database::new();
        create(&db);
        let [mut drawer, mut blocker] = [(); 2].map(|()| impatient(&db));
        drawer.run("SET deadlock_timeout = '200ms'; BEGIN; SELECT pg_advisory_xact_lock(7)");
        blocker.run(&format!("SET deadlock_timeout = '200ms'; BEGIN; {block}"));
        let mut order = [(drawer, draw), (blocker, "SELECT 0::int8 FROM pg_advisory_xact_lock(7)")];
        if !drawer_waits_first {
            order.reverse();
        }
        let [(first, first_sql), (second, second_sql)] = order;
        let mut first = Pending::start_in(&db, first, first_sql);
        first.waits_on("Lock");
        let second = Pending::start_in(&db, second, second_sql);

        let ends = [first, second].map(Pending::finish);
        let errors: Vec<_> = ends.iter().filter_map(|(_, end)| end.as_ref().err()).collect();
        assert!(matches!(errors[..], [error] if error.code == "40P01"), "{block}: {errors:?}");
        drop(ends);
        assert_rising(&impatient(&db).column::<i64>(&draws(100)));
    }
}

#[test]
fn a_deadlock_that_runs_through_a_refill_is_detected() {
    for block in [LOCK_ROW, LOCK_TABLE, "SELECT segid.advance('n', 1000000)"] {
        assert_detected(|db| _ = start_counter(db), block, &draws(MANY));
    }
}

#[test]
fn a_deadlock_that_runs_through_a_gapless_counter_is_detected() {
    assert_detected(|db| db.connect().run(CREATE_GAPLESS_N), NEXT, NEXT);
}
