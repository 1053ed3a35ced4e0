//! The current transaction.

use pgrx::pg_sys::{self, TransactionId};

use super::report::catch;
use crate::error::{Error, Report, Result};
use crate::segment::counter::Owner;

/// Refuses a read-only transaction, as every one on a standby is.
#[inline]
pub fn require_writable(function: &'static str) -> Result<()> {
    // SAFETY: a plain read.
    if unsafe { pg_sys::XactReadOnly } { Err(Error::ReadOnly(function).into()) } else { Ok(()) }
}

pub fn refuse_parallel_mode() -> Result<()> {
    // SAFETY: it only reads the state of this backend.
    if unsafe { pg_sys::IsInParallelMode() } { Err(Error::InParallel.into()) } else { Ok(()) }
}

/// Raises an error if the statement was cancelled.
pub fn check_for_interrupts() {
    pg_sys::check_for_interrupts!();
}

/// The current subtransaction, or else the transaction.
pub fn owner() -> Owner {
    // SAFETY: callers are in a transaction that may write.
    unsafe { pg_sys::GetCurrentFullTransactionId().value }
}

/// Whether `owner` is part of this transaction, and has not been rolled back.
pub fn is_mine(owner: Owner) -> bool {
    // SAFETY: both only read the state of this backend, and raise nothing.
    unsafe {
        (1..=owner).contains(&pg_sys::GetTopFullTransactionIdIfAny().value)
            && pg_sys::TransactionIdIsCurrentTransactionId(TransactionId::from(owner as u32))
    }
}

/// In the worker, runs `work` as a transaction: committed, or rolled back on any error.
pub fn run<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Report> {
    // SAFETY: the worker is connected and between transactions, and is so again at the end.
    unsafe {
        let result = catch(|| {
            pg_sys::SetCurrentStatementStartTimestamp();
            pg_sys::StartTransactionCommand();
            pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
            let value = work()?;
            pg_sys::PopActiveSnapshot();
            pg_sys::CommitTransactionCommand();
            Ok(value)
        });
        if result.is_err() {
            pg_sys::AbortOutOfAnyTransaction();
        }
        result
    }
}

/// Runs `work` as a subtransaction, which is rolled back on any error, or unless it `is_kept`.
pub fn attempt<T>(
    work: impl FnOnce() -> Result<T>,
    is_kept: impl Fn(&T) -> bool,
) -> Result<T, Report> {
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
