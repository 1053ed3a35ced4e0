//! A backend's way to one generator and scope, with all that a draw needs kept ready.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::counters::{self, Drawn, Lease};
use super::key::Key;
use super::refill::Attempts;
use super::{definitions, horizon, log};
use crate::catalog::generators::{self, Definition};
use crate::catalog::horizons::Kind;
use crate::catalog::{Catalog, segments};
use crate::error::{Error, Result};
use crate::format::calendar::{Date, Moment};
use crate::format::scramble::Scrambler;
use crate::format::stencil::Stencil;
use crate::generator::{Generator, Overflow};
use crate::pg::clock::{self, Wait};
use crate::pg::datum::Day;
use crate::pg::lock::Mode;
use crate::pg::update::Bookmark;
use crate::pg::{Local, invalidation, rights, transaction};
use crate::segment::buffer::Span;
use crate::segment::wrap::Hold;

const CAPACITY: usize = 4096;

pub struct Cursor {
    generation: u64,
    definition: Arc<Definition>,
    scope: String,
    on_date: Option<Date>,
    node: i64,
    /// Whether what an ID shows depends on the clock.
    is_timed: bool,
    /// For a gapless counter.
    bookmark: Bookmark,
    /// Never borrowed across a statement or a wait, in which a trigger could draw.
    state: RefCell<State>,
}

struct State {
    page: Page,
    /// Of the page's period, and if the counter cycles, of its stamp.
    lease: Option<Lease>,
    /// A higher value needs a closer look.
    alarm: i64,
}

/// All of an ID but its counter, for the instants `from..until`.
#[derive(Default)]
struct Page {
    from: i64,
    until: i64,
    period: Option<Date>,
    stencil: Stencil,
    scrambler: Option<Scrambler>,
}

impl Cursor {
    /// Cursors outlive their call sites, so that a `cache` lasts from one statement to the next.
    pub fn open(name: &str, scope: Option<&str>, on_date: Option<Date>) -> Result<Rc<Self>> {
        type Cursors = BTreeMap<(String, String, Option<Date>), Rc<Cursor>>;
        static OPEN: Local<RefCell<Cursors>> = Local(RefCell::new(BTreeMap::new()));

        invalidation::accept();
        let address = (name.to_owned(), scope.unwrap_or_default().trim().to_owned(), on_date);
        if let Some(cursor) = OPEN.0.borrow().get(&address).filter(|cursor| cursor.is_current()) {
            return Ok(cursor.clone());
        }
        let cursor = Rc::new(Self::new(name, scope, on_date)?);
        let mut open = OPEN.0.borrow_mut();
        if open.len() >= CAPACITY {
            open.clear();
        }
        open.insert(address, cursor.clone());
        Ok(cursor)
    }

    fn new(name: &str, scope: Option<&str>, on_date: Option<Date>) -> Result<Self> {
        transaction::refuse_parallel_mode()?;
        let generation = invalidation::generation();
        let node = Catalog::get()?.node()?;
        let definition = definitions::for_drawing(name)?;
        let generator = &definition.generator;
        generator.check_on_date(on_date)?;
        Ok(Self {
            generation,
            scope: generator.scope(scope)?.into(),
            on_date,
            node,
            bookmark: Bookmark::default(),
            is_timed: on_date.is_none() && generator.template.parts().next().is_some(),
            state: RefCell::new(State {
                page: Page::default(),
                lease: None,
                alarm: generator.alarm(),
            }),
            definition,
        })
    }

    pub fn generator(&self) -> &Generator {
        &self.definition.generator
    }

    pub fn check_numeric(&self) -> Result<()> {
        self.generator().check_numeric(&self.scope)
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.generation == invalidation::generation()
    }

