//! The state of one shared counter. Every method needs the shared lock.
//!
//! Two facts keep values unique and rising. A position enters the buffer only if it is above all
//! that entered before. And it leaves only through the gate's single window, lowest first.

use super::buffer::{Buffer, Run};
use super::evicted::{EvictedCounter, Unused};
use super::gate::{Gate, WIDEST, Word};
use super::wrap::{Delay, TimeContext, Wrap};
use crate::catalog::segments::{Grant, RowHash};
use crate::generator::step::Sizing;
use crate::number::{Position, Span, Value};
use crate::pg::transaction::Owner;
use crate::time::{Instant, LocalTime};

/// A backend's copy of the open window, with which it draws without the lock.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    serial: u64,
    last: Value,
    /// The position of the value `last`.
    pub last_position: Position,
    pub discards: u64,
    /// Its values may be used only while this transaction is the current one.
    pub owner: Option<Owner>,
    /// For a cycling counter, the stamp that goes with these values.
    pub stamp: LocalTime,
    /// For a cycling counter, the instant at which the clock passes the stamp.
    pub until: Instant,
}

impl Window {
    /// Takes up to `most` values.
    #[inline]
    pub fn take(&self, gate: &Gate<impl Word>, most: i64) -> Option<Span<Value>> {
        let left = gate.take(self.serial, most)?;
        let after = self.last - left;
        Some(Span { after, last: after + left.min(most) })
    }
}

/// Why a draw got no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// The buffer has nothing that the caller may use.
    Empty,
    Delay(Delay),
}

#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// This still holds what the open window has given out. `close` removes that.
    buffer: Buffer,
    window: Option<Window>,
    /// Positions that a shutdown saved, until a bump confirms them. Meanwhile the buffer is empty.
    saved: Buffer,
    /// The row as the last bump left it.
    row_hash: Option<RowHash>,
    /// After the fallback, the only transaction that may draw from the buffer.
    owner: Option<Owner>,
    /// The highest position that ever entered the buffer.
    granted: Position,
    /// Drawing this position asks for the next segment.
    prefetch_at: Option<Position>,
    wants_refill: bool,
    step: i64,
    /// When the last segment arrived. If none has, it is so long ago that the step is the least.
    refilled_at: Instant,
    wrap: Wrap,
    /// An instant that this counter's stamps may have reached before it was loaded.
    spent: Instant,
    pub refills: i64,
    pub waits: i64,
}

impl Counter {
    pub fn load(evicted: EvictedCounter) -> Self {
        let new = Self {
            buffer: Buffer::default(),
            window: None,
            saved: Buffer::default(),
            row_hash: None,
            owner: None,
            granted: Position::BEFORE_ALL,
            prefetch_at: None,
            wants_refill: false,
            step: 0,
            refilled_at: Instant::EPOCH,
            wrap: Wrap::default(),
            spent: evicted.spent,
            refills: 0,
            waits: 0,
        };
        match evicted.unused {
            Unused::Reserved { buffer, .. } if buffer.is_empty() => new,
            Unused::Reserved { buffer, row_hash, prefetch_margin } => {
                let granted = buffer.newest().last;
                let prefetch_at = prefetch_margin.map(|margin| granted - i64::from(margin));
                Self { buffer, row_hash, granted, prefetch_at, ..new }
            }
            Unused::Saved { buffer, row_hash } => {
                Self { saved: buffer, row_hash: Some(row_hash), ..new }
            }
        }
    }

    /// Closes the window first, so that no backend can draw a position that is in the result.
    pub fn evicted(&mut self, gate: &Gate<impl Word>) -> EvictedCounter {
        self.close(gate);
        let margin = |at: Position| u16::try_from(self.granted - at).unwrap_or(u16::MAX);
        let unused = match (self.owner, self.saved_row_hash()) {
            (Some(_), _) => Unused::default(),
            (None, Some(row_hash)) => Unused::Saved { buffer: self.saved, row_hash },
            (None, None) => Unused::Reserved {
                buffer: self.buffer,
                row_hash: self.row_hash,
                prefetch_margin: self.prefetch_at.map(margin),
            },
        };
        EvictedCounter { unused, spent: self.spent() }
    }

    /// Sets the buffered positions aside for a shutdown. Returns what can be written to a file.
    pub fn save(&mut self, gate: &Gate<impl Word>) -> Option<Unused> {
        if let Unused::Reserved { buffer, row_hash, .. } = self.evicted(gate).unused {
            row_hash.filter(|_| !buffer.is_empty())?;
            self.discard(gate);
            (self.saved, self.granted) = (buffer, Position::BEFORE_ALL);
        }
        Some(self.evicted(gate).unused)
    }

    /// The hash that the row must have for the saved positions to count, if there are any.
    pub fn saved_row_hash(&self) -> Option<RowHash> {
        self.row_hash.filter(|_| !self.saved.is_empty())
    }

    /// The first of the saved positions.
    pub fn next_saved(&self) -> Option<Position> {
        self.saved_row_hash().map(|_| self.saved.current().after + 1)
    }

