//! Turning an instant into a local time that never goes back, and the reverse.

use super::units::{Duration, Instant, LocalTime, MICROSECOND, SECOND};

/// Two days are longer than any offset and any stretch of local time that is repeated. They are
/// shorter than the time between two changes of an offset.
const REACH: Duration = Duration::seconds(2 * 86_400);

pub trait Zone {
    /// How far local time is ahead of UTC at `instant`.
    fn offset(&self, instant: Instant) -> Duration;

    fn local(&self, instant: Instant) -> LocalTime {
        instant.to_local(self.offset(instant))
    }

    /// The highest local time reached by `instant`. It stands still through a repeated hour.
    fn high_water(&self, instant: Instant) -> LocalTime {
        let (before, now) = (self.offset(instant - REACH), self.offset(instant));
        if before <= now {
            return instant.to_local(now);
        }
        let change = first_change(self, instant - REACH, instant);
        instant.to_local(now).max(change.to_local(before) - MICROSECOND)
    }

    /// The first instant at which local time is `local` or later.
    fn first_reaches(&self, local: LocalTime) -> Instant {
        let in_utc = local.to_instant(Duration::ZERO);
        let (before, after) = (self.offset(in_utc - REACH), self.offset(in_utc + REACH));
        let unchanged = local.to_instant(before);
        if before == after {
            return unchanged;
        }
        let change = first_change(self, in_utc - REACH, in_utc + REACH);
        if unchanged < change { unchanged } else { change.max(local.to_instant(after)) }
    }
}

/// The instant after `from` at which the offset changes. It must have changed by `to`.
fn first_change(zone: &(impl Zone + ?Sized), from: Instant, to: Instant) -> Instant {
    let old = zone.offset(from);
    let (mut low, mut high) = (from.round_down(SECOND), to.round_down(SECOND));
    while high - low > SECOND {
        let middle = low + (high - low) / SECOND / 2 * SECOND;
        if zone.offset(middle) == old {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::time::units::{HOUR, MINUTE};

    pub const CHANGE: Instant = Instant::from_micros(1_800_000_000_000_000);

    /// A zone whose offset changes once, at [`CHANGE`].
    pub struct Shift(pub Duration, pub Duration);

    impl Zone for Shift {
        fn offset(&self, instant: Instant) -> Duration {
            if instant < CHANGE { self.0 } else { self.1 }
        }
    }

    #[test]
    fn high_water_stands_still_through_a_repeated_hour() {
        let zone = Shift(2 * HOUR, HOUR);
        let top = CHANGE.to_local(2 * HOUR) - MICROSECOND;
        assert_eq!(zone.high_water(CHANGE - MICROSECOND), top);
        assert_eq!(zone.high_water(CHANGE + 30 * MINUTE), top);
        assert_eq!(zone.high_water(CHANGE + HOUR), top + MICROSECOND);
    }

    #[test]
    fn first_reaches_is_the_inverse_of_high_water() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let before = rng.i64(-48..56) * 15 * MINUTE;
            let zone = Shift(before, before + rng.i64(-4..=4) * 30 * MINUTE);
            let local = CHANGE.to_local(before)
                + rng.i64(-12..12) * 15 * MINUTE
                + rng.i64(-1..=1) * MICROSECOND;
            let instant = zone.first_reaches(local);
            assert!(zone.high_water(instant) >= local);
            assert!(zone.high_water(instant - MICROSECOND) < local);
        }
    }
}
