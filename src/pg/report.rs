//! Errors and messages, to the server and from it.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};

use pgrx::pg_sys::panic::{CaughtError, ErrorReport};
use pgrx::pg_sys::{self, ErrorData, PgTryBuilder};

use super::{memory, text};
use crate::error::{Error, Report, Result};

unsafe extern "C-unwind" {
    /// Declared again, since pgrx's wrapper would catch the error and take its text for UTF-8.
    fn ThrowErrorData(data: *mut ErrorData);
}

/// An error that is ready to raise, in PostgreSQL's memory.
pub(super) struct Prepared(*mut ErrorData);

// SAFETY: a backend has one thread. What unwinds must be `Send`.
unsafe impl Send for Prepared {}

impl Prepared {
    #[cold]
    #[allow(clippy::boxed_local)] // As `Result` carries it.
    pub fn error(error: Box<Error>) -> Self {
        Self::new(pg_sys::PGERROR, &error.report())
    }

    fn new(level: u32, report: &Report) -> Self {
        let copy = |words: &str| -> *mut c_char {
            if words.is_empty() {
                return std::ptr::null_mut();
            }
            // SAFETY: it copies a C string.
            unsafe { pg_sys::pstrdup(text::encode(words).as_ptr()) }
        };
        // SAFETY: zeroes are a valid `ErrorData`.
        let data = unsafe { &mut *pg_sys::palloc0(size_of::<ErrorData>()).cast::<ErrorData>() };
        data.elevel = level as i32;
        data.sqlerrcode = sqlstate(&report.code);
        (data.message, data.hint) = (copy(&report.message), copy(&report.hint));
        Self(data)
    }

    /// # Safety
    /// This jumps to PostgreSQL's handler. No frame in between may have anything to drop.
    #[cold]
    pub unsafe fn raise(self) -> ! {
        // SAFETY: the caller's promise.
        unsafe { ThrowErrorData(self.0) };
        unreachable!("an error does not return")
    }
}

/// A SQLSTATE as PostgreSQL packs it.
fn sqlstate(code: &str) -> i32 {
    code.bytes().rev().fold(0, |packed, c| packed << 6 | i32::from(c.wrapping_sub(b'0') & 63))
}

/// Unwinds as an error of PostgreSQL's does. The error's text must be ASCII.
#[cold]
pub(super) fn throw(error: Error) -> ! {
    let Report { code, message, hint } = error.report();
    panic::panic_any(ErrorReport::new(sqlstate(&code).into(), message, "segid").set_hint(hint))
}

/// Runs `work`, and makes its error ready to be raised once no Rust frame is left to unwind. Any
/// other panic goes on to pgrx's guard.
#[inline(always)]
pub(super) fn prepare_errors<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Prepared> {
    // SAFETY: the callback is on PostgreSQL's stack only while this frame lasts.
    let result = unsafe {
        let (previous, arg) = (pg_sys::error_context_stack, std::ptr::null_mut());
        let callback = Some(memory::make_room_for_error as _);
        let mut on_error = pg_sys::ErrorContextCallback { previous, callback, arg };
        pg_sys::error_context_stack = &raw mut on_error;
        let result = panic::catch_unwind(AssertUnwindSafe(|| work().map_err(Prepared::error)));
        pg_sys::error_context_stack = previous;
        result
    };
    result.unwrap_or_else(|panic| {
        Err(*panic.downcast().unwrap_or_else(|other| panic::resume_unwind(other)))
    })
}

/// Runs `work` for a hook of PostgreSQL's, and raises its error.
///
/// # Safety
/// The callers up to PostgreSQL must have nothing to drop.
pub(super) unsafe fn raising<T>(work: impl FnOnce() -> Result<T>) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        pg_sys::panic::pgrx_extern_c_guard(|| prepare_errors(work))
            .unwrap_or_else(|prepared| prepared.raise())
    }
}

