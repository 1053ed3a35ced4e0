//! A model check of the shared counter. Loom runs the real [`Counter`], [`Gate`] and
//! [`LocalWindow`] in every interleaving.
//!
//! The shared lock is a mutex here, and the catalog's row is a number under another mutex.

use std::rc::Rc;

use loom::sync::Mutex;
use loom::sync::atomic::AtomicU64;
use loom::thread;

use super::evicted::EvictedCounter;
use super::gate::Gate;
use super::local_window::LocalWindow;
use super::state::Counter;
use crate::catalog::segments::Grant;
use crate::number::{Position, Span, Value};
use crate::time::Instant;

/// The counter that takes over the slot counts from here.
const OTHER: i64 = 1_000;

struct World {
    gate: Gate<AtomicU64>,
    /// The slot, and whether another counter has taken it over.
    slot: Mutex<(Counter, bool)>,
    max_id: Mutex<Position>,
}

impl World {
    /// Starts with the values 1 to `count` buffered.
    fn new(count: i64) -> Rc<Self> {
        let slot = Mutex::new((Counter::load(EvictedCounter::default()), false));
        let world = Self { gate: Gate::default(), slot, max_id: Mutex::new(Position(0)) };
        world.refill(0, count);
        Rc::new(world)
    }

    /// Does what the worker does: it commits a bump, and publishes the segment later.
    fn refill(&self, discards: u64, count: i64) {
        let won = {
            let mut max_id = self.max_id.lock().unwrap();
            *max_id = *max_id + count;
            Span { after: *max_id - count, last: *max_id }
        };
        self.slot.lock().unwrap().0.publish(
            &self.gate,
            discards,
            Grant::without_hashes(won),
            count,
            Instant::EPOCH,
        );
    }

    fn advance(&self, past: Position) {
        let mut max_id = self.max_id.lock().unwrap();
        *max_id = past.max(*max_id);
        self.slot.lock().unwrap().0.skip_through(&self.gate, past);
    }

    /// Gives the slot to another counter, which opens a window at once. Returns its first value, and
    /// the evicted counter.
    fn evict(&self) -> (Value, EvictedCounter) {
        let mut slot = self.slot.lock().unwrap();
        let evicted = slot.0.evicted(&self.gate);
        slot.0.discard(&self.gate);
        *slot = (Counter::load(EvictedCounter::default()), true);
        let won = Span { after: Position(OTHER), last: Position(OTHER + 10) };
        slot.0.publish(
            &self.gate,
            self.gate.discards(),
            Grant::without_hashes(won),
            10,
            Instant::EPOCH,
        );
        (slot.0.draw(&self.gate, 1, None, |_| true).unwrap().0.last, evicted)
    }

    /// Gives the slot back to the evicted counter.
    fn bring_back(&self, evicted: EvictedCounter) {
        let mut slot = self.slot.lock().unwrap();
        slot.0.discard(&self.gate);
        *slot = (Counter::load(evicted), false);
    }
}

struct Backend<'world> {
    world: &'world World,
    cache: i64,
    local: Option<LocalWindow<'world, AtomicU64>>,
}

impl<'world> Backend<'world> {
    /// A backend that has drawn the first value.
    fn first(world: &'world World, cache: i64) -> Self {
        let mut backend = Self { world, cache, local: None };
        assert_eq!(backend.draw(), Some(1));
        backend
    }

    /// Returns `None` where a real backend would wait for the worker.
    fn draw(&mut self) -> Option<i64> {
        if let Some(value) = self.local.as_mut().and_then(|local| local.take(self.cache)) {
            return Some(value.0);
        }
        let (value, local) = self.lease_under_lock()?;
        self.local = Some(local);
        Some(value.0)
    }

