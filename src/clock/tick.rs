//! The next-tick rule: IDs of one family rise, borrowing the next tick when one is full.

use crate::counter::shared::atomics::FAMILIES;
use crate::hash::mix;
use crate::time::{Duration, Instant};

/// Beyond this lead over the clock, no value is spent on randomness.
const CROWDED: i64 = 250;

/// Layouts that differ only in their epoch are one family, and share one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Twitter,
    Js,
    Sonyflake,
    Uuid,
}

/// The last ID of a family: its tick since 1970, then 16 bits for its counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct State(pub u64);

impl State {
    #[inline]
    pub fn new(tick: i64, counter: i64) -> Self {
        Self((tick << 16 | counter) as u64)
    }

    #[inline]
    pub fn tick(self) -> i64 {
        (self.0 >> 16) as i64
    }

    #[inline]
    pub fn counter(self) -> i64 {
        (self.0 & 0xffff) as i64
    }
}

impl Family {
    pub const ALL: [Self; FAMILIES] = [Self::Twitter, Self::Js, Self::Sonyflake, Self::Uuid];

    pub fn name(self) -> &'static str {
        ["twitter", "js", "sonyflake", "uuidv7"][self as usize]
    }

    #[inline]
    pub const fn tick_length(self) -> Duration {
        Duration::millis(if matches!(self, Self::Sonyflake) { 10 } else { 1 })
    }

    /// The number of the tick that holds `instant`. Before 1970, it rounds up.
    #[inline(always)]
    pub const fn tick_at(self, instant: Instant) -> i64 {
        instant.micros() / self.tick_length().micros()
    }

    /// The instant at which the tick of this number begins.
    #[inline(always)]
    pub fn start_of(self, tick: i64) -> Instant {
        Instant::EPOCH + tick * self.tick_length()
    }

    #[inline]
    pub const fn counter_bits(self) -> u32 {
        match self {
            Self::Twitter => 12,
            Self::Js | Self::Sonyflake => 8,
            Self::Uuid => 16,
        }
    }

    /// The state in which every ID up to `instant` is used.
    pub fn spent_through(self, instant: Instant) -> State {
        State::new(self.tick_at(instant), 0xffff)
    }

    /// The ID after `last`, when the clock shows the tick `now`.
    ///
    /// The counter begins each tick at a `random` value, as RFC 9562 advises for UUIDs. Two servers
    /// that were left with one node ID then seldom give the same snowflake. Its highest bit begins
    /// clear, so that at least half of the range remains. When ticks are scarce, a snowflake uses all.
    ///
    /// Twitter's layout ends in its counter, so people shard by it. Each step is therefore one or
    /// two, lest two tables that draw in turn get only the odd or only the even IDs. When ticks are
    /// scarce, a skip on every other one does that.
    #[inline]
    pub fn next(self, last: State, now: i64, random: impl FnOnce() -> u64) -> State {
        let is_crowded = last.tick() - now >= CROWDED;
        let scatters = self == Self::Twitter && !is_crowded;
        let counter = last.counter() + 1 + if scatters { mix(last.0) as i64 & 1 } else { 0 };
        if now <= last.tick() && counter >> self.counter_bits() == 0 {
            return State::new(last.tick(), counter);
        }
        let tick = now.max(last.tick() + 1);
        let first = match self {
            Self::Twitter if is_crowded => tick & 1,
            Self::Js | Self::Sonyflake if is_crowded => 0,
            _ => (random() >> (65 - self.counter_bits())) as i64,
        };
        State::new(tick, first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000_000;

    #[test]
    fn ids_rise_whatever_the_clock_does() {
        let mut rng = fastrand::Rng::with_seed(12);
        for family in Family::ALL {
            let (mut last, mut now) = (State(0), NOW);
            for _ in 0..500_000 {
                now += if rng.u32(..5_000) == 0 { rng.i64(-400..400) } else { 0 };
                let next = family.next(last, now, || rng.u64(..));
                assert!(next > last && next.counter() >> family.counter_bits() == 0);
                assert!(next.tick() >= now && next.tick() <= now.max(last.tick() + 1));
                last = next;
            }
        }
    }

    #[test]
    fn low_bits_are_uniform_for_two_tables_that_draw_in_turn() {
        // Ticks between pairs of draws: a quiet server, and one far ahead of its clock.
        for pause in [3, 0] {
            let mut counts = [[0; 1024]; 2];
            let (mut last, mut rng) = (State(0), fastrand::Rng::with_seed(3));
            for pair in 0..1024 * 1024 {
                for table in &mut counts {
                    last = Family::Twitter.next(last, NOW + pair * pause, || rng.u64(..));
                    table[last.counter() as usize % 1024] += 1;
                }
            }
            assert!(counts.as_flattened().iter().all(|count| (850..1200).contains(count)));
        }
    }
}
