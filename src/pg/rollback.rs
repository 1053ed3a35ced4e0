//! Work that is done if the current transaction or subtransaction does not commit.

use std::cell::{Cell, RefCell};

use pgrx::pg_sys::{self, SubTransactionId};
use pgrx::{
    PgSubXactCallbackEvent, PgXactCallbackEvent, register_subxact_callback, register_xact_callback,
};

use super::{Local, transaction};

type Action = Box<dyn FnOnce()>;

static ACTIONS: Local<RefCell<Vec<(SubTransactionId, Action)>>> = Local(RefCell::new(Vec::new()));

/// Whether the current transaction has its callbacks. pgrx forgets them when a transaction ends.
static IS_LISTENING: Local<Cell<bool>> = Local(Cell::new(false));

/// Runs `action` on a rollback, before the locks are released, and also on PREPARE, after which
/// the outcome is not known here. It must not fail, or use the database.
pub fn on_rollback(action: impl FnOnce() + 'static) {
    transaction::assert_open();
    if !IS_LISTENING.0.replace(true) {
        listen();
    }
    // SAFETY: it only reads the state of this process.
    let current = unsafe { pg_sys::GetCurrentSubTransactionId() };
    ACTIONS.0.borrow_mut().push((current, Box::new(action)));
}

fn listen() {
    for event in [PgXactCallbackEvent::Abort, PgXactCallbackEvent::PrePrepare] {
        register_xact_callback(event, || {
            IS_LISTENING.0.set(false);
            run_from(0);
        });
    }
    register_xact_callback(PgXactCallbackEvent::Commit, || {
        IS_LISTENING.0.set(false);
        ACTIONS.0.borrow_mut().clear();
    });
    register_subxact_callback(PgSubXactCallbackEvent::AbortSub, |id, _parent| run_from(id));
}

/// Runs the actions of the subtransaction `first` and of those inside it, the latest first. Those
/// have higher numbers than all whose actions came before.
fn run_from(first: SubTransactionId) {
    let latest = || ACTIONS.0.borrow_mut().pop_if(|(id, _)| *id >= first);
    std::iter::from_fn(latest).for_each(|(_, action)| action());
}
