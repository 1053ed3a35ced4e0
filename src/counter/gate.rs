//! The one word that backends race for.
//!
//! The holder of the shared lock opens a *window* of consecutive values and publishes how many are
//! left. Any backend that has a copy of the window takes from it with one compare-and-swap.
//!
//! The word also holds the window's serial number, which rises whenever a window closes. So a copy
//! of an older window can take nothing, even if the slot now belongs to another counter.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

const LEFT_BITS: u32 = 20;
/// The most values in a window.
pub const WIDEST: i64 = (1 << LEFT_BITS) - 1;

/// An atomic word. This is a trait so that the model check can use loom's atomics.
pub trait Word: Default {
    fn get(&self) -> u64;
    fn set(&self, new: u64);
    fn replace(&self, old: u64, new: u64) -> bool;
}

macro_rules! word {
    ($atomic:ty) => {
        impl Word for $atomic {
            #[inline]
            fn get(&self) -> u64 {
                self.load(Acquire)
            }

            fn set(&self, new: u64) {
                self.store(new, Release);
            }

            #[inline]
            fn replace(&self, old: u64, new: u64) -> bool {
                self.compare_exchange(old, new, AcqRel, Acquire).is_ok()
            }
        }
    };
}
word!(AtomicU64);
#[cfg(test)]
word!(loom::sync::atomic::AtomicU64);

/// A gate is aligned so that two counters never share a cache line.
#[derive(Default)]
#[repr(align(64))]
pub struct Gate<W = AtomicU64> {
    word: W,
    /// Rises when values that have already left the counter must not be used any more.
    discards: W,
}

impl<W: Word> Gate<W> {
    /// Takes up to `most` values. Returns how many were left before.
    #[inline]
    pub fn take(&self, serial: u64, most: i64) -> Option<i64> {
        loop {
            let word = self.word.get();
            let left = word as i64 & WIDEST;
            if word >> LEFT_BITS != serial || left == 0 {
                return None;
            }
            if self.word.replace(word, word - left.min(most) as u64) {
                return Some(left);
            }
        }
    }

    #[inline]
    pub fn discards(&self) -> u64 {
        self.discards.get()
    }

    pub fn left(&self) -> i64 {
        self.word.get() as i64 & WIDEST
    }

    /// A number that changes with every draw.
    pub fn activity(&self) -> u64 {
        self.word.get()
    }

    /// Opens a window of `count` values, and returns its serial number. The gate must be closed.
    pub(super) fn open(&self, count: i64) -> u64 {
        let closed = self.word.get();
        self.word.set(closed | count as u64);
        closed >> LEFT_BITS
    }

    /// Closes the window, and returns how many of its values were left.
    pub(super) fn close(&self) -> i64 {
        loop {
            let word = self.word.get();
            if self.word.replace(word, (word | WIDEST as u64).wrapping_add(1)) {
                return word as i64 & WIDEST;
            }
        }
    }

    pub(super) fn count_discard(&self) {
        self.discards.set(self.discards.get() + 1);
    }
}
