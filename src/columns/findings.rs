//! What is wrong with the numbers of one counter, found in a single pass over sorted facts.

use std::ops::RangeInclusive;

use crate::number::Value;

/// Why no row has a number. Where the journal has several reasons, the last of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Skipped,
    /// Their partition has been detached. It may be attached again.
    Detached,
    Deleted,
    Void,
}

impl Reason {
    pub const ALL: [Self; 4] = [Self::Skipped, Self::Detached, Self::Deleted, Self::Void];
}

/// What the journal says of a range of numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub last: Value,
    pub reason: Reason,
    /// It begins with the time, so of two notes the later one is the greater.
    pub note: String,
}

/// A row that has a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// Its date, in days since 1970.
    pub day: Option<i64>,
    pub is_in_other_period: bool,
    pub id: String,
}

/// Something that is known of a number. Facts of one number must come in the order of this list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    /// It is the counter's first. This comes before the facts of all numbers.
    First,
    /// It is the first of a range that the journal explains.
    Explained(Explanation),
    /// The rows of one number come in the order of their dates.
    Stored(Stored),
    /// It is the last that a gapless counter has issued.
    LastIssued,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing,
    Absent(Reason, String),
    Duplicate,
    OutOfOrder,
    WrongPeriod,
    /// With the journal's note of the deletion or the void.
    Reused(String),
}

impl Fault {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Absent(reason, _) => ["skipped", "deleted", "deleted", "void"][*reason as usize],
            Self::Duplicate => "duplicate",
            Self::OutOfOrder => "out_of_order",
            Self::WrongPeriod => "wrong_period",
            Self::Reused(_) => "reused",
        }
    }
}

pub struct Finding {
    pub numbers: RangeInclusive<Value>,
    pub fault: Fault,
    /// The IDs in the rows of the first and the last number. Where no row has those, the ID of a
    /// row nearby, or nothing.
    pub ids: [String; 2],
}

/// Reports each range of numbers that has a fault, from `start` to the highest number that a fact
/// names. `facts` must be sorted by number. If a row has a number below `start`, it begins there.
pub fn find<E>(
    start: Value,
    facts: impl Iterator<Item = (Value, Fact)>,
    report: impl FnMut(Finding) -> Result<(), E>,
) -> Result<(), E> {
    let (checked, nearest) = (start - 1, String::new());
    let mut pass = Pass { checked, nearest, explanations: vec![], unreported: None, report };
    let mut facts = facts.peekable();
    let mut latest_day = None;
    while let Some((number, fact)) = facts.next() {
        match fact {
            Fact::First => {}
            Fact::Explained(explanation) => {
                pass.report_absent_through(number - 1)?;
                pass.explanations.push(explanation);
            }
            Fact::LastIssued => pass.report_absent_through(number)?,
            Fact::Stored(first) => {
                let is_early = |row: &Stored| row.day.is_some() && row.day < latest_day;
                let (mut is_out_of_order, mut is_misdated) =
                    (is_early(&first), first.is_in_other_period);
                let (mut last_day, mut is_duplicate) = (first.day, false);
                while let Some((_, Fact::Stored(other))) =
                    facts.next_if(|(next, fact)| *next == number && matches!(fact, Fact::Stored(_)))
                {
                    is_out_of_order |= is_early(&other);
                    is_misdated |= other.is_in_other_period;
                    (last_day, is_duplicate) = (other.day, true);
                }
                latest_day = latest_day.max(last_day);
                pass.reach_row(number, first.id)?;
                let faults = [
                    is_duplicate.then_some(Fault::Duplicate),
                    is_out_of_order.then_some(Fault::OutOfOrder),
                    is_misdated.then_some(Fault::WrongPeriod),
                    pass.best_explanation()
                        .filter(|one| one.reason >= Reason::Deleted)
                        .map(|one| Fault::Reused(one.note.clone())),
                ];
                faults.into_iter().flatten().try_for_each(|one| pass.add(number..=number, one))?;
            }
        }
    }
    if let Some(last) = pass.explanations.iter().map(|explanation| explanation.last).max() {
        pass.report_absent_through(last)?;
    }
    pass.unreported.map_or(Ok(()), pass.report)
}

struct Pass<R> {
    /// Every number through this one has been found stored or reported absent.
    checked: Value,
    /// The ID of the last row so far.
    nearest: String,
    /// Those that begin by the next number, and may reach it.
    explanations: Vec<Explanation>,
    /// The latest finding, which the next one may extend.
    unreported: Option<Finding>,
    report: R,
}

