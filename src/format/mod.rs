//! The format language: compiling it, rendering IDs and reading them back.
//!
//! This is pure Rust. The time is always an argument.

pub mod check;
pub mod reader;
pub mod scramble;
pub mod stencil;
pub mod template;
