//! The checker must catch what it is there for, and excuse only what the guarantees do.

use std::time::Instant;

use crate::history::{Event, Origin};
use crate::kinds;
use crate::ledger::{Ledger, Runs, Verdict};
use crate::limits::Limit;
use crate::options::Options;

fn now() -> Origin {
    Origin::committed("single", kinds::named("plain"), Instant::now())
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
    ledger.expect_past("n", now(), 30);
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

/// 2030-01-01 00:00:00 UTC in milliseconds, and an ID of each sort that shows that time.
const TIME: i64 = 1_893_456_000_000;
const STAMPED: u128 = 20_300_101_000_000_100;
const SNOWFLAKE: u128 = (TIME as u128 - 1_288_834_974_657) << 22;

fn uncommitted(kind: &str) -> Origin {
    Origin { kind: kinds::named(kind), committed: false, ..now() }
}

/// The limit that excuses three IDs from `id` up, drawn again in `database` after `event`.
fn limit_for(earlier: Origin, id: u128, event: Event, database: &'static str) -> Option<Limit> {
    let ids = runs(&[id, id + 1, id + 2]);
    let replay = |allows_limits, life| {
        let ledger = Ledger::new(allows_limits);
        ledger.check_unique("n", earlier, &ids).unwrap();
        ledger.check_order("n", earlier, &ids).unwrap();
        ledger.history.during("single", event, || ());
        let later = || Origin { kind: earlier.kind, database, life, ..now() };
        let is_excused = ledger.check_unique("n", later(), &ids).is_ok();
        assert_eq!(ledger.check_order("n", later(), &ids).is_ok(), is_excused);
        let counts =
            |limit: &Limit| [&ledger.repeats, &ledger.steps_back].map(|t| t.get(limit.name()));
        let limit = Limit::ALL.into_iter().find(|limit| counts(limit) == [3, 3]);
        assert_eq!(limit.is_some(), is_excused);
        assert_caught(ledger.check_unique("n", later(), &ids), "repeat");
        limit
    };
    assert_eq!(replay(false, 1), None, "a run that provokes no limit excuses nothing");
    assert_eq!(replay(true, 0), None, "no limit applies within one life of a server");
    replay(true, 1)
}

#[test]
fn a_crash_with_the_clock_set_back_excuses_only_uncommitted_ids_of_the_time_skipped() {
    let back = |from, to| Event::ClockSetBackAfterCrash { from: TIME + from, to: TIME + to };
    for (kind, id) in [("narrow", STAMPED), ("twitter", SNOWFLAKE)] {
        let limit = |earlier, event| limit_for(earlier, id, event, "db1");
        assert_eq!(limit(uncommitted(kind), back(1, -1)), Some(Limit::CrashAndClock));
        assert_eq!(limit(uncommitted(kind), back(9, 1)), None);
        assert_eq!(limit(uncommitted(kind), back(-1, -9)), None);
        assert_eq!(limit(Origin { committed: true, ..uncommitted(kind) }, back(1, -1)), None);
    }
    assert_eq!(limit_for(uncommitted("plain"), STAMPED, back(1, -1), "db1"), None);
}

#[test]
fn a_crash_or_a_failover_alone_excuses_nothing() {
    let promotion = Event::PromotedWithoutDraws { clock: TIME - 5000, max_drift: 5000 };
    for event in [Event::WentDown, promotion] {
        for (kind, id) in [("narrow", STAMPED), ("twitter", SNOWFLAKE), ("plain", 1)] {
            assert_eq!(limit_for(uncommitted(kind), id, event, "db1"), None);
            assert_eq!(limit_for(uncommitted(kind), id, event, "db2"), None);
        }
    }
}

#[test]
fn a_promotion_excuses_only_snowflakes_of_another_database_that_were_far_ahead() {
    for (max_drift, lead) in [(0, 7000), (5000, 7000), (60_000, 62_000)] {
        let limit = |kind, id, database, ahead: i64| {
            let event = Event::PromotedWithoutDraws { clock: TIME - ahead, max_drift };
            limit_for(uncommitted(kind), id, event, database)
        };
        let excused = Some(Limit::SnowflakesAcrossDatabases);
        assert_eq!(limit("twitter", SNOWFLAKE, "db2", lead + 1), excused);
        assert_eq!(limit("twitter", SNOWFLAKE, "db2", lead), None);
        assert_eq!(limit("twitter", SNOWFLAKE, "db1", lead + 1), None);
        assert_eq!(limit("narrow", STAMPED, "db2", lead + 1), None);
    }
}

#[test]
fn faults_that_provoke_a_limit_are_dealt_only_on_request() {
    let parse = |line: &str| Options::parse(line.split_whitespace().map(String::from));
    let provokes = |line| parse(line).unwrap().deck.iter().any(|fault| fault.provokes_limit);
    assert!(!provokes("") && provokes("--limits"));
    assert_eq!(parse("--only borrowed --only VACUUM").unwrap().deck.len(), 2);
    let provoking = ["--only", "crash with the clock set back"].map(String::from);
    assert!(Options::parse(provoking.into_iter()).is_err());
}
