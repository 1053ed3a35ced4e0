//! Drawing an ID.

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