impl<E, R: FnMut(Finding) -> Result<(), E>> Pass<R> {
    fn best_explanation(&self) -> Option<&Explanation> {
        self.explanations.iter().max_by_key(|one| (one.reason, &one.note))
    }

    /// Reports the absent numbers before that of a row.
    fn reach_row(&mut self, number: Value, id: String) -> Result<(), E> {
        if number <= self.checked {
            let note = format!("the counter began at {}", self.checked + 1);
            self.explanations.push(Explanation {
                last: self.checked,
                reason: Reason::Skipped,
                note,
            });
        }
        if self.nearest.is_empty() {
            self.nearest.clone_from(&id);
        }
        self.report_absent_through(number - 1)?;
        (self.checked, self.nearest) = (number, id);
        Ok(())
    }

    fn report_absent_through(&mut self, end: Value) -> Result<(), E> {
        loop {
            self.explanations.retain(|explanation| explanation.last > self.checked.min(end));
            if self.checked >= end {
                return Ok(());
            }
            let best = self.best_explanation();
            let last = best.map_or(end, |best| best.last.min(end));
            let fault =
                best.map_or(Fault::Missing, |one| Fault::Absent(one.reason, one.note.clone()));
            self.add(self.checked + 1..=last, fault)?;
            self.checked = last;
        }
    }

    fn add(&mut self, numbers: RangeInclusive<Value>, fault: Fault) -> Result<(), E> {
        if let Some(open) = &mut self.unreported
            && open.fault == fault
            && *open.numbers.end() == *numbers.start() - 1
        {
            open.numbers = *open.numbers.start()..=*numbers.end();
            open.ids[1].clone_from(&self.nearest);
            return Ok(());
        }
        let ids = [self.nearest.clone(), self.nearest.clone()];
        self.unreported.replace(Finding { numbers, fault, ids }).map_or(Ok(()), &mut self.report)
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
        let rows = Vec::from_iter(facts.iter().filter_map(|fact| match fact {
            (number, Fact::Stored(row)) => Some((*number, row)),
            _ => None,
        }));
        let first = rows.first().map_or(start, |(lowest, _)| start.min(*lowest));
        let end = facts.iter().map(reach).max().unwrap_or(-1);
        let mut found = vec![];
        for number in first..=end {
            let own = Vec::from_iter(rows.iter().filter(|row| row.0 == number).map(|row| row.1));
            let reasons = facts.iter().filter_map(|fact| match fact {
                (first, Fact::Explained(one)) if (*first..=one.last.0).contains(&number) => {
                    Some((one.reason, one.note.clone()))
                }
                _ => None,
            });
            let began = (Reason::Skipped, format!("the counter began at {start}"));
            let reason = reasons.chain((number < start).then_some(began)).max();
            let is_early = |row: &&Stored| {
                rows.iter().any(|(earlier, other)| *earlier < number && row.day < other.day)
            };
            let faults = match reason {
                Some((reason, note)) if own.is_empty() => vec![Some(Fault::Absent(reason, note))],
                None if own.is_empty() => vec![Some(Fault::Missing)],
                _ => vec![
                    (own.len() > 1).then_some(Fault::Duplicate),
                    own.iter().any(is_early).then_some(Fault::OutOfOrder),
                    own.iter().any(|row| row.is_in_other_period).then_some(Fault::WrongPeriod),
                    reason
                        .filter(|one| matches!(one.0, Reason::Deleted | Reason::Void))
                        .map(|one| Fault::Reused(one.1)),
                ],
            };
            found.extend(faults.into_iter().flatten().map(|fault| (number, fault)));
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
            let mut days = Vec::from_iter((0..rng.usize(..40)).map(|_| rng.i64(0..3)));
            days.sort_unstable();
            for day in days {
                let (day, is_in_other_period) = (Some(day), rng.u8(..9) == 0);
                let row = Stored { day, is_in_other_period, id: "ID".into() };
                facts.push((rng.i64(0..30), Fact::Stored(row)));
            }
            let start = rng.i64(0..10);
            facts.push((rng.i64(start..40), Fact::LastIssued));
            facts.sort_by_key(|(number, _)| *number);

            let mut found = vec![];
            let report = |Finding { numbers, fault, .. }| {
                found.push((numbers.start().0..=numbers.end().0, fault));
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
