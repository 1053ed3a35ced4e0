//! Drawing an ID.

pub mod cache;
pub mod cursor;
pub mod dated_stencil;
pub mod fallback;
pub mod gapless;
pub mod pass_over;
pub mod peek;
pub mod refill;
pub mod sample;
pub mod slow;
pub mod usable;
pub mod window;
