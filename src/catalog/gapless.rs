//! The gapless counters that the current transaction holds.
//!
//! A transaction's first draw locks the counter's row by moving it on by one, which is all that most
//! transactions need. From then on it counts in its own memory. If it has used more numbers or none,
//! it writes the row once more, just before it commits or prepares. Nobody else can move the row
//! meanwhile, and a crash loses the count together with the rows that were numbered. So a bulk load
//! costs two updates, however many rows and savepoints it has.
//!
//! The transaction itself may read or change the row earlier. Before any statement that uses
//! `segid.segments`, the counts are therefore written and let go. The row stays locked.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::CStr;
use std::rc::{Rc, Weak};

use super::journal::{Action, Entry};
use super::segments::{self, Address};
use super::{Catalog, scopes};
use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::hooks::Hooks;
use crate::pg::lock::{Lock, Mode};
use crate::pg::spi::{DATE, INT, Statement, TEXT};
use crate::pg::undo::Undoable;
use crate::pg::update::{self, Change, LockedRow, Outcome};
use crate::pg::{Local, Oid, invalidation, table, transaction};

/// A gapless counter, for as long as one transaction lasts.
pub struct Counter {
    table: Oid,
    name: String,
    scope: String,
    period: Day,
    state: Undoable<State>,
}

#[derive(Clone, Default)]
struct State {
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

type Counters = HashMap<(Oid, String, String, Day), Rc<Counter>>;

static COUNTERS: Local<RefCell<Option<Counters>>> = Local(RefCell::new(None));
/// `segid.segments`, once this transaction has held a counter.
static TABLE: Local<Cell<Option<Oid>>> = Local(Cell::new(None));

static HOOKS: Hooks = Hooks { table: table_of_interest, before_use: write_all, at_end: forget_all };

/// Waits for the counter's holder, and then holds it until the transaction ends. The locks also
/// keep the definition as it is. Returns `None` if that may have changed since `generation`.
pub fn hold(
    catalog: &Catalog,
    generation: u64,
    generator: &Generator,
    at: Address,
) -> Result<Option<Rc<Counter>>> {
    // If the table has been dropped, the generation has ended.
    Lock::table(catalog.segments.oid).take(Mode::Shared);
    catalog.generator_lock(at.name).take(Mode::Shared);
    if generation != invalidation::generation() {
        return Ok(None);
    }
    HOOKS.install();
    let (table, period) = (catalog.segments.oid, at.period);
    let new = |(_, name, scope, _): &(Oid, String, String, Day)| {
        let (name, scope, state) = (name.clone(), scope.clone(), Undoable::new(State::default()));
        Rc::new(Counter { table, name, scope, period, state })
    };
    let key = (table, at.name.to_owned(), at.scope.to_owned(), period);
    let mut all = COUNTERS.0.borrow_mut();
    let counter = all.get_or_insert_default().entry(key).or_insert_with_key(new).clone();
    drop(all);
    let was_held = counter.is_held();
    let hold = || counter.hold(catalog, generator.spec.start - 1);
    let held = scopes::while_as_in(catalog, generator, at.scope, hold)?;
    // The news of the scope's change may not have been sent yet.
    if held.is_none() {
        invalidation::forget();
    } else if !was_held {
        counter.jump_to_start(catalog, generator)?;
    }
    Ok(held.map(|()| counter))
}

/// Brings the rows of all held counters up to date, so that the caller can read or change them.
pub fn write_all() -> Result<()> {
    let held: Vec<_> = COUNTERS.0.borrow().iter().flat_map(|all| all.values().cloned()).collect();
    held.iter().try_for_each(|counter| counter.write())
}

/// [`write_all`] for one counter.
pub fn write(catalog: &Catalog, at: Address) -> Result<()> {
    let key = (catalog.segments.oid, at.name.to_owned(), at.scope.to_owned(), at.period);
    let held = COUNTERS.0.borrow().as_ref().and_then(|all| all.get(&key).cloned());
    held.map_or(Ok(()), |counter| counter.write())
}

/// The last number that this transaction has used of a counter, unless the row says so.
pub fn last_held(catalog: &Catalog, at: Address) -> Option<Value> {
    let key = (catalog.segments.oid, at.name.to_owned(), at.scope.to_owned(), at.period);
    let held = COUNTERS.0.borrow().as_ref()?.get(&key)?.clone();
    held.state.get().count.map(|count| count.last)
}

/// segid's own statements write what they need, and not every counter each time.
fn table_of_interest() -> Option<Oid> {
    TABLE.0.get().filter(|_| !super::IS_ENTERED.0.get())
}

/// Cursors outlive the transaction, and may still point to its counters.
fn forget_all() {
    TABLE.0.set(None);
    for counter in COUNTERS.0.take().into_iter().flat_map(HashMap::into_values) {
        counter.state.change(|state| *state = State::default());
    }
}

impl Counter {
    #[inline]
    pub fn is_held(&self) -> bool {
        self.state.get().count.is_some_and(|count| count.row.is_current())
    }

