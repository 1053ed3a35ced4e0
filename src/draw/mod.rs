//! Drawing an ID from a generator of any kind.
//!
//! A draw begins in `open_generator.rs`, and nearly always ends there. Otherwise `slow.rs` opens the
//! counter's next window, `refill.rs` gets it a segment from the worker, and `fallback.rs` gets one
//! without a worker. `gapless.rs` takes their place for a gapless generator.

pub mod cache;
pub mod dated_id;
pub mod fallback;
pub mod gapless;
pub mod open_generator;
pub mod pass_over;
pub mod peek;
pub mod refill;
pub mod sample;
pub mod slow;
pub mod usable;
pub mod window;
