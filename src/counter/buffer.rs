//! The double buffer: the segment in use, and the one fetched ahead.

use crate::number::{Position, Span};

/// What a caller needs of a refill: `count` consecutive positions, all of them above `after` and
/// none above `highest`.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub count: i64,
    pub after: Position,
    pub highest: Position,
}

impl Run {
    /// What `segid.reserve` asks for.
    pub fn within(count: i64, highest: Position) -> Self {
        Self { count, after: Position::BEFORE_ALL, highest }
    }

    /// Asks for a segment that reaches `position`, or lies beyond it.
    pub fn reaching(position: Position) -> Self {
        Self { count: 1, after: position - 1, highest: Position::MAX }
    }

    /// The position that the next segment of a counter must lie beyond, with or without a run.
    pub fn segment_after(run: Option<Self>, granted: Position) -> Position {
        run.map_or(granted, |run| run.after.max(granted))
    }

    /// The highest position after which the whole run still fits.
    pub fn latest_start(self) -> Position {
        self.highest - self.count
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    /// This is empty only if `spare` is too.
    current: Span,
    spare: Span,
}

impl Buffer {
    pub fn current(&self) -> Span {
        self.current
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_empty()
    }

    /// Both segments, the lower first. Either may be empty.
    pub fn segments(&self) -> [Span; 2] {
        [self.current, self.spare]
    }

    /// Adds a segment that lies above all others. With no room for it, the oldest is given up.
    pub fn push(&mut self, segment: Span) {
        let newest = if self.spare.is_empty() { &mut self.current } else { &mut self.spare };
        if newest.is_empty() {
            *newest = segment;
        } else if newest.last == segment.after {
            newest.last = segment.last;
        } else {
            *self = Self { current: *newest, spare: segment };
        }
    }

    /// Removes every position up to `position`.
    pub fn skip_through(&mut self, position: Position) {
        self.current = self.current.beyond(position);
        self.spare = self.spare.beyond(position);
        if self.current.is_empty() {
            self.current = std::mem::take(&mut self.spare);
        }
    }

    /// The segment that arrived last. It is empty if the buffer is.
    pub fn newest(&self) -> Span {
        if self.spare.is_empty() { self.current } else { self.spare }
    }

    /// Takes the lowest positions that make up the run, and gives up what lies below them.
    pub fn take_run(&mut self, wanted: Run) -> Option<Span> {
        let fits = |span: &Span| span.len() >= wanted.count && span.after <= wanted.latest_start();
        let segment = [self.current, self.spare].into_iter().find(fits)?;
        let run = Span { after: segment.after, last: segment.after + wanted.count };
        self.skip_through(run.last);
        Some(run)
    }
}
