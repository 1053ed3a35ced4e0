//! A deadline for waits on another server.
//!
//! A cancel is not enough. `postgres_fdw` may ignore it while it connects, and otherwise answers it
//! by asking the silent server to cancel too, which blocks. So a timer shuts the sockets down.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use pgrx::pg_sys::{self, XactEvent};

use super::Local;
use crate::time::{Duration, MILLISECOND};

const TICK: Duration = Duration::millis(50);
/// A tick tries each descriptor, and must end long before the next is due.
const MOST_FILES: i32 = 16_384;
const STOPPED: i32 = -1;

/// This stays at 0 once the deadline has passed.
static TICKS_LEFT: AtomicI32 = AtomicI32::new(STOPPED);
/// The deadline for the current transaction's commit.
static AT_COMMIT: Local<Cell<Option<Duration>>> = Local(Cell::new(None));

// The bindings lack `utils/timeout.h`. With one timer of our own, none of these raises an error.
unsafe extern "C" {
    fn RegisterTimeout(id: u32, handler: extern "C" fn()) -> u32;
    fn enable_timeout_every(id: u32, first: pg_sys::TimestampTz, milliseconds: i32);
    fn disable_timeout(id: u32, keep_indicator: bool);
}

/// Runs `work`. If that takes longer than `patience`, or the process is told to end, all the
/// process's connections to other servers are cut. `work` must catch its errors.
pub fn during<T>(patience: Duration, work: impl FnOnce() -> T) -> T {
    start(patience);
    let result = work();
    stop();
    result
}

pub fn is_running() -> bool {
    TICKS_LEFT.load(Relaxed) != STOPPED
}

/// Whether the running deadline has passed.
pub fn has_passed() -> bool {
    TICKS_LEFT.load(Relaxed) == 0
}

/// Gives the current transaction's commit a deadline. It must have used `postgres_fdw` already.
///
/// The callback that was registered last runs first. pgrx's own may be older than that of
/// `postgres_fdw`, and would then start the timer only after the remote commit.
pub fn at_commit(patience: Duration) {
    static IS_REGISTERED: Local<Cell<bool>> = Local(Cell::new(false));

    #[pgrx::pg_guard]
    unsafe extern "C-unwind" fn ending(event: XactEvent::Type, _argument: *mut c_void) {
        let Some(patience) = AT_COMMIT.0.get() else { return };
        if event == XactEvent::XACT_EVENT_PRE_COMMIT || is_exiting() {
            start(patience);
        } else {
            AT_COMMIT.0.set(None);
            stop();
        }
    }
    AT_COMMIT.0.set(Some(patience));
    if !IS_REGISTERED.0.replace(true) {
        // SAFETY: a library is never unloaded.
        unsafe { pg_sys::RegisterXactCallback(Some(ending), std::ptr::null_mut()) };
    }
}

fn timer() -> u32 {
    /// Any number beyond PostgreSQL's own asks for a free one.
    const ANY: u32 = 1000;
    static ID: Local<Cell<Option<u32>>> = Local(Cell::new(None));
    // SAFETY: `tick` does only what a signal handler may.
    ID.0.set(ID.0.get().or_else(|| Some(unsafe { RegisterTimeout(ANY, tick) })));
    ID.0.get().expect("just set")
}

fn start(patience: Duration) {
    TICKS_LEFT.store((patience / TICK) as i32, Relaxed);
    // SAFETY: the timer is registered.
    unsafe {
        let first = pg_sys::GetCurrentTimestamp() + TICK.micros();
        enable_timeout_every(timer(), first, (TICK / MILLISECOND) as i32);
    }
}

fn stop() {
    // SAFETY: the timer is registered.
    unsafe { disable_timeout(timer(), false) };
    TICKS_LEFT.store(STOPPED, Relaxed);
}

fn is_exiting() -> bool {
    // SAFETY: both flags are this process's own, and a signal handler may have set the first.
    unsafe {
        (&raw const pg_sys::ProcDiePending).read_volatile() != 0
            || (&raw const pg_sys::proc_exit_inprogress).read_volatile()
    }
}

/// Runs in a signal handler. It goes on cutting, because `postgres_fdw` may connect again.
extern "C" fn tick() {
    let left = if is_exiting() { 0 } else { (TICKS_LEFT.load(Relaxed) - 1).max(0) };
    TICKS_LEFT.store(left, Relaxed);
    if left > 0 {
        return;
    }
    // SAFETY: both calls are allowed in a signal handler, and neither frees a descriptor. The
    // bindings lack the fields of a `Port`, which begins with its socket in PostgreSQL 15 to 18.
    // PostgreSQL keeps its descriptors within the setting, apart from a few that it inherits.
    unsafe {
        let client = pg_sys::MyProcPort.cast::<i32>().as_ref().copied();
        for socket in
            (3..pg_sys::max_files_per_process.min(MOST_FILES) + 64).filter(|&fd| Some(fd) != client)
        {
            let (mut kind, mut size) = (0_i32, size_of::<i32>() as libc::socklen_t);
            libc::getsockopt(
                socket,
                libc::SOL_SOCKET,
                libc::SO_TYPE,
                (&raw mut kind).cast(),
                &mut size,
            );
            if kind == libc::SOCK_STREAM {
                libc::shutdown(socket, libc::SHUT_RDWR);
            }
        }
    }
}
