//! The draws that need a lock, a wait or the catalog.

use std::rc::Rc;

use super::dated_id::DatedId;
use super::open_generator::{OpenGenerator, State};
use super::window::{self, Drawn};
use super::{fallback, refill};
use crate::catalog::horizons::Kind;
use crate::catalog::{Catalog, generators, privileges};
use crate::clock::horizon::{self, ClockReading, RENEW_BEFORE};
use crate::counter::buffer::Run;
use crate::counter::shared::key::CounterKey;
use crate::counter::shared::log;
use crate::counter::state::Window;
use crate::counter::wrap::Delay;
use crate::error::{Error, Result};
use crate::number::{Position, Span, Value};
use crate::pg::clock::{self, Wait};
use crate::pg::datum::Day;
use crate::pg::transaction::{self, Owner};
use crate::pg::{invalidation, rights};
use crate::time::Instant;
use crate::time::calendar::{Date, Moment};
use crate::worker::attempts::Attempts;

impl OpenGenerator {
    /// As [`Self::next`], for a counter in shared memory.
    pub(super) fn next_shared(&self) -> Result<Option<Value>> {
        let mut attempts = Attempts::default();
        while let Some(catalog) = self.catalog()? {
            if let Some(value) = self.draw(&catalog, &mut attempts)? {
                let warn_above = &mut self.state.borrow_mut().warn_above;
                return self.check_value(warn_above, value).map(Some);
            }
        }
        Ok(None)
    }

    /// Returns `count` consecutive values of a plain generator, or `None` if the open generator is no
    /// longer current. If they do not all fit, none is used up.
    pub fn reserve(&self, count: i64) -> Result<Option<Span<Value>>> {
        self.generator().require_plain("segid.reserve")?;
        let (generator, mut attempts) = (self.generator(), Attempts::default());
        let wanted = Run::within(count, generator.highest_plain_value().position());
        let explain = |error: Box<Error>| match *error {
            Error::Exhausted { .. } => generator.no_room_for(count),
            _ => error,
        };
        while let Some(catalog) = self.catalog()? {
            // With `allow_repeats`, even a plain generator can have a counter for each period.
            self.redate(clock::now())?;
            let key = self.key(&catalog);
            match window::reserve(&self.definition, &key, wanted)? {
                Err(empty) => {
                    refill::refill(&mut attempts, &self.definition, &key, empty, Some(wanted))
                        .map_err(explain)?;
                }
                Ok((run, owner)) => {
                    let date = self.state.borrow().dated.date;
                    self.before_use(&key, owner, date, run.last)?;
                    let run = Span { after: run.after.value(), last: run.last.value() };
                    self.check_value(&mut self.state.borrow_mut().warn_above, run.last)?;
                    return Ok(Some(run));
                }
            }
        }
        Ok(None)
    }

    /// The catalog, if the definition is still the latest and the caller may draw from it.
    pub(super) fn catalog(&self) -> Result<Option<Rc<Catalog>>> {
        transaction::check_for_interrupts();
        transaction::refuse_parallel_mode()?;
        invalidation::accept();
        if !self.is_current() {
            return Ok(None);
        }
        privileges::require_usage(self.generator())?;
        self.allowed.set(rights::current_role());
        Catalog::get().map(Some)
    }

    pub(super) fn key(&self, catalog: &Catalog) -> CounterKey {
        let period = Day::of(self.state.borrow().dated.period);
        CounterKey::new(catalog, self.generator(), &self.scope, period)
    }

    /// Tries once for a value from shared memory. If there is none, it removes one obstacle.
    fn draw(&self, catalog: &Catalog, attempts: &mut Attempts) -> Result<Option<Value>> {
        let (generator, reading) = (self.generator(), ClockReading::take()?);
        let now = reading.now;
        let cycles = generator.cycle().is_some();
        if !cycles {
            self.redate(now)?;
        }
        if let State { dated, local: Some(local), .. } = &mut *self.state.borrow_mut()
            && now < dated.until
            && local.window.owner.is_none_or(transaction::is_mine)
            && let Some(value) = local.take(generator.spec.cache)
        {
            return Ok(Some(value));
        }
        if cycles {
            horizon::cover_now(Kind::Stamp, reading)?;
        }
        let key = self.key(catalog);
        match window::draw(&self.definition, &key, now)? {
            Drawn::LocalWindow((value, local)) => {
                let Window { owner, stamp, until, last_position, .. } = local.window;
                let moment = cycles.then(|| generators::moment(generator, stamp)).transpose()?;
                let date = moment.map(|moment| moment.date).or(self.state.borrow().dated.date);
                let is_borrowed = cycles && until - generator.template.tick() > now;
                if is_borrowed && fallback::can_be_undone(&self.definition, owner) {
                    fallback::spend_on_rollback(until)?;
                }
                self.before_use(&key, owner, date, last_position)?;
                let state = &mut *self.state.borrow_mut();
                if let Some(moment) = moment {
                    // The partial ID first ends a little early, so that this backend comes back in
                    // time to renew the horizon for the next stamp.
                    let early = until - RENEW_BEFORE;
                    let until = if now < early { early } else { until };
                    state.dated = self.dated_id(moment, Instant::MIN, until)?;
                }
                state.local = Some(local);
                return Ok(Some(value));
            }
            Drawn::Empty(empty) => refill::refill(attempts, &self.definition, &key, empty, None)?,
            Drawn::Delay(Delay::RaiseHorizon(instant)) => {
                horizon::cover(Kind::Stamp, instant, reading)?;
            }
            Drawn::Delay(Delay::Pace { wait, ahead }) => {
                log::pacing(&format!("generator \"{}\"", generator.name()), ahead)?;
                clock::sleep(wait, Wait::Pacing);
            }
        }
        Ok(None)
    }

    /// Records values that a rollback could otherwise bring back.
    fn before_use(
        &self,
        key: &CounterKey,
        owner: Option<Owner>,
        date: Option<Date>,
        last: Position,
    ) -> Result<()> {
        if !fallback::can_be_undone(&self.definition, owner) {
            return Ok(());
        }
        fallback::record(&self.definition, key, date.expect("the draw is dated"), last)
    }

    /// Makes the partial ID right for `now`, for a counter that does not cycle. The one instant gives
    /// both the text and the period, so they cannot disagree.
    pub(super) fn redate(&self, now: Instant) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        if (state.dated.from..state.dated.until).contains(&now) {
            return Ok(());
        }
        let tick = self.generator().template.tick();
        let from = now.round_down(tick);
        let (from, until) =
            if self.is_timed { (from, from + tick) } else { (Instant::MIN, Instant::MAX) };
        let moment = self
            .on_date
            .map_or_else(|| self.definition.moment(now), |date| Ok(Moment::midnight(date)))?;
        let dated = self.dated_id(moment, from, until)?;
        if dated.period != state.dated.period {
            (state.local, state.counter) = (None, None);
        } else if dated.date != state.dated.date {
            // Such values are recorded for each date that they are used on.
            state
                .local
                .take_if(|local| fallback::can_be_undone(&self.definition, local.window.owner));
        }
        state.dated = dated;
        Ok(())
    }

    pub(super) fn dated_id(
        &self,
        moment: Moment,
        from: Instant,
        until: Instant,
    ) -> Result<DatedId> {
        let (generator, period) = (self.generator(), self.generator().period(moment.date));
        let partial_id = generator.partial_id(moment, &self.scope, self.node)?;
        Ok(DatedId {
            from,
            until,
            date: Some(moment.date),
            period,
            partial_id,
            laps: generator.repeating_laps(),
            scrambler: generator.scrambler(&self.scope, period),
        })
    }
}
