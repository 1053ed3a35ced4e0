//! Repeated measurements. Contenders take turns, so that a slow spell falls on all of them.

use std::time::Instant;

use segid_tests::Session;

use crate::contender::Contender;
use crate::report::Entry;

/// What each contender gave in each round.
pub struct Results<T>(Vec<(Contender, Vec<T>)>);

/// Measures every entry once a round. Odd rounds go backwards, so that none always follows the
/// same one, while those that are compared stay close in time.
pub fn interleave<T>(
    rounds: usize,
    entries: &[Entry],
    mut measure: impl FnMut(Contender) -> T,
) -> Results<T> {
    let mut results: Vec<_> = entries.iter().map(|entry| (entry.contender, Vec::new())).collect();
    for _ in 0..rounds {
        for (contender, values) in &mut results {
            values.push(measure(*contender));
        }
        results.reverse();
    }
    Results(results)
}

/// Measures all entries at once in each round. `measure` returns a value for each, in order.
pub fn together<T>(
    rounds: usize,
    entries: &[Entry],
    mut measure: impl FnMut() -> Vec<T>,
) -> Results<T> {
    let mut results: Vec<_> = entries.iter().map(|entry| (entry.contender, Vec::new())).collect();
    for _ in 0..rounds {
        results.iter_mut().zip(measure()).for_each(|((_, values), value)| values.push(value));
    }
    Results(results)
}

impl<T> Results<T> {
    /// One figure of a contender, over the rounds.
    pub fn sample(&self, contender: Contender, figure: impl Fn(&T) -> f64) -> Sample {
        let (_, values) = self.0.iter().find(|(measured, _)| *measured == contender).unwrap();
        values.iter().map(figure).collect()
    }
}

/// At least one measurement.
pub struct Sample {
    in_turn: Vec<f64>,
    sorted: Vec<f64>,
}

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let in_turn = Vec::from_iter(values);
        assert!(!in_turn.is_empty(), "nothing was measured");
        let mut sorted = in_turn.clone();
        sorted.sort_by(f64::total_cmp);
        Self { in_turn, sorted }
    }
}

impl Sample {
    pub fn median(&self) -> f64 {
        self.sorted[(self.sorted.len() - 1) / 2].midpoint(self.sorted[self.sorted.len() / 2])
    }

    /// The median of the ratios within each round, which a slow spell of the machine leaves alone.
    pub fn over(&self, other: &Self) -> f64 {
        Self::from_iter(self.in_turn.iter().zip(&other.in_turn).map(|(a, b)| a / b)).median()
    }

    /// The least value that `thousandths` of the sample do not exceed.
    pub fn quantile(&self, thousandths: usize) -> f64 {
        self.sorted[(self.sorted.len() * thousandths).div_ceil(1000) - 1]
    }

    pub fn range(&self) -> (f64, f64) {
        (self.sorted[0], self.sorted[self.sorted.len() - 1])
    }
}

/// How long a statement takes, as its client sees it.
pub fn seconds(session: &mut Session, sql: &str) -> f64 {
    let start = Instant::now();
    session.run(sql);
    start.elapsed().as_secs_f64()
}
