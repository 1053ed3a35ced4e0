//! Snowflakes and version 7 UUIDs: their layouts, and which one comes next.
//!
//! This is pure Rust. The time is always an argument. A *tick* is the unit of time in an ID, and
//! ticks are numbered from the start of 1970.

pub mod horizon;
pub mod horizon_file;
pub mod layout;
pub mod reset;
pub mod snowflake;
pub mod tick;
pub mod uuid;
