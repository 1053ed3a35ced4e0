//! Seeded property tests of the buffer, the step and the wrap rule.

use fastrand::Rng;

use super::buffer::Run;
use super::evicted::EvictedCounter;
use super::gate::Gate;
use super::state::{Counter, NoValue, Window};
use super::wrap::{Delay, Horizon, TimeContext};
use crate::catalog::segments::{Grant, RowHash};
use crate::generator::cycle::Cycle;
use crate::generator::step::Sizing;
use crate::number::{Position, Span, Value};
use crate::time::zone::Zone;
use crate::time::zone::tests::{CHANGE, Shift};
use crate::time::{Duration, HOUR, Instant, LocalTime, MILLISECOND, SECOND, Steady};

/// The stamp of a counter that does not cycle.
const UNSTAMPED: LocalTime = LocalTime::EPOCH;

fn run_of(count: i64) -> Run {
    Run::within(count, Position::MAX)
}

/// A counter with its catalog row, and a backend's copy of its window.
struct Rig {
    counter: Counter,
    gate: Gate,
    window: Option<Window>,
    max_id: Position,
}

impl Rig {
    fn new() -> Self {
        Self {
            counter: Counter::load(EvictedCounter::default()),
            gate: Gate::default(),
            window: None,
            max_id: Position(0),
        }
    }

    fn bump(&mut self, count: i64) -> Span {
        let after = self.max_id.max(self.counter.granted());
        self.max_id = after + count;
        Span { after, last: self.max_id }
    }

    fn refill(&mut self, count: i64) {
        let won = self.bump(count);
        self.counter.publish(
            &self.gate,
            self.gate.discards(),
            Grant::without_hashes(won),
            count,
            Instant::EPOCH,
        );
    }

    /// The stamp and the value.
    fn draw(&mut self, times: Option<&TimeContext>) -> Result<(LocalTime, Value), NoValue> {
        let copy = self.window.filter(|window| times.is_none_or(|t| t.now < window.until));
        let (taken, window) = match copy.and_then(|w| Some((w.take(&self.gate, 1)?, w))) {
            Some(taken) => taken,
            None => self.counter.draw(&self.gate, 1, times, |_| true)?,
        };
        self.window = Some(window);
        Ok((window.stamp, taken.last))
    }

    /// Evicts the counter, and brings it back.
    fn evict(&mut self) {
        let evicted = self.counter.evicted(&self.gate);
        self.replace(evicted);
    }

    fn forget(&mut self) {
        self.replace(EvictedCounter::default());
    }

    fn replace(&mut self, evicted: EvictedCounter) {
        self.counter.discard(&self.gate);
        self.counter = Counter::load(evicted);
    }
}

#[test]
fn prefetch_comes_at_70_percent_and_wastes_no_value() {
    let mut rig = Rig::new();
    rig.refill(100);
    let mut asked_at = vec![];
    for expected in 1..=300 {
        assert_eq!(rig.draw(None), Ok((UNSTAMPED, Value(expected))));
        if rig.counter.wants_refill() {
            asked_at.push(expected);
            rig.refill(100);
        }
    }
    assert_eq!(asked_at, [70, 170, 270]);
}

#[test]
fn values_rise_whatever_happens_to_the_buffer() {
    let mut rng = Rng::with_seed(10);
    let mut rig = Rig::new();
    let (mut highest, mut drawn, mut in_flight) = (Position(0), 0, vec![]);
    for _ in 0..300_000 {
        match rng.u32(..40) {
            0..4 => in_flight.push((rig.gate.discards(), rig.bump(rng.i64(1..30)))),
            4..9 if !in_flight.is_empty() => {
                let (discards, won) = in_flight.swap_remove(rng.usize(..in_flight.len()));
                rig.counter.publish(
                    &rig.gate,
                    discards,
                    Grant::without_hashes(won),
                    won.len(),
                    Instant::EPOCH,
                );
            }
            9 => rig.evict(),
            10 => {
                let won = rig.bump(rng.i64(1..9));
                rig.counter.grant_fallback(&rig.gate, won, 1, 7);
            }
            11 => {
                highest = highest + rng.i64(0..20);
                rig.max_id = rig.max_id.max(highest);
                rig.counter.skip_through(&rig.gate, highest);
            }
            12 => {
                if let Some(run) = rig.counter.reserve(&rig.gate, run_of(5), |_| true) {
                    assert!(run.after >= highest && run.len() == 5);
                    highest = run.last;
                }
            }
            _ => {
                if let Ok((_, value)) = rig.draw(None) {
                    assert!(value.position() > highest, "{value} after {highest}");
                    (highest, drawn) = (value.position(), drawn + 1);
                }
            }
        }
    }
    assert!(drawn > 50_000, "only {drawn} draws succeeded");
}

#[test]
fn a_counter_that_rests_between_draws_skips_nothing_and_still_prefetches() {
    let (mut rng, mut rig) = (Rng::with_seed(12), Rig::new());
    rig.refill(32);
    for expected in 1..=10_000 {
        assert_eq!(rig.draw(None), Ok((UNSTAMPED, Value(expected))));
        if rig.counter.wants_refill() {
            rig.refill(32);
        }
        if rng.bool() {
            rig.evict();
        }
    }
}

