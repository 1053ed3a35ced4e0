//! Whether the synchronous standbys have received what this server has logged.
//!
//! A commit does not prove that. If its wait for the standbys is cancelled, it still succeeds, and
//! a failover can then lose it.

use std::cell::Cell;
use std::ffi::CStr;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use pgrx::{PgXactCallbackEvent, pg_sys, register_xact_callback};

use super::clock::{self, Wait};
use super::{report, transaction};
use crate::time::MILLISECOND;

/// A place in the write-ahead log.
#[derive(Clone, Copy)]
pub struct LogPosition(pg_sys::XLogRecPtr);

impl LogPosition {
    /// The end of what the current transaction has logged so far.
    pub fn of_this_transaction() -> Self {
        // SAFETY: a plain read.
        Self(unsafe { pg_sys::XactLastRecEnd })
    }

    /// The end of this process's last commit.
    pub fn of_last_commit() -> Self {
        // SAFETY: a plain read.
        Self(unsafe { pg_sys::XactLastCommitEnd })
    }

    /// True if the synchronous standbys have flushed the log up to here, or if there are none.
    pub fn is_replicated(self) -> bool {
        // SAFETY: the position is one aligned word of shared memory, which other processes raise
        // meanwhile, so it is read as an atomic.
        unsafe {
            let flushed = &raw mut (*pg_sys::WalSndCtl).lsn[pg_sys::SYNC_REP_WAIT_FLUSH as usize];
            let flushed = AtomicU64::from_ptr(flushed).load(Ordering::Acquire);
            pg_sys::max_wal_senders == 0 || flushed >= self.0 || !is_standby_named()
        }
    }

    /// Waits until this flushed position [is replicated](Self::is_replicated), or the statement is
    /// cancelled. PostgreSQL's own wait would tell the client that its transaction has committed.
    pub fn wait_until_replicated(self) {
        while !self.is_replicated() {
            clock::sleep(MILLISECOND, Wait::Standby);
        }
    }
}

/// Whether `synchronous_standby_names` is set now.
///
/// A process must not reload its settings during a statement or a commit. While a reload is due,
/// this does as PostgreSQL's own wait does, and reads what the checkpointer has published.
fn is_standby_named() -> bool {
    // SAFETY: the settings are NULL or C strings, and a signal handler sets the flag. In every
    // version the published byte follows `lsn`, though not under the same name.
    unsafe {
        let own = pg_sys::SyncRepStandbyNames.as_ref().is_some_and(|&first| first != 0);
        if (&raw const pg_sys::ConfigReloadPending).read_volatile() == 0 {
            return own;
        }
        let published = (&raw mut (*pg_sys::WalSndCtl).lsn).add(1).cast();
        let version = pg_sys::GetConfigOption(c"server_version_num".as_ptr(), false, false);
        let version = CStr::from_ptr(version).to_string_lossy().parse().expect("it is a number");
        read_published(AtomicU8::from_ptr(published).load(Ordering::Acquire), version)
            .unwrap_or(own)
    }
}

/// The byte was a boolean until 15.13, 16.9 and 17.5. Since then its first bit says that the
/// checkpointer has read the setting, and its second that a standby is named.
fn read_published(byte: u8, server_version: u32) -> Option<bool> {
    match server_version {
        ..150_013 | 160_000..160_009 | 170_000..170_005 => Some(byte != 0),
        _ => (byte & 1 != 0).then_some(byte & 2 != 0),
    }
}

pub fn is_standby() -> bool {
    // SAFETY: it only reads shared memory.
    unsafe { pg_sys::RecoveryInProgress() }
}

/// True if the commit of the current transaction will wait for the synchronous standbys, given
/// `synchronous_commit = on`. PostgreSQL does not wait for a transaction that has changed nothing.
pub fn is_commit_awaited() -> bool {
    // SAFETY: a plain read.
    transaction::has_id() && unsafe { pg_sys::XactLastRecEnd != 0 }
}

/// Closes the connection, in place of reporting success, if the current transaction commits and
/// the synchronous standbys do not have it. An error is impossible by then.
pub fn hang_up_unless_commit_is_replicated() {
    let is_awaited = Rc::new(Cell::new(false));
    let (before, after) = (AssertUnwindSafe(is_awaited.clone()), AssertUnwindSafe(is_awaited));
    register_xact_callback(PgXactCallbackEvent::PreCommit, move || before.set(is_commit_awaited()));
    register_xact_callback(PgXactCallbackEvent::Commit, move || {
        if after.get() && !LogPosition::of_last_commit().is_replicated() {
            hang_up();
        }
    });
}

fn hang_up() {
    report::log(
        "segid: closing a member's connection, since a synchronous standby lacks its request"
            .into(),
        "The member does not use the reply.",
    );
    // SAFETY: these flags are this process's own. They are the ones that PostgreSQL sets when a
    // process is told to end during the same wait.
    unsafe {
        pg_sys::whereToSendOutput = pg_sys::CommandDest::DestNone;
        (pg_sys::ProcDiePending, pg_sys::InterruptPending) = (1, 1);
    }
}
