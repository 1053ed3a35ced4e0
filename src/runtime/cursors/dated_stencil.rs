//! The part of an ID that changes with the clock, and not with each draw.

use crate::format::scramble::Scrambler;
use crate::format::stencil::Stencil;
use crate::time::calendar::Date;

/// All of an ID but its counter, for the instants `from..until`.
#[derive(Default)]
pub struct DatedStencil {
    pub from: i64,
    pub until: i64,
    pub period: Option<Date>,
    pub stencil: Stencil,
    pub scrambler: Option<Scrambler>,
}
