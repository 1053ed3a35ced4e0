//! The state in memory that serves draws.

pub mod counters;
pub mod cursors;
pub mod horizon;
pub mod jobs;
pub mod shared;
