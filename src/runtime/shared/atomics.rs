//! The part of shared memory that is read and written without the lock.

use std::sync::atomic::{AtomicI64, AtomicU64};

use crate::shareable::Shareable;
use crate::snowflake::tick::Family;

#[derive(Default, Shareable)]
#[repr(align(64))]
pub struct Atomics {
    /// The last ID of each family.
    pub snowflakes: [AtomicU64; Family::ALL.len()],
    /// How often `reset_clock` has run.
    pub resets: AtomicU64,
    /// For each family, the last turn booked to borrow a tick beyond the drift.
    pub last_turns: [AtomicI64; Family::ALL.len()],
    /// When each topic may next be logged, on the steady clock.
    pub quiet_until: [AtomicI64; Topic::COUNT],
}

/// A kind of line in the server's log.
#[derive(Clone, Copy)]
pub enum Topic {
    SetBack,
    Pacing,
    Fallback,
    Widened,
    NearEnd,
}

impl Topic {
    pub const COUNT: usize = Self::NearEnd as usize + 1;
}
