//! Gapless counters, and how a transaction holds them.
//!
//! A transaction's first draw locks the counter's row by moving it on by one, which is all that most
//! transactions need. From then on it counts in its own memory. If it has used more numbers or none,
//! it writes the row once more, just before it commits or prepares. Nobody else can move the row
//! meanwhile, and a crash loses the count together with the rows that were numbered. So a bulk load
//! costs two updates, however many rows and savepoints it has.
//!
//! The transaction itself may read or change the row earlier. Before any statement that uses
//! `segid.segments`, the counts are therefore written and let go. The row stays locked.

mod counter;
mod hold;

pub use counter::{Counter, LockSerial, Offer, last_held, write, write_all};
pub use hold::hold;
