//! Snowflakes and version 7 UUIDs, and the horizons that keep a time from being used twice.
//!
//! A *tick* is the unit of time in an ID, and ticks are numbered from the start of 1970. `layout.rs`,
//! `tick.rs` and `uuid.rs` are pure Rust, with the time as an argument.

pub mod horizon;
pub mod horizon_file;
pub mod layout;
pub mod reset;
pub mod snowflake;
pub mod tick;
pub mod uuid;
