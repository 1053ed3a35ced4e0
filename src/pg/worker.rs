//! Being a background worker.

use std::cell::Cell;
use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, Oid};

use super::lock::Lock;
use super::report::catch;
use super::{Local, rights, settings, transaction};
use crate::error::{Report, Result};

/// Makes `fn(database: Option<Oid>)` the main function of what [`super::launch::worker`] starts.
macro_rules! export_worker {
    ($main:ident) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn segid_worker(database: pgrx::pg_sys::Datum) {
            let run = || $main((database.value() != 0).then(|| (database.value() as u32).into()));
            // SAFETY: PostgreSQL calls this, and this frame has nothing to drop.
            unsafe { pgrx::pg_sys::panic::pgrx_extern_c_guard(run) }
        }
    };
}
pub(crate) use export_worker;

pub fn pid() -> i32 {
    // SAFETY: set once, when the process starts.
    unsafe { pg_sys::MyProcPid }
}

/// Has `farewell` run however this process ends, short of a crash. Shared memory is still there.
pub fn on_exit(farewell: fn()) {
    static FAREWELL: Local<Cell<fn()>> = Local(Cell::new(|| ()));

    #[pgrx::pg_guard]
    extern "C-unwind" fn exiting(_status: i32, _argument: Datum) {
        // SAFETY: the process is ending, perhaps on an error that left a lock held.
        unsafe {
            pg_sys::LWLockReleaseAll();
            pg_sys::LockReleaseSession(pg_sys::DEFAULT_LOCKMETHOD as u16);
            pg_sys::ConditionVariableCancelSleep();
        }
        FAREWELL.0.get()();
    }
    FAREWELL.0.set(farewell);
    // SAFETY: a library is never unloaded.
    unsafe { pg_sys::before_shmem_exit(Some(exiting), Datum::null()) };
}

/// Ends the keeper with the exit code after which PostgreSQL starts it again in the same slot.
pub fn restart() -> ! {
    assert!(is_worker(), "only a worker can restart");
    // SAFETY: it runs the callbacks of an ordinary exit, and does not return.
    unsafe { pg_sys::proc_exit(1) };
    #[allow(unreachable_code)] // Only some versions of PostgreSQL declare that it never returns.
    {
        unreachable!("the process has ended")
    }
}

/// Whether a shutdown has begun. A worker gets the same signal from that as from an operator, but
/// the server first notes it in its lock file, where `pg_ctl` reads it too.
pub fn is_server_stopping() -> bool {
    let status = std::fs::read("postmaster.pid").unwrap_or_default();
    status.split(|&byte| byte == b'\n').nth(7) == Some(b"stopping")
}

/// What the database's owner must not choose for the worker.
///
/// A caller that waits for the worker is invisible to the deadlock detector. So the worker gives
/// up on any lock almost at once, even while it connects.
const PINNED: &[(&CStr, &CStr)] = &[
    (c"lock_timeout", c"10ms"),
    (c"default_transaction_isolation", c"read committed"),
    (c"default_transaction_read_only", c"off"),
    (c"exit_on_error", c"off"),
    // A segment is used only once the disk and the synchronous standbys have its bump.
    (c"synchronous_commit", c"on"),
    // As a replica, the worker's own writes would fire the triggers that follow a publisher.
    (c"session_replication_role", c"origin"),
    #[cfg(any(feature = "pg17", feature = "pg18"))]
    (c"transaction_timeout", c"0"),
];

/// PostgreSQL's own signal handlers. On SIGTERM, the one that pgrx offers only sets a flag for the
/// worker's main loop, which would not end a wait for a hub or for a synchronous standby.
mod signals {
    type Handler = unsafe extern "C" fn(i32);

    // These are declared again, since a signal handler must not pass through pgrx's wrappers.
    unsafe extern "C" {
        #[cfg_attr(feature = "pg18", link_name = "pqsignal_be")]
        pub fn pqsignal(signal: i32, handler: Handler);
        pub fn die(signal: i32);
        pub fn SignalHandlerForConfigReload(signal: i32);
    }
}

