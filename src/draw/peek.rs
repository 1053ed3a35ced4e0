//! Showing the ID that a draw would give, without drawing it.

use super::open_generator::OpenGenerator;
use super::{refill, usable};
use crate::catalog::generators::{self, Definition, Origin};
use crate::catalog::horizons::Kind;
use crate::catalog::{Catalog, reservations, segments};
use crate::counter::shared::key::CounterKey;
use crate::counter::{inspect, shared};
use crate::error::{Error, Result};
use crate::gapless;
use crate::number::{Position, Value};
use crate::pg::{clock, invalidation, standby};
use crate::time::Instant;
use crate::time::calendar::Date;
use crate::time::zone::Zone;
use crate::worker::attempts::Attempts;

impl OpenGenerator {
    /// The ID that this backend's next draw with these arguments would give, if it came now.
    pub fn peek(name: &str, scope: Option<&str>, on_date: Option<Date>) -> Result<String> {
        let mut attempts = Attempts::default();
        loop {
            invalidation::accept();
            let open = Self::new(|| usable::for_peeking(name), scope, on_date)?;
            if let Some(catalog) = open.catalog()?
                && let Some(id) = open.next_id(&catalog, &mut attempts)?
            {
                return Ok(id);
            }
        }
    }

    /// Returns `None` if the caller must try again.
    fn next_id(&self, catalog: &Catalog, attempts: &mut Attempts) -> Result<Option<String>> {
        let (generator, now) = (self.generator(), clock::now());
        self.redate(now)?;
        let key = self.key(catalog);
        let value = if let Some(cached) = self.next_cached() {
            cached
        } else if let Some(last) = last_used(catalog, &self.definition, &key, attempts)? {
            if last >= generator.limit().position() {
                return Err(generator.exhausted());
            }
            self.show_stamp_of(&key, last + 1, now)?;
            generator.cycle().map_or((last + 1).value(), |cycle| cycle.value_at(last + 1))
        } else {
            return Ok(None);
        };
        if value > generator.limit() {
            return Err(generator.exhausted());
        }
        self.render_text(value, false).map(Some)
    }

    /// The next of the values that this backend holds for the generator's `cache`, if it has any.
    fn next_cached(&self) -> Option<Value> {
        let kept = self.kept()?;
        let (own, state) = (self.state.borrow(), kept.state.borrow());
        let is_same_counter =
            self.generator().cycle().is_none() && own.dated.period == state.dated.period;
        state
            .local
            .as_ref()
            .filter(|local| is_same_counter && local.window.owner.is_none())?
            .next_cached()
    }

    /// A cycling counter shows its stamp, which may be ahead of the clock. A new lap needs a new one.
    fn show_stamp_of(&self, key: &CounterKey, next: Position, now: Instant) -> Result<()> {
        let generator = self.generator();
        let Some(cycle) = generator.cycle() else { return Ok(()) };
        let begins_lap = cycle.value_at(next) == generator.spec.start;
        let own = inspect::state(key)?.stamp + i64::from(begins_lap) * generator.template.tick();
        let (zone, horizon) = (
            &self.definition.zone,
            shared::get()?.with(|s| s.horizons.usable(key.database, Kind::Stamp)),
        );
        let unspent = cycle.stamp(zone, horizon.unwrap_or_default().spent) + cycle.tick;
        let moment = generators::moment(generator, own.max(unspent).max(zone.high_water(now)))?;
        self.dated_id(moment, Instant::MIN, Instant::MAX)
            .map(|dated| self.state.borrow_mut().dated = dated)
    }
}

/// The position before that of the next draw. Only its hub knows that for a member that has no
/// segment, so the member first gets the segment which that draw would get, and this returns `None`.
pub fn last_used(
    catalog: &Catalog,
    definition: &Definition,
    key: &CounterKey,
    attempts: &mut Attempts,
) -> Result<Option<Position>> {
    let (generator, at) = (&definition.generator, key.address());
    let floor = reservations::floor(catalog, generator, at)?;
    let reserved = || {
        let reserved = segments::max_id(catalog, at)?.max(floor);
        Ok(reserved.unwrap_or(Position::BEFORE_ALL).max(generator.before_start()))
    };
    if generator.spec.gapless {
        let held = gapless::last_held(catalog, at)
            .map(|last| last.position().max(generator.before_start()));
        return held.map_or_else(reserved, Ok).map(Some);
    }
    // The row is read first, or it could count a segment that the state does not have yet.
    let (reserved, row_hash, state) =
        (reserved()?, segments::row_hash(catalog, at)?, inspect::state(key)?);
    match state.next(row_hash.filter(|_| floor.is_none())) {
        Some(next) => Ok(Some(next - 1)),
        None if definition.origin != Origin::Hub => Ok(Some(reserved.max(state.granted))),
        None if standby::is_standby() => Err(Error::OnMember("peek on a standby".into()).into()),
        None => refill::fill(attempts, definition, key).map(|()| None),
    }
}
