//! What is wrong with the numbers of one counter, found in a single pass over sorted facts.

use std::ops::RangeInclusive;

use crate::number::Value;

/// The date of a row, from a column of any of the three types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowDate {
    pub day: i64,
    /// For a timestamp, its microseconds.
    pub exact: Option<i64>,
}

impl RowDate {
    fn is_before(self, other: Self) -> bool {
        self.exact.zip(other.exact).map_or(self.day < other.day, |(own, other)| own < other)
    }
}

/// Why no row has a number. Where the journal has several reasons, the last of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Skipped,
    Deleted,
    Void,
}

impl Reason {
    pub const ALL: [Self; 3] = [Self::Skipped, Self::Deleted, Self::Void];
}

/// What the journal says of a range of numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub last: Value,
    pub reason: Reason,
    /// It begins with the time, so of two notes the later one is the greater.
    pub note: String,
}

/// Something that is known of a number. Facts of one number must come in the order of this list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    /// It is the first of a range that the journal explains.
    Explained(Explanation),
    /// A row has it.
    Stored(Option<RowDate>),
    /// It is the last that a gapless counter has issued.
    LastIssued,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing,
    Duplicate,
    OutOfOrder,
    Absent(Reason, String),
}

impl Fault {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Duplicate => "duplicate",
            Self::OutOfOrder => "out_of_order",
            Self::Absent(reason, _) => ["skipped", "deleted", "void"][*reason as usize],
        }
    }
}

/// Reports each range of numbers that has a fault, from `start` to the highest number that a fact
/// names. `facts` must be sorted by number. Returns the highest number that a row has.
pub fn find<E>(
    start: Value,
    facts: impl Iterator<Item = (Value, Fact)>,
    report: impl FnMut(RangeInclusive<Value>, Fault) -> Result<(), E>,
) -> Result<Option<Value>, E> {
    let mut pass = Pass { checked: start - 1, explanations: vec![], unreported: None, report };
    let (mut highest, mut highest_duplicate, mut previous_date) = (None, None, None);
    for (number, fact) in facts {
        match fact {
            Fact::Explained(explanation) => {
                pass.report_absent_through(number - 1)?;
                pass.explanations.push(explanation);
            }
            Fact::LastIssued => pass.report_absent_through(number)?,
            Fact::Stored(_) if highest == Some(number) => {
                if highest_duplicate.replace(number) != Some(number) {
                    pass.add(number..=number, Fault::Duplicate)?;
                }
            }
            Fact::Stored(date) => {
                pass.report_absent_through(number - 1)?;
                (pass.checked, highest) = (pass.checked.max(number), Some(number));
                if date.zip(previous_date).is_some_and(|(date, before)| date.is_before(before)) {
                    pass.add(number..=number, Fault::OutOfOrder)?;
                }
                previous_date = date.or(previous_date);
            }
        }
    }
    if let Some(last) = pass.explanations.iter().map(|explanation| explanation.last).max() {
        pass.report_absent_through(last)?;
    }
    pass.unreported.map_or(Ok(()), |(range, fault)| (pass.report)(range, fault)).map(|()| highest)
}

struct Pass<R> {
    /// Every number through this one has been found stored or reported absent.
    checked: Value,
    /// Those that begin by the next number, and may reach it.
    explanations: Vec<Explanation>,
    /// The latest finding, which the next one may extend.
    unreported: Option<(RangeInclusive<Value>, Fault)>,
    report: R,
}

impl<E, R: FnMut(RangeInclusive<Value>, Fault) -> Result<(), E>> Pass<R> {
    fn report_absent_through(&mut self, end: Value) -> Result<(), E> {
        loop {
            self.explanations.retain(|explanation| explanation.last > self.checked);
            if self.checked >= end {
                return Ok(());
            }
            let best = self.explanations.iter().max_by_key(|one| (one.reason, &one.note));
            let last = best.map_or(end, |best| best.last.min(end));
            let fault =
                best.map_or(Fault::Missing, |one| Fault::Absent(one.reason, one.note.clone()));
            self.add(self.checked + 1..=last, fault)?;
            self.checked = last;
        }
    }

    fn add(&mut self, numbers: RangeInclusive<Value>, fault: Fault) -> Result<(), E> {
        if let Some((range, same)) = &mut self.unreported
            && *same == fault
            && *range.end() == *numbers.start() - 1
        {
            *range = *range.start()..=*numbers.end();
            return Ok(());
        }
        let complete = self.unreported.replace((numbers, fault));
        complete.map_or(Ok(()), |(range, fault)| (self.report)(range, fault))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a look at each number by itself finds.
    fn expected(start: i64, facts: &[(i64, Fact)]) -> Vec<(i64, Fault)> {
        let reach = |(number, fact): &(i64, Fact)| match fact {
            Fact::Explained(explanation) => explanation.last.0,
            _ => *number,
        };
        let (mut found, mut previous_day) = (vec![], None);
        for number in 0..=facts.iter().map(reach).max().unwrap_or(-1) {
            let days = facts.iter().filter_map(|fact| match fact {
                (own, Fact::Stored(date)) if *own == number => Some(date.unwrap().day),
                _ => None,
            });
            let days: Vec<_> = days.collect();
            let reasons = facts.iter().filter_map(|fact| match fact {
                (first, Fact::Explained(one)) if (*first..=one.last.0).contains(&number) => {
                    Some((one.reason, one.note.clone()))
                }
                _ => None,
            });
            if let Some(&day) = days.first() {
                let is_early = previous_day.replace(day).is_some_and(|before| day < before);
                found.extend(is_early.then_some((number, Fault::OutOfOrder)));
                found.extend((days.len() > 1).then_some((number, Fault::Duplicate)));
            } else if number >= start {
                let absent = reasons.max().map(|(reason, note)| Fault::Absent(reason, note));
                found.push((number, absent.unwrap_or(Fault::Missing)));
            }
        }
        found
    }

    #[test]
    fn one_pass_finds_what_a_look_at_each_number_finds() {
        let mut rng = fastrand::Rng::with_seed(13);
        for _ in 0..3_000 {
            let mut facts = vec![];
            for _ in 0..rng.usize(..5) {
                let (first, reason) = (rng.i64(0..30), rng.choice(Reason::ALL).unwrap());
                let (last, note) = (Value(first + rng.i64(0..9)), rng.u8(..3).to_string());
                facts.push((first, Fact::Explained(Explanation { last, reason, note })));
            }
            for _ in 0..rng.usize(..40) {
                let date = RowDate { day: rng.i64(0..3), exact: None };
                facts.push((rng.i64(0..30), Fact::Stored(Some(date))));
            }
            facts.extend(rng.bool().then(|| (rng.i64(0..40), Fact::LastIssued)));
            facts.sort_by_key(|(number, _)| *number);

            let (start, mut found) = (rng.i64(0..10), vec![]);
            let report = |range: RangeInclusive<Value>, fault| {
                found.push((range.start().0..=range.end().0, fault));
                Ok::<_, ()>(())
            };
            find(Value(start), facts.iter().map(|(n, fact)| (Value(*n), fact.clone())), report)
                .unwrap();
            let are_apart = |pair: &[(RangeInclusive<i64>, Fault)]| {
                pair[0].1 != pair[1].1 || pair[0].0.end() + 1 < *pair[1].0.start()
            };
            assert!(found.windows(2).all(are_apart));
            let each = found.into_iter().flat_map(|(range, f)| range.map(move |n| (n, f.clone())));
            assert_eq!(each.collect::<Vec<_>>(), expected(start, &facts));
        }
    }
}
