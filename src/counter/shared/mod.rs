//! Shared memory: its lock, and the tables in it. The code above decides what to put there.
//!
//! All backends of the server map one block of memory (`area.rs`). One lightweight lock, the *shared
//! lock*, guards it apart from its atomics. Code that holds that lock must not wait for another
//! process, or take the lock again.
//!
//! A counter that is in use has a slot. When all slots are taken, one counter is *evicted*: only its
//! unused positions and its latest time are kept. A clean shutdown saves the unused positions in a
//! file. The workers' queue and table are here too, since the same lock guards them.

#[allow(unsafe_code)]
mod area;
pub mod atomics;
mod births;
#[allow(unsafe_code)]
mod chunks;
mod evicted_table;
mod eviction;
#[allow(unsafe_code)]
mod fixed_vec;
mod horizons;
pub mod job;
pub mod key;
mod locked;
pub mod log;
pub mod queue;
pub mod refill;
pub mod saved;
mod slots;
pub mod worker_table;

pub use area::{Shared, Signal, get};
pub use locked::Locked;
