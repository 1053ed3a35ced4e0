//! What one backend keeps ready for a generator, so that most draws need no lock and no catalog.
//!
//! An [`OpenGenerator`] belongs to one generator, one scope and, if the caller gave one, one date. It
//! has the compiled definition, all of the next ID but its counter, and a copy of the counter's
//! window. It is current until the catalog changes.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::dated_id::DatedId;
use crate::catalog::generators::Definition;
use crate::catalog::{Catalog, definitions};
use crate::counter::local_window::LocalWindow;
use crate::counter::shared::{self, log};
use crate::error::{Error, Result};
use crate::gapless::{Counter, LockSerial};
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::{Oid, clock, invalidation, transaction};
use crate::time::calendar::Date;

pub struct OpenGenerator {
    pub(super) catalog_version: u64,
    /// The OID of `segid.segments`.
    pub(super) table: Oid,
    pub(super) definition: Rc<Definition>,
    pub(super) scope: String,
    pub(super) on_date: Option<Date>,
    pub(super) node: i64,
    /// Whether what an ID shows depends on the clock.
    pub(super) is_timed: bool,
    /// Whether some roles may not draw.
    pub(super) is_restricted: bool,
    /// The role that last passed the check of that.
    pub(super) allowed: Cell<Oid>,
    /// Whether an ID is its value, with nothing to render or check.
    pub is_bare: bool,
    /// Whether it passes [`Self::check_numeric`].
    pub is_numeric: bool,
    /// This is never borrowed across a statement or a wait, in which a trigger could draw.
    pub(super) state: RefCell<State>,
}

pub(super) struct State {
    pub(super) dated: DatedId,
    /// The local window is for the partial ID's period and, if the counter cycles, for the partial
    /// ID's stamp.
    pub(super) local: Option<LocalWindow<'static>>,
    /// What a gapless generator has in place of a local window: its counter in the partial ID's
    /// period, and the serial of the lock under which this open generator last held that.
    pub(super) counter: Option<(Rc<Counter>, Option<LockSerial>)>,
    /// A value above this one goes through [`OpenGenerator::check_value`].
    pub(super) warn_above: Value,
}

impl OpenGenerator {
    pub(super) fn new(
        find: impl FnOnce() -> Result<Rc<Definition>>,
        scope: Option<&str>,
        on_date: Option<Date>,
    ) -> Result<Self> {
        transaction::refuse_parallel_mode()?;
        // Even a gapless draw is refused beside another version of the library, whose locks may
        // differ.
        shared::get()?;
        let (catalog_version, catalog) = (invalidation::catalog_version(), Catalog::get()?);
        let (node, table, base) = (catalog.node()?, catalog.segments.oid, find()?);
        let scope = base.generator.scope(scope)?;
        let definition = definitions::of_scope(&base, scope)?;
        let generator = &definition.generator;
        generator.check_on_date(on_date)?;
        on_date.map_or(Ok(()), |date| generator.check_century(date))?;
        Ok(Self {
            catalog_version,
            table,
            scope: scope.into(),
            is_numeric: generator.check_numeric(scope).is_ok(),
            on_date,
            node,
            is_restricted: generator.spec.is_restricted(),
            allowed: Cell::new(Oid::INVALID),
            is_bare: generator.is_bare(),
            is_timed: on_date.is_none() && generator.is_dated(),
            state: RefCell::new(State {
                dated: DatedId::default(),
                local: None,
                counter: None,
                warn_above: generator.warn_above(),
            }),
            definition,
        })
    }

    /// Takes over the cached values of an open generator of an earlier catalog version, unless the
    /// change of the catalog concerned it. A cycling counter must read its horizon again, and so
    /// takes none.
    pub(super) fn succeed(&self, earlier: &Self) {
        let terms =
            |open: &Self| (open.table, open.node, open.definition.origin, open.generator().hash);
        if terms(self) == terms(earlier)
            && self.generator().cycle().is_none()
            && let Ok(mut old) = earlier.state.try_borrow_mut()
        {
            let new = &mut *self.state.borrow_mut();
            std::mem::swap(&mut new.dated, &mut old.dated);
            new.local = old.local.take();
        }
    }

