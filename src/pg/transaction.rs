//! The current transaction.

pub use pgrx::pg_sys::CommandId;
use pgrx::pg_sys::{self, TransactionId};

use super::datum::POSTGRES_EPOCH;
use super::memory;
use super::report::catch;
use crate::error::{Error, Report, Result};
use crate::time::Instant;

/// The 64-bit ID of a transaction or a subtransaction.
pub type Owner = u64;

/// Whether a transaction is in progress.
pub fn is_open() -> bool {
    // SAFETY: it only reads the state of this process.
    unsafe { pg_sys::IsTransactionState() }
}

/// Panics unless a transaction is in progress.
///
/// None is while the worker is idle, or while a rollback runs its actions. PostgreSQL does not
/// check for that, and would crash on reading a catalog or opening a table.
#[track_caller]
pub(super) fn assert_open() {
    assert!(is_open(), "this needs a transaction in progress");
}

/// Panics if this process holds a lightweight lock. A rollback would release that lock, while
/// its holder went on using the shared memory that it guards.
#[track_caller]
pub(super) fn assert_no_lightweight_lock() {
    // SAFETY: the count is this process's own. Each lightweight lock that it holds adds one.
    let held = unsafe { pg_sys::InterruptHoldoffCount };
    assert!(held == 0, "an error must not be caught under a lightweight lock");
}

/// Refuses a read-only transaction, as every one on a standby is.
#[inline]
pub fn require_writable(function: &'static str) -> Result<()> {
    // SAFETY: a plain read.
    if unsafe { pg_sys::XactReadOnly } { Err(Error::ReadOnly(function).into()) } else { Ok(()) }
}

/// Whether `session_replication_role` is `replica`, as it is for a subscription.
pub fn is_replica() -> bool {
    // SAFETY: a plain read.
    unsafe { pg_sys::SessionReplicationRole == pg_sys::SESSION_REPLICATION_ROLE_REPLICA as i32 }
}

/// The kinds of statement with which a dump loads rows.
#[derive(PartialEq, Eq)]
pub enum Load {
    Copy,
    Insert,
}

/// Which of them the client has sent, if either.
pub fn load() -> Option<Load> {
    // SAFETY: it is NULL, or the portal that is running.
    match unsafe { pg_sys::ActivePortal.as_ref() }?.commandTag {
        pg_sys::CommandTag::CMDTAG_COPY => Some(Load::Copy),
        pg_sys::CommandTag::CMDTAG_INSERT => Some(Load::Insert),
        _ => None,
    }
}

pub fn refuse_parallel_mode() -> Result<()> {
    // SAFETY: it only reads the state of this backend.
    if unsafe { pg_sys::IsInParallelMode() } { Err(Error::InParallel.into()) } else { Ok(()) }
}

/// Raises an error if the statement was cancelled, or if memory is running out.
pub fn check_for_interrupts() {
    memory::require(0);
    pg_sys::check_for_interrupts!();
}

/// The current subtransaction, or else the transaction.
pub fn owner() -> Owner {
    assert_open();
    // SAFETY: a transaction is in progress. PostgreSQL raises an error if it cannot have an ID.
    unsafe { pg_sys::GetCurrentFullTransactionId().value }
}

/// A transaction gets an ID when it first writes or locks a row.
pub fn has_id() -> bool {
    // SAFETY: it only reads the state of this process.
    unsafe { pg_sys::GetTopTransactionIdIfAny() != pg_sys::InvalidTransactionId }
}

/// Whether `owner` is part of this transaction, and has not been rolled back.
pub fn is_mine(owner: Owner) -> bool {
    // SAFETY: both only read the state of this backend, and raise nothing.
    unsafe {
        (1..=owner).contains(&pg_sys::GetTopFullTransactionIdIfAny().value)
            && pg_sys::TransactionIdIsCurrentTransactionId(TransactionId::from(owner as u32))
    }
}

/// The command of the innermost running statement, with which it marks the rows that it writes.
pub fn running_command() -> CommandId {
    // SAFETY: both only read the state of this process, and there is a snapshot to read.
    unsafe {
        assert!(pg_sys::ActiveSnapshotSet(), "no statement is running");
        (*pg_sys::GetActiveSnapshot()).curcid
    }
}

/// What `now()` returns.
pub fn start_time() -> Instant {
    // SAFETY: it only reads the state of this process.
    Instant::from_micros(unsafe { pg_sys::GetCurrentTransactionStartTimestamp() } + POSTGRES_EPOCH)
}

/// Whether [`attempt`] can be called now.
pub fn can_attempt() -> bool {
    // SAFETY: all three only read the state of this process.
    unsafe {
        pg_sys::IsTransactionState()
            && !pg_sys::IsInParallelMode()
            && pg_sys::InterruptHoldoffCount == 0
    }
}

/// Runs `work` as a subtransaction, which is rolled back on any error, or unless it `is_kept`.
pub fn attempt<T>(
    work: impl FnOnce() -> Result<T>,
    is_kept: impl Fn(&T) -> bool,
) -> Result<T, Report> {
    assert_open();
    assert_no_lightweight_lock();
    // SAFETY: this is the sequence that PL/pgSQL uses for a block with an EXCEPTION clause.
    unsafe {
        let (context, resources) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(std::ptr::null());
        let result = catch(work);
        match &result {
            Ok(value) if is_kept(value) => pg_sys::ReleaseCurrentSubTransaction(),
            _ => pg_sys::RollbackAndReleaseCurrentSubTransaction(),
        }
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (context, resources);
        result
    }
}
