//! The wrap rule: a cycling counter's stamp never goes back, and each lap begins on a later stamp
//! than the lap before ended on.
//!
//! A *lap* is one pass through the counter's values. A *stamp* is the local time that an ID shows,
//! cut to whole ticks. Within one stamp the counter is in one lap, so no value appears twice beside
//! that stamp.

use crate::generator::cycle::Cycle;
use crate::time::zone::Zone;
use crate::time::{Duration, Instant, LocalTime, Steady};

/// Which instants IDs may use. `clock/horizon.rs` keeps these bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Horizon {
    /// The instants up to this one must not be used. An earlier run of this server, another server
    /// or an evicted counter may have used them.
    pub spent: Instant,
    /// This bound has been written to the write-ahead log.
    pub recorded: Instant,
    /// This bound has also been flushed and, where a failover could lose it, replicated.
    pub durable: Instant,
}

impl Horizon {
    /// Whether an ID may show `instant`. An instant that is not ahead of the clock needs no flush,
    /// because after a crash IDs begin later than the start-up.
    #[inline]
    pub fn covers(self, instant: Instant, now: Instant) -> bool {
        instant <= self.durable || instant <= self.recorded.min(now)
    }
}

/// What the wrap rule needs to know about time for one draw.
#[derive(Clone, Copy)]
pub struct TimeContext<'a> {
    pub cycle: Cycle,
    pub zone: &'a dyn Zone,
    pub now: Instant,
    pub steady: Steady,
    pub max_drift: Duration,
    pub horizon: Horizon,
}

impl TimeContext<'_> {
    /// The stamp that the clock shows.
    pub fn stamp(&self) -> LocalTime {
        self.cycle.stamp(self.zone, self.now)
    }
}

/// What the caller must do before the next stamp can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    /// Sleep for `wait`, because the stamp is `ahead` of the clock by more than the drift allowed.
    Pace { wait: Duration, ahead: Duration },
    /// Make the horizon cover this instant.
    RaiseHorizon(Instant),
}

/// The stamp that a cycling counter is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wrap {
    pub stamp: LocalTime,
    /// When the clock first shows the stamp.
    pub instant: Instant,
    /// When the clock first shows the next stamp.
    pub until: Instant,
    /// The lap that the stamp belongs to. If that is unknown, no lap may use the stamp.
    pub lap: Option<i64>,
    /// When the counter moved to this stamp.
    taken_at: Option<Steady>,
    /// The latest instant that [`Self::skip_spent`] has been given.
    spent: Instant,
}

impl Wrap {
    /// Rules out every stamp that was in use up to the instant `spent`. Returns true if that rules
    /// out the current stamp.
    pub fn skip_spent(&mut self, spent: Instant, times: &TimeContext) -> bool {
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

    /// Moves to the stamp that goes with the values of `lap`.
    pub fn enter(&mut self, lap: i64, times: &TimeContext) -> Result<(), Delay> {
        let (shown, tick) = (times.stamp(), times.cycle.tick);
        let stamp = shown.max(if self.lap == Some(lap) { self.stamp } else { self.stamp + tick });
        if stamp == self.stamp {
            return Ok(());
        }
        let wait = self.taken_at.map_or(Duration::ZERO, |taken_at| taken_at + tick - times.steady);
        if stamp - shown > times.max_drift && wait > Duration::ZERO {
            return Err(Delay::Pace { wait, ahead: stamp - shown });
        }
        let next = self.at(stamp, times);
        if !times.horizon.covers(next.instant, times.now) {
            return Err(Delay::RaiseHorizon(next.instant));
        }
        *self = Self { lap: Some(lap), taken_at: Some(times.steady), ..next };
        Ok(())
    }

    fn at(&self, stamp: LocalTime, times: &TimeContext) -> Self {
        let instant = times.zone.first_reaches(stamp);
        let until = times.zone.first_reaches(stamp + times.cycle.tick);
        Self { stamp, instant, until, ..*self }
    }
}
