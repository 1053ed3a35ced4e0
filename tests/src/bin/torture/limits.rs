//! The limits in `docs/guarantees.md` that allow a repeat, and the evidence that each one needs.

use crate::history::{Event, History, Origin};
use crate::kinds::Source;

/// How far ahead of its clock a promoted standby begins. Both are in milliseconds.
fn lead_after_promotion(max_drift: i64) -> i64 {
    (max_drift + 2000).max(7000)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    CrashAndClock,
    SnowflakesAcrossDatabases,
}

impl Limit {
    pub const ALL: [Self; 2] = [Self::CrashAndClock, Self::SnowflakesAcrossDatabases];

    pub fn name(self) -> &'static str {
        match self {
            Self::CrashAndClock => "crash and clock",
            Self::SnowflakesAcrossDatabases => "snowflakes across databases",
        }
    }

    /// The limit that lets a server forget `ids` of the earlier draw by the time of the later one.
    pub fn find(history: &History, [earlier, later]: [&Origin; 2], ids: [u128; 2]) -> Option<Self> {
        if earlier.site != later.site || earlier.life == later.life {
            return None;
        }
        let applies = |limit: Self, event| {
            ids.iter().all(|&id| limit.applies(event, earlier, later, earlier.kind.instant(id)))
        };
        Self::ALL.into_iter().find(|&limit| {
            history.saw(earlier.site, earlier.began, later.ended, |event| applies(limit, event))
        })
    }

    /// `instant` is the time that the ID shows, if it shows one.
    fn applies(self, event: Event, earlier: &Origin, later: &Origin, instant: Option<i64>) -> bool {
        match (self, event) {
            // The server came back before the ID's time. An ID that was ahead of the old clock has
            // no excuse, since its horizon was flushed.
            (Self::CrashAndClock, Event::ClockSetBackAfterCrash { from, to }) => {
                !earlier.committed && instant.is_some_and(|instant| (to..=from).contains(&instant))
            }
            (Self::SnowflakesAcrossDatabases, Event::PromotedWithoutDraws { clock, max_drift }) => {
                let beginning = clock + lead_after_promotion(max_drift);
                earlier.kind.source == Source::Clock
                    && earlier.database != later.database
                    && instant.is_some_and(|instant| instant > beginning)
            }
            _ => false,
        }
    }
}
