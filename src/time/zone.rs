//! Local time as a value that never goes back, and its inverse.

use super::calendar::{DAY, SECOND};

/// Longer than any offset and any repeated stretch; shorter than the time between two changes.
const REACH: i64 = 2 * DAY;

pub trait Zone {
    /// What to add to `instant` to get local time.
    fn offset(&self, instant: i64) -> i64;

    fn local(&self, instant: i64) -> i64 {
        instant + self.offset(instant)
    }

    /// The highest local time reached by `instant`. It stands still through a repeated hour.
    fn high_water(&self, instant: i64) -> i64 {
        let (before, now) = (self.offset(instant - REACH), self.offset(instant));
        if before <= now {
            return instant + now;
        }
        let change = first_change(self, instant - REACH, instant);
        (instant + now).max(change + before - 1)
    }

    /// The first instant at which local time is `local` or later.
    fn first_reaches(&self, local: i64) -> i64 {
        let (before, after) = (self.offset(local - REACH), self.offset(local + REACH));
        if before == after {
            return local - before;
        }
        let change = first_change(self, local - REACH, local + REACH);
        if local - before < change { local - before } else { change.max(local - after) }
    }
}

/// The instant after `from` at which the offset changes. It must have changed by `to`.
fn first_change(zone: &(impl Zone + ?Sized), from: i64, to: i64) -> i64 {
    let old = zone.offset(from);
    let (mut low, mut high) = (from.div_euclid(SECOND), to.div_euclid(SECOND));
    while high - low > 1 {
        let middle = low.midpoint(high);
        if zone.offset(middle * SECOND) == old {
            low = middle;
        } else {
            high = middle;
        }
    }
    high * SECOND
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const HOUR: i64 = 3600 * SECOND;
    pub const CHANGE: i64 = 1_800_000_000 * SECOND;

    /// A zone whose offset changes once, at [`CHANGE`].
    pub struct Shift(pub i64, pub i64);

    impl Zone for Shift {
        fn offset(&self, instant: i64) -> i64 {
            if instant < CHANGE { self.0 } else { self.1 }
        }
    }

    #[test]
    fn high_water_stands_still_through_a_repeated_hour() {
        let zone = Shift(2 * HOUR, HOUR);
        let top = CHANGE + 2 * HOUR - 1;
        assert_eq!(zone.high_water(CHANGE - 1), top);
        assert_eq!(zone.high_water(CHANGE + HOUR / 2), top);
        assert_eq!(zone.high_water(CHANGE + HOUR), top + 1);
    }

    #[test]
    fn first_reaches_is_the_inverse_of_high_water() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let before = rng.i64(-48..56) * HOUR / 4;
            let zone = Shift(before, before + rng.i64(-4..=4) * HOUR / 2);
            let local = CHANGE + before + rng.i64(-12..12) * HOUR / 4 + rng.i64(-1..=1);
            let instant = zone.first_reaches(local);
            assert!(zone.high_water(instant) >= local);
            assert!(zone.high_water(instant - 1) < local);
        }
    }
}
