//! Dates, the parts that a format shows of them, and reset periods.
//!
//! This is the only module that uses `chrono`, which is no longer maintained.

use std::fmt;

use chrono::{Datelike, Days, NaiveDate, Weekday};

use super::units::{DAY, Duration, HOUR, LocalTime, MILLISECOND, MINUTE, SECOND};

/// 1970-01-01 as `chrono` counts days.
const UNIX_EPOCH_DAY: i64 = 719_163;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(NaiveDate);

impl Date {
    pub fn new(year: i32, month: u32, day: u32) -> Option<Self> {
        NaiveDate::from_ymd_opt(year, month, day).map(Self)
    }

    pub fn from_unix_days(days: i64) -> Option<Self> {
        let days = i32::try_from(days + UNIX_EPOCH_DAY).ok()?;
        NaiveDate::from_num_days_from_ce_opt(days).map(Self)
    }

    /// The nth day of a year, from 1.
    pub fn from_day_of_year(year: i32, day: u32) -> Option<Self> {
        NaiveDate::from_yo_opt(year, day).map(Self)
    }

    /// The Monday of an ISO week.
    pub fn from_iso_week(year: i32, week: u32) -> Option<Self> {
        NaiveDate::from_isoywd_opt(year, week, Weekday::Mon).map(Self)
    }

    pub fn unix_days(self) -> i64 {
        i64::from(self.0.num_days_from_ce()) - UNIX_EPOCH_DAY
    }

    pub fn year(self) -> i32 {
        self.0.year()
    }

    pub fn month(self) -> u32 {
        self.0.month()
    }

    pub fn day(self) -> u32 {
        self.0.day()
    }

    /// Whether every year field shows this date in four digits, with no leading zero.
    pub fn is_showable(self) -> bool {
        (1001..=9998).contains(&self.year())
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A local time, split into its date and its time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub date: Date,
    /// The time since the date's midnight. Where days start later than that, it passes 24 hours.
    pub time: Duration,
}

impl Moment {
    pub fn midnight(date: Date) -> Self {
        Self { date, time: Duration::ZERO }
    }

    /// Returns `None` if the year is not showable.
    pub fn from_local(local: LocalTime) -> Option<Self> {
        let midnight = local.round_down(DAY);
        let date = Date::from_unix_days((midnight - LocalTime::EPOCH) / DAY)?;
        date.is_showable().then(|| Self { date, time: local - midnight })
    }

    pub fn local(self) -> LocalTime {
        LocalTime::EPOCH + self.date.unix_days() * DAY + self.time
    }
}

/// When a generator's fiscal years and days begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Calendar {
    /// The month and the day on which a fiscal year begins. Every year has that date.
    pub fiscal_start: (u32, u32),
    /// The time on the clock at which the date changes.
    pub day_starts: Duration,
}

impl Calendar {
    /// The moment that a clock shows. Returns `None` if the year is not showable.
    pub fn moment(self, local: LocalTime) -> Option<Moment> {
        let earlier = local.micros().checked_sub(self.day_starts.micros())?;
        let Moment { date, time } = Moment::from_local(LocalTime::from_micros(earlier))?;
        Some(Moment { date, time: time + self.day_starts })
    }

    pub fn has_calendar_fiscal_year(self) -> bool {
        self.fiscal_start == (1, 1)
    }

    /// The calendar year in which a date's fiscal year starts.
    fn fiscal_year(self, date: Date) -> i32 {
        date.year() - i32::from((date.month(), date.day()) < self.fiscal_start)
    }

    fn fiscal_quarter(self, date: Date) -> u32 {
        let (month, day) = self.fiscal_start;
        let whole_months = (date.month() + 24 - month - u32::from(date.day() < day)) % 12;
        whole_months / 3 + 1
    }
}

/// One number that a format shows of a [`Moment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Year,
    ShortYear,
    YearDigit,
    /// The year of an era that is this many years ahead.
    Era(i16),
    ShortEra(i16),
    IsoYear,
    ShortIsoYear,
    Fiscal,
    ShortFiscal,
    FiscalEnd,
    ShortFiscalEnd,
    Quarter,
    FiscalQuarter,
    Month,
    MonthName,
    RomanMonth,
    IsoWeek,
    Day,
    DayOfYear,
    Hour,
    Minute,
    Second,
    Milli,
}

