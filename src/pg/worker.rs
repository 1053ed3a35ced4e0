//! Starting a background worker, and being one.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use pgrx::pg_sys::{self, Datum, Oid};

use super::{Local, settings};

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
    fn write(field: &mut [c_char], text: &str) {
        field.iter_mut().zip(text.bytes()).for_each(|(to, from)| *to = from as c_char);
    }
    let mut worker = pg_sys::BackgroundWorker {
        bgw_flags: (pg_sys::BGWORKER_SHMEM_ACCESS | pg_sys::BGWORKER_BACKEND_DATABASE_CONNECTION)
            as i32,
        bgw_start_time: pg_sys::BgWorkerStartTime::BgWorkerStart_RecoveryFinished,
        bgw_restart_time: pg_sys::BGW_NEVER_RESTART,
        bgw_main_arg: super::database().into(),
        ..Default::default()
    };
    write(&mut worker.bgw_name, "segid refill worker");
    write(&mut worker.bgw_type, "segid refill worker");
    write(&mut worker.bgw_library_name, "$libdir/segid");
    write(&mut worker.bgw_function_name, "segid_worker");
    // SAFETY: it copies the description, whose strings end in the zeroes that they began as.
    unsafe { pg_sys::RegisterDynamicBackgroundWorker(&mut worker, std::ptr::null_mut()) }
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

mod signals {
    type Handler = unsafe extern "C" fn(i32);

    // Declared again, since a signal handler must not pass through pgrx's wrappers.
    unsafe extern "C" {
        #[cfg_attr(feature = "pg18", link_name = "pqsignal_be")]
        pub fn pqsignal(signal: i32, handler: Handler);
        pub fn die(signal: i32);
        pub fn SignalHandlerForConfigReload(signal: i32);
    }
}

/// Connects the worker to its database, as the bootstrap superuser.
pub fn connect(database: Oid) {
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

/// Brings the statistics and the settings up to date before a transaction.
pub fn prepare() {
    // SAFETY: the worker is between transactions. Autovacuum learns of the bumps this way.
    unsafe { pg_sys::pgstat_report_stat(false) };
    settings::reload_if_asked();
}

/// Runs `work`, and cancels it after this many microseconds.
pub fn with_deadline<T>(duration: i64, work: impl FnOnce() -> T) -> T {
    /// Its place in `TimeoutId`, which the bindings lack, in PostgreSQL 15 to 18.
    const STATEMENT_TIMEOUT: u32 = 3;
    unsafe extern "C" {
        fn enable_timeout_after(id: u32, milliseconds: i32);
        fn disable_timeout(id: u32, keep_indicator: bool);
    }
    // SAFETY: connecting has registered this timeout. Neither function raises an error.
    unsafe { enable_timeout_after(STATEMENT_TIMEOUT, (duration / 1000) as i32) };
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
