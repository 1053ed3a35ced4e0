//! The state in memory that serves draws.
//!
//! A draw goes one way: [`cursor`] (this backend) → [`counters`] (shared) → rarely [`refill`] →
//! the `worker` → the catalog. Snowflakes need only [`snowflake`] and the [`horizon`].

pub mod counters;
pub mod cursor;
pub mod definitions;
pub mod horizon;
mod jobs;
pub mod key;
mod log;
pub mod refill;
pub mod request;
#[allow(unsafe_code)]
mod shared;
mod slots;
pub mod snowflake;
mod spill;
mod task;
pub mod upkeep;
mod worker;
