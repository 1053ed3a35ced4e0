//! Finds the moment that the date parts of an ID stand for.

use crate::time::calendar::{Calendar, Date, Moment, Part};
use crate::time::{Duration, HOUR, MILLISECOND, MINUTE, SECOND};

/// The date parts found in an ID.
pub struct ShownDate {
    pub parts: Vec<(Part, i64)>,
    pub calendar: Calendar,
}

impl ShownDate {
    /// A year that is at most one away from the calendar year.
    pub fn year(&self) -> Option<i32> {
        self.surest_year().map(|(year, _)| year)
    }

    /// `None` if no moment shows all these parts.
    pub fn earliest_moment(&self) -> Option<Moment> {
        let time = self.earliest_time()?;
        let fits = |&date: &Date| date.is_showable() && self.is_shown_by(date, time, |_| true);
        let date = match (self.iso_year(), self.get(Part::IsoWeek)) {
            (Some(year), Some(week)) => {
                let monday = Date::from_iso_week(year, week as u32)?.unix_days();
                (monday..monday + 7).filter_map(Date::from_unix_days).find(fits)
            }
            _ => self.candidate_years().find_map(|year| self.candidates(year).find(fits)),
        };
        date.map(|date| Moment { date, time })
    }

    fn get(&self, wanted: Part) -> Option<i64> {
        self.find(|part| part == wanted)
    }

    fn find(&self, is_wanted: impl Fn(Part) -> bool) -> Option<i64> {
        self.parts.iter().find(|(part, _)| is_wanted(*part)).map(|&(_, value)| value)
    }

    fn is_shown_by(&self, date: Date, time: Duration, counts: fn(Part) -> bool) -> bool {
        let mut parts = self.parts.iter().filter(|(part, _)| counts(*part));
        parts.all(|&(part, value)| part.of(Moment { date, time }, self.calendar) == value)
    }

    /// The year of the part that says most about the calendar year, and that part.
    fn surest_year(&self) -> Option<(i32, Part)> {
        let years = self.parts.iter().filter_map(|&(part, value)| {
            let ahead = match part {
                Part::Era(ahead) | Part::ShortEra(ahead) => ahead.into(),
                _ if part.is_calendar_year() || part.is_iso_year() || part.is_fiscal_year() => 0,
                _ => return None,
            };
            // Two digits mean 1970 to 2069, as in PostgreSQL's to_date, or the first century of an
            // era that began later.
            let (year, first) = (value as i32 - ahead, 1970.max(-ahead));
            let is_long = part.width() == Some(4);
            Some((if is_long { year } else { first + (year - first).rem_euclid(100) }, part))
        });
        years.min_by_key(|&(_, part)| {
            (part.width() != Some(4), !part.is_calendar_year(), part == Part::ShortFiscalEnd)
        })
    }

    fn iso_year(&self) -> Option<i32> {
        let (shown, near) = (self.find(Part::is_iso_year)? as i32, self.year()?);
        (near - 2..=near + 2).find(|year| (year - shown) % 100 == 0)
    }

    /// The day begins at `day_starts`, so an hour before that is one of the next calendar day.
    fn earliest_time(&self) -> Option<Duration> {
        let unit = |part, length: Duration| self.get(part).unwrap_or(0) * length;
        let (start, any_date) = (self.calendar.day_starts, Date::from_unix_days(0)?);
        let in_minute = unit(Part::Second, SECOND) + unit(Part::Milli, MILLISECOND);
        let in_hour = unit(Part::Minute, MINUTE) + in_minute;
        let later = (0..48).map(|hour| hour * HOUR + in_hour).filter(|&time| time >= start);
        let mut times = [start + in_minute].into_iter().chain(later);
        times.find(|&time| self.is_shown_by(any_date, time, Part::is_time_of_day))
    }

    fn candidate_years(&self) -> impl Iterator<Item = i32> {
        match self.surest_year() {
            Some((year, part)) if part.is_calendar_year() => year..=year,
            Some((year, _)) => year - 1..=year + 1,
            // The calendar repeats every 28 years.
            None => 2000..=2027,
        }
    }

    /// In order, the dates of a year among which the earliest that fits is found.
    fn candidates(&self, year: i32) -> Box<dyn Iterator<Item = Date>> {
        if let Some(day) = self.get(Part::DayOfYear) {
            return Box::new(Date::from_day_of_year(year, day as u32).into_iter());
        }
        let months = self.find(Part::is_month).map_or(1..=12, |month| month as u32..=month as u32);
        let days: Vec<_> = match self.get(Part::Day) {
            Some(day) => vec![day as u32],
            None if self.find(|p| p.is_iso_year() || p == Part::IsoWeek).is_some() => {
                (1..=31).collect()
            }
            // No other part changes on another day.
            None => vec![1, self.calendar.fiscal_start.1],
        };
        Box::new(months.flat_map(move |month| {
            days.clone().into_iter().filter_map(move |day| Date::new(year, month, day))
        }))
    }
}
