//! This backend's cache of definitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::catalog::Catalog;
use crate::catalog::generators::{self, Definition, Origin};
pub use crate::catalog::scope_cache::of_scope;
use crate::error::{Error, Result};
use crate::generator::{Generator, looks_like_prefix};
use crate::hub::member;
use crate::pg::{invalidation, rights, settings, transaction};
use crate::worker::attempts::Attempts;

const CAPACITY: usize = 1024;

/// A generation, and the definitions that were read in it. The lock is never held across a call to
/// PostgreSQL.
static CACHE: Mutex<(u64, BTreeMap<String, Arc<Definition>>)> = Mutex::new((0, BTreeMap::new()));

pub fn find(name: &str) -> Result<Option<Arc<Definition>>> {
    invalidation::accept();
    let generation = invalidation::generation();
    {
        let mut cache = CACHE.lock();
        if cache.0 != generation || cache.1.len() > CAPACITY {
            *cache = (generation, BTreeMap::new());
        }
        if let Some(definition) = cache.1.get(name) {
            return Ok(Some(definition.clone()));
        }
    }
    let definition = generators::read(&*Catalog::get()?, name)?.map(Arc::new);
    // If the generation has ended meanwhile, the next call empties the cache.
    CACHE.lock().1.extend(definition.clone().map(|definition| (name.into(), definition)));
    Ok(definition)
}

pub fn require(name: &str) -> Result<Arc<Definition>> {
    find(name)?.ok_or_else(|| Error::UnknownGenerator(name.into()).into())
}

/// Returns a generator that this database may draw from. An unknown name that looks like a prefix
/// is created. A member asks its hub before it refuses.
pub fn for_drawing(name: &str) -> Result<Arc<Definition>> {
    usable(name, settings::auto_create() && looks_like_prefix(name))
}

/// As [`for_drawing`], but a prefix is only shown as it would be created.
pub fn for_peeking(name: &str) -> Result<Arc<Definition>> {
    let catalog = Catalog::get()?;
    let would_be_created =
        settings::auto_create() && looks_like_prefix(name) && !catalog.is_member();
    if !would_be_created || find(name)?.is_some() {
        return for_column(name);
    }
    let generator =
        Generator::for_prefix(name, &settings::time_zone()?.name(), catalog.has_members())?;
    Definition::new(generator, Origin::Local, false).map(Arc::new)
}

/// As [`for_drawing`], but no prefix is created.
pub fn for_column(name: &str) -> Result<Arc<Definition>> {
    usable(name, false)
}

/// Refuses a caller who is not in the generator's `usage_role`.
pub fn require_usage(generator: &Generator) -> Result<()> {
    match &generator.spec.usage_role {
        Some(role) if !rights::is_member_of(role) => {
            Err(Error::NotInRole { name: generator.name().into(), role: role.clone() }.into())
        }
        _ => Ok(()),
    }
}

fn usable(name: &str, is_prefix: bool) -> Result<Arc<Definition>> {
    let (mut attempts, mut has_asked) = (Attempts::default(), false);
    loop {
        transaction::check_for_interrupts();
        let (found, catalog) = (find(name)?, Catalog::get()?);
        // A schema-only copy of a member would issue the same IDs as the hub.
        if !catalog.is_member() && member::is_linked() {
            return Err(Error::NotJoined { name: name.into() }.into());
        }
        let may_create = found.is_none() && is_prefix;
        let refusal = match found {
            None => Error::UnknownGenerator(name.into()),
            Some(definition) => match refusal(&catalog, &definition) {
                None => return Ok(definition),
                Some(refusal) => refusal,
            },
        };
        let can_define = if catalog.is_member() { !has_asked } else { may_create };
        if !can_define {
            return Err(refusal.into());
        }
        has_asked = attempts.define(&catalog, name, may_create)?;
    }
}

fn refusal(catalog: &Catalog, definition: &Definition) -> Option<Error> {
    let (generator, name) = (&definition.generator, definition.generator.name().to_owned());
    Some(match (catalog.is_member(), definition.origin) {
        (false, Origin::Local) => return None,
        (true, Origin::Hub) if generator.spec.gapless => {
            Error::OnMember(format!("draw from gapless generator \"{name}\""))
        }
        (true, Origin::Hub) if !generator.is_shareable() => Error::NotShareable { name },
        (true, Origin::Hub) => return None,
        _ => Error::Retired { name },
    })
}
