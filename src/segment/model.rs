//! A model check of the shared counter: loom runs the real code in every interleaving.
//!
//! The counters' lock is a mutex here, and the catalog's row is a number under another.

use std::sync::Arc;

use loom::sync::Mutex;
use loom::sync::atomic::AtomicU64;
use loom::thread;

use super::buffer::Span;
use super::counter::{Counter, Window};
use super::gate::Gate;
use super::tests::NEW;

/// Where the counter that takes over the slot counts from.
const OTHER: i64 = 1_000;

struct World {
    gate: Gate<AtomicU64>,
    /// The slot, and whether another counter has taken it over.
    slot: Mutex<(Counter, bool)>,
    max_id: Mutex<i64>,
}

impl World {
    /// Starts with the values 1 to `count` buffered, and returns the backend that drew the first.
    fn begin(count: i64, cache: i64) -> Backend {
        let slot = Mutex::new((Counter::load(NEW), false));
        let world = Arc::new(Self { gate: Gate::default(), slot, max_id: Mutex::new(0) });
        world.refill(0, count);
        let mut backend = Backend { world, cache, window: None, slice: Span::default() };
        assert_eq!(backend.draw(), Some(1));
        backend
    }

    /// The worker: a bump that commits, and later its publication.
    fn refill(&self, revision: u64, count: i64) {
        let won = {
            let mut max_id = self.max_id.lock().unwrap();
            *max_id += count;
            Span { after: *max_id - count, last: *max_id }
        };
        self.slot.lock().unwrap().0.publish(&self.gate, revision, won, count, 0);
    }

    fn advance(&self, past: i64) {
        let mut max_id = self.max_id.lock().unwrap();
        *max_id = past.max(*max_id);
        self.slot.lock().unwrap().0.skip_through(&self.gate, past);
    }

    /// Gives the slot to another counter, which opens a window at once.
    fn evict(&self) -> i64 {
        let mut slot = self.slot.lock().unwrap();
        slot.0.discard(&self.gate);
        *slot = (Counter::load(NEW), true);
        let won = Span { after: OTHER, last: OTHER + 10 };
        slot.0.publish(&self.gate, self.gate.revision(), won, 10, 0);
        slot.0.draw(&self.gate, 1, None, |_| true).unwrap().0.last
    }
}

#[derive(Clone)]
struct Backend {
    world: Arc<World>,
    cache: i64,
    window: Option<Window>,
    slice: Span,
}

impl Backend {
    /// `None` where a real backend would wait for the worker.
    fn draw(&mut self) -> Option<i64> {
        let gate = &self.world.gate;
        if self.slice.is_empty() || self.window?.revision != gate.revision() {
            self.slice = match self.window.and_then(|window| window.take(gate, self.cache)) {
                Some(slice) => slice,
                None => self.draw_locked()?,
            };
        }
        self.slice.after += 1;
        Some(self.slice.after)
    }

    fn draw_locked(&mut self) -> Option<Span> {
        let World { gate, slot, .. } = &*self.world;
        let mut slot = slot.lock().unwrap();
        if slot.1 {
            return None;
        }
        let (slice, window) = slot.0.draw(gate, self.cache, None, |_| true).ok()?;
        self.window = Some(window);
        let prefetches = slot.0.wants_refill();
        drop(slot);
        if prefetches {
            self.world.refill(window.revision, 4);
        }
        Some(slice)
    }

    fn spawn(&self, draws: usize) -> thread::JoinHandle<Vec<i64>> {
        let mut twin = Self { slice: Span::default(), ..self.clone() };
        thread::spawn(move || (0..draws).filter_map(|_| twin.draw()).collect())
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
        let mut backend = World::begin(4, 1);
        let others = [backend.spawn(2), backend.spawn(2)];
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
        let mut backend = World::begin(4, 2);
        let other = backend.spawn(2);
        backend.world.advance(50);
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
        let backend = World::begin(4, 1);
        *backend.world.max_id.lock().unwrap() = 2 * OTHER;
        let other = backend.spawn(3);
        assert_eq!(backend.world.evict(), OTHER + 1);
        let seen = other.join().unwrap();
        assert!(seen.iter().all(|value| !(OTHER..2 * OTHER).contains(value)), "{seen:?}");
        let counter = backend.world.slot.lock().unwrap().0;
        assert_eq!(counter.granted(), OTHER + 10);
        assert_eq!(counter.next(&backend.world.gate, |_| true), Some(OTHER + 2));
    });
}
