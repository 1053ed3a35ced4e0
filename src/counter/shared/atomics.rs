//! The part of shared memory that is read and written without the lock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

use crate::time::Steady;

/// How many families of snowflake layouts there are.
pub const FAMILIES: usize = 4;

#[derive(Default)]
#[repr(align(64))]
pub struct Atomics {
    /// The last ID of each family.
    pub snowflakes: [AtomicU64; FAMILIES],
    /// How often `reset_clock` has run.
    pub resets: AtomicU64,
    /// For each family, the last turn booked to borrow a tick beyond the drift.
    pub last_turns: [AtomicSteady; FAMILIES],
    /// When each topic may next be logged.
    pub quiet_until: [AtomicSteady; Topic::COUNT],
    /// Whether the counters that the last shutdown saved have been read back.
    pub is_restored: AtomicBool,
}

/// A kind of line in the server's log.
#[derive(Clone, Copy)]
pub enum Topic {
    SetBack,
    Pacing,
    Fallback,
    SilentHub,
    NoRoomForEvicted,
    Widened,
    NearEnd,
}

impl Topic {
    pub const COUNT: usize = Self::NearEnd as usize + 1;
}

/// A time on the steady clock that any process may change.
#[derive(Default)]
pub struct AtomicSteady(AtomicI64);

impl AtomicSteady {
    /// Applies `change` atomically, and returns the time that was there before.
    pub fn update(&self, change: impl Fn(Steady) -> Steady) -> Steady {
        let change = |micros| change(Steady::from_micros(micros)).micros();
        Steady::from_micros(self.0.update(Relaxed, Relaxed, change))
    }

    pub fn get(&self) -> Steady {
        Steady::from_micros(self.0.load(Relaxed))
    }
}