    pub fn generator(&self) -> &Generator {
        &self.definition.generator
    }

    pub fn check_numeric(&self) -> Result<()> {
        self.generator().check_numeric(&self.scope)
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.catalog_version == invalidation::catalog_version()
    }

    /// Whether it draws for this scope, which has no spaces around it, and for this date.
    pub fn is_for(&self, scope: Option<&str>, on_date: Option<Date>) -> bool {
        self.scope == scope.unwrap_or_default() && self.on_date == on_date
    }

    /// Returns the next value, if that needs no lock and no call to PostgreSQL.
    #[inline(always)]
    pub fn take(&self) -> Result<Option<Value>> {
        let spec = &self.definition.generator.spec;
        let mut state = self.state.borrow_mut();
        let State { dated, local: Some(local), warn_above, .. } = &mut *state else {
            return Ok(None);
        };
        if !self.is_current()
            || self.is_restricted
            || local.window.owner.is_some()
            || (self.is_timed && !clock::is_within(dated.from, dated.until))
        {
            return Ok(None);
        }
        match local.take(spec.cache) {
            Some(value) if value > *warn_above => self.check_value(warn_above, value).map(Some),
            value => Ok(value),
        }
    }

    /// Returns the next value, however long that takes, or `None` if the open generator is no
    /// longer current.
    #[inline]
    pub fn next(&self) -> Result<Option<Value>> {
        if self.generator().spec.gapless { self.next_gapless() } else { self.next_shared() }
    }

    /// The ID for a column, which may be one of integers.
    pub fn render_text(&self, value: Value, is_number: bool) -> Result<String> {
        self.render(value, |id| {
            if is_number {
                self.generator().check_leading_zero(id)?;
            }
            Ok(String::from_utf8_lossy(id).into_owned())
        })
    }

    /// The ID as a `bigint`. It must have passed [`Self::check_numeric`].
    #[inline(never)]
    pub fn render_number(&self, value: Value) -> Result<i64> {
        self.render(value, |digits| {
            self.generator().check_leading_zero(digits)?;
            let append = |number: i64, digit: &u8| {
                number.checked_mul(10)?.checked_add((digit - b'0').into())
            };
            let too_large = || Error::IdTooLarge(String::from_utf8_lossy(digits).into()).into();
            digits.iter().try_fold(0, append).ok_or_else(too_large)
        })
    }

    /// Renders the value that was just drawn, and passes the ID to `receive` in UTF-8.
    #[inline(always)]
    pub fn render<T>(&self, value: Value, receive: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let dated = &mut self.state.borrow_mut().dated;
        let value = dated.laps.as_ref().map_or(value, |laps| laps.value_at(value.position()));
        let id = dated
            .partial_id
            .render(dated.scrambler.as_ref().map_or(value, |s| s.scramble(value)))?;
        self.definition.generator.check_length(id)?;
        receive(id)
    }

    /// Refuses a value beyond the limit, and logs the first that is near the limit or has outgrown
    /// its padding.
    #[inline(never)]
    pub(super) fn check_value(&self, warn_above: &mut Value, value: Value) -> Result<Value> {
        let generator = self.generator();
        let (name, limit, widest) = (generator.name(), generator.limit(), generator.widest());
        if value > limit {
            // It was reserved before the generator was altered to stop here.
            return Err(generator.exhausted());
        }
        if value > *warn_above {
            *warn_above = limit;
            if limit == generator.last() || value <= widest {
                log::near_end(name, value, limit)?;
            } else if value - widest <= widest.0 / 10 + 1 {
                log::widened(name, value)?;
            }
        }
        Ok(value)
    }
}
