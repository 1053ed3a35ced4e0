//! The format language: compiling it, rendering IDs and reading them back.
//!
//! Pure Rust. Times are microseconds since 1970, and always an argument.

pub mod check;
pub mod reader;
pub mod scramble;
pub mod stencil;
pub mod template;
