//! The draws that need a lock, a wait or the catalog.

use std::rc::Rc;

use super::{Cursor, State};
use crate::catalog::horizons::Kind;
use crate::catalog::{Catalog, generators, segments};
use crate::error::{Error, Result};
use crate::pg::clock::{self, Wait};
use crate::pg::datum::Day;
use crate::pg::lock::Mode;
use crate::pg::{invalidation, rights, transaction};
use crate::runtime::counters::{self, Drawn};
use crate::runtime::horizon::{self, LEAD, Look};
use crate::runtime::key::Key;
use crate::runtime::log;
use crate::runtime::refill::Attempts;
use crate::segment::buffer::{Run, Span};
use crate::segment::wrap::Hold;

impl Cursor {
    /// The next value, however long it takes. `None` if the cursor is no longer current.
    pub fn next(&self) -> Result<Option<i64>> {
        let mut attempts = Attempts::default();
        while let Some(catalog) = self.catalog()? {
            let drawn = match self.generator().spec.gapless {
                true => self.count_one(&catalog)?,
                false => self.draw(&catalog, &mut attempts)?,
            };
            if let Some(value) = drawn {
                let alarm = &mut self.state.borrow_mut().alarm;
                return self.look_closer(alarm, value).map(Some);
            }
        }
        Ok(None)
    }

    /// `count` consecutive values of a plain generator. `None` as for [`Self::next`]. If they do
    /// not all fit, none is used up.
    pub fn reserve(&self, count: i64) -> Result<Option<Span>> {
        let (generator, mut attempts) = (self.generator(), Attempts::default());
        let wanted = Run { count, highest: generator.highest_plain_value() };
        let explain = |error: Box<Error>| match *error {
            Error::Exhausted { .. } => generator.no_room_for(count),
            _ => error,
        };
        while let Some(catalog) = self.catalog()? {
            let key = self.key(&catalog);
            match counters::reserve(&self.definition, &key, wanted)? {
                Err(dry) => {
                    attempts.refill(&self.definition, &key, dry, Some(wanted)).map_err(explain)?;
                }
                Ok(run) => {
                    self.look_closer(&mut self.state.borrow_mut().alarm, run.last)?;
                    return Ok(Some(run));
                }
            }
        }
        Ok(None)
    }

    /// The catalog, if the definition is still the latest and the caller may draw from it.
    fn catalog(&self) -> Result<Option<Rc<Catalog>>> {
        transaction::check_for_interrupts();
        transaction::refuse_parallel_mode()?;
        invalidation::accept();
        if !self.is_current() {
            return Ok(None);
        }
        match &self.generator().spec.usage_role {
            Some(role) if !rights::is_member_of(role) => {
                Err(Error::NotInRole { name: self.generator().name().into(), role: role.clone() }
                    .into())
            }
            _ => Catalog::get().map(Some),
        }
    }

    fn key(&self, catalog: &Catalog) -> Key {
        Key::new(catalog, self.generator(), &self.scope, Day::of(self.state.borrow().page.period))
    }

    /// One try for a value from shared memory.
    fn draw(&self, catalog: &Catalog, attempts: &mut Attempts) -> Result<Option<i64>> {
        let (generator, look @ Look { now, .. }) = (self.generator(), Look::take()?);
        let cycles = generator.cycle().is_some();
        if !cycles {
            self.turn_to(now)?;
        }
        if let State { page, lease: Some(lease), .. } = &mut *self.state.borrow_mut()
            && now < page.until
            && lease.window.owner.is_none_or(transaction::is_mine)
            && let Some(value) = lease.take(generator.spec.cache)
        {
            return Ok(Some(value));
        }
        if cycles {
            horizon::cover(Kind::Stamp, 0, look)?;
        }
        let key = self.key(catalog);
        match counters::draw(&self.definition, &key, now)? {
            Drawn::Lease(mut lease) => {
                let state = &mut *self.state.borrow_mut();
                if cycles {
                    let moment = generators::moment(lease.window.stamp)?;
                    // The page ends early once, in time to renew the horizon for the next stamp.
                    let until =
                        lease.window.until - if now < lease.window.until - LEAD { LEAD } else { 0 };
                    state.page = self.page(moment, i64::MIN, until)?;
                }
                let value = lease.take(generator.spec.cache);
                state.lease = Some(lease);
                return Ok(value);
            }
            Drawn::Dry(dry) => attempts.refill(&self.definition, &key, dry, None)?,
            Drawn::Hold(Hold::Record(instant)) => drop(horizon::cover(Kind::Stamp, instant, look)?),
            Drawn::Hold(Hold::Pace { wait, ahead }) => {
                log::pacing(&format!("generator \"{}\"", generator.name()), ahead)?;
                clock::sleep(wait, Wait::Pacing);
            }
        }
        Ok(None)
    }

    /// One try for a gapless value. The locks keep the definition as it is until the commit.
    fn count_one(&self, catalog: &Catalog) -> Result<Option<i64>> {
        let generator = self.generator();
        catalog.segments.lock()?;
        catalog.generator_lock(generator.name()).take(Mode::Shared);
        if !self.is_current() {
            return Ok(None);
        }
        self.turn_to(clock::now())?;
        let (key, floor, limit) = (self.key(catalog), generator.spec.start - 1, generator.limit());
        match segments::count_one(catalog, key.address(), floor, limit)? {
            None => Err(Error::Exhausted { name: generator.name().into(), limit }.into()),
            value => Ok(value),
        }
    }
}
