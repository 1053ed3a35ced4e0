//! Snowflakes and version 7 UUIDs: their layouts, and which one comes next.
//!
//! Pure Rust. Times are microseconds since 1970, and always an argument.

pub mod layout;
pub mod tick;
