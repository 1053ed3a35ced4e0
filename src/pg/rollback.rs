//! Work that is done if the current transaction or subtransaction does not commit.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;

use pgrx::pg_sys::{self, SubTransactionId, SubXactEvent, XactEvent};

use super::Local;

type Action = Box<dyn FnOnce()>;

static ACTIONS: Local<RefCell<Vec<(SubTransactionId, Action)>>> = Local(RefCell::new(Vec::new()));

/// Runs `action` on a rollback, before the locks are released, and also on PREPARE, after which
/// the outcome is not known here. It must not fail, or use the database.
pub fn on_rollback(action: impl FnOnce() + 'static) {
    static IS_REGISTERED: Local<Cell<bool>> = Local(Cell::new(false));
    // SAFETY: a library is never unloaded, and callers are in a transaction.
    let current = unsafe {
        if !IS_REGISTERED.0.replace(true) {
            pg_sys::RegisterXactCallback(Some(ended), std::ptr::null_mut());
            pg_sys::RegisterSubXactCallback(Some(nested_ended), std::ptr::null_mut());
        }
        pg_sys::GetCurrentSubTransactionId()
    };
    ACTIONS.0.borrow_mut().push((current, Box::new(action)));
}

/// Subtransactions are numbered as they begin, so the later ones are those inside `first`.
fn run_from(first: SubTransactionId) {
    let due: Vec<_> = ACTIONS.0.borrow_mut().extract_if(.., |(id, _)| *id >= first).collect();
    due.into_iter().for_each(|(_, action)| action());
}

#[pgrx::pg_guard]
extern "C-unwind" fn ended(event: XactEvent::Type, _argument: *mut c_void) {
    match event {
        XactEvent::XACT_EVENT_ABORT | XactEvent::XACT_EVENT_PRE_PREPARE => run_from(0),
        XactEvent::XACT_EVENT_COMMIT => ACTIONS.0.borrow_mut().clear(),
        _ => {}
    }
}

#[pgrx::pg_guard]
extern "C-unwind" fn nested_ended(
    event: SubXactEvent::Type,
    id: SubTransactionId,
    _parent: SubTransactionId,
    _argument: *mut c_void,
) {
    if event == SubXactEvent::SUBXACT_EVENT_ABORT_SUB {
        run_from(id);
    }
}
