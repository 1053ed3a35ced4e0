//! Clocks and waits.

use std::cell::Cell;

use pgrx::pg_sys;

use super::{Local, transaction};
use crate::time::{Duration, Instant, SECOND, Steady};

/// [`coarse`] is behind [`now`] by less than this. The kernel moves it at least every 10 ms.
pub const LAG: Duration = Duration::millis(50);

/// Reads a clock through libc. Neither pgrx nor the standard library has the coarse clock, and
/// `std::time::Instant` cannot be turned into a number that processes share.
#[inline]
fn read(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec.wrapping_mul(SECOND.micros()).wrapping_add((time.tv_nsec as u32 / 1000).into())
}

/// The wall clock, since 1970.
#[inline]
pub fn now() -> Instant {
    Instant::from_micros(read(libc::CLOCK_REALTIME))
}

/// The wall clock as of the kernel's last tick, at a fraction of the cost.
#[cfg(target_os = "linux")]
#[inline]
pub fn coarse() -> Instant {
    Instant::from_micros(read(libc::CLOCK_REALTIME_COARSE))
}

/// Only Linux has the coarse clock. The exact one does the same job, a little more slowly.
#[cfg(not(target_os = "linux"))]
#[inline]
pub fn coarse() -> Instant {
    now()
}

/// A clock that is never set, and that all processes share.
pub fn steady() -> Steady {
    Steady::from_micros(read(libc::CLOCK_MONOTONIC))
}

/// Whether `from <= now() < until`.
#[inline(always)]
pub fn is_within(from: Instant, until: Instant) -> bool {
    let well_before = Instant::from_micros(until.micros().wrapping_sub(LAG.micros()));
    (from..well_before).contains(&coarse()) || (from..until).contains(&now())
}

/// What `pg_stat_activity` shows a process to wait for.
#[derive(Clone, Copy)]
pub enum Wait {
    Refill,
    Pacing,
    Idle,
    Standby,
}

impl Wait {
    pub fn event(self) -> u32 {
        static EVENTS: Local<[Cell<Option<u32>>; 4]> = Local([const { Cell::new(None) }; 4]);
        let known = &EVENTS.0[self as usize];
        known.set(known.get().or_else(|| Some(self.register())));
        known.get().expect("just set")
    }

    #[cfg(any(feature = "pg17", feature = "pg18"))]
    fn register(self) -> u32 {
        let name =
            [c"SegidRefill", c"SegidPacing", c"SegidWorkerIdle", c"SegidStandby"][self as usize];
        // SAFETY: it copies the name.
        unsafe { pg_sys::WaitEventExtensionNew(name.as_ptr()) }
    }

    #[cfg(any(feature = "pg15", feature = "pg16"))]
    fn register(self) -> u32 {
        pg_sys::PG_WAIT_EXTENSION
    }
}

/// Calls `nap` with the milliseconds that remain of `duration`, until it says that it is done.
pub fn wait_up_to<T>(duration: Duration, mut nap: impl FnMut(i64) -> Option<T>) -> Option<T> {
    let deadline = steady() + duration;
    loop {
        let left = deadline - steady();
        if left <= Duration::ZERO {
            return None;
        }
        if let Some(result) = nap(left.millis_rounded_up()) {
            return Some(result);
        }
    }
}

/// Sleeps at least this long, unless the statement is cancelled.
pub fn sleep(duration: Duration, wait: Wait) {
    let causes = (pg_sys::WL_LATCH_SET | pg_sys::WL_TIMEOUT | pg_sys::WL_EXIT_ON_PM_DEATH) as i32;
    wait_up_to(duration, |milliseconds| {
        // SAFETY: the latch is this process's own.
        unsafe {
            pg_sys::WaitLatch(pg_sys::MyLatch, causes, milliseconds, wait.event());
            pg_sys::ResetLatch(pg_sys::MyLatch);
        }
        transaction::check_for_interrupts();
        None::<()>
    });
}
