//! The definitions that this backend has read: those of generators, and of scopes with settings.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::generators::{self, Definition};
use super::{Catalog, scopes};
use crate::error::{Error, Result};
use crate::hash::Digest;
use crate::pg::cache::Cache;
use crate::pg::invalidation::{self, catalog_version};
use crate::pg::lock::Mode;

/// After this many lookups, it pays to list the scopes that have settings.
const LOOKUPS_BEFORE_LIST: u32 = 1000;
const LONGEST_LIST: usize = 50_000;

pub fn find(name: &str) -> Result<Option<Rc<Definition>>> {
    match require(name) {
        Err(error) if matches!(*error, Error::UnknownGenerator(_)) => Ok(None),
        found => found.map(Some),
    }
}

/// That a name is unknown is not remembered, since the worker may be creating it.
pub fn require(name: &str) -> Result<Rc<Definition>> {
    static CACHE: Cache<String, Rc<Definition>> = Cache::new(catalog_version, 1024);
    invalidation::accept();
    CACHE.get(name.into(), |name| {
        let found = generators::read(&*Catalog::get()?, name)?;
        Ok(found.ok_or_else(|| Error::UnknownGenerator(name.clone()))?.into())
    })
}

/// A definition that will be neither dropped nor given other terms before this transaction ends.
pub fn lock(catalog: &Catalog, name: &str) -> Result<Rc<Definition>> {
    catalog.generator_lock(name).take(Mode::Shared);
    require(name)
}

/// The definition that a scope draws under. `base` is that of its generator.
pub fn of_scope(base: &Rc<Definition>, scope: &str) -> Result<Rc<Definition>> {
    static CACHE: Cache<(i64, String, String), Rc<Definition>> = Cache::new(catalog_version, 1024);
    if scope.is_empty() || !may_have_settings(base, scope)? {
        return Ok(base.clone());
    }
    let key = (base.generator.hash, base.generator.name().into(), scope.into());
    CACHE.get(key, |_| scopes::definition(&*Catalog::get()?, base, scope))
}

/// Spares most scopes a lookup.
fn may_have_settings(base: &Definition, scope: &str) -> Result<bool> {
    /// How often a generator's scopes were looked up, and the sorted hashes of those with settings.
    type Known = (Cell<u32>, OnceCell<Vec<u32>>);
    static CACHE: Cache<(i64, String), Rc<Known>> = Cache::new(catalog_version, 64);
    let (generator, hash) = (&base.generator, |scope: &str| Digest(0).text(scope).0 as u32);
    let known = CACHE.get((generator.hash, generator.name().into()), |_| Ok(Rc::default()))?;
    let (lookups, listed) = (known.0.replace(known.0.get().saturating_add(1)), &known.1);
    // Most generators have no scope with settings, which the first lookup shows.
    if listed.get().is_none() && matches!(lookups, 0 | LOOKUPS_BEFORE_LIST) {
        let most = if lookups == 0 { 0 } else { LONGEST_LIST };
        if let Some(mut hashes) = scopes::names(&*Catalog::get()?, &generator.spec, most, hash)? {
            hashes.sort_unstable();
            listed.get_or_init(|| hashes);
        }
    }
    Ok(listed.get().is_none_or(|hashes| hashes.binary_search(&hash(scope)).is_ok()))
}
