//! What the values that a rolled-back transaction drew mean for a generator.
//!
//! They may have been drawn under a definition that was rolled back too. So a reservation says how
//! its IDs looked, and each later definition is compared with that.

use std::ops::RangeInclusive;

use super::compiled::Generator;
use crate::error::{Error, Result};
use crate::format::overlap::{Ids, common_id};
use crate::format::template::Template;
use crate::hash::Digest;
use crate::number::Position;
use crate::time::calendar::Date;

/// Says that IDs may have been issued from one counter, up to the position `last`.
pub struct Reservation {
    pub scope: String,
    pub period: Option<Date>,
    /// The dates that the IDs were drawn on.
    pub days: RangeInclusive<Date>,
    pub look: Look,
    pub last: Position,
}

/// All that decides which ID a counter's value gives on a date.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Look {
    pub format: String,
    /// The first day of the fiscal year, as in 406 for 6 April.
    pub fiscal_start: i64,
    pub scramble_key: Option<i64>,
    /// A hash of the other options that a scrambled ID depends on.
    pub scramble_options: Option<i64>,
}

impl Generator {
    pub fn look(&self) -> Look {
        let spec = &self.spec;
        let fiscal_start = spec.fiscal_start_month * 100 + spec.fiscal_start_day;
        let options =
            [spec.start.0, self.last().0, spec.reset as i64, fiscal_start, spec.scoped.into()];
        let hash = |_| options.into_iter().fold(Digest(0), Digest::number).0 as i64;
        Look {
            format: spec.format.clone(),
            fiscal_start,
            scramble_key: spec.scramble_key,
            scramble_options: spec.scramble_key.map(hash),
        }
    }

    /// Whether one of its counters is the very one that a reservation was made from.
    pub fn owns(&self, reservation: &Reservation) -> bool {
        let Reservation { scope, period, days, look, .. } = reservation;
        self.is_of_series(look)
            && look.fiscal_start == self.look().fiscal_start
            && self.scope(Some(scope)).is_ok()
            && [days.start(), days.end()].iter().all(|&&day| self.period(day) == *period)
    }

    /// Whether its counter of this period could show one of a reservation's dates. Under another
    /// fiscal year, any date may look like one of them.
    pub fn meets(&self, period: Option<Date>, reservation: &Reservation) -> bool {
        let Reservation { days, look, .. } = reservation;
        look.fiscal_start != self.look().fiscal_start
            || (self.period(*days.start())..=self.period(*days.end())).contains(&period)
    }

    fn is_of_series(&self, look: &Look) -> bool {
        self.scrambles_like(look) && self.formats().any(|one| one.source == look.format)
    }

    /// Whether its counters must pass the values that gave IDs of this look. It is an error if that
    /// would not keep those IDs from coming back, because other values can give them too.
    pub fn must_pass(&self, look: &Look) -> Result<bool> {
        if self.is_of_series(look) {
            return Ok(true);
        }
        // No ID can have come from a format that is invalid.
        let Ok(template) = Template::compile(&look.format, self.name()) else { return Ok(false) };
        let ids = Ids { template: &template, widens: look.scramble_key.is_none() };
        let Some(id) = common_id(self.ids(), ids, self.spec.calendar()) else { return Ok(false) };
        if self.repeats() || self.scrambles_like(look) && self.only_padding_differs(&template) {
            return Ok(true);
        }
        let (name, format) = (self.name().into(), look.format.clone());
        Err(Error::MeetsRolledBack { name, format, id }.into())
    }

    fn scrambles_like(&self, look: &Look) -> bool {
        let own = self.look();
        (own.scramble_key, own.scramble_options) == (look.scramble_key, look.scramble_options)
    }
}
