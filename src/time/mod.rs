//! Times, dates and time zones.
//!
//! This is pure Rust, and reads no clock. `pg/clock.rs` does that.

pub mod calendar;
mod units;
pub mod zone;

pub use units::{
    DAY, Duration, HOUR, Instant, LocalTime, MICROSECOND, MILLISECOND, MINUTE, SECOND, Steady,
};
