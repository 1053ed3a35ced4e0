//! Learning that the catalog or a setting has changed.
//!
//! All that a backend caches carries the *generation* in which it was read, and is good while that
//! is the current one.

use std::cell::Cell;

use pgrx::pg_sys::{self, Datum, Oid};

use super::{Local, transaction};

static GENERATION: Local<Cell<u64>> = Local(Cell::new(1));
static WATCHED: Local<Cell<[Oid; 4]>> = Local(Cell::new([Oid::INVALID; 4]));

#[inline]
pub fn generation() -> u64 {
    GENERATION.0.get()
}

/// Makes this backend read everything again.
pub fn forget() {
    GENERATION.0.set(generation() + 1);
}

/// Names the tables whose changes end a generation.
pub fn watch(tables: [Oid; 4]) {
    WATCHED.0.set(tables);
}

/// Takes in what other transactions have announced. A running statement does not by itself.
pub fn accept() {
    transaction::assert_open();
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
        if table == Oid::INVALID || WATCHED.0.get().contains(&table) {
            forget();
        }
    }
    // SAFETY: a library is never unloaded.
    unsafe { pg_sys::CacheRegisterRelcacheCallback(Some(changed), Datum::null()) };
}
