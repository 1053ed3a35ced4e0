//! The wrap rule: a cycling counter's stamp never goes back, and each lap begins on a later stamp
//! than the lap before ended on.
//!
//! A stamp is a local time, cut to whole ticks. Within one stamp the counter is in one lap, so no
//! value appears twice beside it.

use std::ops::RangeInclusive;

use crate::shareable::Shareable;
use crate::time::zone::Zone;

#[derive(Clone, Copy, Debug)]
pub struct Cycle {
    start: i64,
    size: i64,
    pub tick: i64,
}

impl Cycle {
    pub fn new(range: RangeInclusive<i64>, tick: i64) -> Self {
        Self { start: *range.start(), size: range.end() - range.start() + 1, tick }
    }

    pub fn lap(self, position: i64) -> i64 {
        (position - self.start) / self.size
    }

    /// What to subtract from a position in `lap` to get the value shown.
    pub fn shift(self, lap: i64) -> i64 {
        lap * self.size
    }

    pub fn last_of(self, lap: i64) -> i64 {
        (self.start + self.shift(lap)).saturating_add(self.size - 1)
    }

    fn stamp(self, zone: &dyn Zone, instant: i64) -> i64 {
        zone.high_water(instant).div_euclid(self.tick) * self.tick
    }
}

/// How far instants may be used, in microseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Shareable)]
pub struct Horizon {
    /// What an earlier run, or another server, may have used.
    pub spent: i64,
    /// Written to the log.
    pub recorded: i64,
    /// Written and flushed, and where a failover could lose it, replicated.
    pub durable: i64,
}

impl Horizon {
    /// An instant that is not ahead of the clock needs no flush: after a crash, IDs begin later
    /// than the start-up.
    #[inline]
    pub fn covers(self, instant: i64, now: i64) -> bool {
        instant <= self.durable || instant <= self.recorded.min(now)
    }
}

/// What the rule needs to know of time.
#[derive(Clone, Copy)]
pub struct TimeContext<'a> {
    pub cycle: Cycle,
    pub zone: &'a dyn Zone,
    pub now: i64,
    /// A clock that is never set.
    pub steady: i64,
    pub max_drift: i64,
    pub horizon: Horizon,
}

impl TimeContext<'_> {
    /// The stamp that the clock shows.
    pub fn stamp(&self) -> i64 {
        self.cycle.stamp(self.zone, self.now)
    }
}

/// Why a stamp cannot be used yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    /// It is `ahead` of the clock by more than the drift allowed: wait this long.
    Pace { wait: i64, ahead: i64 },
    /// The horizon must first cover this instant.
    RaiseHorizon(i64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Shareable)]
pub struct Wrap {
    pub stamp: i64,
    /// When the clock first shows the stamp, and the next one.
    pub instant: i64,
    pub until: i64,
    /// The lap that the stamp belongs to. `None` if unknown: then no lap may use it.
    pub lap: Option<i64>,
    /// When the stamp was taken, on the steady clock.
    taken_at: Option<i64>,
    /// The highest spent that was taken into account.
    spent: i64,
}

impl Wrap {
    /// Rules out every stamp that was in use up to `spent`. Returns whether that is news.
    pub fn respect(&mut self, spent: i64, times: &TimeContext) -> bool {
        if spent <= self.spent {
            return false;
        }
        self.spent = spent;
        let stamp = times.cycle.stamp(times.zone, spent);
        if stamp < self.stamp {
            return false;
        }
        *self = Self { lap: None, ..self.at(stamp, times) };
        true
    }

    /// Moves to the stamp for values of `lap`.
    pub fn enter(&mut self, lap: i64, times: &TimeContext) -> Result<(), Delay> {
        let (shown, tick) = (times.stamp(), times.cycle.tick);
        let stamp = shown.max(self.stamp + if self.lap == Some(lap) { 0 } else { tick });
        if stamp == self.stamp {
            return Ok(());
        }
        let wait = self.taken_at.map_or(0, |taken_at| taken_at + tick - times.steady);
        if stamp - shown > times.max_drift && wait > 0 {
            return Err(Delay::Pace { wait, ahead: stamp - shown });
        }
        let next = self.at(stamp, times);
        if !times.horizon.covers(next.instant, times.now) {
            return Err(Delay::RaiseHorizon(next.instant));
        }
        *self = Self { lap: Some(lap), taken_at: Some(times.steady), ..next };
        Ok(())
    }

    fn at(&self, stamp: i64, times: &TimeContext) -> Self {
        let [instant, until] = [0, times.cycle.tick].map(|t| times.zone.first_reaches(stamp + t));
        Self { stamp, instant, until, ..*self }
    }
}