    /// Takes note of an update of the row that left the unused positions as they were.
    pub fn follow_row(&mut self, found: Option<RowHash>, left: Option<RowHash>) {
        if found.is_some() && self.row_hash == found {
            self.row_hash = left;
        }
    }

    /// After the fallback, the only transaction that may draw from the buffer.
    pub fn owner(&self) -> Option<Owner> {
        self.owner
    }

    fn spent(&self) -> Instant {
        self.wrap.instant.max(self.spent)
    }

    /// Every bump must start beyond this position. Only the catalog knows what became of a bump by
    /// the fallback, so that does not count.
    pub fn granted(&self) -> Position {
        if self.owner.is_some() { Position::BEFORE_ALL } else { self.granted }
    }

    /// The position that the next draw gets, if it is buffered.
    pub fn next(
        &self,
        gate: &Gate<impl Word>,
        is_mine: impl Fn(Owner) -> bool,
    ) -> Option<Position> {
        let current = self.undrawn(gate).current();
        (!current.is_empty() && self.owner.is_none_or(is_mine)).then(|| current.after + 1)
    }

    /// The highest position after which a new segment still makes room for `run`. A segment that
    /// continues the buffered values needs to hold only the rest of the run.
    pub fn latest_start(&self, gate: &Gate<impl Word>, run: Run) -> Position {
        let newest = self.undrawn(gate).newest();
        let can_continue =
            self.owner.is_none() && !newest.is_empty() && newest.after <= run.latest_start();
        if can_continue { run.latest_start().max(newest.last) } else { run.latest_start() }
    }

    /// The buffer without what the open window has given out.
    fn undrawn(&self, gate: &Gate<impl Word>) -> Buffer {
        let mut buffer = self.buffer;
        buffer.skip_through(
            self.window.map_or(Position::BEFORE_ALL, |window| window.last_position - gate.left()),
        );
        buffer
    }

    /// The current stamp. It is the start of 1970 if the counter has never had one.
    pub fn stamp(&self) -> LocalTime {
        self.wrap.stamp
    }

    /// Takes up to `most` values, and returns the window that may have more.
    pub fn draw(
        &mut self,
        gate: &Gate<impl Word>,
        most: i64,
        times: Option<&TimeContext>,
        is_mine: impl Fn(Owner) -> bool,
    ) -> Result<(Span<Value>, Window), NoValue> {
        if !self.owner.is_none_or(is_mine) {
            return Err(NoValue::Empty);
        }
        if let Some(times) = times
            && (self.wrap.skip_spent(self.spent.max(times.horizon.spent), times)
                || times.now >= self.wrap.until)
        {
            self.close(gate);
        }
        loop {
            let taken = self.window.and_then(|window| Some((window.take(gate, most)?, window)));
            match taken {
                Some(taken) => return Ok(taken),
                None => self.open(gate, times)?,
            }
        }
    }

    /// Takes a run of consecutive positions, if the buffer has room for it.
    pub fn reserve(
        &mut self,
        gate: &Gate<impl Word>,
        wanted: Run,
        is_mine: impl Fn(Owner) -> bool,
    ) -> Option<Span> {
        if !self.owner.is_none_or(is_mine) {
            return None;
        }
        self.close(gate);
        let run = self.buffer.take_run(wanted)?;
        self.notice_use(run.last);
        Some(run)
    }

    /// Whether a segment has become 70 % used since this was last asked.
    pub fn wants_refill(&mut self) -> bool {
        std::mem::take(&mut self.wants_refill)
    }

    /// The step for the next committed segment.
    pub fn next_step(&self, sizing: Sizing, now: Instant) -> i64 {
        sizing.next(self.step, now - self.refilled_at)
    }

    /// The step for the caller's own bump. What it does not use is lost when its transaction
    /// ends, so each transaction starts from one.
    pub fn next_fallback_step(&self, sizing: Sizing, is_mine: impl Fn(Owner) -> bool) -> i64 {
        if self.owner.is_some_and(is_mine) {
            (self.step * 2).min(sizing.bound(i64::MAX))
        } else {
            1
        }
    }

    /// Adds a committed segment, unless the counter has discarded values since it was asked for.
    pub fn publish(
        &mut self,
        gate: &Gate<impl Word>,
        discards: u64,
        grant: Grant,
        step: i64,
        now: Instant,
    ) {
        if discards != gate.discards() {
            return;
        }
        let is_confirmed = grant.found.is_some() && grant.found == self.saved_row_hash();
        let saved = std::mem::take(&mut self.saved).segments();
        for segment in saved.into_iter().filter(|_| is_confirmed).chain([grant.segment]) {
            self.add(gate, segment.beyond(self.granted()), grant.left, step, now);
        }
    }

