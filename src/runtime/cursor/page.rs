//! The part of an ID that changes with the clock, and not with each draw.

use super::Cursor;
use crate::error::Result;
use crate::format::calendar::{Date, Moment};
use crate::format::scramble::Scrambler;
use crate::format::stencil::Stencil;

/// All of an ID but its counter, for the instants `from..until`.
#[derive(Default)]
pub struct Page {
    pub from: i64,
    pub until: i64,
    pub period: Option<Date>,
    pub stencil: Stencil,
    pub scrambler: Option<Scrambler>,
}

impl Cursor {
    /// Dates the page of a counter that does not cycle. One instant gives its text and its period.
    pub(super) fn turn_to(&self, now: i64) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        if (state.page.from..state.page.until).contains(&now) {
            return Ok(());
        }
        let tick = self.generator().template.tick();
        let from = now - now.rem_euclid(tick);
        let (from, until) = if self.is_timed { (from, from + tick) } else { (i64::MIN, i64::MAX) };
        let moment = self
            .on_date
            .map_or_else(|| self.definition.moment(now), |date| Ok(Moment::midnight(date)))?;
        let page = self.page(moment, from, until)?;
        state.lease.take_if(|_| page.period != state.page.period);
        state.page = page;
        Ok(())
    }

    pub(super) fn page(&self, moment: Moment, from: i64, until: i64) -> Result<Page> {
        let (generator, period) = (self.generator(), self.generator().period(moment.date));
        let stencil = generator.stencil(moment, &self.scope, self.node)?;
        Ok(Page {
            from,
            until,
            period,
            stencil,
            scrambler: generator.scrambler(&self.scope, period),
        })
    }
}
