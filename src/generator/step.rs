//! How large the next segment is.

use crate::time::Duration;

/// A segment that lasts less than this was too small.
const BRIEF: Duration = Duration::seconds(4);
/// The step halves for each such stretch that a segment lasts.
const LONG: Duration = Duration::seconds(60);
/// The largest step lasts about a quarter of a second at the fastest rate of drawing.
const LARGEST: i64 = 1 << 22;

#[derive(Clone, Copy, Debug)]
pub struct Sizing {
    pub least: i64,
    /// How many values the padding holds, for a counter that can run out of them.
    pub width: Option<i64>,
}

impl Sizing {
    /// A restart loses the buffered values, so a step stays within 1 % of the width.
    pub fn bound(self, step: i64) -> i64 {
        let most = self.width.map_or(LARGEST, |width| (width / 100).min(LARGEST));
        step.min(most).max(self.least)
    }

    /// The next step, given the last one and how long its segment lasted.
    pub fn next(self, step: i64, lasted: Duration) -> i64 {
        self.bound(if lasted < BRIEF { step * 2 } else { step >> (lasted / LONG).min(62) })
    }
}
