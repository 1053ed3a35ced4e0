//! Counters that a transaction holds.

mod counter;

pub use counter::{Counter, Offer, Turn, last_held, write, write_all};
