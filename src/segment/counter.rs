//! The state of one shared counter. Every method needs the counters' lock.
//!
//! Two facts keep values unique and rising. A position enters the buffer only if it is above all
//! that entered before. And it leaves only through the gate's single window, lowest first.

use super::buffer::{Buffer, Run, Span};
use super::gate::{Gate, WIDEST, Word};
use super::step::Sizing;
use super::wrap::{Delay, TimeContext, Wrap};
use crate::shareable::Shareable;

/// The transaction or subtransaction whose uncommitted bump won a segment.
pub type Owner = u64;

/// A backend's copy of the open window, with which it draws without the lock.
#[derive(Clone, Copy, Debug, Shareable)]
pub struct Window {
    serial: u64,
    /// Its last value, as an ID shows it.
    last: i64,
    /// The position of that value.
    last_position: i64,
    pub revision: u64,
    /// Its values may be used only while this transaction is the current one.
    pub owner: Option<Owner>,
    /// For a cycling counter, the stamp that goes with its values, and when the clock passes it.
    pub stamp: i64,
    pub until: i64,
}

impl Window {
    /// Takes up to `most` values, as an ID shows them.
    #[inline]
    pub fn take(&self, gate: &Gate<impl Word>, most: i64) -> Option<Span> {
        let left = gate.take(self.serial, most)?;
        let after = self.last - left;
        Some(Span { after, last: after + left.min(most) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    Empty,
    Delay(Delay),
}

/// What must outlive a counter's slot, because the catalog does not have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Carryover {
    /// How far a bump went that may have been rolled back.
    pub unsettled: Option<i64>,
    /// An instant that its stamps have not passed.
    pub spent: i64,
}

#[derive(Clone, Copy, Debug, Shareable)]
pub struct Counter {
    /// Includes what the open window has given out; `close` catches up.
    buffer: Buffer,
    window: Option<Window>,
    owner: Option<Owner>,
    /// The highest position that ever entered the buffer; -1 before the first.
    granted: i64,
    /// Whether `granted` came from a committed bump.
    settled: bool,
    /// Drawing this position asks for the next segment.
    prefetch_at: Option<i64>,
    wants_refill: bool,
    step: i64,
    /// When the last segment arrived.
    refilled_at: Option<i64>,
    wrap: Wrap,
    /// An instant that this counter's stamps may have reached before it was loaded.
    spent: i64,
    pub refills: i64,
    pub waits: i64,
}

impl Counter {
    pub fn load(carryover: Carryover) -> Self {
        Self {
            buffer: Buffer::default(),
            window: None,
            owner: None,
            granted: carryover.unsettled.unwrap_or(-1),
            settled: carryover.unsettled.is_none(),
            prefetch_at: None,
            wants_refill: false,
            step: 0,
            refilled_at: None,
            wrap: Wrap::default(),
            spent: carryover.spent,
            refills: 0,
            waits: 0,
        }
    }

    pub fn carryover(&self) -> Carryover {
        let unsettled = (!self.settled).then_some(self.granted);
        Carryover { unsettled, spent: self.wrap.instant.max(self.spent) }
    }

    /// Every bump must start beyond this position.
    pub fn granted(&self) -> i64 {
        self.granted
    }

    /// The position that the next draw gets, if it is buffered.
    pub fn next(&self, gate: &Gate<impl Word>, is_mine: impl Fn(Owner) -> bool) -> Option<i64> {
        let current = self.undrawn(gate).current();
        (!current.is_empty() && self.owner.is_none_or(is_mine)).then(|| current.after + 1)
    }

    /// The highest position after which a new segment still makes room for `run`. A segment that
    /// continues the buffered values needs to hold only the rest of the run.
    pub fn latest_start(&self, gate: &Gate<impl Word>, run: Run) -> i64 {
        let newest = self.undrawn(gate).newest();
        let can_continue =
            self.owner.is_none() && !newest.is_empty() && newest.after <= run.latest_start();
        if can_continue { run.latest_start().max(newest.last) } else { run.latest_start() }
    }

    /// The buffer without what the open window has given out.
    fn undrawn(&self, gate: &Gate<impl Word>) -> Buffer {
        let mut buffer = self.buffer;
        buffer.skip_through(self.window.map_or(-1, |window| window.last_position - gate.left()));
        buffer
    }

    /// The current stamp; 0 if there is none.
    pub fn stamp(&self) -> i64 {
        self.wrap.stamp
    }

    /// Takes up to `most` values, and returns the window that may have more.
    pub fn draw(
        &mut self,
        gate: &Gate<impl Word>,
        most: i64,
        times: Option<&TimeContext>,
        is_mine: impl Fn(Owner) -> bool,
    ) -> Result<(Span, Window), NoValue> {
        if !self.owner.is_none_or(is_mine) {
            return Err(NoValue::Empty);
        }
        if let Some(times) = times
            && (self.wrap.respect(self.spent.max(times.horizon.spent), times)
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
    pub fn next_step(&self, sizing: Sizing, now: i64) -> i64 {
        self.refilled_at.map_or(sizing.least, |then| sizing.next(self.step, now - then))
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

    /// Adds a committed segment, if it was asked for in the current `revision`.
    pub fn publish(
        &mut self,
        gate: &Gate<impl Word>,
        revision: u64,
        won: Span,
        step: i64,
        now: i64,
    ) {
        let segment = won.beyond(self.granted);
        if revision != gate.revision() || segment.is_empty() {
            return;
        }
        if self.owner.is_some() {
            self.discard(gate);
        }
        self.close(gate);
        self.buffer.push(segment);
        (self.granted, self.settled) = (segment.last, true);
        (self.step, self.refilled_at) = (step, Some(now));
        self.prefetch_at = Some(segment.last - segment.len().min(step) * 3 / 10);
        self.wants_refill = false;
        self.refills += 1;
    }

    /// Puts a segment that `owner` won, and has not committed, in place of all others.
    pub fn grant_fallback(&mut self, gate: &Gate<impl Word>, won: Span, step: i64, owner: Owner) {
        let segment = won.beyond(self.granted);
        if segment.is_empty() {
            return;
        }
        self.discard(gate);
        self.buffer.push(segment);
        (self.granted, self.settled) = (segment.last, false);
        (self.step, self.owner) = (step, Some(owner));
        self.refills += 1;
    }

    /// Gives up every position through `past`: buffered, cached by a backend, or on its way here.
    pub fn skip_through(&mut self, gate: &Gate<impl Word>, past: i64) {
        self.close(gate);
        gate.raise_revision();
        self.buffer.skip_through(past);
    }

    /// Gives up every position.
    pub fn discard(&mut self, gate: &Gate<impl Word>) {
        self.skip_through(gate, i64::MAX);
        (self.owner, self.prefetch_at, self.refilled_at) = (None, None, None);
        self.wants_refill = false;
    }

    /// Starts afresh, because the catalog's row was deleted with this `max_id`.
    ///
    /// What an earlier, rolled-back bump reached beyond the row is still remembered.
    pub fn restart(&mut self, gate: &Gate<impl Word>, max_id: i64) {
        self.discard(gate);
        self.wrap.lap = None;
        if self.settled || self.granted <= max_id {
            (self.granted, self.settled) = (-1, true);
        }
    }

    /// Takes note that every position through `position` may have been issued.
    pub fn remember(&mut self, gate: &Gate<impl Word>, position: i64) {
        if position > self.granted {
            self.discard(gate);
            (self.granted, self.settled) = (position, false);
        }
    }

    /// Forgets the stamps beyond the instant `bound`.
    pub fn reset_clock(&mut self, gate: &Gate<impl Word>, bound: i64) {
        if self.carryover().spent > bound {
            self.skip_through(gate, -1);
            (self.wrap, self.spent) = (Wrap::default(), bound);
        }
    }

    fn close(&mut self, gate: &Gate<impl Word>) {
        if let Some(window) = self.window.take() {
            self.buffer.skip_through(window.last_position - gate.close());
        }
    }

    /// Opens the next window. It ends wherever the lock is needed again.
    fn open(&mut self, gate: &Gate<impl Word>, times: Option<&TimeContext>) -> Result<(), NoValue> {
        self.close(gate);
        let current = self.buffer.current();
        if current.is_empty() {
            return Err(NoValue::Empty);
        }
        let mut last = current.after + current.len().min(WIDEST);
        let mut shift = 0;
        if let Some(times) = times {
            let lap = times.cycle.lap(current.after + 1);
            self.wrap.enter(lap, times).map_err(NoValue::Delay)?;
            last = last.min(times.cycle.last_of(lap));
            shift = times.cycle.shift(lap);
        }
        self.notice_use(current.after + 1);
        last = self.prefetch_at.map_or(last, |position| last.min(position - 1));
        self.window = Some(Window {
            serial: gate.open(last - current.after),
            last: last - shift,
            last_position: last,
            revision: gate.revision(),
            owner: self.owner,
            stamp: self.wrap.stamp,
            until: self.wrap.until,
        });
        Ok(())
    }

    fn notice_use(&mut self, position: i64) {
        self.wants_refill |= self.prefetch_at.take_if(|at| position >= *at).is_some();
    }
}
