//! Shared memory: its lock, and the tables in it. The layers above decide what to put there.
//!
//! - The *area* is the one block of memory that all backends of the server map.
//! - The *shared lock* is the one lightweight lock that guards the area, apart from its atomics.
//!   Code that holds it must not wait for another process, or take the lock again.
//! - A *key* names a counter, and a *slot* holds one that is in use. When all slots are taken, a
//!   counter is *evicted* from its slot. It then *rests*: only its carryover is kept.
//! - A clean shutdown *saves* the counters' unused positions in a file.
//! - The *queue* holds the jobs for the workers, and how each ended.
//! - The *worker table* says which worker serves which database.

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
