//! What the worker is asked to do, and how that can end.

use super::key::{InlineText, Name};
use super::refill::Refill;
use crate::catalog::horizons::Kind;
use crate::error::Report;
use crate::time::{Instant, Steady};

#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant)] // Shared memory has no boxes.
pub enum Job {
    /// Wins a segment, and adds it to the slot's counter if that has discarded nothing since.
    Refill { refill: Refill, slot: usize, discards: u64, step: i64 },
    /// Creates a prefix, or on a member fetches a definition.
    Define {
        name: Name,
        zone: InlineText<255>,
        has_node_id: bool,
        may_create: bool,
        is_for_hub: bool,
    },
    /// Copies a horizon into `segid.horizons`.
    Mirror(Kind, Instant),
    /// Merges the rows that rollbacks have left in `segid.reservations`.
    MergeReservations,
}

impl Job {
    pub fn is_for_hub(&self) -> bool {
        match self {
            Self::Refill { refill, .. } => refill.is_for_hub,
            Self::Define { is_for_hub, .. } => *is_for_hub,
            Self::Mirror(..) | Self::MergeReservations => false,
        }
    }

    /// Whether both can be in one batch. Refills for the hub share a request, and any other job
    /// for the hub goes alone.
    pub fn goes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Refill { .. }, Self::Refill { .. }) => self.is_for_hub() == other.is_for_hub(),
            _ => !self.is_for_hub() && !other.is_for_hub(),
        }
    }
}

#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant)] // As above.
pub enum Outcome {
    Done,
    /// A generator was created.
    Created,
    /// The counter is at its limit.
    Exhausted,
    /// The definition is not the latest.
    Stale,
    /// Another transaction was in the way.
    Blocked,
    /// The worker was interrupted, or the outcome is no longer known.
    Lost,
    /// There is no keeper, and PostgreSQL has had no room for a worker since this time.
    NoWorker(Steady),
    Failed {
        code: InlineText<5>,
        message: InlineText<400>,
        hint: InlineText<200>,
    },
}

impl From<Report> for Outcome {
    fn from(Report { code, message, hint }: Report) -> Self {
        match code.as_str() {
            // lock_not_available, serialization_failure, deadlock_detected
            "55P03" | "40001" | "40P01" => Self::Blocked,
            // query_canceled
            "57014" => Self::Lost,
            _ => Self::Failed {
                code: InlineText::new(&code),
                message: InlineText::new(&message),
                hint: InlineText::new(&hint),
            },
        }
    }
}
