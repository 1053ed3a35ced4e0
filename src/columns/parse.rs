//! `segid.parse` and `segid.is_valid`.

use std::rc::Rc;

use crate::catalog::generators::Definition;
use crate::catalog::{definitions, privileges};
use crate::error::{Error, Result, excerpt};
use crate::format::reader::Reading;
use crate::generator::Generator;
use crate::number::Value;
use crate::time::Instant;
use crate::time::zone::Zone;

pub struct Parsed {
    pub scope: Option<String>,
    pub issued_at: Option<Instant>,
    pub node: Option<i64>,
    pub counter: Option<Value>,
}

pub fn parse(name: &str, id: &str, scope: Option<&str>) -> Result<Parsed> {
    let base = definitions::require(name)?;
    if base.generator.spec.scramble_key.is_some() {
        privileges::require_manager_of(base.generator.name(), "unscramble the IDs of")?;
    }
    let (definition, scope) = of_scope(&base, id, scope)?;
    let (generator, spec) = (&definition.generator, &definition.generator.spec);
    let invalid = || Error::InvalidId {
        name: spec.name.clone(),
        id: excerpt(id),
        format: spec.format.clone(),
    };
    let (reading, counter) = read(generator, id, scope.as_deref()).ok_or_else(invalid)?;
    let issued_at = reading.moment.map(|moment| definition.zone.first_reaches(moment.local()));
    Ok(Parsed { scope: reading.scope.or(scope), issued_at, node: reading.node, counter })
}

/// `None` for an unknown generator.
pub fn is_valid(name: &str, id: &str, scope: Option<&str>) -> Result<Option<bool>> {
    let Some(base) = definitions::find(name)? else { return Ok(None) };
    let (definition, scope) = of_scope(&base, id, scope)?;
    Ok(Some(read(&definition.generator, id, scope.as_deref()).is_some()))
}

/// The scope that is given, or else the one that the ID shows, and its definition.
fn of_scope(
    base: &Rc<Definition>,
    id: &str,
    given: Option<&str>,
) -> Result<(Rc<Definition>, Option<String>)> {
    let given = given.map(|scope| base.generator.scope(Some(scope))).transpose()?;
    let scope = given
        .filter(|scope| !scope.is_empty())
        .map(String::from)
        .or_else(|| base.generator.shown_scope(id));
    Ok((definitions::of_scope(base, scope.as_deref().unwrap_or_default())?, scope))
}

/// Reads an ID of any series, unless it shows another scope. Also returns the value that was drawn.
/// That is unknown if it is scrambled, and the scope or the series' key is not known.
fn read(generator: &Generator, id: &str, scope: Option<&str>) -> Option<(Reading, Option<Value>)> {
    let (reading, counter) = match generator.read(id) {
        Some(reading) => {
            let spec = &generator.spec;
            let is_known = spec.scramble_key.is_none() || spec.scoped == scope.is_some();
            let counter =
                is_known.then(|| generator.unscramble(&reading, scope.unwrap_or_default()));
            (reading, counter.flatten())
        }
        None => {
            let (reading, is_scrambled) = generator.read_ended(id)?;
            let counter = Some(reading.counter).filter(|_| !is_scrambled);
            (reading, counter)
        }
    };
    let is_of_other =
        reading.scope.as_deref().zip(scope).is_some_and(|(shown, given)| shown != given);
    (!is_of_other).then_some((reading, counter))
}
