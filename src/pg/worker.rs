//! Starting a background worker, and being one.

use std::cell::Cell;
use std::ffi::CStr;

use pgrx::bgworkers::BackgroundWorkerBuilder;
use pgrx::pg_sys::{self, Datum, Oid};

use super::report::catch;
use super::{Local, settings, transaction};
use crate::error::{Report, Result};
use crate::time::{Duration, MILLISECOND};

/// Makes `fn(database: Oid)` the main function of the workers that [`launch`] starts.
macro_rules! export_worker {
    ($main:ident) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn segid_worker(database: pgrx::pg_sys::Datum) {
            let run = || $main((database.value() as u32).into());
            // SAFETY: PostgreSQL calls this, and this frame has nothing to drop.
            unsafe { pgrx::pg_sys::panic::pgrx_extern_c_guard(run) }
        }
    };
}
pub(crate) use export_worker;

/// Asks for a worker for this database. Returns false if every slot is taken.
pub fn launch() -> bool {
    BackgroundWorkerBuilder::new("segid refill worker")
        .set_library("$libdir/segid")
        .set_function("segid_worker")
        .set_argument(Some(super::database().into()))
        .enable_spi_access()
        .load_dynamic()
        .is_ok()
}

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
        unsafe { pg_sys::LWLockReleaseAll() };
        FAREWELL.0.get()();
    }
    FAREWELL.0.set(farewell);
    // SAFETY: a library is never unloaded.
    unsafe { pg_sys::before_shmem_exit(Some(exiting), Datum::null()) };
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

/// Connects the worker to its database, as the bootstrap superuser.
///
/// pgrx's function for this takes no flags, so it cannot enter a database that refuses new
/// connections. Sessions that are already in such a database still need their worker.
pub fn connect(database: Oid) {
    assert!(is_worker() && super::database() == Oid::INVALID, "only a new worker can connect");
    PINNED.iter().for_each(|(name, value)| pin(name, value));
    // SAFETY: the handlers only set flags and the latch, and signals are blocked until they are
    // set.
    unsafe {
        signals::pqsignal(pg_sys::SIGTERM as i32, signals::die);
        signals::pqsignal(pg_sys::SIGHUP as i32, signals::SignalHandlerForConfigReload);
        pg_sys::BackgroundWorkerUnblockSignals();
        pg_sys::BackgroundWorkerInitializeConnectionByOid(
            database,
            Oid::INVALID,
            pg_sys::BGWORKER_BYPASS_ALLOWCONN,
        );
    }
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

/// Runs `work`, and cancels it if it takes longer than `duration`.
pub fn with_deadline<T>(duration: Duration, work: impl FnOnce() -> T) -> T {
    /// Its place in `TimeoutId`, which the bindings lack, in PostgreSQL 15 to 18.
    const STATEMENT_TIMEOUT: u32 = 3;
    unsafe extern "C" {
        fn enable_timeout_after(id: u32, milliseconds: i32);
        fn disable_timeout(id: u32, keep_indicator: bool);
    }
    assert_idle();
    // SAFETY: connecting has registered this timeout. Neither function raises an error.
    unsafe { enable_timeout_after(STATEMENT_TIMEOUT, (duration / MILLISECOND) as i32) };
    let result = work();
    // SAFETY: as above.
    unsafe { disable_timeout(STATEMENT_TIMEOUT, false) };
    result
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
