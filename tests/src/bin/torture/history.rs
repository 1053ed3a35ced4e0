//! What befell each server and when.

use std::sync::Mutex;
use std::time::Instant;

use crate::kinds::Kind;
use crate::sites::DATABASES;

/// The circumstances of a draw.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub site: &'static str,
    pub database: &'static str,
    pub kind: &'static Kind,
    /// Differs between two connections if the server restarted, or was replaced, between them.
    pub life: i32,
    pub began: Instant,
    pub ended: Instant,
    /// Whether the server acknowledged the commit of a row written after the draw.
    pub committed: bool,
    /// Whether the transaction had locked the catalog, or its server had no slot for a worker.
    pub must_fall_back: bool,
}

impl Origin {
    /// A change to a site's first database that has just committed.
    pub fn committed(site: &'static str, kind: &'static Kind, began: Instant) -> Self {
        let (database, ended) = (DATABASES[0], Instant::now());
        Self { site, database, kind, life: 0, began, ended, committed: true, must_fall_back: false }
    }
}

/// Readings of a server's clock are in milliseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Any fault at all.
    Fault(&'static str),
    /// A shutdown or a crash.
    WentDown,
    /// The clock was set back while the server lay crashed.
    ClockSetBackAfterCrash { from: i64, to: i64 },
    /// A standby took over, and clients connected before each of its databases had drawn.
    /// `max_drift` is its setting, in milliseconds.
    PromotedWithoutDraws { clock: i64, max_drift: i64 },
    /// Requests to the hub are meant to fail with this SQLSTATE.
    Refusal(&'static str),
}

struct Span {
    site: &'static str,
    event: Event,
    start: Instant,
    end: Option<Instant>,
}

#[derive(Default)]
pub struct History(Mutex<Vec<Span>>);

impl History {
    /// Notes that `event` happens at some time while `work` runs.
    pub fn during<T>(&self, site: &'static str, event: Event, work: impl FnOnce() -> T) -> T {
        let index = {
            let mut spans = self.0.lock().unwrap();
            spans.push(Span { site, event, start: Instant::now(), end: None });
            spans.len() - 1
        };
        let result = work();
        self.0.lock().unwrap()[index].end = Some(Instant::now());
        result
    }

    /// Whether an event that `matches` may have happened at `site` between two instants.
    pub fn saw(
        &self,
        site: &str,
        from: Instant,
        to: Instant,
        matches: impl Fn(Event) -> bool,
    ) -> bool {
        let overlaps = |span: &Span| span.start <= to && span.end.is_none_or(|end| end >= from);
        let spans = self.0.lock().unwrap();
        spans.iter().any(|span| span.site == site && matches(span.event) && overlaps(span))
    }

    /// The latest faults, a line each.
    pub fn latest(&self, count: usize) -> Vec<String> {
        let spans = self.0.lock().unwrap();
        let describe = |span: &Span| match span.event {
            Event::Fault(name) => {
                Some(format!("{:5.1?} ago: {name} on {}", span.start.elapsed(), span.site))
            }
            _ => None,
        };
        spans.iter().rev().filter_map(describe).take(count).collect()
    }
}
