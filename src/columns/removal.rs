//! A gapless number that leaves an attached column.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::attachment::OnDelete;
use super::facts::{self, Source};
use super::fields::{Fields, Number, StoredId};
use super::plan::Plan;
use crate::catalog::generators::Definition;
use crate::catalog::journal::Action;
use crate::error::{Error, Result, excerpt};
use crate::pg::datum::Day;
use crate::pg::row::RowPlace;
use crate::pg::trigger::TriggerRow;
use crate::pg::{Local, rights, undo};

pub fn after_delete(plan: &Plan, row: &TriggerRow) -> Result<()> {
    if MOVED.0.borrow_mut().remove(&(plan.attachment.key.clone(), row.place())) {
        return Ok(());
    }
    let Some(stored) = plan.fields.stored_id(row) else { return Ok(()) };
    let Some(definition) = plan.gapless_definition()? else { return Ok(()) };
    refuse_if_asked(plan, &stored.id)?;
    record(plan, &definition, &stored, |table| format!("deleted from {table}"))
}

/// A row that moves to another partition is deleted from its old one. These are the rows that have
/// arrived in their new one, each with the key of its attachment, until that deletion's trigger
/// fires.
static MOVED: Local<RefCell<BTreeSet<(String, RowPlace)>>> = Local(RefCell::new(BTreeSet::new()));

pub fn note_arrival(plan: &Plan, from: RowPlace) {
    let moved = (plan.attachment.key.clone(), from);
    MOVED.0.borrow_mut().insert(moved.clone());
    undo::on_rollback(move || _ = MOVED.0.borrow_mut().remove(&moved));
}

/// The table is read as its owner, from whom row security must hide nothing here.
pub fn before_truncate(plan: &Plan) -> Result<()> {
    let Some(definition) = plan.gapless_definition()? else { return Ok(()) };
    let mut source = Source::own_rows(plan.table, &plan.fields)?;
    source.number = Fields::own_number;
    let note = |table: &str| format!("truncated {table}");
    let other = |stored: StoredId| {
        if stored.id.is_empty() {
            return Ok(());
        }
        refuse_if_asked(plan, &stored.id).and_then(|()| record(plan, &definition, &stored, note))
    };
    facts::by_counter(
        |facts| {
            rights::as_role(plan.owner, || facts.read_now(&definition, &source, other).map(drop))
        },
        |scope, period, facts| {
            let mut values = facts.map(|(value, _)| value).peekable();
            refuse_if_asked(plan, &values.peek().expect("a counter has a row").to_string())?;
            let generator = &definition.generator;
            let mut entry = plan.entry(Action::Deleted, generator, (scope, period), note)?;
            while let Some(first) = values.next() {
                let mut last = first;
                while let Some(next) = values.next_if(|&next| next - 1 <= last) {
                    last = next;
                }
                entry.explain(first..=last)?;
            }
            entry.record()
        },
    )
}

fn refuse_if_asked(plan: &Plan, id: &str) -> Result<()> {
    match plan.attachment.on_delete {
        OnDelete::Record => Ok(()),
        OnDelete::Refuse => {
            Err(Error::DeleteRefused { column: plan.describe(), id: excerpt(id) }.into())
        }
    }
}

/// An ID of a series that has ended belongs to no counter, so its entry has it in the note.
fn record(
    plan: &Plan,
    definition: &Rc<Definition>,
    stored: &StoredId,
    note: impl FnOnce(&str) -> String,
) -> Result<()> {
    let generator = &definition.generator;
    if let Some(Number { scope, period, value, .. }) = plan.fields.own_number(definition, stored)? {
        let mut entry = plan.entry(Action::Deleted, generator, (&scope, period), note)?;
        entry.explain(value..=value).and_then(|()| entry.record())
    } else if stored.has_ended(definition)? {
        let counter = (stored.scope.as_deref().unwrap_or_default(), Day::NONE);
        let note = |table: &str| format!("{}, of an ended series: {}", stored.id, note(table));
        plan.entry(Action::Deleted, generator, counter, note)?.record()
    } else {
        Ok(())
    }
}

/// An edit of the ID, or of the scope, leaves the former number without a row.
pub fn after_edit(plan: &Plan, former: &StoredId, stored: Option<&StoredId>) -> Result<()> {
    let Some(definition) = plan.gapless_definition()? else { return Ok(()) };
    let new =
        stored.map(|stored| plan.fields.own_number(&definition, stored)).transpose()?.flatten();
    let keeps_number = new.is_some() && new == plan.fields.own_number(&definition, former)?;
    if keeps_number || stored == Some(former) {
        return Ok(());
    }
    let note = |table: &str| match stored {
        Some(stored) if stored.id == former.id => format!("moved to another scope in {table}"),
        Some(stored) => format!("changed to {} in {table}", excerpt(&stored.id)),
        None => format!("emptied in {table}"),
    };
    record(plan, &definition, former, note)
}
