//! What a counter knows and the catalog does not. It outlives the counter's slot.

use super::buffer::Buffer;
use crate::catalog::segments::RowHash;
use crate::time::{Instant, SECOND};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// Positions that committed bumps have reserved, and that nobody has drawn.
    Reserved {
        buffer: Buffer,
        /// The row as the last bump left it. A member has no row.
        row_hash: Option<RowHash>,
        /// How many positions are left when the next segment is to be asked for.
        prefetch_margin: Option<u16>,
    },
    /// Such positions, as a shutdown saved them. The file may be an old one or another server's, so
    /// they count only once a bump has found the row with this hash, and has changed it.
    Saved { buffer: Buffer, row_hash: RowHash },
}

impl Default for Unused {
    fn default() -> Self {
        Self::Reserved { buffer: Buffer::default(), row_hash: None, prefetch_margin: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EvictedCounter {
    pub unused: Unused,
    /// No stamp of the counter has been later than this instant.
    pub spent: Instant,
}

impl EvictedCounter {
    /// Whether a new counter would know as much.
    pub fn is_blank(&self) -> bool {
        let (Unused::Reserved { buffer, .. } | Unused::Saved { buffer, .. }) = self.unused;
        buffer.is_empty() && self.spent == Instant::EPOCH
    }

    /// Whether forgetting it would cost more than a gap.
    ///
    /// A stamp that the clock has passed can be marked as spent for the whole database instead.
    /// Doing that to a stamp that the clock has not passed would push all other counters ahead.
    pub fn must_be_kept(&self, now: Instant) -> bool {
        self.spent + SECOND > now
    }
}
