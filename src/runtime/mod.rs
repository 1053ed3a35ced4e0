//! The state in memory that serves draws.
//!
//! It has five layers. Each uses only those listed after it, and `src/layers.rs` tests that.
//!
//! 1. [`cursors`]: what one backend keeps ready for a generator.
//! 2. [`counters`]: drawing from the counters that backends share, and refilling them.
//! 3. [`horizon`]: the bound that keeps IDs from showing a time twice.
//! 4. [`jobs`]: the worker, and how a backend gets it to do something.
//! 5. [`shared`]: shared memory, its lock, and the tables in it.

pub mod counters;
pub mod cursors;
pub mod horizon;
pub mod jobs;
pub mod shared;
