//! A value in this process's memory that a rollback to a savepoint restores.

use std::cell::{Ref, RefCell};
use std::ffi::c_void;
use std::rc::Rc;
use std::sync::Once;

use pgrx::pg_sys::{self, SubTransactionId, SubXactEvent};

use super::Local;

/// The number that PostgreSQL gives to a transaction outside any savepoint.
const TOP: SubTransactionId = 1;

/// A value whose changes are undone when their subtransaction is rolled back. Its user must reset
/// it when the whole transaction ends.
///
/// It keeps one copy for each open subtransaction that has changed it. So unlike
/// [`super::rollback::on_rollback`], it does not grow with the savepoints that were released.
pub struct Undoable<T>(Rc<History<T>>);

struct History<T> {
    current: RefCell<T>,
    /// The value as each of those subtransactions found it, the outermost first.
    earlier: RefCell<Vec<(SubTransactionId, T)>>,
}

impl<T: Clone + 'static> Undoable<T> {
    pub fn new(value: T) -> Self {
        Self(Rc::new(History { current: RefCell::new(value), earlier: RefCell::default() }))
    }

    #[inline]
    pub fn get(&self) -> Ref<'_, T> {
        self.0.current.borrow()
    }

    #[inline]
    pub fn change(&self, change: impl FnOnce(&mut T)) {
        // SAFETY: it only reads the state of this process.
        let subtransaction = unsafe { pg_sys::GetCurrentSubTransactionId() };
        if subtransaction > TOP && !self.0.has_copy_for(subtransaction) {
            self.0.earlier.borrow_mut().push((subtransaction, self.get().clone()));
            listen();
            CHANGED.0.borrow_mut().push((subtransaction, self.0.clone()));
        }
        change(&mut self.0.current.borrow_mut());
    }
}

impl<T> History<T> {
    fn has_copy_for(&self, subtransaction: SubTransactionId) -> bool {
        self.earlier.borrow().last().is_some_and(|(owner, _)| *owner == subtransaction)
    }
}

/// What happens to the latest copy when its subtransaction ends.
trait Ending {
    fn roll_back(&self);

    /// Returns whether `parent` has taken over the copy, which it does if it has none of its own.
    fn release_to(&self, parent: SubTransactionId) -> bool;
}

impl<T> Ending for History<T> {
    fn roll_back(&self) {
        let (_, value) = self.earlier.borrow_mut().pop().expect("the subtransaction made a copy");
        self.current.replace(value);
    }

    fn release_to(&self, parent: SubTransactionId) -> bool {
        let (_, value) = self.earlier.borrow_mut().pop().expect("the subtransaction made a copy");
        let is_needed = parent > TOP && !self.has_copy_for(parent);
        self.earlier.borrow_mut().extend(is_needed.then_some((parent, value)));
        is_needed
    }
}

type Changed = (SubTransactionId, Rc<dyn Ending>);

/// The values that each open subtransaction has changed, the outermost first.
static CHANGED: Local<RefCell<Vec<Changed>>> = Local(RefCell::new(Vec::new()));

/// pgrx's callbacks would have to be registered again in each transaction.
fn listen() {
    static LISTENING: Once = Once::new();
    // SAFETY: a library is never unloaded.
    LISTENING.call_once(|| unsafe {
        pg_sys::RegisterSubXactCallback(Some(subtransaction_ended), std::ptr::null_mut());
    });
}

#[pgrx::pg_guard]
extern "C-unwind" fn subtransaction_ended(
    event: SubXactEvent::Type,
    ended: SubTransactionId,
    parent: SubTransactionId,
    _argument: *mut c_void,
) {
    let is_released = match event {
        SubXactEvent::SUBXACT_EVENT_COMMIT_SUB => true,
        SubXactEvent::SUBXACT_EVENT_ABORT_SUB => false,
        _ => return,
    };
    let mut changed = CHANGED.0.borrow_mut();
    let first = changed.partition_point(|(owner, _)| *owner < ended);
    for (_, value) in changed.split_off(first) {
        if !is_released {
            value.roll_back();
        } else if value.release_to(parent) {
            changed.push((parent, value));
        }
    }
}
