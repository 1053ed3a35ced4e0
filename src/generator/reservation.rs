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
    /// The days of the counter's period, unless it never resets.
    pub days: Option<RangeInclusive<Date>>,
    pub look: Look,
    pub last: Position,
}

/// All that decides which ID a counter's value gives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Look {
    pub format: String,
    pub scramble_key: Option<i64>,
    /// A hash of the other options that a scrambled ID depends on.
    pub scramble_options: Option<i64>,
}

impl Generator {
    pub fn look(&self) -> Look {
        let spec = &self.spec;
        let (reset, fiscal_start) = (spec.reset as i64, spec.fiscal_start_month);
        let options = [spec.start.0, self.last().0, reset, fiscal_start, spec.fiscal_start_day];
        let hash = |_| options.into_iter().fold(Digest(0), Digest::number).0 as i64;
        Look {
            format: spec.format.clone(),
            scramble_key: spec.scramble_key,
            scramble_options: spec.scramble_key.map(hash),
        }
    }

    /// The first and the last day of the period that begins on `period`.
    pub fn days_of(&self, period: Option<Date>) -> Option<RangeInclusive<Date>> {
        let first = period?;
        let dates = (first.unix_days()..).map_while(Date::from_unix_days);
        let last = dates.take_while(|&date| self.period(date) == period).last();
        Some(first..=last.unwrap_or(first))
    }

    /// Whether IDs of this look belong to the present series, whose counters answer for them.
    pub fn is_of_series(&self, look: &Look) -> bool {
        self.scrambles_like(look) && self.formats().any(|(format, _)| *format == look.format)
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

impl Reservation {
    /// Whether it has a day in common with a period.
    pub fn meets(&self, days: &Option<RangeInclusive<Date>>) -> bool {
        let both = self.days.as_ref().zip(days.as_ref());
        both.is_none_or(|(own, other)| own.start() <= other.end() && other.start() <= own.end())
    }
}
