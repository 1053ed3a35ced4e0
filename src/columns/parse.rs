//! `segid.parse` and `segid.is_valid`.

use std::rc::Rc;

use super::reading::{Id, Unread};
use crate::catalog::generators::Definition;
use crate::catalog::{definitions, privileges};
use crate::error::Result;
use crate::generator::{Meaning, Spelling};
use crate::number::Value;
use crate::pg::zone::Zone;
use crate::time::Instant;
use crate::time::zone::Zone as _;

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
    let Id { definition, meaning: Meaning { series, reading, .. } } =
        read(&base, id, scope)?.map_err(|unread| unread.error(&base, id))?;
    let (generator, own) = (&definition.generator, &definition.generator.series[series]);
    let scope = reading.scope.clone().or(given(&base, scope)?.map(String::from));
    // A scrambled value is unknown without its scope, and once its series has ended.
    let counter = match own.is_scrambled {
        false => Some(reading.counter),
        true if series != generator.present() || own.terms.scoped != scope.is_some() => None,
        true => generator.unscramble(&reading, scope.as_deref().unwrap_or_default()),
    };
    let zone = Zone::named(&own.terms.time_zone).unwrap_or(definition.zone);
    let issued_at = reading.moment.map(|moment| zone.first_reaches(moment.local()));
    Ok(Parsed { scope, issued_at, node: reading.node, counter })
}

/// `None` for an unknown generator.
pub fn is_valid(name: &str, id: &str, scope: Option<&str>) -> Result<Option<bool>> {
    let Some(base) = definitions::find(name)? else { return Ok(None) };
    Ok(Some(read(&base, id, scope)?.is_ok()))
}

fn given<'a>(base: &Definition, scope: Option<&'a str>) -> Result<Option<&'a str>> {
    let scope = scope.map(|scope| base.generator.scope(Some(scope))).transpose()?;
    Ok(scope.filter(|scope| !scope.is_empty()))
}

/// Reads an ID of any series, unless it shows another scope than the given one.
fn read(base: &Rc<Definition>, id: &str, scope: Option<&str>) -> Result<Result<Id, Unread>> {
    let scope = given(base, scope)?;
    Ok(Id::of(base, id, scope, Spelling::Typed)?.and_then(|id| {
        let shown = id.meaning.reading.scope.as_deref();
        let is_of_other = shown.zip(scope).is_some_and(|(shown, given)| shown != given);
        if is_of_other { Err(Unread::Foreign) } else { Ok(id) }
    }))
}
