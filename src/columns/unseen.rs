//! Rows that an attachment stores as they come: those of a restore, and those of replica mode.
//!
//! Their generator and its counters may be yet to come, and nothing may make the load fail. So they
//! are only noted in `segid.unread`, and the next draw reads them (`catch_up.rs`).

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::fields::StoredId;
use super::plan::Plan;
use crate::catalog::{Catalog, attachments, definitions};
use crate::error::{Error, Result};
use crate::pg::transaction::{self, Load, Owner};
use crate::pg::trigger::{NewRow, Trigger};
use crate::pg::{Local, rights};

/// A table has no more rows than this noted one by one. Beyond it, it is unread as a whole.
const MOST_ROWS: usize = 1000;

/// What a transaction knows to be noted of a table.
#[derive(Clone, Copy)]
enum Noted {
    Rows(usize),
    /// Its own entry stands for all rows. That of another transaction could be read too early.
    Table,
}

/// By the OID of the trigger. An entry holds while its owner is part of this transaction.
static NOTED: Local<RefCell<BTreeMap<u32, (Owner, Noted)>>> = Local(RefCell::new(BTreeMap::new()));

/// For when this transaction has read what it had noted.
pub fn forget() {
    NOTED.0.borrow_mut().clear();
}

/// Returns whether the row is to be stored as it is, and notes its ID if so.
pub fn take(trigger: &Trigger, row: &NewRow) -> Result<bool> {
    let (old, is_replica) = (trigger.old_row(), transaction::is_replica());
    let load = match transaction::load() {
        _ if is_replica => Load::Copy,
        Some(load) if old.is_none() && rights::is_restore_of(trigger.table())? => load,
        _ => return Ok(false),
    };
    // A table whose triggers are not all there yet becomes unread when they are.
    let Ok(plan) = Plan::of(trigger) else { return Ok(true) };
    let Some(stored) = plan.fields.stored_id(row) else { return Ok(load == Load::Copy) };
    if old.and_then(|old| plan.fields.stored_id(&old)).as_ref() != Some(&stored) {
        note(&plan, trigger.oid().into(), stored)?;
    }
    Ok(true)
}

fn note(plan: &Plan, trigger: u32, stored: StoredId) -> Result<()> {
    let known = NOTED.0.borrow().get(&trigger).copied();
    let known = known.filter(|&(owner, _)| transaction::is_mine(owner)).map(|(_, noted)| noted);
    if matches!(known, Some(Noted::Table)) || is_of_other_node(plan, &stored) {
        return Ok(());
    }
    let (catalog, name) = (Catalog::get()?, &plan.attachment.generator);
    let place = (plan.fired_on, &*plan.attachment.key);
    let entries = || {
        let mut all = attachments::unread(&catalog, name)?;
        all.retain(|one| (one.table, &*one.key) == (place.0.oid(), place.1));
        Ok::<_, Box<Error>>(all)
    };
    let rows = match known {
        Some(Noted::Rows(rows)) => rows,
        _ => entries()?.iter().map(|one| if one.number.is_some() { 1 } else { MOST_ROWS }).sum(),
    };
    let noted = if rows < MOST_ROWS {
        attachments::add_unread(&catalog, name, place, Some((stored.id, stored.scope)))?;
        Noted::Rows(rows + 1)
    } else {
        entries()?.iter().try_for_each(|one| attachments::delete_unread(&catalog, name, one))?;
        attachments::add_unread(&catalog, name, place, None)?;
        Noted::Table
    };
    NOTED.0.borrow_mut().insert(trigger, (transaction::owner(), noted));
    Ok(())
}

/// A server that draws while it subscribes to other nodes would otherwise never cease to read.
fn is_of_other_node(plan: &Plan, stored: &StoredId) -> bool {
    let base = definitions::find(&plan.attachment.generator).ok().flatten();
    let number = base.and_then(|base| plan.fields.number(&base, stored).ok()?);
    number.is_some_and(|number| number.is_of_other_node())
}
