//! A gapless counter, and the count that a transaction keeps of it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::Bound::{self, Included, Unbounded};
use std::rc::{Rc, Weak};

use crate::catalog::segments::Address;
use crate::catalog::{self, Catalog};
use crate::error::{Error, Result};
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::hooks::Hooks;
use crate::pg::undo::{HasUndoable, Undoable};
use crate::pg::update::{self, Change, LockedRow, Numbers, Outcome, Place};
use crate::pg::{Local, Oid, class, spi, transaction};

/// A gapless counter, which the transaction may or may not hold. A backend has at most one of these
/// for each row of `segid.segments`.
pub struct Counter {
    key: Rc<Key>,
    state: Undoable<State>,
    /// A guess, which no rollback needs to undo.
    place: Cell<Place>,
    /// How often this backend has locked the row.
    serial: Cell<u64>,
    /// The last of the [`PASSES`] that wrote the row.
    written_in: Cell<u64>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// The OID of `segid.segments`.
    table: u32,
    name: String,
    scope: String,
    period: Day,
}

impl Key {
    fn new(catalog: &Catalog, Address { name, scope, period }: Address) -> Self {
        Self { table: catalog.segments.oid.into(), name: name.into(), scope: scope.into(), period }
    }
}

#[derive(Clone, Default)]
pub struct State {
    /// `None` until the row is locked, and again once the count has been written.
    count: Option<Count>,
    /// Alive while the next number is in a row that is on its way into a table.
    offer: Weak<()>,
}

#[derive(Clone, Copy)]
struct Count {
    /// The last number that is used.
    last: Value,
    /// The row's `max_id`.
    written: Value,
    row: LockedRow,
}

/// Tells one lock on a counter's row from this backend's earlier and later ones.
#[derive(Clone, Copy)]
pub struct LockSerial(u64);

/// Every [`Counter`] of this backend. Open generators keep theirs from one transaction to the next.
static ALL: Local<RefCell<BTreeMap<Rc<Key>, Weak<Counter>>>> = Local(RefCell::new(BTreeMap::new()));
/// The counters that have a count, which this transaction has yet to write and let go.
static HELD: Local<RefCell<BTreeMap<Rc<Key>, Rc<Counter>>>> = Local(RefCell::new(BTreeMap::new()));
/// `segid.segments`, as of the last time that this backend locked a counter.
static TABLE: Local<Cell<Option<Oid>>> = Local(Cell::new(None));
/// How often [`write_from`] has begun.
static PASSES: Local<Cell<u64>> = Local(Cell::new(0));

static HOOKS: Hooks =
    Hooks { table: table_of_interest, before_use: || write_from(Unbounded, |_| true) };

/// Brings the rows of a generator's held counters up to date, or only those of one scope, so that
/// the caller can read or change them.
pub fn write_all(catalog: &Catalog, name: &str, scope: Option<&str>) -> Result<()> {
    let first =
        Key::new(catalog, Address { name, scope: scope.unwrap_or_default(), period: Day::NONE });
    write_from(Included(&first), |key| {
        key.table == first.table && key.name == name && scope.is_none_or(|own| key.scope == own)
    })
}

/// Writes the held counters from `first` on, up to one that is not wanted.
fn write_from(first: Bound<&Key>, is_wanted: impl Fn(&Key) -> bool) -> Result<()> {
    let pass = PASSES.0.get() + 1;
    PASSES.0.set(pass);
    let next = || HELD.0.borrow().range::<Key, _>((first, Unbounded)).next().map(|e| e.1.clone());
    while let Some(counter) = next().filter(|counter| is_wanted(&counter.key)) {
        // A write can fire a trigger on the table, which can draw from a counter that was written
        // before. To write that again could fire the trigger again without end.
        let is_ahead = counter.state.get().count.is_some_and(|count| count.last != count.written);
        if is_ahead && counter.written_in.replace(pass) >= pass {
            return Err(Error::DrawnWhileWritten(counter.key.name.clone()).into());
        }
        counter.write()?;
        transaction::check_for_interrupts();
    }
    Ok(())
}

/// [`write_all`] for one counter.
pub fn write(catalog: &Catalog, at: Address) -> Result<()> {
    Counter::at(catalog, at).write()
}

/// The last number that this transaction has used of a counter, unless the row says so.
pub fn last_held(catalog: &Catalog, at: Address) -> Option<Value> {
    Counter::at(catalog, at).state.get().count.map(|count| count.last)
}

/// segid's own statements write what they need, and not every counter each time.
fn table_of_interest() -> Option<Oid> {
    TABLE.0.get().filter(|_| !catalog::IS_ENTERED.0.get() && !HELD.0.borrow().is_empty())
}

impl HasUndoable for Counter {
    type Value = State;

    fn undoable(&self) -> &Undoable<State> {
        &self.state
    }

    fn restored(self: &Rc<Self>) {
        self.update_held();
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        ALL.0.borrow_mut().remove(&self.key);
    }
}

impl Counter {
    pub fn at(catalog: &Catalog, at: Address) -> Rc<Self> {
        let key = Key::new(catalog, at);
        let known = ALL.0.borrow().get(&key).and_then(Weak::upgrade);
        known.unwrap_or_else(|| {
            let (state, place, serial, written_in) = Default::default();
            let new = Rc::new(Self { key: key.into(), state, place, serial, written_in });
            ALL.0.borrow_mut().insert(new.key.clone(), Rc::downgrade(&new));
            new
        })
    }

