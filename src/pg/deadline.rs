//! A deadline for waits on another server.
//!
//! A cancel is not enough. `postgres_fdw` may ignore it while it connects, and otherwise answers it
//! by asking the silent server to cancel too, which blocks. So a timer shuts the sockets down.
//!
//! All of a worker's sockets lead to the hub. A user's session may have others, which are *spared*.
//! `postgres_fdw` does not say which socket is whose, so the hub's is known by having been opened
//! during a request.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use pgrx::pg_sys::{self, Oid, XactEvent};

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
/// A descriptor and its inode, since a descriptor's number is used again.
type Socket = (i32, libc::ino_t);
/// The sockets that are not to be cut. This changes only while the timer is stopped.
static SPARED: Local<RefCell<Vec<Socket>>> = Local(RefCell::new(Vec::new()));
/// The sockets that this session's requests have opened.
static TO_HUB: Local<RefCell<Vec<Socket>>> = Local(RefCell::new(Vec::new()));
/// Whether the running deadline has found a socket that is not spared.
static HAS_FOUND_HUB: AtomicBool = AtomicBool::new(false);

// The bindings lack `utils/timeout.h`. With one timer of our own, none of these raises an error.
unsafe extern "C" {
    fn RegisterTimeout(id: u32, handler: extern "C" fn()) -> u32;
    fn enable_timeout_every(id: u32, first: pg_sys::TimestampTz, milliseconds: i32);
    pub(super) fn disable_timeout(id: u32, keep_indicator: bool);
}

/// Runs `work`. If that takes longer than `patience`, or the process is told to end, the connection
/// to the hub is cut.
pub fn during<T>(patience: Duration, work: impl FnOnce() -> T) -> T {
    /// A timer that an error left running would cut the session's connections later.
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            stop();
        }
    }
    start(patience);
    let _running = Running;
    work()
}

/// [`during`], for a user's session. `work` sends a request through the foreign table `hub`.
pub fn in_session<T>(hub: Oid, patience: Duration, work: impl FnOnce() -> T) -> T {
    let (cache, unused) = (pg_sys::SysCacheIdentifier::FOREIGNSERVEROID as i32, 0.into());
    // On the news that a server has changed, `postgres_fdw` closes its idle connections to it.
    // SAFETY: that cache has one key, an OID. An error is raised unless `hub` is a foreign table.
    unsafe {
        let server = (*pg_sys::GetForeignTable(hub)).serverid.into();
        let hash = pg_sys::GetSysCacheHashValue(cache, server, unused, unused, unused);
        pg_sys::CallSyscacheCallbacks(cache, hash);
    }
    spare_other_servers();
    let result = during(patience, work);
    TO_HUB.0.replace(sockets().filter(|socket| !SPARED.0.borrow().contains(socket)).collect());
    result
}

fn spare_other_servers() {
    stop();
    SPARED.0.replace(sockets().filter(|socket| !TO_HUB.0.borrow().contains(socket)).collect());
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
            spare_other_servers();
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
    HAS_FOUND_HUB.store(false, Relaxed);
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
    // If there is nothing else to cut, the transaction had used the hub's server before the request.
    // That connection is then one of the spared.
    let spared = SPARED.0.borrow();
    HAS_FOUND_HUB.fetch_or(sockets().any(|socket| !spared.contains(&socket)), Relaxed);
    let spares = HAS_FOUND_HUB.load(Relaxed) && !is_exiting();
    for (descriptor, _) in sockets().filter(|socket| !(spares && spared.contains(socket))) {
        // SAFETY: a signal handler may call it, and it frees no descriptor.
        unsafe { libc::shutdown(descriptor, libc::SHUT_RDWR) };
    }
}

/// This process's connections to other servers. A signal handler may call it.
fn sockets() -> impl Iterator<Item = Socket> {
    // SAFETY: the bindings lack the fields of a `Port`, which begins with its socket in PostgreSQL
    // 15 to 18. PostgreSQL keeps its descriptors within the setting, apart from a few it inherits.
    let (client, files) = unsafe {
        (pg_sys::MyProcPort.cast::<i32>().as_ref().copied(), pg_sys::max_files_per_process)
    };
    (3..files.min(MOST_FILES) + 64).filter(move |&fd| Some(fd) != client).filter_map(|fd| {
        // SAFETY: both calls write only to these variables, and zeroes are a valid `stat`.
        unsafe {
            let (mut kind, mut size) = (0_i32, size_of::<i32>() as libc::socklen_t);
            let mut status = std::mem::zeroed();
            libc::getsockopt(
                fd,
                libc::SOL_SOCKET,
                libc::SO_TYPE,
                (&raw mut kind).cast(),
                &mut size,
            );
            let is_stream = kind == libc::SOCK_STREAM && libc::fstat(fd, &mut status) == 0;
            is_stream.then_some((fd, status.st_ino))
        }
    })
}
