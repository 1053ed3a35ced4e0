//! What a backend remembers of the catalogs, and forgets when they change.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Local;
use crate::error::Result;

/// Values that are good while a version number of [`super::invalidation`] stays the same.
pub struct Cache<K, V> {
    version: fn() -> u64,
    /// A cache that is full is emptied.
    capacity: usize,
    /// This is never borrowed across a call to PostgreSQL.
    entries: Local<RefCell<BTreeMap<K, (u64, V)>>>,
}

impl<K: Ord, V: Clone> Cache<K, V> {
    pub const fn new(version: fn() -> u64, capacity: usize) -> Self {
        Self { version, capacity, entries: Local(RefCell::new(BTreeMap::new())) }
    }

    /// The value for a key, even if it is out of date.
    pub fn last(&self, key: &K) -> Option<V> {
        self.entries.0.borrow().get(key).map(|(_, value)| value.clone())
    }

    /// The value for a key. If there is no good one, `read` makes it.
    pub fn get(&self, key: K, read: impl FnOnce(&K) -> Result<V>) -> Result<V> {
        // If the version rises during the read, the result is out of date at once.
        let version = (self.version)();
        if let Some((read_in, value)) = self.entries.0.borrow().get(&key)
            && *read_in == version
        {
            return Ok(value.clone());
        }
        let value = read(&key)?;
        let mut entries = self.entries.0.borrow_mut();
        if entries.len() >= self.capacity && !entries.contains_key(&key) {
            entries.clear();
        }
        entries.insert(key, (version, value.clone()));
        Ok(value)
    }
}
