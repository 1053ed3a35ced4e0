//! What a hub gives its members. `sql/60-hub.sql` reads their requests.

use std::rc::Rc;

use crate::catalog::generators::{self, Definition, Origin};
use crate::catalog::segments::{Address, Bump, BumpResult};
use crate::catalog::{Catalog, default_zone, scopes};
use crate::counter::shared::key::CounterKey;
use crate::counter::shared::refill::Refill;
use crate::counter::{adjust, bump};
use crate::error::Result;
use crate::generator::looks_like_prefix;
use crate::pg::settings;

/// The latest row of a generator, as JSON. An invalid row is sent as it is, and the member then
/// reports what is wrong with it.
pub fn definition(name: &str, may_create: bool) -> Result<Option<String>> {
    let catalog = Catalog::get()?;
    let may_create = may_create && settings::auto_create() && looks_like_prefix(name);
    if may_create && !generators::exists(&catalog, name)? {
        let zone = default_zone::name(&catalog)?;
        generators::insert_prefix(&catalog, name, &zone, settings::has_node_id())?;
    }
    generators::as_json(&catalog, name)
}

/// Wins a segment for a member, unless it draws under another definition than the one with this hash.
pub fn segment(at: Address, hash: i64, asked: Bump) -> Result<BumpResult> {
    let catalog = Catalog::get()?;
    let is_shared = |found: &Rc<Definition>| {
        let generator = &found.generator;
        found.origin == Origin::Local
            && generator.hash == hash
            && generator.is_shareable()
            && !generator.spec.gapless
    };
    let found = scopes::read_definition(&catalog, at.name, at.scope.trim())?;
    let Some(definition) = found.filter(is_shared) else { return Ok(BumpResult::Stale) };
    let generator = &definition.generator;
    let key = CounterKey::new(&catalog, generator, generator.scope(Some(at.scope))?, at.period);
    let refill = Refill::new(&definition, &key, asked.after, asked.count.clamp(1, 1 << 40));
    let result = bump::perform(&refill.starting_by(Some(asked.latest_start)))?;
    if let BumpResult::Won(won) = result {
        adjust::follow_row(&key, won.found, won.left)?;
    }
    Ok(result)
}
