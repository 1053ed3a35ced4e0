//! The rows that wait for their numbers, by the statement that stored them.
//!
//! PostgreSQL queues an event of the trigger `stored` for each such row, and only that event says
//! where the row is. An UPDATE for each event would be slow. So a statement's events are counted as
//! they are queued, and their rows are gathered into a [`Batch`] as they fire. Its last event ends
//! the batch, so the triggers of later statements find those rows numbered.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Once;

use super::plan::Plan;
use crate::error::{Error, Result};
use crate::pg::rights::Caller;
use crate::pg::row::RowPlace;
use crate::pg::row_version::Passed;
use crate::pg::transaction::{self, CommandId};
use crate::pg::trigger::Trigger;
use crate::pg::undo::{HasUndoable, Undoable};
use crate::pg::user_table::Table;
use crate::pg::{Local, hooks};

pub const BATCH_ROWS: usize = 1000;

/// Rows of one table that are to be numbered, in the order in which they were stored.
#[derive(Clone)]
pub struct Batch {
    pub plan: Rc<Plan>,
    pub rows: Vec<RowPlace>,
    pub passed: Passed,
    /// Who stored them.
    pub caller: Option<Caller>,
}

struct Statement {
    command: CommandId,
    caller: Option<Caller>,
    /// The rows that it updated, as they were before. Nobody else can have locked an inserted one.
    updated: RefCell<Vec<(Rc<Plan>, RowPlace)>>,
    progress: Undoable<Progress>,
}

#[derive(Clone, Default)]
struct Progress {
    /// How many events have yet to fire. `SET CONSTRAINTS` can fire those of one trigger alone.
    unfired: Vec<(Target, usize)>,
    /// How many of the updated rows are locked.
    locked: usize,
    batch: Option<Box<Batch>>,
}

/// The table or partition of a trigger, and the number of its numbered column.
type Target = (Table, i32);

fn target(plan: &Plan) -> Target {
    (plan.fired_on, plan.fields.numbered().number())
}

type Statements = Local<RefCell<BTreeMap<CommandId, Rc<Statement>>>>;

/// The statements whose events have not all fired.
static WAITING: Statements = Local(RefCell::new(BTreeMap::new()));
/// Those of them that have rows to lock.
static UNLOCKED: Statements = Local(RefCell::new(BTreeMap::new()));

impl HasUndoable for Statement {
    type Value = Progress;

    fn undoable(&self) -> &Undoable<Progress> {
        &self.progress
    }

    fn restored(self: &Rc<Self>) {
        self.update_lists();
    }
}

impl Statement {
    fn find(command: CommandId) -> Option<Rc<Self>> {
        WAITING.0.borrow().get(&command).cloned()
    }

    fn advance(self: &Rc<Self>, change: impl FnOnce(&mut Progress)) {
        self.change(change);
        self.update_lists();
    }

    fn update_lists(self: &Rc<Self>) {
        let progress = self.progress.get();
        let is_waiting = !progress.unfired.is_empty();
        let is_unlocked = is_waiting && progress.locked < self.updated.borrow().len();
        for (list, is_listed) in [(&WAITING, is_waiting), (&UNLOCKED, is_unlocked)] {
            match is_listed {
                true => list.0.borrow_mut().insert(self.command, self.clone()),
                false => list.0.borrow_mut().remove(&self.command),
            };
        }
    }
}

/// Counts the event of a row that the running statement has stored. `old` is the row before an
/// update.
pub fn add(plan: &Rc<Plan>, old: Option<RowPlace>) {
    static CHECKING: Once = Once::new();
    CHECKING.call_once_force(|_| hooks::before_commit(refuse_open_batch));
    let (command, target) = (transaction::running_command(), target(plan));
    let statement = Statement::find(command).unwrap_or_else(|| {
        let (updated, progress) = Default::default();
        Rc::new(Statement { command, caller: Caller::now(), updated, progress })
    });
    statement.updated.borrow_mut().extend(old.map(|old| (plan.clone(), old)));
    statement.advance(|Progress { unfired, .. }| {
        match unfired.iter_mut().rfind(|(other, _)| *other == target) {
            Some((_, count)) => *count += 1,
            None => unfired.push((target, 1)),
        }
    });
}

/// Adds the row of an event that has fired to its batch. Returns the batches that are complete.
pub fn fire(plan: Rc<Plan>, trigger: &Trigger, passed: Passed) -> Vec<Batch> {
    let ((row, command), own) = (trigger.stored_version(), target(&plan));
    let Some(statement) = command.and_then(Statement::find) else {
        return vec![Batch { plan, rows: vec![row], passed, caller: None }];
    };
    let mut complete = Vec::new();
    statement.advance(|Progress { unfired, batch, .. }| {
        complete.extend(batch.take_if(|open| target(&open.plan) != own).map(|open| *open));
        let new = || Batch { plan, rows: vec![], passed, caller: statement.caller.clone() };
        batch.get_or_insert_with(|| new().into()).rows.push(row);
        let index = unfired.iter().position(|(other, _)| *other == own);
        let is_last = index.is_none_or(|index| {
            unfired[index].1 -= 1;
            unfired[index].1 == 0
        });
        if is_last && let Some(index) = index {
            unfired.swap_remove(index);
        }
        // A user's trigger that comes after this one may want to read the row's number.
        let ends = is_last || trigger.is_followed();
        complete.extend(batch.take_if(|open| ends || open.rows.len() >= BATCH_ROWS).map(|b| *b));
    });
    complete
}

/// Hands each updated row that waits to `lock`, once.
pub fn lock_updated(mut lock: impl FnMut(&Plan, RowPlace)) {
    let first = || UNLOCKED.0.borrow().values().next().cloned();
    while let Some(statement) = first() {
        let (plan, row) = statement.updated.borrow()[statement.progress.get().locked].clone();
        statement.advance(|progress| progress.locked += 1);
        lock(&plan, row);
    }
}

/// A batch stays open if an event was counted but never fired, as when another trigger has the
/// condition of `stored`. Its rows must not be committed without their numbers.
fn refuse_open_batch() -> Result<()> {
    let plan = |one: &Rc<Statement>| Some(one.progress.get().batch.as_ref()?.plan.clone());
    let open = WAITING.0.borrow().values().find_map(plan);
    open.map_or(Ok(()), |plan| Err(Error::NumberNotStored(plan.describe()).into()))
}
