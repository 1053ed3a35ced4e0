//! Where the counters stand after an alteration that replaces them.

use std::collections::BTreeMap;

use super::alter::Change;
use super::compiled::Generator;
use crate::number::Position;
use crate::time::calendar::Date;

/// For each period, the last position that the counters of one scope have used.
pub type Counts = BTreeMap<Option<Date>, Position>;

impl Generator {
    /// The counts with which `new` goes on. `today` is the date in the zone of each generator.
    pub fn carry(
        &self,
        new: &Generator,
        change: Change,
        counts: &Counts,
        today: [Date; 2],
    ) -> Counts {
        let mut carried = Counts::new();
        let mut raise = |period, position: Position| {
            let count = carried.entry(period).or_insert(position);
            *count = position.max(*count);
        };
        for (&period, &position) in counts {
            match (change, period) {
                // A period is no longer than the new ones, so it overlaps at most two of them.
                (Change::LongerReset, Some(first)) => {
                    let dates = (first.unix_days()..).map_while(Date::from_unix_days);
                    let last = dates.take_while(|&date| self.period(date) == period).last();
                    for date in [first, last.unwrap_or(first)] {
                        raise(new.period(date), position);
                    }
                }
                (Change::NewSeries { restarts: false }, _)
                    if period == self.period(today[0]) && position > self.before_start() =>
                {
                    raise(new.period(today[1]), self.value_at(position).position());
                }
                _ => {}
            }
        }
        carried
    }
}