/// The row's hash is a count of its updates here.
#[test]
fn no_saved_file_however_old_repeats_a_value_and_the_newest_skips_none() {
    let (mut rng, mut rig) = (Rng::with_seed(12), Rig::new());
    let (mut updates, mut files, mut last, mut may_skip) = (1, vec![], Value(0), false);
    let row_hash = |updates: u64| Some(RowHash(updates.try_into().unwrap()));
    for _ in 0..50_000 {
        if rng.u32(..10) == 0 {
            let newest = rig.counter.save(&rig.gate);
            files.extend(newest);
            let is_old = rng.u32(..4) == 0;
            let file =
                if is_old { rng.choice(files.iter().rev().take(3)).copied() } else { newest };
            rig.replace(EvictedCounter {
                unused: file.unwrap_or_default(),
                ..EvictedCounter::default()
            });
            may_skip |= is_old;
        } else if let Ok((_, value)) = rig.draw(None) {
            assert!(value > last && (may_skip || value == last + 1), "{value} after {last}");
            (last, may_skip) = (value, false);
        } else {
            let count = if rig.counter.saved_row_hash() == row_hash(updates) { 0 } else { 8 };
            let grant = Grant {
                segment: rig.bump(count),
                found: row_hash(updates),
                left: row_hash(updates + 1),
            };
            rig.counter.publish(&rig.gate, rig.gate.discards(), grant, 8, Instant::EPOCH);
            updates += 1;
        }
    }
    assert!(last > Value(30_000) && files.len() > 1000);
}

#[test]
fn a_segment_of_the_fallback_serves_only_its_owner() {
    let mut rig = Rig::new();
    let won = rig.bump(4);
    rig.counter.grant_fallback(&rig.gate, won, 4, 7);
    assert_eq!(rig.counter.draw(&rig.gate, 1, None, |_| false).err(), Some(NoValue::Empty));
    assert_eq!(rig.counter.reserve(&rig.gate, run_of(1), |_| false), None);
    assert_eq!(rig.draw(None), Ok((UNSTAMPED, Value(1))));
    rig.refill(4);
    assert_eq!(rig.draw(None), Ok((UNSTAMPED, Value(5))));
}

#[test]
fn the_step_follows_demand_within_its_bounds() {
    let mut rng = Rng::with_seed(11);
    for _ in 0..1_000 {
        let (least, width) = (rng.i64(1..500), 10_i64.pow(rng.u32(1..9)));
        let sizing = Sizing { least, width: Some(width) };
        let busy = (0..30).fold(least, |step, _| sizing.next(step, rng.i64(0..1000) * MILLISECOND));
        assert_eq!(busy, least.max(width / 100));
        assert_eq!(sizing.next(busy, 30 * SECOND), busy);
        assert_eq!(sizing.next(busy, 90 * SECOND), least.max(busy / 2));
        assert_eq!(sizing.next(busy, 24 * HOUR), least);
    }
}

#[test]
fn cycling_ids_rise_through_clock_steps_repeated_hours_and_restarts() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let zone = Shift(HOUR, rng.choice([Duration::ZERO, HOUR, 2 * HOUR]).unwrap());
        let (cycle, max_drift) = (Cycle::new(Value(1)..=Value(9), SECOND), 5 * SECOND);
        let (now, horizon) = (CHANGE - 20 * SECOND, Horizon::default());
        let mut times =
            TimeContext { cycle, zone: &zone, now, steady: Steady::default(), max_drift, horizon };
        let mut rig = Rig::new();
        let mut last = (UNSTAMPED, Value(0));
        for _ in 0..3_000 {
            let mut passed = Duration::millis(rng.i64(0..50));
            match rng.u32(..200) {
                0 => times.now = times.now + rng.i64(-100..100) * SECOND,
                1 => rig.evict(),
                2 => {
                    rig.forget();
                    times.horizon.spent = times.horizon.recorded;
                }
                _ => {}
            }
            match rig.draw(Some(&times)) {
                Ok(id) => {
                    assert!(id > last && (1..=9).contains(&id.1.0), "{id:?} after {last:?}");
                    assert!(id.0 > zone.high_water(times.now) - SECOND, "the stamp is stale");
                    last = id;
                }
                Err(NoValue::Empty) => rig.refill(rng.i64(1..25)),
                Err(NoValue::Delay(Delay::RaiseHorizon(instant))) => {
                    (times.horizon.recorded, times.horizon.durable) = (instant, instant);
                }
                Err(NoValue::Delay(Delay::Pace { wait, ahead })) => {
                    assert!(wait <= SECOND && ahead > max_drift);
                    passed = wait;
                }
            }
            (times.now, times.steady) = (times.now + passed, times.steady + passed);
        }
        assert!(last.0 > CHANGE.to_local(Duration::ZERO));
    }
}

#[test]
fn borrowing_is_free_up_to_the_drift_and_then_costs_a_tick() {
    let horizon = Horizon { spent: Instant::EPOCH, recorded: Instant::MAX, durable: Instant::MAX };
    let (cycle, zone) =
        (Cycle::new(Value(1)..=Value(9), SECOND), &Shift(Duration::ZERO, Duration::ZERO));
    let times = TimeContext {
        cycle,
        zone,
        now: CHANGE,
        steady: Steady::default(),
        max_drift: 2 * SECOND,
        horizon,
    };
    let mut rig = Rig::new();
    rig.refill(100);
    assert_eq!(std::iter::from_fn(|| rig.draw(Some(&times)).ok()).count(), 27);
    let pace = Delay::Pace { wait: SECOND, ahead: 3 * SECOND };
    assert_eq!(rig.draw(Some(&times)), Err(NoValue::Delay(pace)));
    assert_eq!(
        rig.draw(Some(&TimeContext { steady: times.steady + SECOND, ..times })),
        Ok((times.stamp() + 3 * SECOND, Value(1)))
    );
}
