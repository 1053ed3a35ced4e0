//! The checker must catch what it is there for, and excuse only what the guarantees do.

use std::time::Instant;

use crate::history::{Event, Origin};
use crate::ledger::{Ledger, Runs, Verdict};

fn now() -> Origin {
    Origin::committed("single", Instant::now())
}

fn runs(ids: &[u128]) -> Runs {
    ids.iter().copied().collect()
}

#[track_caller]
fn assert_caught(verdict: Verdict, expected: &str) {
    let complaint = verdict.expect_err(expected);
    assert!(complaint.starts_with(expected), "{complaint}");
}

#[test]
fn a_planted_repeat_is_caught_wherever_it_lies_in_a_run() {
    let plants: [(&[u128], u128); 5] =
        [(&[10], 10), (&[11], 11), (&[12, 13], 12), (&[9, 10, 11, 12, 13], 10), (&[50, 7, 50], 50)];
    for (ids, repeat) in plants {
        let ledger = Ledger::default();
        ledger.check_unique("n", now(), &runs(&[10, 11, 12, 20])).unwrap();
        ledger.check_unique("n", now(), &runs(&[19, 21, 8])).unwrap();
        ledger.check_unique("another", now(), &runs(&[10])).unwrap();
        let verdict = ledger.check_unique("n", Origin { site: "hub", ..now() }, &runs(ids));
        assert_caught(verdict, &format!("repeat: n issued {repeat} twice"));
    }
}

#[test]
fn a_planted_disorder_is_caught_within_a_draw_and_between_draws() {
    let ledger = Ledger::default();
    let began = Instant::now();
    assert_caught(ledger.check_order("n", now(), &runs(&[1, 3, 2])), "disorder");
    ledger.check_order("n", now(), &runs(&[10, 20])).unwrap();
    ledger.check_order("n", Origin { began, ..now() }, &runs(&[11])).unwrap();
    ledger.check_order("n", Origin { site: "hub", ..now() }, &runs(&[12])).unwrap();
    assert_caught(ledger.check_order("n", now(), &runs(&[15])), "disorder: n issued 15 after 20");
    ledger.expect_past("n", "single", 30);
    assert_caught(ledger.check_order("n", now(), &runs(&[30])), "disorder");
}

#[test]
fn a_planted_gap_is_caught_at_the_start_in_the_middle_and_at_the_end() {
    let ledger = Ledger::default();
    ledger.check_unique("n", now(), &runs(&[1, 2, 3])).unwrap();
    ledger.check_gapless("n", vec![3, 1, 2, 4], 4).unwrap();
    assert_caught(ledger.check_gapless("n", vec![2, 3], 3), "gap: n has no row numbered 1");
    assert_caught(ledger.check_gapless("n", vec![1, 3], 3), "gap: n has no row numbered 2");
    assert_caught(ledger.check_gapless("n", vec![1, 2, 3], 4), "gap: n has no row numbered 4");
    assert_caught(ledger.check_gapless("n", vec![1, 2], 2), "gap: n has no row numbered 3");
    assert_caught(ledger.check_gapless("n", vec![1, 2, 2, 3], 3), "repeat");
    assert_caught(ledger.check_gapless("n", vec![1, 2, 3, 4], 3), "n has 4 rows");
}

#[test]
fn a_repeat_is_excused_only_by_a_documented_limit() {
    use Event::{ClockSetBack, Crash, Failover, Shutdown};
    let is_excused = |committed, held_lock, is_timed, life, events: &[Event]| {
        let ledger = Ledger::default();
        let first = Origin { committed, held_lock, is_timed, ..now() };
        ledger.check_unique("n", first, &runs(&[1, 2])).unwrap();
        events.iter().for_each(|&event| ledger.history.during("single", event, || ()));
        let again = || ledger.check_unique("n", Origin { life, ..now() }, &runs(&[2])).is_ok();
        let excused = again();
        assert!(!again(), "an ID that was reissued and committed came a third time");
        excused
    };
    assert!(is_excused(false, false, true, 1, &[Crash, ClockSetBack]));
    assert!(is_excused(false, false, true, 1, &[Failover]));
    assert!(is_excused(false, true, false, 1, &[Shutdown]));
    assert!(!is_excused(true, true, true, 1, &[Crash, ClockSetBack, Failover]));
    assert!(!is_excused(false, true, true, 0, &[Crash, ClockSetBack]));
    assert!(!is_excused(false, false, false, 1, &[Crash, ClockSetBack, Failover]));
    assert!(!is_excused(false, false, true, 1, &[Crash]));
    assert!(!is_excused(false, false, true, 1, &[Shutdown, ClockSetBack]));
    assert!(!is_excused(false, true, false, 1, &[]));
}
