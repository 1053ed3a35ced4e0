//! `segid.parse` and `segid.is_valid`.

use crate::error::{Error, Result, excerpt};
use crate::format::zone::Zone;
use crate::pg::call::{Call, Reply, export};
use crate::pg::datum::Instant;
use crate::runtime::definitions;

export!(parse, is_valid);

fn parse(call: &Call) -> Result<Reply> {
    let (definition, id) =
        (definitions::require(&super::name(call)?)?, call.require::<String>(1, "id")?);
    let generator = &definition.generator;
    let spec = &generator.spec;
    if spec.scramble_key.is_some() {
        super::require_manager("unscramble IDs")?;
    }
    let invalid = || Error::InvalidId {
        name: spec.name.clone(),
        id: excerpt(&id),
        format: spec.format.clone(),
    };
    let reading = generator.read(&id).ok_or_else(invalid)?;
    let issued_at =
        reading.moment.map(|moment| Instant(definition.zone.first_reaches(moment.local())));
    // Each scope has its own permutation, so a scope that is not shown leaves the counter unknown.
    let is_known = spec.scramble_key.is_none() || spec.scoped == reading.scope.is_some();
    let counter = is_known
        .then(|| generator.unscramble(&reading, reading.scope.as_deref().unwrap_or_default()));
    call.record(&[&reading.scope, &issued_at, &reading.node, &counter])
}

fn is_valid(call: &Call) -> Result<Option<bool>> {
    let (definition, id) =
        (definitions::find(&super::name(call)?)?, call.require::<String>(1, "id")?);
    Ok(definition.map(|definition| definition.generator.read(&id).is_some()))
}
