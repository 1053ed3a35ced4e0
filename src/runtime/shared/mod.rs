//! Shared memory.

#[allow(unsafe_code)]
mod area;
pub mod atomics;
#[allow(unsafe_code)]
mod fixed_vec;
mod horizons;
pub mod job;
pub mod key;
mod locked;
pub mod log;
pub mod queue;
pub mod refill;
mod slots;
mod spill;
pub mod word_file;

pub(super) use area::{Shared, Signal, get};
pub(super) use locked::Locked;
