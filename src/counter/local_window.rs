//! What one backend holds of a counter.

use std::sync::atomic::AtomicU64;

use super::gate::{Gate, Word};
use super::state::Window;
use crate::number::{Span, Value};

/// The values that a backend has cached, and the window from which it takes more without the lock.
pub struct LocalWindow<'gate, W = AtomicU64> {
    cached: Span<Value>,
    pub window: Window,
    gate: &'gate Gate<W>,
}

impl<'gate, W: Word> LocalWindow<'gate, W> {
    pub fn new(cached: Span<Value>, window: Window, gate: &'gate Gate<W>) -> Self {
        Self { cached, window, gate }
    }

    /// Begins with values that were taken under the lock, and returns the first. That one is drawn
    /// already, so an eviction that follows at once cannot make it a gap.
    pub fn begin(taken: Span<Value>, window: Window, gate: &'gate Gate<W>) -> (Value, Self) {
        let first = taken.after + 1;
        (first, Self::new(taken.beyond(first), window, gate))
    }

    /// The next of the cached values, unless there is none or they are void.
    pub fn next_cached(&self) -> Option<Value> {
        let is_good = !self.cached.is_empty() && self.window.discards == self.gate.discards();
        is_good.then(|| self.cached.after + 1)
    }

    /// Returns the next value, or `None` if the window has no more. When no cached value is left,
    /// or the counter has discarded them, it takes up to `cache` new ones.
    #[inline(always)]
    pub fn take(&mut self, cache: i64) -> Option<Value> {
        if self.cached.is_empty() || self.window.discards != self.gate.discards() {
            self.cached = self.window.take(self.gate, cache)?;
        }
        self.cached.after = self.cached.after + 1;
        Some(self.cached.after)
    }
}
