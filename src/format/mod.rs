//! The format language: compiling it, rendering IDs and reading them back.
//!
//! This is pure Rust. The time is always an argument.

pub mod chars;
mod check_digits;
pub mod checks;
pub mod mistakes;
pub mod overlap;
pub mod partial_id;
pub mod picture;
pub mod reader;
pub mod respelling;
pub mod scheme;
pub mod scramble;
pub mod shown_date;
mod spelling;
pub mod template;
