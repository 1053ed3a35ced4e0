//! The counters that backends share: drawing from them, refilling them and adjusting them.
//!
//! - A *counter* is the series of one generator, scope and period. `src/segment/` has its rules.
//! - Its *granted* position is the highest that this server has been given.
//! - A *prefetch* is a refill that is queued before the counter is empty, and that nobody waits
//!   for.
//! - A counter's *revision* rises whenever values that it has given out must no longer be used.
//! - Snowflakes and UUIDs have one atomic word for each *family* of layouts, in place of a counter.

mod adjust;
mod draw;
mod fallback;
mod gapless;
mod inspect;
mod pass_over;
mod refill;
pub mod snowflake;

pub use adjust::{abandon_refills, discard, follow_row, restart, skip_through, withdraw};
pub(super) use draw::{Drawn, draw, reserve};
pub(super) use fallback::{can_be_undone, record, spend_on_rollback};
pub use gapless::hold_gapless;
pub use inspect::{CounterState, keys_in_slots, state};
pub use pass_over::pass_over;
pub(super) use refill::{fill, refill};
