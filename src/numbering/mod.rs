//! The rules for a column that a generator numbers. Pure Rust.

pub mod attachment;
pub mod findings;
pub mod sort_key;
