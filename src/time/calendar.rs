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

    /// The calendar year in which this date's fiscal year starts.
    fn fiscal_year(self, start_month: u32) -> i32 {
        self.year() - i32::from(self.month() < start_month)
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
    /// The time since midnight.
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

/// One number that a format shows of a [`Moment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Year,
    ShortYear,
    IsoYear,
    Fiscal,
    ShortFiscal,
    FiscalEnd,
    ShortFiscalEnd,
    Quarter,
    Month,
    IsoWeek,
    Day,
    Hour,
    Minute,
    Second,
    Milli,
}

impl Part {
    pub fn width(self) -> usize {
        match self {
            Self::Year | Self::IsoYear | Self::Fiscal | Self::FiscalEnd => 4,
            Self::Milli => 3,
            Self::Quarter => 1,
            _ => 2,
        }
    }

    pub fn is_time_of_day(self) -> bool {
        matches!(self, Self::Hour | Self::Minute | Self::Second | Self::Milli)
    }

    pub fn of(self, moment: Moment, fiscal_start_month: u32) -> i64 {
        let Moment { date, time } = moment;
        let fiscal = || i64::from(date.fiscal_year(fiscal_start_month));
        let fiscal_end = || fiscal() + i64::from(fiscal_start_month > 1);
        match self {
            Self::Year => date.year().into(),
            Self::ShortYear => i64::from(date.year()) % 100,
            Self::IsoYear => date.0.iso_week().year().into(),
            Self::Fiscal => fiscal(),
            Self::ShortFiscal => fiscal() % 100,
            Self::FiscalEnd => fiscal_end(),
            Self::ShortFiscalEnd => fiscal_end() % 100,
            Self::Quarter => date.month().div_ceil(3).into(),
            Self::Month => date.month().into(),
            Self::IsoWeek => date.0.iso_week().week().into(),
            Self::Day => date.day().into(),
            Self::Hour => time / HOUR,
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
    pub fn period(self, date: Date, fiscal_start_month: u32) -> Option<Date> {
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
                Date::new(date.fiscal_year(fiscal_start_month), fiscal_start_month, 1)
            }
        }
    }
}
