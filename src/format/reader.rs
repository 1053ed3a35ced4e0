//! Reads an ID back into what its fields show.

use super::template::{Field, Template};
use crate::number::Value;
use crate::time::calendar::{Date, Moment, Part};
use crate::time::{Duration, HOUR, MILLISECOND, MINUTE, SECOND};

/// The digits of the largest `bigint`.
const MAX_DIGITS: usize = 19;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub scope: Option<String>,
    /// The earliest moment that shows these date parts; `None` when no year is shown.
    pub moment: Option<Moment>,
    pub node: Option<i64>,
    /// The value as the ID shows it, which may be scrambled.
    pub counter: Value,
}

/// Reads `id`, forgiving outer spaces and the letter case of literals.
pub fn read(
    template: &Template,
    id: &str,
    widens: bool,
    fiscal_start_month: u32,
) -> Option<Reading> {
    let id = id.trim();
    let room = id.chars().count().checked_sub(template.fixed_width())?;
    let narrowest = template.seq_width.unwrap_or(1);
    let widest = if widens || template.seq_width.is_none() { MAX_DIGITS } else { narrowest };
    // An accepted format can be cut up in one way only, so the first that fits is the one.
    (narrowest..=widest.min(room))
        .filter(|&digits| template.has(&Field::Scope) == (digits < room))
        .find_map(|digits| read_cut(template, id, digits, room - digits, fiscal_start_month))
}

fn read_cut(
    template: &Template,
    id: &str,
    counter_width: usize,
    scope_width: usize,
    fiscal_start_month: u32,
) -> Option<Reading> {
    let mut reading = Reading::default();
    let mut parts = vec![];
    let mut start = 0;
    for field in &template.fields {
        let variable = if *field == Field::Seq { counter_width } else { scope_width };
        let chars = id[start..].chars().take(field.width().unwrap_or(variable));
        let piece = &id[start..start + chars.map(char::len_utf8).sum::<usize>()];
        let number = || piece.bytes().all(|c| c.is_ascii_digit()).then(|| piece.parse().ok())?;
        let fits = match field {
            Field::Text(text) => piece == text || piece.to_lowercase() == text.to_lowercase(),
            Field::Scope => {
                reading.scope = Some(piece.into());
                piece == piece.trim()
            }
            Field::Seq => {
                reading.counter = Value(number()?);
                counter_width == template.seq_width.unwrap_or(1) || !piece.starts_with('0')
            }
            Field::Node(_) => *reading.node.get_or_insert(number()?) == number()?,
            Field::Date(part) => {
                parts.push((*part, number()?));
                true
            }
            Field::Check(check) => check.over(&id.as_bytes()[..start]) == number()?,
        };
        if !fits {
            return None;
        }
        start += piece.len();
    }
    if !parts.is_empty() {
        let shown = Shown { parts, fiscal_start_month };
        let moment = shown.earliest_moment()?;
        reading.moment = shown.year().map(|_| moment);
    }
    Some(reading)
}

/// The date parts found in an ID.
struct Shown {
    parts: Vec<(Part, i64)>,
    fiscal_start_month: u32,
}

impl Shown {
    fn get(&self, wanted: Part) -> Option<i64> {
        self.parts.iter().find(|(part, _)| *part == wanted).map(|&(_, value)| value)
    }

    /// A year that is at most one away from the calendar year.
    fn year(&self) -> Option<i32> {
        let long = [Part::Year, Part::IsoYear, Part::Fiscal, Part::FiscalEnd];
        let short = [Part::ShortYear, Part::ShortFiscal, Part::ShortFiscalEnd];
        // Two digits mean 1970 to 2069, as in PostgreSQL's to_date.
        let widen = |year| year + if year < 70 { 2000 } else { 1900 };
        let year = long.iter().find_map(|&part| self.get(part));
        year.or_else(|| short.iter().find_map(|&part| self.get(part)).map(widen)).map(|y| y as i32)
    }

    fn earliest_moment(&self) -> Option<Moment> {
        let unit = |part, length: Duration| self.get(part).unwrap_or(0) * length;
        let time = unit(Part::Hour, HOUR)
            + unit(Part::Minute, MINUTE)
            + unit(Part::Second, SECOND)
            + unit(Part::Milli, MILLISECOND);
        let fits = |date: &Date| {
            let Some(moment) = Moment::from_local(Moment { date: *date, time }.local()) else {
                return false;
            };
            moment.date == *date
                && self.parts.iter().all(|&(part, v)| part.of(moment, self.fiscal_start_month) == v)
        };
        let date = match (self.get(Part::IsoYear), self.get(Part::IsoWeek)) {
            (Some(year), Some(week)) => {
                let monday = Date::from_iso_week(year as i32, week as u32)?.unix_days();
                (monday..monday + 7).filter_map(Date::from_unix_days).find(fits)
            }
            _ => self.candidates().find(fits),
        };
        date.map(|date| Moment { date, time })
    }

    /// In order, dates among which the earliest that fits is found.
    fn candidates(&self) -> impl Iterator<Item = Date> {
        let years = match self.year() {
            Some(year) if self.get(Part::Year).is_some() => year..=year,
            Some(year) => year - 1..=year + 1,
            // The calendar repeats every 28 years.
            None => 2000..=2027,
        };
        let only = |part, last| self.get(part).map_or(1..=last, |v| v as u32..=v as u32);
        let by_day = self.get(Part::IsoYear).or(self.get(Part::IsoWeek)).is_some();
        let (months, days) = (only(Part::Month, 12), only(Part::Day, if by_day { 31 } else { 1 }));
        years.flat_map(move |year| {
            let days = days.clone();
            let in_month = move |month| days.clone().filter_map(move |d| Date::new(year, month, d));
            months.clone().flat_map(in_month)
        })
    }
}
