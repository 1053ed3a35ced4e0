//! Being told when a transaction is about to commit, and when a statement is about to use some table.
//!
//! pgrx has no hook for statements, and its transaction callbacks cannot raise segid's errors.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use pgrx::pg_sys::{self, Oid, QueryDesc, XactEvent};

use super::Local;
use super::report::raising;
use crate::error::Result;

/// What to call at each of these moments.
pub struct Hooks {
    /// The table whose statements are of interest at present, if there is one.
    pub table: fn() -> Option<Oid>,
    /// Runs before such a statement starts, and before a commit or a PREPARE.
    pub before_use: fn() -> Result<()>,
}

static HOOKS: Local<Cell<Option<&'static Hooks>>> = Local(Cell::new(None));
static NEXT_START: Local<Cell<pg_sys::ExecutorStart_hook_type>> = Local(Cell::new(None));

impl Hooks {
    /// Has PostgreSQL call these from now on. A process has one set of hooks.
    pub fn install(&'static self) {
        if let Some(installed) = HOOKS.0.replace(Some(self)) {
            return assert!(std::ptr::eq(installed, self), "other hooks are installed");
        }
        before_commit(self.before_use);
        // SAFETY: a library is never unloaded, and the hook that was there is still called.
        unsafe {
            NEXT_START.0.set(pg_sys::ExecutorStart_hook);
            pg_sys::ExecutorStart_hook = Some(executor_start);
        }
    }
}

fn hooks() -> &'static Hooks {
    HOOKS.0.get().expect("they were installed")
}

type Action = fn() -> Result<()>;

/// Has PostgreSQL call `action` before each commit or PREPARE from now on, once the deferred
/// triggers have fired.
pub fn before_commit(action: Action) {
    // SAFETY: a library is never unloaded.
    unsafe { pg_sys::RegisterXactCallback(Some(transaction_event), action as *mut c_void) };
}

unsafe extern "C-unwind" fn transaction_event(event: XactEvent::Type, action: *mut c_void) {
    if matches!(event, XactEvent::XACT_EVENT_PRE_COMMIT | XactEvent::XACT_EVENT_PRE_PREPARE) {
        // SAFETY: PostgreSQL calls this with the argument above, and this frame has nothing to drop.
        unsafe { raising(std::mem::transmute::<*mut c_void, Action>(action)) }
    }
}

unsafe extern "C-unwind" fn executor_start(query: *mut QueryDesc, flags: c_int) {
    unsafe extern "C-unwind" {
        /// Declared again, so that the errors of users' statements do not pass through pgrx.
        fn standard_ExecutorStart(query: *mut QueryDesc, flags: c_int);
    }
    // SAFETY: PostgreSQL calls this with a planned statement, which lists the relations that it
    // uses. This frame has nothing to drop, so an error may jump over it.
    unsafe {
        if let Some(table) = (hooks().table)() {
            let used = (*(*query).plannedstmt).relationOids;
            raising(|| {
                let is_used = pg_sys::list_member_oid(used, table) && !pg_sys::IsInParallelMode();
                if is_used { (hooks().before_use)() } else { Ok(()) }
            });
        }
        NEXT_START.0.get().unwrap_or(standard_ExecutorStart)(query, flags);
    }
}
