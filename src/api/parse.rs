//! `segid.parse` and `segid.is_valid`.

use super::arguments;
use crate::error::{Error, Result, excerpt};
use crate::number::Value;
use crate::pg::function::{Out, Record, sql_function};
use crate::runtime::cursors::definitions;
use crate::time::Instant;
use crate::time::zone::Zone;

#[derive(Record)]
struct Parsed {
    scope: Option<String>,
    issued_at: Option<Instant>,
    node: Option<i64>,
    counter: Option<Value>,
}

#[sql_function]
fn parse(name: String, id: String) -> Result<Out<Parsed>> {
    let definition = definitions::require(&arguments::clean(&name)?)?;
    let generator = &definition.generator;
    let spec = &generator.spec;
    if spec.scramble_key.is_some() {
        arguments::require_manager("unscramble IDs")?;
    }
    let invalid = || Error::InvalidId {
        name: spec.name.clone(),
        id: excerpt(&id),
        format: spec.format.clone(),
    };
    let reading = generator.read(&id).ok_or_else(invalid)?;
    let issued_at = reading.moment.map(|moment| definition.zone.first_reaches(moment.local()));
    // Each scope has its own permutation, so a scope that is not shown leaves the counter unknown.
    let is_known = spec.scramble_key.is_none() || spec.scoped == reading.scope.is_some();
    let counter = is_known
        .then(|| generator.unscramble(&reading, reading.scope.as_deref().unwrap_or_default()))
        .flatten();
    Ok(Out(Parsed { scope: reading.scope, issued_at, node: reading.node, counter }))
}

#[sql_function]
fn is_valid(name: String, id: String) -> Result<Option<bool>> {
    let definition = definitions::find(&arguments::clean(&name)?)?;
    Ok(definition.map(|definition| definition.generator.read(&id).is_some()))
}
