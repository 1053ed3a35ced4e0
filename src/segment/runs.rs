//! A set of values, kept as its runs, and the gaps between them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// The first and last value of each run. No two runs touch.
#[derive(Default)]
pub struct Runs(BTreeMap<i64, i64>);

impl Runs {
    /// `value` must not be negative.
    pub fn insert(&mut self, value: i64) {
        let first = match self.0.range(..=value).next_back() {
            Some((_, &last)) if last >= value => return,
            Some((&first, &last)) if last == value - 1 => first,
            _ => value,
        };
        let following = value.checked_add(1).and_then(|next| self.0.remove(&next));
        self.0.insert(first, following.unwrap_or(value));
    }

    /// What is missing from `start` to the highest value, or on to `end`.
    pub fn gaps(&self, start: i64, end: Option<i64>) -> Vec<RangeInclusive<i64>> {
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
            values.iter().for_each(|&value| runs.insert(value));
            let highest = values.iter().copied().chain(end).max().unwrap_or(-1);
            let gaps = runs.gaps(start, end);
            assert!(gaps.windows(2).all(|pair| pair[0].end() + 1 < *pair[1].start()));
            assert!(
                gaps.into_iter().flatten().eq((start..=highest).filter(|v| !values.contains(v)))
            );
        }
    }
}
