//! A shared counter: its buffered segments, its step and its wrap rule. This is pure Rust.
//!
//! - A *segment* is the span of positions that one bump of the catalog's row has reserved.
//! - The *buffer* holds the segment in use, and the next one.
//! - A *window* is the part of the buffer that backends may draw from without the lock.
//! - The *gate* is the atomic word that says how much of the window is left.
//! - A *local window* is a backend's copy of the window, with the values that it has cached.
//! - The *step* is the size of the next segment.
//! - The *carryover* is what a counter keeps while it has no slot.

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