impl Part {
    /// Its length in characters, unless that varies.
    pub fn width(self) -> Option<usize> {
        Some(match self {
            Self::Year | Self::Era(_) | Self::IsoYear | Self::Fiscal | Self::FiscalEnd => 4,
            Self::MonthName | Self::DayOfYear | Self::Milli => 3,
            Self::YearDigit | Self::Quarter | Self::FiscalQuarter => 1,
            Self::RomanMonth => return None,
            _ => 2,
        })
    }

    /// What it shows for 1, for 2, and so on, if that is not digits.
    pub fn names(self) -> Option<[&'static str; 12]> {
        match self {
            Self::MonthName => Some([
                "JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC",
            ]),
            Self::RomanMonth => {
                Some(["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"])
            }
            _ => None,
        }
    }

    pub fn is_month(self) -> bool {
        matches!(self, Self::Month | Self::MonthName | Self::RomanMonth)
    }

    /// Whether it tells a calendar year from the others of its century.
    pub fn is_calendar_year(self) -> bool {
        matches!(self, Self::Year | Self::ShortYear | Self::Era(_) | Self::ShortEra(_))
    }

    pub fn is_iso_year(self) -> bool {
        matches!(self, Self::IsoYear | Self::ShortIsoYear)
    }

    pub fn is_fiscal_year(self) -> bool {
        matches!(self, Self::Fiscal | Self::ShortFiscal | Self::FiscalEnd | Self::ShortFiscalEnd)
    }

    pub fn is_time_of_day(self) -> bool {
        matches!(self, Self::Hour | Self::Minute | Self::Second | Self::Milli)
    }

    /// Before an era has begun, its year is negative.
    pub fn of(self, moment: Moment, calendar: Calendar) -> i64 {
        let Moment { date, time } = moment;
        let fiscal = || i64::from(calendar.fiscal_year(date));
        let fiscal_end = || fiscal() + i64::from(!calendar.has_calendar_fiscal_year());
        match self {
            Self::Year => date.year().into(),
            Self::ShortYear => i64::from(date.year()) % 100,
            Self::YearDigit => i64::from(date.year()) % 10,
            Self::Era(ahead) => i64::from(date.year()) + i64::from(ahead),
            Self::ShortEra(ahead) => (i64::from(date.year()) + i64::from(ahead)) % 100,
            Self::IsoYear => date.0.iso_week().year().into(),
            Self::ShortIsoYear => i64::from(date.0.iso_week().year()) % 100,
            Self::Fiscal => fiscal(),
            Self::ShortFiscal => fiscal() % 100,
            Self::FiscalEnd => fiscal_end(),
            Self::ShortFiscalEnd => fiscal_end() % 100,
            Self::Quarter => date.month().div_ceil(3).into(),
            Self::FiscalQuarter => calendar.fiscal_quarter(date).into(),
            Self::Month | Self::MonthName | Self::RomanMonth => date.month().into(),
            Self::IsoWeek => date.0.iso_week().week().into(),
            Self::Day => date.day().into(),
            Self::DayOfYear => date.0.ordinal().into(),
            Self::Hour => time / HOUR % 24,
            Self::Minute => time / MINUTE % 60,
            Self::Second => time / SECOND % 60,
            Self::Milli => time / MILLISECOND % 1000,
        }
    }
}

/// How often a generator starts a new counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    Never,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    FiscalYear,
}

impl Reset {
    pub const ALL: [Self; 7] = [
        Self::Never,
        Self::Day,
        Self::Week,
        Self::Month,
        Self::Quarter,
        Self::Year,
        Self::FiscalYear,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Never => "never",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Quarter => "quarter",
            Self::Year => "year",
            Self::FiscalYear => "fiscal_year",
        }
    }

    /// The first date of the period that holds `date`; `None` for a counter that never resets.
    pub fn period(self, date: Date, calendar: Calendar) -> Option<Date> {
        match self {
            Self::Never => None,
            Self::Day => Some(date),
            Self::Week => {
                let since_monday = date.0.weekday().num_days_from_monday();
                Some(Date(date.0 - Days::new(since_monday.into())))
            }
            Self::Month => Date::new(date.year(), date.month(), 1),
            Self::Quarter => Date::new(date.year(), (date.month() - 1) / 3 * 3 + 1, 1),
            Self::Year => Date::new(date.year(), 1, 1),
            Self::FiscalYear => {
                let (month, day) = calendar.fiscal_start;
                Date::new(calendar.fiscal_year(date), month, day)
            }
        }
    }
}
