//! A shared counter: its buffered segments, its step and its wrap rule.
//!
//! Pure Rust. A *position* is a value of the catalog's `max_id`, and only grows. It is the value
//! that an ID shows, unless the counter cycles.

pub mod buffer;
pub mod counter;
pub mod gate;
pub mod lease;
#[cfg(test)]
mod model;
pub mod runs;
pub mod step;
#[cfg(test)]
mod tests;
pub mod wrap;
