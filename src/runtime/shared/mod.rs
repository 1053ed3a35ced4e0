//! Shared memory: its lock, and the tables in it. The layers above decide what to put there.
//!
//! - The *area* is the one block of memory that all backends of the server map.
//! - The *shared lock* is the one lightweight lock that guards the area, apart from its atomics.
//!   Code that holds it must not wait for another process, or take the lock again.
//! - A *key* names a counter, and a *slot* holds one. When all slots are taken, a counter is
//!   *evicted* from its slot.
//! - A counter's *carryover* is what it knows and the catalog does not. An eviction *spills* that
//!   to a file, which is the only I/O done under the shared lock.
//! - The *queue* holds the jobs for the workers, and how each ended.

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
