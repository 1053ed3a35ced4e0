//! A number that leaves an attached column.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::attachment::OnDelete;
use super::fields::StoredId;
use super::plan::Plan;
use super::reading::{CounterRef, Number};
use super::{catch_up, facts, numbered};
use crate::catalog::generators::Definition;
use crate::catalog::journal::{Action, Entry};
use crate::draw::usable;
use crate::error::{Error, Result, excerpt};
use crate::generator::Spelling;
use crate::pg::datum::Day;
use crate::pg::row::RowPlace;
use crate::pg::trigger::TriggerRow;
use crate::pg::trigger_list::{self, Listed};
use crate::pg::user_table::Table;
use crate::pg::{Local, undo};

pub fn after_delete(plan: &Plan, row: &TriggerRow) -> Result<()> {
    if MOVED.0.borrow_mut().remove(&(plan.attachment.key.clone(), row.place())) {
        return Ok(());
    }
    plan.fields
        .stored_id(row)
        .map_or(Ok(()), |stored| catch_up::before_removal(plan, Some(&stored)))?;
    let Some(definition) = definition_if_watched(plan)? else { return Ok(()) };
    let Some(stored) = plan.held_by(&plan.fields, row)? else { return Ok(()) };
    refuse_if_asked(plan, &stored.id)?;
    let note = |table: &str| format!("deleted from {table}");
    match own_number(plan, &definition, &stored)? {
        Some(number) => record(plan, &number, note),
        None if plan.is_due(&plan.fields, row) => record_other(plan, &definition, &stored, note),
        None => Ok(()),
    }
}

/// The generator, unless nothing is done about a deletion.
fn definition_if_watched(plan: &Plan) -> Result<Option<Rc<Definition>>> {
    match plan.attachment.on_delete {
        OnDelete::Refuse => usable::for_reading(&plan.attachment.generator),
        _ => plan.gapless_definition(),
    }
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

/// A partitioned table answers for those of its partitions that have no such trigger of their own.
pub fn before_truncate(plan: &Plan) -> Result<()> {
    let (key, note) = (&plan.attachment.key, |table: &str| format!("truncated {table}"));
    if !plan.fired_on.is_partitioned() {
        return remove_all(plan, Action::Deleted, &note);
    }
    let Some(attached) = numbered::attachment_of(plan.fired_on, key)? else { return Ok(()) };
    let is_own =
        |one: &Listed| one.key() == Some(key) && one.fires_for_truncate() && one.is_enabled;
    for part in numbered::with_partitions(plan.fired_on)? {
        if !part.is_partitioned() && !trigger_list::all(part).iter().any(is_own) {
            remove_all(&Plan::of_column(&attached, part)?, Action::Deleted, &note)?;
        }
    }
    Ok(())
}

pub fn after_detach((parent, partition): (Table, Table), key: &str) -> Result<()> {
    let Some(attached) = numbered::attachment_of(parent, key)? else { return Ok(()) };
    let name = partition.quoted()?;
    let note = |table: &str| format!("detached partition {name} from {table}");
    remove_all(&Plan::of_column(&attached, partition)?, Action::DetachPartition, &note)
}

/// Journals all the numbers of the trigger's own table, or refuses.
fn remove_all(plan: &Plan, action: Action, note: &dyn Fn(&str) -> String) -> Result<()> {
    catch_up::before_removal(plan, None)?;
    let Some(definition) = definition_if_watched(plan)? else { return Ok(()) };
    let source = plan.rows()?;
    let other = |stored: StoredId, is_due: bool| {
        if is_due || !plan.is_foreign(&stored)? {
            refuse_if_asked(plan, &stored.id)?;
        }
        if is_due { record_other(plan, &definition, &stored, note) } else { Ok(()) }
    };
    facts::by_counter(
        &definition,
        |facts| facts.read_now(&definition, &source, other),
        |counter, facts| {
            let mut values = facts.map(|(value, _)| value).peekable();
            refuse_if_asked(plan, &values.peek().expect("a counter has a row").to_string())?;
            let mut entry = entry(plan, action, counter, note)?;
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
        OnDelete::Refuse | OnDelete::RefuseIfGapless => {
            Err(Error::DeleteRefused { column: plan.describe(), id: excerpt(id) }.into())
        }
    }
}

/// The number of any series that a value stands for, unless it shows another scope than its row's.
fn own_number(plan: &Plan, base: &Rc<Definition>, stored: &StoredId) -> Result<Option<Number>> {
    let number = plan.fields.read(base, stored, Spelling::Padded)?.ok();
    Ok(number.filter(|number| number.is_of(stored.scope.as_deref()) && !number.is_of_other_node()))
}

fn entry<'a>(
    plan: &Plan,
    action: Action,
    counter: &'a CounterRef,
    note: impl FnOnce(&str) -> String,
) -> Result<Entry<'a>> {
    let CounterRef { definition, scope, period, .. } = counter;
    Ok(counter.mark(plan.entry(action, &definition.generator, (scope, *period), note)?))
}

fn record(plan: &Plan, number: &Number, note: impl FnOnce(&str) -> String) -> Result<()> {
    let mut entry = entry(plan, Action::Deleted, &number.counter, note)?;
    entry.explain(number.value..=number.value).and_then(|()| entry.record())
}

/// A value that is no number belongs to no counter, so its entry has it in the note.
fn record_other(
    plan: &Plan,
    base: &Definition,
    stored: &StoredId,
    note: impl FnOnce(&str) -> String,
) -> Result<()> {
    let scope = stored.scope.as_deref().filter(|scope| base.generator.scope(Some(scope)).is_ok());
    let note = |table: &str| format!("{}: {}", excerpt(&stored.id), note(table));
    plan.entry(Action::Deleted, &base.generator, (scope.unwrap_or_default(), Day::NONE), note)?
        .record()
}

/// An edit of the ID, or of the scope, leaves the former number without a row.
pub fn after_edit(plan: &Plan, former: &StoredId, stored: Option<&StoredId>) -> Result<()> {
    catch_up::before_removal(plan, Some(former))?;
    let Some(definition) = plan.gapless_definition()? else { return Ok(()) };
    let Some(number) = own_number(plan, &definition, former)? else { return Ok(()) };
    let new = stored.map(|stored| own_number(plan, &definition, stored)).transpose()?.flatten();
    if new.as_ref() == Some(&number) {
        return Ok(());
    }
    let note = |table: &str| match stored {
        Some(stored) if stored.id == former.id => format!("moved to another scope in {table}"),
        Some(stored) => format!("changed to {} in {table}", excerpt(&stored.id)),
        None => format!("emptied in {table}"),
    };
    record(plan, &number, note)
}
