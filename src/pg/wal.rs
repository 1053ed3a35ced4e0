//! Sequences, and the write-ahead log that makes them last.

use pgrx::pg_sys::{self, Datum, Oid};

use crate::time::{Instant, SECOND};

/// What `setval` last stored; 0 for a new sequence.
pub fn read_sequence(sequence: Oid) -> i64 {
    super::transaction::assert_open();
    // SAFETY: the function takes a regclass, and returns a bigint or NULL.
    unsafe { pgrx::direct_function_call(pg_sys::pg_sequence_last_value, &[Some(sequence.into())]) }
        .unwrap_or(0)
}

/// Caches the catalog row that [`set_sequence`] reads, so that it need not lock `pg_sequence`.
pub fn load_sequence(sequence: Oid) {
    super::transaction::assert_open();
    let (cache, unused) = (pg_sys::SysCacheIdentifier::SEQRELID as i32, Datum::null());
    // SAFETY: this cache has one key, an OID.
    unsafe { pg_sys::SearchSysCacheExists(cache, sequence.into(), unused, unused, unused) };
}

/// Stores a value for good: a rollback does not undo it. It is logged ahead of every later row.
pub fn set_sequence(sequence: Oid, value: i64) {
    super::transaction::assert_open();
    let arguments = [Some(sequence.into()), Some(value.into())];
    // SAFETY: the function takes a regclass and a bigint.
    unsafe { pgrx::direct_function_call_as_datum(pg_sys::setval_oid, &arguments) };
}

/// Waits until all that this transaction has logged is on disk.
pub fn flush() {
    // SAFETY: the position is one that this process has written up to.
    unsafe { pg_sys::XLogFlush(pg_sys::XactLastRecEnd) };
}

/// An instant after the end of the last recovery or start-up.
///
/// The postmaster's start time would not do: it stays the same when a backend crashes.
pub fn after_start_up() -> Instant {
    // SAFETY: it reads shared state under its lock. The end of start-up counts as a switch.
    Instant::EPOCH + (unsafe { pg_sys::GetLastSegSwitchData(&mut 0) } + 1) * SECOND
}

/// A branch of the write-ahead log. Each promotion begins a new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Timeline {
    pub number: i64,
    /// The system identifier. `pg_upgrade` makes a new system, whose numbers begin at 1 again.
    pub system: i64,
}

/// On a primary only.
pub fn timeline() -> Timeline {
    // SAFETY: both read values that are fixed once recovery has ended.
    let (number, system) =
        unsafe { (pg_sys::GetWALInsertionTimeLine(), pg_sys::GetSystemIdentifier()) };
    Timeline { number: number.into(), system: system.cast_signed() }
}

pub fn is_logical() -> bool {
    // SAFETY: a plain read.
    unsafe { pg_sys::wal_level >= pg_sys::WalLevel::WAL_LEVEL_LOGICAL as i32 }
}

/// Whether files are to be forced to disk.
pub fn is_fsync_on() -> bool {
    // SAFETY: a plain read.
    unsafe { pg_sys::enableFsync }
}
