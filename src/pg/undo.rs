//! Undoing changes to this process's memory when a transaction or a savepoint is rolled back.
//!
//! One log has all that is to be undone, in the order in which it was done. Subtransactions are
//! numbered as they begin. So the entries of an open one, and of those released inside it, are the
//! ones at the end of the log whose number is at least its own. A release need not visit them.

use std::cell::{Cell, Ref, RefCell};
use std::collections::LinkedList;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::Once;

use pgrx::pg_sys::{self, SubTransactionId, SubXactEvent, XactEvent};

use super::{Local, transaction};

/// A number below that of every transaction and subtransaction.
const NEVER: SubTransactionId = 0;

struct Entry {
    made_in: SubTransactionId,
    /// The subtransaction that made the previous copy of the same value, or [`NEVER`].
    previous: SubTransactionId,
    end: Box<dyn FnOnce(Ending)>,
}

/// Why an entry leaves the log.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    RolledBack,
    Committed,
    /// Any rollback that can still reach this copy also reaches the previous one.
    Redundant,
}

static LOG: Local<RefCell<LinkedList<Entry>>> = Local(RefCell::new(LinkedList::new()));

/// Runs `action` on a rollback, before the locks are released, and also on PREPARE, after which
/// the outcome is not known here. It must not fail, or use the database.
pub fn on_rollback(action: impl FnOnce() + 'static) {
    transaction::assert_open();
    push(NEVER, |ending| {
        if ending == Ending::RolledBack {
            action();
        }
    });
}

/// A value that a rollback to a savepoint restores. However the transaction ends, it then has its
/// default again.
#[derive(Default)]
pub struct Undoable<T> {
    value: RefCell<T>,
    /// The subtransaction that made the latest copy in the log.
    copied_in: Cell<SubTransactionId>,
}

impl<T> Undoable<T> {
    #[inline]
    pub fn get(&self) -> Ref<'_, T> {
        self.value.borrow()
    }
}

/// What holds an [`Undoable`]. Once it has changed that, it lives until the change is undone.
pub trait HasUndoable: 'static {
    type Value: Clone;

    fn undoable(&self) -> &Undoable<Self::Value>;

    /// Runs when an earlier value is back. It must not fail, or use the database.
    fn restored(self: &Rc<Self>);

    #[inline]
    fn change(self: &Rc<Self>, change: impl FnOnce(&mut Self::Value)) {
        let Undoable { value, copied_in } = self.undoable();
        if copied_in.get() < current() {
            let (holder, copy, previous) = (self.clone(), value.borrow().clone(), copied_in.get());
            push(previous, move |ending| {
                holder.undoable().copied_in.set(previous);
                if ending != Ending::Redundant {
                    holder.undoable().value.replace(copy);
                    holder.restored();
                }
            });
            copied_in.set(current());
        }
        change(&mut value.borrow_mut());
    }
}

#[inline]
fn current() -> SubTransactionId {
    // SAFETY: it only reads the state of this process.
    unsafe { pg_sys::GetCurrentSubTransactionId() }
}

fn push(previous: SubTransactionId, end: impl FnOnce(Ending) + 'static) {
    // pgrx's callbacks would have to be registered again in each transaction.
    static LISTENING: Once = Once::new();
    // SAFETY: a library is never unloaded.
    LISTENING.call_once_force(|_| unsafe {
        pg_sys::RegisterXactCallback(Some(transaction_event), std::ptr::null_mut());
        pg_sys::RegisterSubXactCallback(Some(subtransaction_event), std::ptr::null_mut());
    });
    // An allocation that fails may roll back at once, so none is made while the log is borrowed.
    let mut new = LinkedList::from([Entry { made_in: current(), previous, end: Box::new(end) }]);
    LOG.0.borrow_mut().append(&mut new);
}

/// Ends the latest entry, for as long as that `is_due`.
fn pop_while(ending: Ending, is_due: impl Fn(&Entry) -> bool) {
    while LOG.0.borrow().back().is_some_and(&is_due) {
        let entry = LOG.0.borrow_mut().pop_back().expect("it was just there");
        // When `memory.rs` ends the session, an entry may find its data borrowed. That data dies
        // with the process, but the rollback must go on and release the locks.
        // SAFETY: the flag is this process's own.
        let is_exiting = unsafe { pg_sys::proc_exit_inprogress };
        match catch_unwind(AssertUnwindSafe(|| (entry.end)(ending))) {
            Err(panic) if !is_exiting => resume_unwind(panic),
            _ => {}
        }
    }
}

#[pgrx::pg_guard]
extern "C-unwind" fn transaction_event(event: XactEvent::Type, _argument: *mut c_void) {
    match event {
        XactEvent::XACT_EVENT_COMMIT => pop_while(Ending::Committed, |_| true),
        // Nobody can finish a prepared transaction, and so free its locks, until this has returned.
        XactEvent::XACT_EVENT_ABORT | XactEvent::XACT_EVENT_PREPARE => {
            pop_while(Ending::RolledBack, |_| true);
        }
        _ => {}
    }
}

#[pgrx::pg_guard]
extern "C-unwind" fn subtransaction_event(
    event: SubXactEvent::Type,
    ended: SubTransactionId,
    parent: SubTransactionId,
    _argument: *mut c_void,
) {
    match event {
        SubXactEvent::SUBXACT_EVENT_ABORT_SUB => {
            pop_while(Ending::RolledBack, |entry| entry.made_in >= ended);
        }
        SubXactEvent::SUBXACT_EVENT_COMMIT_SUB => {
            pop_while(Ending::Redundant, |entry| entry.previous >= parent);
        }
        _ => {}
    }
}
