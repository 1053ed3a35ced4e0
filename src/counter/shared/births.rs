//! Noticing that a database was dropped, and that another has got its OID.
//!
//! A copy of a template has the same tables and generators as an earlier copy had. So its counters
//! have the same keys, but nothing in it has reserved the values that shared memory holds.

use crate::pg::Oid;

const DATABASES: usize = 4096;

/// The databases that have used shared memory, each with its [`crate::pg::database_birth`].
pub struct Births {
    entries: [(Oid, i64); DATABASES],
    added: usize,
}

impl Default for Births {
    fn default() -> Self {
        Self { entries: [(Oid::INVALID, 0); DATABASES], added: 0 }
    }
}

impl Births {
    /// Returns whether the database had this birth already. A full list forgets its oldest entry.
    pub fn replace(&mut self, database: Oid, birth: i64) -> bool {
        if let Some((_, known)) = self.entries.iter_mut().find(|(oid, _)| *oid == database) {
            return std::mem::replace(known, birth) == birth;
        }
        self.entries[self.added % DATABASES] = (database, birth);
        self.added += 1;
        false
    }
}
