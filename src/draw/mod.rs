//! Drawing an ID.

pub mod cache;
pub mod cursor;
pub mod dated_stencil;
pub mod definitions;
pub mod fallback;
pub mod gapless;
pub mod hold;
pub mod pass_over;
pub mod peek;
pub mod refill;
pub mod slow;
pub mod window;
