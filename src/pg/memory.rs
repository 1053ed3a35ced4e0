//! Running out of memory, as an error and not as a crash.
//!
//! Rust aborts when an allocation fails, and PostgreSQL then restarts the whole server. An
//! allocator must not unwind either. So there are three defences, each for when the last has failed.
//!
//! 1. When Rust's memory has grown, the next check raises an error unless there is room for
//!    twice as much again. That lets any collection double, or be copied, before the next check.
//! 2. An allocation that fails frees a *reserve* and tries again, and the next check is due.
//! 3. If that is not enough, the session ends with a FATAL error.
//!
//! Each SQL function begins with a check, and so does each look for a cancel.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::panic::panic_any;
use std::ptr::null_mut;

use pgrx::PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY;
use pgrx::pg_sys::{self, panic::ErrorReport};

use super::local::Local;
use crate::error::{Error, Report};

/// A check looks for room only after this much growth.
const STEP: usize = 256 << 10;
/// Nothing is written to the reserve, so it takes address space but no RAM.
const RESERVE_SIZE: usize = 1 << 20;

static RESERVE: Local<Cell<*mut c_void>> = Local(Cell::new(null_mut()));
static IN_USE: Local<Cell<usize>> = Local(Cell::new(0));
/// A check is due once [`IN_USE`] has reached this. It is 0 while there is no reserve.
static DUE_AT: Local<Cell<usize>> = Local(Cell::new(0));

/// The check. It raises an error unless there is also room for twice this many bytes.
#[inline(always)]
pub(super) fn require(more: usize) {
    if IN_USE.0.get().wrapping_add(more) >= DUE_AT.0.get() {
        find_room(more);
    }
}

#[cold]
fn find_room(more: usize) {
    let in_use = IN_USE.0.get();
    // SAFETY: the count is this process's own. The block is freed once, and never used.
    unsafe {
        // Where a cancel must wait, as under a lightweight lock, so must this error.
        if pg_sys::InterruptHoldoffCount > 0 {
            return;
        }
        if RESERVE.0.get().is_null() {
            RESERVE.0.set(libc::malloc(RESERVE_SIZE));
        }
        // Without `black_box`, the compiler would leave out an allocation that is not used.
        let room = std::hint::black_box(libc::malloc(2 * (in_use + more) + 1));
        libc::free(room);
        if room.is_null() || RESERVE.0.get().is_null() {
            free_reserve();
            let Report { message, hint, .. } = Error::OutOfMemory.report();
            panic_any(ErrorReport::new(ERRCODE_OUT_OF_MEMORY, message, "segid").set_hint(hint));
        }
    }
    DUE_AT.0.set(in_use + STEP);
}

fn free_reserve() {
    // SAFETY: it is NULL, or came from `malloc` and is forgotten here.
    unsafe { libc::free(RESERVE.0.replace(null_mut())) };
    DUE_AT.0.set(0);
}

// These are declared again, since pgrx's wrappers may allocate and unwind.
unsafe extern "C-unwind" {
    fn geterrcode() -> c_int;
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
}

/// Frees the reserve if PostgreSQL is reporting that it has run out of memory. pgrx copies each
/// error that it catches. Without room for that copy it would try again, until the server panics.
///
/// # Safety
/// It must run as one of PostgreSQL's error context callbacks.
pub(super) unsafe extern "C-unwind" fn make_room_for_error(_argument: *mut c_void) {
    // SAFETY: the caller's promise.
    if unsafe { geterrcode() } == ERRCODE_OUT_OF_MEMORY as c_int {
        free_reserve();
    }
}

/// Unit tests have threads and no PostgreSQL, so they keep the usual allocator.
#[cfg_attr(not(test), global_allocator)]
#[cfg_attr(test, expect(dead_code))]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

// SAFETY: all blocks are the system allocator's, and nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        allocate(0, layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise. An attempt that fails leaves the block as it was.
        allocate(layout.size(), size, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        IN_USE.0.set(IN_USE.0.get().wrapping_sub(layout.size()));
        DUE_AT.0.set(DUE_AT.0.get().min(IN_USE.0.get().wrapping_add(STEP)));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) };
    }
}

#[inline(always)]
fn allocate(old_size: usize, size: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let mut block = attempt();
    if block.is_null() {
        free_reserve();
        block = attempt();
    }
    if block.is_null() {
        // SAFETY: PostgreSQL has memory set aside for a report. After a FATAL one it rolls back and
        // exits, and neither returns nor jumps.
        unsafe {
            errstart(pg_sys::FATAL as c_int, std::ptr::null());
            errcode(ERRCODE_OUT_OF_MEMORY as c_int);
            errmsg(c"out of memory".as_ptr());
            errfinish(c"memory.rs".as_ptr(), line!() as c_int, c"allocate".as_ptr());
        }
    }
    IN_USE.0.set(IN_USE.0.get().wrapping_sub(old_size).wrapping_add(size));
    block
}