    /// The next value, if it takes no lock and no call to PostgreSQL.
    #[inline(always)]
    pub fn take(&self) -> Result<Option<i64>> {
        let spec = &self.definition.generator.spec;
        let mut state = self.state.borrow_mut();
        let State { page, lease: Some(lease), alarm } = &mut *state else { return Ok(None) };
        if !self.is_current()
            || spec.usage_role.is_some()
            || lease.window.owner.is_some()
            || (self.is_timed && !clock::is_within(page.from, page.until))
        {
            return Ok(None);
        }
        match lease.take(spec.cache) {
            Some(value) if value > *alarm => self.look_closer(alarm, value).map(Some),
            value => Ok(value),
        }
    }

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
                return if value > *alarm { self.look_closer(alarm, value) } else { Ok(value) }
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// `count` consecutive values of a plain generator. `None` as for [`Self::next`].
    pub fn reserve(&self, count: i64) -> Result<Option<Span>> {
        let mut attempts = Attempts::default();
        while let Some(catalog) = self.catalog()? {
            let key = self.key(&catalog);
            match counters::reserve(&self.definition, &key, count)? {
                Err(dry) => attempts.refill(&self.definition, &key, dry, count)?,
                Ok(run) => {
                    self.look_closer(&mut self.state.borrow_mut().alarm, run.last)?;
                    return self
                        .generator()
                        .check_length(run.last.to_string().as_bytes())
                        .map(|()| Some(run));
                }
            }
        }
        Ok(None)
    }

    /// Shows `look` the ID, in UTF-8, of the value that was just drawn.
    #[inline(always)]
    pub fn render<T>(&self, value: i64, look: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let page = &mut self.state.borrow_mut().page;
        let id = page.stencil.render(page.scrambler.as_ref().map_or(value, |s| s.scramble(value)));
        self.definition.generator.check_length(id)?;
        look(id)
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
        let (generator, now) = (self.generator(), clock::now());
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
            horizon::cover(Kind::Stamp, 0, now)?;
        }
        let key = self.key(catalog);
        match counters::draw(&self.definition, &key, now)? {
            Drawn::Lease(mut lease) => {
                let state = &mut *self.state.borrow_mut();
                if cycles {
                    state.page = self.page(
                        generators::moment(lease.window.stamp)?,
                        i64::MIN,
                        lease.window.until,
                    )?;
                }
                let value = lease.take(generator.spec.cache);
                state.lease = Some(lease);
                return Ok(value);
            }
            Drawn::Dry(dry) => attempts.refill(&self.definition, &key, dry, 0)?,
            Drawn::Hold(Hold::Record(instant)) => drop(horizon::cover(Kind::Stamp, instant, now)?),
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
        let (key, limit) = (self.key(catalog), generator.limit());
        let value = segments::count_one(
            catalog,
            key.address(),
            &self.bookmark,
            generator.spec.start - 1,
            limit,
        )?;
        value
            .map(Some)
            .ok_or_else(|| Error::Exhausted { name: generator.name().into(), limit }.into())
    }

    /// Dates the page of a counter that does not cycle. One instant gives its text and its period.
    fn turn_to(&self, now: i64) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        if (state.page.from..state.page.until).contains(&now) {
            return Ok(());
        }
        let tick = self.generator().template.tick();
        let from = now - now.rem_euclid(tick);
        let (from, until) = if self.is_timed { (from, from + tick) } else { (i64::MIN, i64::MAX) };
        let moment = self
            .on_date
            .map_or_else(|| self.definition.moment(now), |date| Ok(Moment::midnight(date)))?;
        let page = self.page(moment, from, until)?;
        state.lease.take_if(|_| page.period != state.page.period);
        state.page = page;
        Ok(())
    }

    fn page(&self, moment: Moment, from: i64, until: i64) -> Result<Page> {
        let (generator, period) = (self.generator(), self.generator().period(moment.date));
        let stencil = generator.stencil(moment, &self.scope, self.node)?;
        Ok(Page {
            from,
            until,
            period,
            stencil,
            scrambler: generator.scrambler(&self.scope, period),
        })
    }

    /// Refuses a value beyond the limit, and logs the first that is near it or has widened.
    #[cold]
    fn look_closer(&self, alarm: &mut i64, value: i64) -> Result<i64> {
        let generator = self.generator();
        let (name, limit, widest) = (generator.name(), generator.limit(), generator.widest());
        if value > limit {
            // It was reserved before the generator was altered to stop here.
            return Err(Error::Exhausted { name: name.into(), limit }.into());
        }
        if value > *alarm {
            *alarm = limit;
            if generator.spec.overflow == Overflow::Error || value <= widest {
                log::near_end(name, value, limit)?;
            } else if value - widest <= widest / 10 + 1 {
                log::widened(name, value)?;
            }
        }
        Ok(value)
    }
}
