//! Showing what the IDs of a definition look like.

use crate::catalog::segments::{self, Address};
use crate::catalog::{Catalog, generators, reservations};
use crate::error::Result;
use crate::generator::Generator;
use crate::number::Position;
use crate::pg::datum::Day;
use crate::pg::zone::Zone;
use crate::pg::{clock, settings};
use crate::time::calendar::Moment;
use crate::time::zone::Zone as _;

/// The first ID of a scope, or else of any.
pub fn sample(generator: &Generator, scope: Option<&str>) -> Result<String> {
    let scope = scope.map_or_else(|| generator.sample_scope(), |scope| Ok(scope.into()))?;
    generator.render(generator.spec.start, &scope, now(generator)?, settings::node_id()?)
}

/// The ID that a new generator gives first, whose counters need not begin at `start`.
pub fn first_id(catalog: &Catalog, generator: &Generator) -> Result<String> {
    let (scope, now) = (generator.sample_scope()?, now(generator)?);
    let period = Day::of(generator.period(now.date));
    let at = Address { name: generator.name(), scope: &scope, period };
    let used = segments::max_id(catalog, at)?.max(reservations::floor(catalog, generator, at)?);
    let next = used.unwrap_or(Position::BEFORE_ALL).max(generator.before_start()).saturating_add(1);
    let value = generator.value_at(next).min(generator.limit());
    generator.render(value, &scope, now, settings::node_id()?)
}

pub fn now(generator: &Generator) -> Result<Moment> {
    let zone = Zone::named(&generator.spec.time_zone).expect("the zone was checked");
    generators::moment(generator, zone.local(clock::now()))
}
