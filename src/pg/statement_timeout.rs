//! `statement_timeout` for deferred triggers. PostgreSQL stops that timer before it commits, and so
//! before it fires them.

use pgrx::pg_sys;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary as guard;

use super::deadline::disable_timeout;
use super::transaction::check_for_interrupts;

/// Runs `work` under `statement_timeout`, unless that is running already.
pub fn during<T>(work: impl FnOnce() -> T) -> T {
    // The bindings lack `utils/timeout.h`.
    const STATEMENT_TIMEOUT: u32 = 3;
    unsafe extern "C-unwind" {
        fn get_timeout_active(id: u32) -> bool;
        fn enable_timeout_after(id: u32, milliseconds: i32);
    }
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            // SAFETY: every process that is connected to a database has registered this timer.
            unsafe { disable_timeout(STATEMENT_TIMEOUT, true) };
        }
    }
    // A timer that has just run out is not active either.
    check_for_interrupts();
    // SAFETY: as above.
    let running = unsafe {
        let limit = pg_sys::StatementTimeout;
        (limit > 0 && !get_timeout_active(STATEMENT_TIMEOUT)).then(|| {
            guard(|| enable_timeout_after(STATEMENT_TIMEOUT, limit));
            Running
        })
    };
    let result = work();
    drop(running);
    check_for_interrupts();
    result
}
