//! Counters.

mod adjust;
mod draw;
mod inspect;
mod refill;
pub mod snowflake;

pub use adjust::{discard, restart, skip_through};
pub(super) use draw::{Drawn, draw, reserve};
pub use inspect::{CounterState, granted, is_unsettled, states};
pub(super) use refill::refill;
