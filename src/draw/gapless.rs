//! Drawing from a gapless counter, which the transaction holds until it ends.

use std::rc::Rc;

use super::open_generator::{OpenGenerator, State};
use crate::error::Result;
use crate::gapless::{self, Counter, Offer};
use crate::number::Value;
use crate::pg::{clock, rights};

impl OpenGenerator {
    /// As [`Self::next`], for a row that may not be stored. A gapless value is used only once its
    /// offer is accepted.
    pub fn offer(&self) -> Result<Option<(Value, Option<Offer>)>> {
        if !self.generator().spec.gapless {
            let value = self.take()?.map_or_else(|| self.next(), |value| Ok(Some(value)))?;
            return Ok(value.map(|value| (value, None)));
        }
        let Some((counter, value)) = self.peek_gapless()? else { return Ok(None) };
        Ok(Some((value, Some(counter.offer(value)?))))
    }

    #[inline]
    pub(super) fn next_gapless(&self) -> Result<Option<Value>> {
        let Some((counter, value)) = self.peek_gapless()? else { return Ok(None) };
        counter.use_through(value);
        Ok(Some(value))
    }

    /// The counter and its next value, or `None` if the open generator is no longer current.
    #[inline]
    fn peek_gapless(&self) -> Result<Option<(Rc<Counter>, Value)>> {
        let Some(counter) = self.held().map_or_else(|| self.hold(), |held| Ok(Some(held)))? else {
            return Ok(None);
        };
        let (generator, last) = (self.generator(), counter.last()?);
        if last >= generator.limit() {
            return Err(generator.exhausted());
        }
        let (value, warn_above) =
            (generator.spec.start.max(last + 1), &mut self.state.borrow_mut().warn_above);
        if value > *warn_above {
            self.check_value(warn_above, value)?;
        }
        Ok(Some((counter, value)))
    }

    /// The counter of the last draw, if nothing has to be checked or locked for another.
    #[inline]
    fn held(&self) -> Option<Rc<Counter>> {
        let State { dated, counter: Some((counter, Some(serial))), .. } = &*self.state.borrow()
        else {
            return None;
        };
        let is_ready = self.is_current()
            && counter.is_held_in(*serial)
            && (!self.is_restricted || self.allowed.get() == rights::current_role())
            && (!self.is_timed || clock::is_within(dated.from, dated.until));
        is_ready.then(|| counter.clone())
    }

    #[inline(never)]
    fn hold(&self) -> Result<Option<Rc<Counter>>> {
        let Some(catalog) = self.catalog()? else { return Ok(None) };
        self.redate(clock::now())?;
        let (period, kept) =
            (self.state.borrow().dated.period, self.state.borrow().counter.clone());
        let (counter, serial) =
            kept.unwrap_or_else(|| (Counter::at(&catalog, self.key(&catalog).address()), None));
        let serial = match serial.filter(|&serial| counter.is_held_in(serial)) {
            None => gapless::hold(&counter, &catalog, self.catalog_version, self.generator())?,
            kept => kept,
        };
        // A trigger on the catalog could have drawn meanwhile, and so begun another period.
        let mut state = self.state.borrow_mut();
        if state.dated.period != period {
            return Ok(None);
        }
        state.counter = Some((counter.clone(), serial));
        Ok(serial.map(|_| counter))
    }
}
