//! Learning that the catalog or a setting has changed.
//!
//! All that a backend caches carries the *catalog version* in which it was read, and is good while
//! that is the current one.

use std::cell::Cell;

use parking_lot::Mutex;
use pgrx::pg_sys::{self, Datum, Oid};

use super::{Local, transaction};

static CATALOG_VERSION: Local<Cell<u64>> = Local(Cell::new(1));
static SCHEMA_VERSION: Local<Cell<u64>> = Local(Cell::new(1));
static WATCHED: Mutex<Vec<Oid>> = Mutex::new(Vec::new());

#[inline]
pub fn catalog_version() -> u64 {
    CATALOG_VERSION.0.get()
}

/// A number that rises with each change to any table or type, and not only to segid's catalog.
#[inline]
pub fn schema_version() -> u64 {
    SCHEMA_VERSION.0.get()
}

/// Makes this backend read everything again.
pub fn forget() {
    CATALOG_VERSION.0.set(catalog_version() + 1);
}

/// Names the tables whose changes raise the catalog version.
pub fn watch(tables: &[Oid]) {
    *WATCHED.lock() = tables.into();
}

/// Takes in what other transactions have announced. A running statement does not by itself.
///
/// Each look at a definition comes here, so a loop over generators or scopes ends on a cancel.
pub fn accept() {
    transaction::assert_open();
    transaction::check_for_interrupts();
    // SAFETY: a transaction is in progress.
    unsafe { pg_sys::AcceptInvalidationMessages() };
}

/// Tells this backend at its next command, and all others at the commit, that `table` changed.
pub fn announce(table: Oid) {
    transaction::assert_open();
    // SAFETY: it raises an error for an unknown OID.
    unsafe { pg_sys::CacheInvalidateRelcacheByRelid(table) };
}

pub(super) fn listen() {
    extern "C-unwind" fn changed(_: Datum, table: Oid) {
        SCHEMA_VERSION.0.set(schema_version() + 1);
        if table == Oid::INVALID || WATCHED.lock().contains(&table) {
            forget();
        }
    }
    extern "C-unwind" fn type_changed(_: Datum, _cache: i32, _hash: u32) {
        SCHEMA_VERSION.0.set(schema_version() + 1);
    }
    let types = pg_sys::SysCacheIdentifier::TYPEOID as i32;
    // SAFETY: a library is never unloaded.
    unsafe {
        pg_sys::CacheRegisterRelcacheCallback(Some(changed), Datum::null());
        pg_sys::CacheRegisterSyscacheCallback(types, Some(type_changed), Datum::null());
    }
}