/// Lets the worker be ended, and be told of new settings.
pub fn handle_signals() {
    assert!(is_worker(), "a backend has its handlers");
    // SAFETY: the handlers only set flags and the latch, and signals are blocked until they are
    // set.
    unsafe {
        signals::pqsignal(pg_sys::SIGTERM as i32, signals::die);
        signals::pqsignal(pg_sys::SIGHUP as i32, signals::SignalHandlerForConfigReload);
        pg_sys::BackgroundWorkerUnblockSignals();
    }
}

/// Connects the worker to its database, as the bootstrap superuser. Returns false if the database
/// is being dropped, renamed or copied.
///
/// pgrx's function for this takes no flags, so it cannot enter a database that refuses new
/// connections. Sessions that are already in such a database still need their worker.
pub fn connect(database: Oid) -> bool {
    assert!(is_worker() && super::database() == Oid::INVALID, "only a new worker can connect");
    // The keeper may have waited for long.
    settings::reload_if_asked();
    PINNED.iter().for_each(|(name, value)| pin(name, value));
    // The lock keeps a drop waiting until the first transaction has let the owner end the worker.
    let connected = Lock::database(database).if_free_outside_transaction(|| {
        let flags = pg_sys::BGWORKER_BYPASS_ALLOWCONN;
        // SAFETY: this is a worker that has not connected.
        unsafe { pg_sys::BackgroundWorkerInitializeConnectionByOid(database, Oid::INVALID, flags) };
        in_transaction(|| Ok(()))
    });
    connected.is_some()
}

/// Whether a command waits for this database to have no connections.
pub fn is_database_wanted() -> bool {
    Lock::database(super::database()).if_free_outside_transaction(|| ()).is_none()
}

/// Lets the database's owner end this worker, as `DROP DATABASE … WITH (FORCE)` must. The role that
/// is set here decides who may signal a process, and gives or takes no other right.
fn belong_to_owner() {
    let owner = rights::database_owner();
    // SAFETY: the entry is this process's own, and others only read the field.
    unsafe { (*pg_sys::MyProc).roleId = owner };
}

fn is_worker() -> bool {
    // SAFETY: it is set once, when the process starts.
    !unsafe { pg_sys::MyBgworkerEntry }.is_null()
}

/// Panics unless this process is a worker that has connected and is between transactions.
#[track_caller]
fn assert_idle() {
    // SAFETY: it only reads the state of this process.
    let is_busy = unsafe { pg_sys::IsTransactionOrTransactionBlock() };
    let is_connected = is_worker() && super::database() != Oid::INVALID;
    assert!(is_connected && !is_busy, "this needs a connected worker between transactions");
}

/// Brings the statistics and the settings up to date before a transaction.
pub fn prepare() {
    assert_idle();
    // SAFETY: the worker is between transactions. Autovacuum learns of the bumps this way.
    unsafe { pg_sys::pgstat_report_stat(false) };
    settings::reload_if_asked();
}

/// Runs `work` as a transaction, which is rolled back on any error.
///
/// pgrx's `BackgroundWorker::transaction` does not roll back, so an error would end the worker.
pub fn in_transaction<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Report> {
    assert_idle();
    transaction::assert_no_lightweight_lock();
    // SAFETY: the worker is connected and between transactions, and is so again at the end.
    unsafe {
        let result = catch(|| {
            pg_sys::SetCurrentStatementStartTimestamp();
            pg_sys::StartTransactionCommand();
            pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
            belong_to_owner();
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

fn pin(name: &CStr, value: &CStr) {
    // SAFETY: it copies both strings.
    unsafe {
        pg_sys::SetConfigOption(
            name.as_ptr(),
            value.as_ptr(),
            pg_sys::GucContext::PGC_SUSET,
            pg_sys::GucSource::PGC_S_OVERRIDE,
        );
    }
}