    fn add(
        &mut self,
        gate: &Gate<impl Word>,
        segment: Span,
        row_hash: Option<RowHash>,
        step: i64,
        now: Instant,
    ) {
        if segment.is_empty() {
            return;
        }
        if self.owner.is_some() {
            self.discard(gate);
        }
        self.close(gate);
        self.buffer.push(segment);
        (self.granted, self.row_hash) = (segment.last, row_hash);
        (self.step, self.refilled_at) = (step, now);
        self.prefetch_at = Some(segment.last - segment.len().min(step) * 3 / 10);
        self.wants_refill = false;
        self.refills += 1;
    }

    /// Puts a segment that `owner` won, and has not committed, in place of all others.
    pub fn grant_fallback(&mut self, gate: &Gate<impl Word>, won: Span, step: i64, owner: Owner) {
        let segment = won.beyond(self.granted());
        if segment.is_empty() {
            return;
        }
        self.discard(gate);
        self.buffer.push(segment);
        (self.granted, self.step, self.owner) = (segment.last, step, Some(owner));
        self.refills += 1;
    }

    /// Gives up every position through `past`: buffered, cached by a backend, or on its way here.
    pub fn skip_through(&mut self, gate: &Gate<impl Word>, past: Position) {
        self.close(gate);
        gate.count_discard();
        self.buffer.skip_through(past);
        self.saved.skip_through(past);
    }

    /// Whether the catalog's row has reached `position` for good, or in the caller's transaction.
    pub fn has_reserved(&self, position: Position, is_mine: impl Fn(Owner) -> bool) -> bool {
        self.granted >= position && self.owner.is_none_or(is_mine)
    }

    /// Gives up the buffered positions through `past`, which [`Self::has_reserved`]. A segment on
    /// its way lies beyond them, and so is still welcome.
    pub fn pass_over(&mut self, gate: &Gate<impl Word>, past: Position) {
        if self.undrawn(gate).current().after < past {
            self.close(gate);
            self.buffer.skip_through(past);
            self.notice_use(past);
        }
    }

    /// Gives up every position.
    pub fn discard(&mut self, gate: &Gate<impl Word>) {
        self.skip_through(gate, Position::MAX);
        self.granted = self.granted();
        (self.owner, self.prefetch_at, self.refilled_at) = (None, None, Instant::EPOCH);
        self.wants_refill = false;
    }

    /// Starts afresh, and returns the last position that anyone may have used. The unused ones
    /// can be taken back only if nobody else has reserved any beyond them.
    pub fn withdraw(
        &mut self,
        gate: &Gate<impl Word>,
        max_id: Position,
        row: Option<RowHash>,
    ) -> Position {
        self.close(gate);
        let is_saved = row.is_some() && self.saved_row_hash() == row;
        let unused = if is_saved { self.saved } else { self.buffer }.newest();
        let is_last = self.owner.is_none() && !unused.is_empty() && unused.last == max_id;
        self.restart(gate);
        if is_last { unused.after } else { max_id }
    }

    /// Starts afresh from whatever the catalog's row says next.
    pub fn restart(&mut self, gate: &Gate<impl Word>) {
        self.discard(gate);
        (self.wrap.lap, self.granted) = (None, Position::BEFORE_ALL);
    }

    /// Starts afresh, because its row may be another one now. Saved positions can stay, since they
    /// count only once the row has confirmed them.
    pub fn distrust(&mut self, gate: &Gate<impl Word>) {
        let saved = self.saved;
        self.restart(gate);
        self.saved = saved;
    }

    /// Forgets the stamps beyond the instant `bound`.
    pub fn reset_clock(&mut self, gate: &Gate<impl Word>, bound: Instant) {
        if self.spent() > bound {
            self.skip_through(gate, Position::BEFORE_ALL);
            (self.wrap, self.spent) = (Wrap::default(), bound);
        }
    }

    fn close(&mut self, gate: &Gate<impl Word>) {
        if let Some(window) = self.window.take() {
            self.buffer.skip_through(window.last_position - gate.close());
        }
    }

    /// Opens the next window. It ends where the lock is needed again: at the end of the segment or
    /// the lap, or just before the position that asks for a refill.
    fn open(&mut self, gate: &Gate<impl Word>, times: Option<&TimeContext>) -> Result<(), NoValue> {
        self.close(gate);
        let current = self.buffer.current();
        if current.is_empty() {
            return Err(NoValue::Empty);
        }
        let mut last = current.after + current.len().min(WIDEST);
        if let Some(times) = times {
            let lap = times.cycle.lap(current.after + 1);
            self.wrap.enter(lap, times).map_err(NoValue::Delay)?;
            last = last.min(times.cycle.last_of(lap));
        }
        self.notice_use(current.after + 1);
        last = self.prefetch_at.map_or(last, |position| last.min(position - 1));
        self.window = Some(Window {
            serial: gate.open(last - current.after),
            last: times.map_or(last.value(), |times| times.cycle.value_at(last)),
            last_position: last,
            discards: gate.discards(),
            owner: self.owner,
            stamp: self.wrap.stamp,
            until: self.wrap.until,
        });
        Ok(())
    }

    fn notice_use(&mut self, position: Position) {
        self.wants_refill |= self.prefetch_at.take_if(|at| position >= *at).is_some();
    }
}
