//! A set of values, kept as its runs, and the gaps between them.

use crate::number::Value;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// The first and last value of each run. No two runs touch.
#[derive(Default)]
pub struct Runs(BTreeMap<Value, Value>);

impl Runs {
    /// `value` must not be negative.
    pub fn insert(&mut self, value: Value) {
        let first = match self.0.range(..=value).next_back() {
            Some((_, &last)) if last >= value => return,
            Some((&first, &last)) if last == value - 1 => first,
            _ => value,
        };
        let following = if value < Value::MAX { self.0.remove(&(value + 1)) } else { None };
        self.0.insert(first, following.unwrap_or(value));
    }

    /// What is missing from `start` to the highest value, or on to `end`.
    pub fn gaps(&self, start: Value, end: Option<Value>) -> Vec<RangeInclusive<Value>> {
        let (mut gaps, mut through) = (vec![], start - 1);
        for (&first, &last) in &self.0 {
            if first - 1 > through {
                gaps.push(through + 1..=first - 1);
            }
            through = through.max(last);
        }
        gaps.extend(end.filter(|&end| end > through).map(|end| through + 1..=end));
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gaps_are_exactly_the_missing_values() {
        let mut rng = fastrand::Rng::with_seed(13);
        for _ in 0..2_000 {
            let values: Vec<i64> = (0..rng.usize(..40)).map(|_| rng.i64(0..30)).collect();
            let (start, end) = (rng.i64(0..10), rng.bool().then(|| rng.i64(0..40)));
            let mut runs = Runs::default();
            values.iter().for_each(|&value| runs.insert(Value(value)));
            let highest = values.iter().copied().chain(end).max().unwrap_or(-1);
            let gaps = runs.gaps(Value(start), end.map(Value));
            let gaps: Vec<_> = gaps.iter().map(|gap| gap.start().0..=gap.end().0).collect();
            assert!(gaps.windows(2).all(|pair| pair[0].end() + 1 < *pair[1].start()));
            assert!(
                gaps.into_iter().flatten().eq((start..=highest).filter(|v| !values.contains(v)))
            );
        }
    }
}