    pub(super) fn serial(&self) -> LockSerial {
        LockSerial(self.serial.get())
    }

    /// Whether it is held, and has not been locked anew since [`super::hold`] gave `serial`.
    #[inline]
    pub fn is_held_in(&self, serial: LockSerial) -> bool {
        self.serial.get() == serial.0 && self.is_held()
    }

    #[inline]
    pub(super) fn is_held(&self) -> bool {
        self.state.get().count.is_some_and(|count| count.row.is_current())
    }

    /// The last number that is used. The counter must be held.
    ///
    /// It fails while the next number is on offer, since that number may yet be stored or not.
    #[inline]
    pub fn last(&self) -> Result<Value> {
        let state = self.state.get();
        if state.offer.strong_count() > 0 {
            return Err(Error::NestedDraw(self.key.name.clone()).into());
        }
        Ok(state.count.expect("the counter is held").last)
    }

    /// Uses every number through this one. The counter must be held.
    #[inline]
    pub fn use_through(self: &Rc<Self>, number: Value) {
        self.change(|state| state.count.as_mut().expect("the counter is held").last = number);
    }

    /// Sets the next number aside for a row that may not be stored.
    pub fn offer(self: &Rc<Self>, number: Value) -> Result<Offer> {
        let (previous, token) = (self.last()?, Rc::new(()));
        self.change(|state| state.offer = Rc::downgrade(&token));
        Ok(Offer { counter: self.clone(), previous, number, _token: token })
    }

    /// Has [`HELD`] list it if it has a count, and not otherwise.
    fn update_held(self: &Rc<Self>) {
        match self.state.get().count {
            Some(_) => HELD.0.borrow_mut().insert(self.key.clone(), self.clone()),
            None => HELD.0.borrow_mut().remove(&self.key),
        };
    }

    pub(super) fn address(&self) -> Address<'_> {
        Address { name: &self.key.name, scope: &self.key.scope, period: self.key.period }
    }

    pub(super) fn table(&self) -> Oid {
        self.key.table.into()
    }

    /// A counter that does not exist yet is made to begin after `after`.
    pub(super) fn lock_row(self: &Rc<Self>, catalog: &Catalog, after: Value) -> Result<()> {
        const INSERT: &str =
            "INSERT INTO segid.segments (name, scope, period, max_id) VALUES ($1, $2, $3, $4)
              ON CONFLICT DO NOTHING";
        if self.is_held() {
            return Ok(());
        }
        self.write()?;
        HOOKS.install();
        TABLE.0.set(Some(self.table()));
        self.serial.set(self.serial.get() + 1);
        let at = self.address();
        loop {
            let one_on =
                |numbers: Numbers| moved(numbers, after.0.max(numbers[0]).saturating_add(1));
            if let Some((Change { old, new }, row)) =
                update::lock(self.table(), &at.key(), self.place.get(), COLUMNS, one_on)?
            {
                self.place.set(row.place);
                let count = Count { last: Value(old[0]), written: Value(new[0]), row };
                self.change(|state| state.count = Some(count));
                self.update_held();
                return Ok(());
            }
            let values = [&at.name as _, &at.scope as _, &at.period as _, &after as _];
            catalog.segments.enter(|| spi::insert_unless_taken(INSERT, &values))?;
            transaction::check_for_interrupts();
        }
    }

    fn write(self: &Rc<Self>) -> Result<()> {
        const UPDATE: &str =
            "UPDATE segid.segments SET max_id = $4, step = $4 - max_id, version = version + 1,
                  updated_at = now()
              WHERE name = $1 AND scope = $2 AND period = $3 RETURNING true";
        let Some(Count { last, written, row }) = self.state.get().count else {
            return Ok(());
        };
        self.change(|state| state.count = None);
        self.update_held();
        // The transaction may have dropped the extension since.
        if last == written || class::owner(self.table()).is_none() {
            return Ok(());
        }
        let at = self.address();
        let change = |numbers: Numbers| (numbers[0] == written.0).then(|| moved(numbers, last.0));
        let values = [&at.name as _, &at.scope as _, &at.period as _, &last as _];
        let is_settled = match update::again(self.table(), &at.key(), row, COLUMNS, change)? {
            Outcome::Updated | Outcome::Missing => true,
            Outcome::Changed => false,
            Outcome::NeedsExecutor => Catalog::get()?.segments.finds(UPDATE, &values)?,
        };
        if is_settled { Ok(()) } else { Err(Error::CounterMoved(self.key.name.clone()).into()) }
    }
}

const COLUMNS: [&CStr; 3] = [c"max_id", c"step", c"version"];

/// Those columns once the row has moved. A negative step tells a subscriber that this is meant.
fn moved([max_id, _, version]: Numbers, to: i64) -> Numbers {
    [to, to.saturating_sub(max_id), version.wrapping_add(1)]
}

/// A number in a row that is on its way into a table. Unless it is accepted, the counter gives the
/// same number to the next row.
pub struct Offer {
    counter: Rc<Counter>,
    previous: Value,
    number: Value,
    _token: Rc<()>,
}

impl Offer {
    /// Uses the number, now that its row is stored.
    pub fn accept(self) -> Result<()> {
        let Self { counter, previous, number, _token } = self;
        drop(_token);
        if !counter.is_held() {
            counter.lock_row(&*Catalog::get()?, previous)?;
        }
        if counter.last()? != previous {
            return Err(Error::CounterMoved(counter.key.name.clone()).into());
        }
        counter.use_through(number);
        Ok(())
    }
}