    fn lease_under_lock(&self) -> Option<(Value, LocalWindow<'world, AtomicU64>)> {
        let World { gate, slot, .. } = self.world;
        let mut slot = slot.lock().unwrap();
        if slot.1 {
            return None;
        }
        let (cached, window) = slot.0.draw(gate, self.cache, None, |_| true).ok()?;
        let prefetches = slot.0.wants_refill();
        drop(slot);
        if prefetches {
            self.world.refill(window.discards, 4);
        }
        Some(LocalWindow::begin(cached, window, gate))
    }

    /// Starts another backend, which knows the same window and has cached nothing.
    fn spawn(&self, world: &Rc<World>, draws: usize) -> thread::JoinHandle<Vec<i64>> {
        let (world, cache) = (world.clone(), self.cache);
        let window = self.local.as_ref().map(|local| local.window);
        thread::spawn(move || {
            let local = window.map(|window| LocalWindow::new(Span::default(), window, &world.gate));
            let mut backend = Backend { world: &world, cache, local };
            (0..draws).filter_map(|_| backend.draw()).collect()
        })
    }
}

fn check(model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

#[test]
fn draws_across_a_prefetch_are_unique_rising_and_waste_nothing() {
    check(|| {
        let world = World::new(4);
        let mut backend = Backend::first(&world, 1);
        let others = [backend.spawn(&world, 2), backend.spawn(&world, 2)];
        let seen = others.map(|other| other.join().unwrap());
        assert!(seen.iter().all(|values| values.is_sorted()));
        let mut all = seen.concat();
        all.sort_unstable();
        all.extend(backend.draw());
        assert!(all.len() > 3 && all.iter().copied().eq(2..2 + all.len() as i64), "{all:?}");
    });
}

#[test]
fn after_an_advance_no_buffered_cached_or_late_value_is_drawn() {
    check(|| {
        let world = World::new(4);
        let mut backend = Backend::first(&world, 2);
        let other = backend.spawn(&world, 2);
        world.advance(Position(50));
        let after = backend.draw();
        other.join().unwrap();
        for value in after.into_iter().chain(backend.draw()) {
            assert!(value > 50, "{value}");
        }
    });
}

#[test]
fn a_reused_slot_serves_nothing_to_its_former_tenant_and_takes_nothing_from_it() {
    check(|| {
        let world = World::new(4);
        let backend = Backend::first(&world, 1);
        *world.max_id.lock().unwrap() = Position(2 * OTHER);
        let other = backend.spawn(&world, 3);
        assert_eq!(world.evict().0, Value(OTHER + 1));
        let seen = other.join().unwrap();
        assert!(seen.iter().all(|value| !(OTHER..2 * OTHER).contains(value)), "{seen:?}");
        let counter = world.slot.lock().unwrap().0;
        assert_eq!(counter.granted(), Position(OTHER + 10));
        assert_eq!(counter.next(&world.gate, |_| true), Some(Position(OTHER + 2)));
    });
}

#[test]
fn a_counter_that_rests_and_wakes_under_its_backends_repeats_and_skips_nothing() {
    check(|| {
        let world = World::new(20);
        let mut backend = Backend::first(&world, 1);
        let others = [backend.spawn(&world, 2), backend.spawn(&world, 1)];
        let (_, evicted) = world.evict();
        world.bring_back(evicted);
        let mut all = others.map(|other| other.join().unwrap()).concat();
        all.sort_unstable();
        all.push(backend.draw().unwrap());
        assert!(all.iter().copied().eq(2..2 + all.len() as i64), "{all:?}");
    });
}

#[test]
fn a_segment_that_arrives_while_its_counter_rests_or_has_woken_repeats_nothing() {
    check(|| {
        let world = World::new(4);
        let mut backend = Backend::first(&world, 1);
        let other = backend.spawn(&world, 3);
        let (_, evicted) = world.evict();
        world.bring_back(evicted);
        let mut all: Vec<i64> = (0..2).filter_map(|_| backend.draw()).collect();
        all.extend(other.join().unwrap());
        all.sort_unstable();
        assert!(all.starts_with(&[2, 3]) && all.is_sorted_by(|a, b| a < b), "{all:?}");
    });
}