    /// The last number that is used. The counter must be held.
    ///
    /// It fails while the next number is on offer, since that number may yet be stored or not.
    #[inline]
    pub fn last(&self) -> Result<Value> {
        let state = self.state.get();
        if state.offer.strong_count() > 0 {
            return Err(Error::NestedDraw(self.name.clone()).into());
        }
        Ok(state.count.expect("the counter is held").last)
    }

    /// Uses every number through this one. The counter must be held.
    #[inline]
    pub fn use_through(&self, number: Value) {
        self.state.change(|state| state.count.as_mut().expect("the counter is held").last = number);
    }

    /// Sets the next number aside for a row that may not be stored.
    pub fn offer(self: &Rc<Self>, number: Value) -> Result<Offer> {
        let (previous, token) = (self.last()?, Rc::new(()));
        self.state.change(|state| state.offer = Rc::downgrade(&token));
        Ok(Offer { counter: self.clone(), previous, number, _token: token })
    }

    fn address(&self) -> Address<'_> {
        Address { name: &self.name, scope: &self.scope, period: self.period }
    }

    /// A counter that does not exist yet is made to begin after `after`.
    fn hold(&self, catalog: &Catalog, after: Value) -> Result<()> {
        static INSERT: Statement = Statement::new(
            &[TEXT, TEXT, DATE, INT],
            c"INSERT INTO segid.segments (name, scope, period, max_id) VALUES ($1, $2, $3, $4)
              ON CONFLICT DO NOTHING",
        );
        if self.is_held() {
            return Ok(());
        }
        self.write()?;
        TABLE.0.set(Some(self.table));
        let at = self.address();
        loop {
            let one_on =
                |numbers: [i64; 3]| moved(numbers, after.0.max(numbers[0]).saturating_add(1));
            if let Some((Change { old, new }, row)) =
                update::lock(self.table, &at.key(), COLUMNS, one_on)?
            {
                let count = Count { last: Value(old[0]), written: Value(new[0]), row };
                self.state.change(|state| state.count = Some(count));
                return Ok(());
            }
            let values = [&at.name as _, &at.scope as _, &at.period as _, &after as _];
            catalog.segments.enter(|| INSERT.insert_unless_taken(&values))?;
            transaction::check_for_interrupts();
        }
    }

    /// If `start` has been raised above a counter that is in use, journals the numbers between.
    fn jump_to_start(&self, catalog: &Catalog, generator: &Generator) -> Result<()> {
        let (last, start) =
            (self.state.get().count.expect("it is held").last, generator.spec.start);
        if last >= start - 1 {
            return Ok(());
        }
        if segments::began_after(catalog, self.address())?.is_none_or(|began| began.value() >= last)
        {
            return Ok(());
        }
        self.use_through(start - 1);
        let note = format!("start was raised to {start}");
        let mut entry =
            Entry::new(Action::Skipped, &generator.spec, &self.scope, self.period, note);
        entry.explain(last + 1..=start - 1).and_then(|()| entry.record())
    }

    fn write(&self) -> Result<()> {
        static UPDATE: Statement = Statement::new(
            &[TEXT, TEXT, DATE, INT],
            c"UPDATE segid.segments SET max_id = $4, step = $4 - max_id, version = version + 1,
                  updated_at = now()
              WHERE name = $1 AND scope = $2 AND period = $3 RETURNING true",
        );
        let Some(Count { last, written, row }) = self.state.get().count else {
            return Ok(());
        };
        self.state.change(|state| state.count = None);
        // The transaction may have dropped the extension since.
        if last == written || table::owner(self.table).is_none() {
            return Ok(());
        }
        let at = self.address();
        let change = |numbers: [i64; 3]| (numbers[0] == written.0).then(|| moved(numbers, last.0));
        let values = [&at.name as _, &at.scope as _, &at.period as _, &last as _];
        let is_settled = match update::again(self.table, &at.key(), row, COLUMNS, change)? {
            Outcome::Updated | Outcome::Missing => true,
            Outcome::Changed => false,
            Outcome::NeedsExecutor => Catalog::get()?.segments.enter(|| UPDATE.finds(&values))?,
        };
        if is_settled { Ok(()) } else { Err(Error::CounterMoved(self.name.clone()).into()) }
    }
}

const COLUMNS: [&CStr; 3] = [c"max_id", c"step", c"version"];

/// Those columns once the row has moved. A negative step tells a subscriber that this is meant.
fn moved([max_id, _, version]: [i64; 3], to: i64) -> [i64; 3] {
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
            counter.hold(&*Catalog::get()?, previous)?;
        }
        if counter.last()? != previous {
            return Err(Error::CounterMoved(counter.name.clone()).into());
        }
        counter.use_through(number);
        Ok(())
    }
}