/// Runs `work`, which may run a user's code, so that an error in it reaches the client whole.
///
/// pgrx keeps only a few fields of an error that passes through it, and takes their text for
/// UTF-8. So a copy is made while the error is reported, and unwinds in its place. For SQL
/// functions only: [`prepare_errors`] takes the copy.
pub(super) fn faithfully<T>(work: impl FnOnce() -> T) -> T {
    struct Kept {
        context: pg_sys::MemoryContext,
        error: Cell<*mut ErrorData>,
    }

    #[pgrx::pg_guard]
    unsafe extern "C-unwind" fn keep(kept: *mut c_void) {
        // SAFETY: the argument is the `Kept` below. The copy goes to the caller's memory.
        unsafe {
            memory::make_room_for_error(kept);
            let kept = &*kept.cast::<Kept>();
            let outer = pg_sys::MemoryContextSwitchTo(kept.context);
            let copy = pg_sys::CopyErrorData();
            let is_error = (*copy).elevel == pg_sys::PGERROR as i32;
            let unwanted = if is_error { kept.error.replace(copy) } else { copy };
            if !unwanted.is_null() {
                pg_sys::FreeErrorData(unwanted);
            }
            pg_sys::MemoryContextSwitchTo(outer);
        }
    }

    // SAFETY: the callback is on PostgreSQL's stack only while this frame lasts.
    unsafe {
        let kept =
            Kept { context: pg_sys::CurrentMemoryContext, error: Cell::new(std::ptr::null_mut()) };
        let (previous, arg) = (pg_sys::error_context_stack, (&raw const kept).cast_mut().cast());
        let mut callback = pg_sys::ErrorContextCallback { previous, callback: Some(keep), arg };
        pg_sys::error_context_stack = &raw mut callback;
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        pg_sys::error_context_stack = previous;
        result.unwrap_or_else(|panic| {
            // An error that is raised again, as by a bare RAISE, passes no callback.
            let is_copied = match (kept.error.get().as_ref(), panic.downcast_ref()) {
                (Some(copy), Some(CaughtError::PostgresError(caught))) => {
                    !copy.message.is_null()
                        && CStr::from_ptr(copy.message).to_string_lossy() == caught.message()
                }
                _ => false,
            };
            panic::resume_unwind(if is_copied {
                Box::new(Prepared(kept.error.get()))
            } else {
                panic
            })
        })
    }
}

/// Tells the client.
pub fn notice(message: String, hint: &str) {
    emit(pg_sys::NOTICE, message, hint);
}

/// Tells the client of something that is probably a mistake.
pub fn warning(message: String, hint: &str) {
    emit(pg_sys::WARNING, message, hint);
}

/// Writes to the server's log.
pub fn log(message: String, hint: &str) {
    emit(pg_sys::LOG, message, hint);
}

fn emit(level: u32, message: String, hint: &str) {
    let code = if level == pg_sys::WARNING { "01000" } else { "00000" };
    let prepared = Prepared::new(level, &Report { code: code.into(), message, hint: hint.into() });
    // SAFETY: the data is complete.
    unsafe { pg_sys::ThrowErrorData(prepared.0) };
}

/// Runs `work` and catches any error. The caller must then roll back what `work` ran in.
pub(super) fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Report> {
    let caught = |error| {
        // SAFETY: PostgreSQL resets this count when it raises an error, and the rollback relies on
        // that as it releases the lightweight locks. A panic in Rust needs the same.
        unsafe { pg_sys::InterruptHoldoffCount = 0 };
        let (CaughtError::PostgresError(ereport)
        | CaughtError::ErrorReport(ereport)
        | CaughtError::RustPanic { ereport, .. }) = error;
        let code = ereport.sql_error_code() as i32;
        // postgres_fdw puts the reason why it could not connect in the detail.
        let detail =
            ereport.detail().map_or(String::new(), |detail| format!(": {}", detail.trim()));
        Err(Report {
            code: (0..5).map(|i| char::from(b'0' + (code >> (6 * i) & 63) as u8)).collect(),
            message: format!("{}{detail}", ereport.message()),
            hint: ereport.hint().unwrap_or_default().into(),
        })
    };
    PgTryBuilder::new(AssertUnwindSafe(|| work().map_err(|error| error.report())))
        .catch_others(caught)
        .execute()
}
