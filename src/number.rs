//! The two kinds of number that a counter has.
//!
//! Adding a count to either gives the same kind, and two of one kind differ by a count. A count is
//! a plain `i64`.

use std::fmt;
use std::ops::{Add, Sub};

macro_rules! kind_of_number {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub i64);

        impl $name {
            pub const MAX: Self = Self(i64::MAX);
        }

        impl Add<i64> for $name {
            type Output = Self;

            #[inline(always)]
            fn add(self, count: i64) -> Self {
                Self(self.0 + count)
            }
        }

        impl Sub<i64> for $name {
            type Output = Self;

            #[inline(always)]
            fn sub(self, count: i64) -> Self {
                Self(self.0 - count)
            }
        }

        impl Sub for $name {
            type Output = i64;

            #[inline(always)]
            fn sub(self, other: Self) -> i64 {
                self.0 - other.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

kind_of_number! {
    /// How far a counter has counted, as `max_id` in the catalog does. A position only grows, even
    /// when the counter cycles.
    Position
}

kind_of_number! {
    /// The number that an ID shows. A cycling counter shows the same values again in each lap.
    Value
}

impl Position {
    /// Comes before every position that can be drawn, the lowest of which is 0.
    pub const BEFORE_ALL: Self = Self(-1);

    pub fn saturating_add(self, count: i64) -> Self {
        Self(self.0.saturating_add(count))
    }

    /// The value at this position of a counter that does not cycle. For one that may cycle, use
    /// `Generator::value_at`.
    pub fn value(self) -> Value {
        Value(self.0)
    }
}

impl Value {
    /// The position at which a counter first shows this value. Unless it cycles, that is the only
    /// such position.
    pub fn position(self) -> Position {
        Position(self.0)
    }
}

/// The positions, or the values, that are above `after` and no higher than `last`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span<T = Position> {
    pub after: T,
    pub last: T,
}

impl<T: Copy + Ord + Sub<Output = i64>> Span<T> {
    pub fn len(self) -> i64 {
        self.last - self.after
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.after == self.last
    }

    /// The part of this span that is above `bound`.
    pub fn beyond(self, bound: T) -> Self {
        Self { after: bound.clamp(self.after, self.last), last: self.last }
    }
}
