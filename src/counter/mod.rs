//! Counters that are served from shared memory.
//!
//! A *bump* of a counter's row reserves a *segment* of positions. The counter buffers the segment in
//! use and the next one. A *window* is the part of that buffer from which backends may draw without
//! the lock, and the *gate* is the atomic word that says how much of it is left.
//!
//! `state.rs` is one counter. It and the files that it uses are pure Rust, with the time as an
//! argument. `shared/` keeps the counters of all backends.

pub mod adjust;
pub mod advance;
pub mod buffer;
pub mod bump;
pub mod evicted;
pub mod gate;
pub mod inspect;
pub mod local_window;
#[cfg(test)]
mod model;
pub mod shared;
pub mod state;
pub mod status;
#[cfg(test)]
mod tests;
pub mod wrap;
