//! The three kinds of time, and the length between two times of one kind.
//!
//! All of them count microseconds. A time and a duration add up to a time of the same kind, and two
//! times of one kind differ by a duration. Only a zone's offset turns one kind into another.

use std::ops::{Add, Div, Mul, Sub};

/// A length of time, which may be negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(i64);

pub const MICROSECOND: Duration = Duration(1);
pub const MILLISECOND: Duration = Duration::millis(1);
pub const SECOND: Duration = Duration::seconds(1);
pub const MINUTE: Duration = Duration::seconds(60);
pub const HOUR: Duration = Duration::seconds(3600);
pub const DAY: Duration = Duration::seconds(86_400);

impl Duration {
    pub const ZERO: Self = Self(0);

    pub const fn millis(count: i64) -> Self {
        Self(count * 1_000)
    }

    pub const fn seconds(count: i64) -> Self {
        Self(count * 1_000_000)
    }

    pub const fn micros(self) -> i64 {
        self.0
    }

    pub fn millis_rounded_up(self) -> i64 {
        (self + MILLISECOND - MICROSECOND) / MILLISECOND
    }
}

impl Mul<Duration> for i64 {
    type Output = Duration;

    #[inline(always)]
    fn mul(self, unit: Duration) -> Duration {
        Duration(self * unit.0)
    }
}

/// How many whole units fit in a duration.
impl Div for Duration {
    type Output = i64;

    #[inline(always)]
    fn div(self, unit: Self) -> i64 {
        self.0 / unit.0
    }
}

macro_rules! operator {
    ($left:ident $trait:ident::$method:ident $right:ident = $output:ident) => {
        impl $trait<$right> for $left {
            type Output = $output;

            #[inline(always)]
            fn $method(self, other: $right) -> $output {
                $output(self.0.$method(other.0))
            }
        }
    };
}

operator!(Duration Add::add Duration = Duration);
operator!(Duration Sub::sub Duration = Duration);

macro_rules! kind_of_time {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(i64);

        impl $name {
            #[inline(always)]
            pub const fn from_micros(micros: i64) -> Self {
                Self(micros)
            }

            #[inline(always)]
            pub const fn micros(self) -> i64 {
                self.0
            }
        }

        operator!($name Add::add Duration = $name);
        operator!($name Sub::sub Duration = $name);
        operator!($name Sub::sub $name = Duration);
    };
}

kind_of_time! {
    /// A time on the wall clock, counted from the start of 1970 in UTC. The clock can be set back.
    Instant
}

kind_of_time! {
    /// What the clocks of some time zone show, counted from the start of 1970 on those clocks.
    LocalTime
}

kind_of_time! {
    /// A time on a clock that is never set, and that all processes of this server share. It is
    /// for measuring waits.
    Steady
}

impl Instant {
    /// The start of 1970, which is earlier than any instant that an ID uses.
    pub const EPOCH: Self = Self::from_micros(0);
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    pub fn round_down(self, unit: Duration) -> Self {
        Self(self.0 - self.0.rem_euclid(unit.0))
    }

    /// The local time in a zone with this offset. It saturates, since SQL has infinite timestamps.
    pub fn to_local(self, offset: Duration) -> LocalTime {
        LocalTime(self.0.saturating_add(offset.0))
    }
}

impl LocalTime {
    pub const EPOCH: Self = Self::from_micros(0);

    pub fn round_down(self, unit: Duration) -> Self {
        Self(self.0 - self.0.rem_euclid(unit.0))
    }

    /// The instant at which a zone with this offset shows this time.
    pub fn to_instant(self, offset: Duration) -> Instant {
        Instant(self.0 - offset.0)
    }
}
