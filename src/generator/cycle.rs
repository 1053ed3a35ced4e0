//! The laps of a counter that comes round again.

use std::ops::RangeInclusive;

use crate::number::{Position, Value};
use crate::time::zone::Zone;
use crate::time::{Duration, Instant, LocalTime};

/// How the positions of a cycling counter fall into laps.
#[derive(Clone, Copy, Debug)]
pub struct Cycle {
    start: Value,
    size: i64,
    /// The time from one stamp to the next.
    pub tick: Duration,
}

impl Cycle {
    pub fn new(range: RangeInclusive<Value>, tick: Duration) -> Self {
        Self { start: *range.start(), size: *range.end() - *range.start() + 1, tick }
    }

    /// The number of the lap that holds `position`. The first lap is 0.
    pub fn lap(self, position: Position) -> i64 {
        (position - self.start.position()) / self.size
    }

    /// The value that an ID shows at `position`.
    pub fn value_at(self, position: Position) -> Value {
        self.start + (position - self.start.position()) % self.size
    }

    pub fn last_of(self, lap: i64) -> Position {
        (self.start.position() + lap * self.size).saturating_add(self.size - 1)
    }

    /// The stamp that the clock shows at an instant.
    pub fn stamp(self, zone: &dyn Zone, instant: Instant) -> LocalTime {
        zone.high_water(instant).round_down(self.tick)
    }
}
