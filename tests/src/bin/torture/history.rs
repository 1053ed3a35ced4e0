//! What befell each server and when, and so which of the documented limits can apply to a draw.

use std::sync::Mutex;
use std::time::Instant;

/// The circumstances of a draw.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub site: &'static str,
    /// Differs between two connections if the server restarted, or was replaced, between them.
    pub life: i32,
    pub began: Instant,
    pub ended: Instant,
    /// Whether the server acknowledged the commit of a row written after the draw.
    pub committed: bool,
    /// Whether the transaction had locked the catalog, which sends it to the fallback.
    pub held_lock: bool,
    /// Whether only the horizon keeps these IDs from coming back.
    pub is_timed: bool,
}

impl Origin {
    /// A change that has just committed, to which no limit applies.
    pub fn committed(site: &'static str, began: Instant) -> Self {
        let ended = Instant::now();
        Self { site, life: 0, began, ended, committed: true, held_lock: false, is_timed: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Any fault at all.
    Fault(&'static str),
    Shutdown,
    Crash,
    /// A crash after which a synchronous standby took over.
    Failover,
    ClockSetBack,
    NoWorkers,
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
    pub fn saw(&self, site: &str, from: Instant, to: Instant, matches: fn(Event) -> bool) -> bool {
        let overlaps = |span: &Span| span.start <= to && span.end.is_none_or(|end| end >= from);
        let spans = self.0.lock().unwrap();
        spans.iter().any(|span| span.site == site && matches(span.event) && overlaps(span))
    }

    pub fn may_fall_back(&self, draw: &Origin) -> bool {
        draw.held_lock || self.saw(draw.site, draw.began, draw.ended, |e| e == Event::NoWorkers)
    }

    /// Whether a limit of the guarantees lets the server forget the earlier draw by the later one.
    ///
    /// It must never have committed, and its server must have gone down since. Besides that, it
    /// came from the fallback, or its horizon was lost: in a failover, or in a crash that
    /// coincided with a clock set back.
    pub fn excuses(&self, earlier: &Origin, later: &Origin) -> bool {
        let saw = |matches| self.saw(earlier.site, earlier.began, later.ended, matches);
        let lost_horizon = || {
            saw(|e| e == Event::Failover)
                || saw(|e| e == Event::Crash) && saw(|e| e == Event::ClockSetBack)
        };
        let went_down = |e| matches!(e, Event::Shutdown | Event::Crash | Event::Failover);
        !earlier.committed
            && (earlier.site != later.site || earlier.life != later.life)
            && (earlier.is_timed && earlier.site == later.site && lost_horizon()
                || self.may_fall_back(earlier) && saw(went_down))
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
