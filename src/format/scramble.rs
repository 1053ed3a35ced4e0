//! A keyed permutation of a counter's range. A stored format: the vectors below pin it.
//!
//! A Feistel network permutes the smallest power of two that holds the range. A result outside
//! the range is fed through again ("cycle walking"), which takes under two passes on average.

use std::ops::RangeInclusive;

use crate::hash::{Digest, mix};
use crate::number::Value;
use crate::time::calendar::Date;

#[derive(Clone, Copy)]
pub struct Scrambler {
    /// Keys for eight rounds, taken two at a time: one for each half.
    keys: [[u64; 2]; 4],
    first: Value,
    count: u64,
    low_bits: u32,
    high_bits: u32,
}

impl Scrambler {
    pub fn new(key: i64, scope: &str, period: Option<Date>, range: RangeInclusive<Value>) -> Self {
        let period = period.map_or(i64::MIN, Date::unix_days);
        let seed = Digest(key as u64).text(scope).number(period);
        let count = (*range.end() - *range.start() + 1) as u64;
        let bits = count.next_power_of_two().ilog2();
        Self {
            keys: [0, 2, 4, 6].map(|round| [seed.number(round).0, seed.number(round + 1).0]),
            first: *range.start(),
            count,
            low_bits: bits / 2,
            high_bits: bits - bits / 2,
        }
    }

    /// `value` must lie in the range.
    pub fn scramble(&self, value: Value) -> Value {
        self.walk(value, |high, low| {
            for [a, b] in self.keys {
                *high ^= round(*low, a, self.high_bits);
                *low ^= round(*high, b, self.low_bits);
            }
        })
    }

    /// `value` must lie in the range.
    pub fn unscramble(&self, value: Value) -> Value {
        self.walk(value, |high, low| {
            for [a, b] in self.keys.into_iter().rev() {
                *low ^= round(*high, b, self.low_bits);
                *high ^= round(*low, a, self.high_bits);
            }
        })
    }

    fn walk(&self, value: Value, pass: impl Fn(&mut u64, &mut u64)) -> Value {
        let index = (value - self.first) as u64;
        assert!(index < self.count, "{value} is outside the scrambled range");
        let (mut high, mut low) = (index >> self.low_bits, index & mask(self.low_bits));
        loop {
            pass(&mut high, &mut low);
            let index = high << self.low_bits | low;
            if index < self.count {
                return self.first + index as i64;
            }
        }
    }
}

fn round(half: u64, key: u64, bits: u32) -> u64 {
    mix(half ^ key) & mask(bits)
}

fn mask(bits: u32) -> u64 {
    (1 << bits) - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(range: &RangeInclusive<i64>) -> RangeInclusive<Value> {
        Value(*range.start())..=Value(*range.end())
    }

    #[test]
    fn the_permutation_is_pinned() {
        let first_three = |scope, period, range: RangeInclusive<i64>| {
            let scrambler = Scrambler::new(42, scope, period, values(&range));
            range.take(3).map(|value| scrambler.scramble(Value(value)).0).collect::<Vec<_>>()
        };
        let christmas = Date::new(2026, 12, 25);
        assert_eq!(first_three("", None, 1..=999_999), [707_256, 526_902, 278_313]);
        assert_eq!(first_three("a long scope, é", None, 1..=999_999), [247_221, 475_158, 322_388]);
        assert_eq!(first_three("", christmas, 100..=999), [476, 583, 955]);
        assert_eq!(
            first_three("7", christmas, 0..=10_i64.pow(18) - 1),
            [517_109_503_775_939_279, 214_854_584_392_500_597, 948_030_307_008_432_257]
        );
    }

    #[test]
    fn scrambling_is_a_bijection() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let last = 10_i64.pow(rng.u32(1..=4)) - 1;
            let range = rng.i64(0..=last)..=last;
            let scrambler = Scrambler::new(rng.i64(..), "", None, values(&range));
            let mut shown: Vec<_> = range.clone().map(|v| scrambler.scramble(Value(v)).0).collect();
            assert!(shown.iter().map(|&v| scrambler.unscramble(Value(v)).0).eq(range.clone()));
            shown.sort_unstable();
            assert!(shown.into_iter().eq(range));
        }
    }

    #[test]
    fn wide_ranges_unscramble() {
        let mut rng = fastrand::Rng::with_seed(3);
        for width in 5..=18 {
            let range = 1..=10_i64.pow(width) - 1;
            let scrambler = Scrambler::new(rng.i64(..), "x", None, values(&range));
            for value in [1, rng.i64(range.clone()), *range.end()] {
                let shown = scrambler.scramble(Value(value));
                assert!(range.contains(&shown.0));
                assert_eq!(scrambler.unscramble(shown), Value(value));
            }
        }
    }
}
