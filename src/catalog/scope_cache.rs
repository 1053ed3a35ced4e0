//! This backend's cache of the definitions of scopes, and of which scopes have settings at all.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::generators::Definition;
use super::{Catalog, scopes};
use crate::error::Result;
use crate::hash::Digest;
use crate::pg::{Local, invalidation};

const GENERATORS: usize = 64;
const DEFINITIONS: usize = 1024;
/// After this many lookups in one generation, it pays to list the scopes that have settings.
const LOOKUPS_BEFORE_LIST: u32 = 1000;
const LONGEST_LIST: usize = 50_000;

/// What is known of one generator's scopes.
struct Known {
    /// The generation, and the generator's fingerprint.
    read_in: (u64, i64),
    /// The sorted hashes of all scopes that may have settings, once they are known.
    listed: Option<Vec<u32>>,
    lookups: u32,
}

static KNOWN: Local<RefCell<BTreeMap<String, Known>>> = Local(RefCell::new(BTreeMap::new()));
/// By generation, fingerprint, name and scope.
type Key = ((u64, i64), String, String);
static READ: Local<RefCell<BTreeMap<Key, Arc<Definition>>>> = Local(RefCell::new(BTreeMap::new()));

/// The definition that a scope draws under. `base` is that of its generator.
pub fn of_scope(base: &Arc<Definition>, scope: &str) -> Result<Arc<Definition>> {
    let spec = &base.generator.spec;
    if scope.is_empty() {
        return Ok(base.clone());
    }
    let read_in = (invalidation::generation(), spec.fingerprint());
    let kept =
        KNOWN.0.borrow_mut().remove_entry(&spec.name).filter(|(_, known)| known.read_in == read_in);
    let (name, mut known) =
        kept.unwrap_or_else(|| (spec.name.clone(), Known { read_in, listed: None, lookups: 0 }));
    if known.listed.is_none() {
        // Most generators have no scope with settings, which the first lookup shows.
        if let 0 | LOOKUPS_BEFORE_LIST = known.lookups {
            let most = if known.lookups == 0 { 0 } else { LONGEST_LIST };
            known.listed = scopes::names(&*Catalog::get()?, spec, most, hash)?;
            known.listed.iter_mut().for_each(|hashes| hashes.sort_unstable());
        }
        known.lookups = known.lookups.saturating_add(1);
    }
    let may_differ =
        known.listed.as_ref().is_none_or(|hashes| hashes.binary_search(&hash(scope)).is_ok());
    keep(&KNOWN, GENERATORS, name, known);
    if !may_differ {
        return Ok(base.clone());
    }

    let key = (read_in, spec.name.clone(), scope.to_owned());
    let kept = READ.0.borrow().get(&key).cloned();
    let definition = kept.map_or_else(|| scopes::definition(&*Catalog::get()?, base, scope), Ok)?;
    keep(&READ, DEFINITIONS, key, definition.clone());
    Ok(definition)
}

fn hash(scope: &str) -> u32 {
    Digest(0).text(scope).0 as u32
}

fn keep<K: Ord, V>(cache: &Local<RefCell<BTreeMap<K, V>>>, capacity: usize, key: K, value: V) {
    let mut cache = cache.0.borrow_mut();
    if cache.len() > capacity {
        cache.clear();
    }
    cache.insert(key, value);
}
