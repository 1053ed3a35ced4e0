//! The part of an ID that changes with the clock, and not with each draw.

use crate::format::partial_id::PartialId;
use crate::format::scramble::Scrambler;
use crate::generator::cycle::Cycle;
use crate::time::Instant;
use crate::time::calendar::Date;

/// All of an ID but its counter, as it is shown at the instants `from..until`.
#[derive(Default)]
pub struct DatedId {
    pub from: Instant,
    pub until: Instant,
    pub date: Option<Date>,
    pub period: Option<Date>,
    pub partial_id: PartialId,
    /// The laps of a counter whose IDs repeat. What is drawn from it is a position.
    pub laps: Option<Cycle>,
    pub scrambler: Option<Scrambler>,
}
