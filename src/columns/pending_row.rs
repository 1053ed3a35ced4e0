//! A row between the trigger `number` and being stored.
//!
//! Much can stop a row on that way, such as a conflict or a later trigger. So a gapless number is
//! only offered to the row, and is used once the row is stored. If PostgreSQL goes on to the next
//! row first, the [`PendingRow`] is dropped with its offer, and the next row gets the same number.

use std::cell::Cell;
use std::rc::Rc;

use super::attachment::Supplied;
use super::fields::StoredId;
use super::plan::Plan;
use super::{catch_up, commit, in_order, removal, supplied};
use crate::error::{Error, Result};
use crate::gapless::Offer;
use crate::pg::column::Kind;
use crate::pg::function::{AnyArguments, Call};
use crate::pg::row::{Cells, RowPlace};
use crate::pg::row_local::RowLocal;
use crate::pg::trigger::{NewRow, Trigger, TriggerRow};
use crate::pg::{rights, transaction};

/// The ID that a statement drew for its last insert, unless that row was stored.
pub type Unused = Rc<Cell<Option<String>>>;

struct PendingRow {
    plan: Rc<Plan>,
    unused: Unused,
    /// The row before an update, and what it had.
    old: Option<RowPlace>,
    former: Option<StoredId>,
    /// Whether the update has gone on as an insert into another partition.
    has_moved: bool,
    /// The ID that the update has left in the row, for when it moves.
    kept: Option<String>,
    /// Whether it was due and had no number, and the update is to leave it so.
    is_left_alone: bool,
    may_wait: bool,
    drawn: Option<Drawn>,
}

struct Drawn {
    stored: StoredId,
    /// Only a gapless generator makes one.
    offer: Option<Offer>,
}

static PENDING: RowLocal<PendingRow> = RowLocal::new();

/// Gives the row the number that it is to be stored with.
pub fn begin<'call>(
    plan: Rc<Plan>,
    unused: Unused,
    call: Call<'call>,
    mut row: NewRow<'call>,
    trigger: &Trigger<'call>,
) -> Result<NewRow<'call>> {
    let old = trigger.old_row();
    let (fields, key, column) = (&plan.fields, &plan.attachment.key, plan.fields.numbered());
    // A statement's tables share the memory, and anyone can give a trigger the same key.
    let is_own =
        |other: &PendingRow| other.plan.table == plan.table && other.plan.attachment.key == *key;
    let place = old.as_ref().map(TriggerRow::place);
    // An update comes here a second time through the trigger `update`, or as an insert into another
    // partition. An insert that met a conflict is at its end.
    if let Some(update) = PENDING.take(call, is_own)
        && update.old.is_some()
        && (place.is_none() || place == update.old)
    {
        // A trigger of the new partition may have emptied the number.
        if let Some(id) = update.kept.as_ref().filter(|_| fields.id(&row).is_none()) {
            row = row.with(column, id)?;
        }
        PENDING.put(call, PendingRow { plan: plan.clone(), has_moved: place.is_none(), ..update });
        return Ok(row);
    }
    // Such an insert can go on as an update, which may copy the number that was drawn for it.
    let copied = unused.take().filter(|_| old.is_some());
    let former = old.as_ref().map(|old| plan.held_by(fields, old)).transpose()?.flatten();
    let before = old.as_ref().map(|old| old as &dyn Cells).zip(former.as_ref());
    let (is_due, follows) =
        (plan.is_due(fields, &row), plan.attachment.supplied == Supplied::Follow);
    let is_left_alone = old
        .as_ref()
        .is_some_and(|old| former.is_none() && plan.is_due(fields, old) && !trigger.sets(column));
    let has_placeholder = |id: &String| {
        former.is_none() && old.as_ref().is_some_and(|old| fields.id(old).as_ref() == Some(id))
    };
    let is_empty = fields
        .id(&row)
        .is_none_or(|id| (is_due && !follows && has_placeholder(&id)) || Some(id) == copied);

    let mut drawn = None;
    if is_empty && !is_left_alone {
        // An update could move the row out of an attached partition, to where nothing accepts the
        // offer. There it is numbered once it is stored.
        let can_wait =
            plan.attachment.at_commit || (old.is_some() && plan.table.parent().is_some());
        let is_time = !can_wait || old.as_ref().is_some_and(|old| commit::is_numbering(&plan, old));
        let keeps_number = match before {
            Some(before) => !follows || !supplied::moves(&plan, &row, before)?,
            None => false,
        };
        row = match &old {
            Some(old) if keeps_number => row.with_value_of(column, old),
            _ if is_due && is_time => {
                let id = &drawn.insert(draw(&plan, &row)?).stored.id;
                unused.set(old.is_none().then(|| id.clone()));
                row.with(column, id)?
            }
            _ if column.is_nullable => row.with_null(column),
            Some(_) => row.with(column, if column.kind() == Kind::Integer { "0" } else { "" })?,
            None => row,
        };
    }
    if drawn.is_none()
        && let Some(stored) = plan.held_by(fields, &row)?
    {
        supplied::before_store(&plan, (&row, &stored), before)?;
    }
    let kept = old.as_ref().and_then(|_| fields.id(&row));
    // A row that this transaction has stored may be waiting for the commit.
    let may_wait = plan.attachment.at_commit && old.as_ref().is_some_and(TriggerRow::is_mine);
    let pending = PendingRow {
        plan,
        unused,
        old: place,
        former,
        has_moved: false,
        kept,
        is_left_alone,
        may_wait,
        drawn,
    };
    PENDING.put(call, pending);
    Ok(row)
}

fn draw(plan: &Plan, row: &dyn Cells) -> Result<Drawn> {
    transaction::require_writable("segid.attached")?;
    let scope = plan.fields.required_scope(row)?;
    loop {
        let date = plan.fields.date(row, || plan.definition())?;
        let open = catch_up::open_for_row(plan, scope.as_deref(), date)?;
        let is_number = plan.fields.numbered().kind() == Kind::Integer;
        if is_number && !open.is_numeric {
            open.check_numeric()?;
        }
        if let Some((value, offer)) = rights::acting_as(plan.owner, || open.offer())? {
            let id = open.render_text(value, is_number)?;
            return Ok(Drawn { stored: StoredId { id, scope }, offer });
        }
    }
}

/// Settles the numbers of a row that has just been stored. Returns whether it still needs one.
///
/// Any role may call the SQL function that leads here. But only what PostgreSQL evaluates for the
/// table's own definition runs in the memory of the row, and so can find its [`PendingRow`].
pub fn end(call: Call) -> Result<bool> {
    let row = &AnyArguments(call);
    let latest = PENDING.take(call, |pending| call.begins_with(pending.plan.fields.numbered()));
    let Some(PendingRow {
        plan,
        unused,
        old,
        former,
        has_moved,
        is_left_alone,
        may_wait,
        drawn,
        ..
    }) = latest
    else {
        return Ok(false);
    };
    unused.set(None);
    if let Some(from) = old.filter(|_| has_moved) {
        removal::note_arrival(&plan, from);
    }
    if !plan.listed.columns().iter().all(|column| column.is_in(row)) {
        return Err(Error::BrokenAttachment.into());
    }
    let (stored, is_due) = (plan.held_by(&plan.listed, row)?, plan.is_due(&plan.listed, row));
    let is_own =
        drawn.as_ref().map_or(Ok(false), |drawn| is_kept(&plan, drawn, stored.as_ref(), is_due))?;
    if let Some(offer) = drawn.and_then(|drawn| drawn.offer).filter(|_| is_own) {
        offer.accept()?;
    }
    if stored != former {
        // A placeholder that takes the place of a number is an edit like any other.
        let given = stored.clone().or_else(|| plan.listed.stored_id(row));
        if let Some(given) = given.as_ref().filter(|_| !is_own) {
            supplied::after_store(&plan, given)?;
        }
        if let Some(stored) = stored.as_ref().filter(|_| plan.attachment.in_order) {
            // A supplied value has opened no generator, so unseen rows may still be unread.
            catch_up::before_draw(&plan.definition()?.generator, Some(&plan))?;
            in_order::after_store(&plan, row, stored)?;
        }
        former.map_or(Ok(()), |former| removal::after_edit(&plan, &former, given.as_ref()))?;
    }
    // The event of a waiting row follows it through updates, but not into another partition.
    let needs_number = stored.is_none() && is_due && (!is_left_alone || (may_wait && has_moved));
    if needs_number {
        commit::expect(&plan, row, old.filter(|_| !has_moved))?;
    }
    Ok(needs_number)
}

/// Whether the row was stored with the number that was drawn for it. A later trigger may have put
/// another ID there. Any other change is refused, since there is no telling whether the number
/// lives on in it: to use the number could leave a gap, and to offer it again could repeat it.
fn is_kept(plan: &Plan, drawn: &Drawn, stored: Option<&StoredId>, is_due: bool) -> Result<bool> {
    let changed = || {
        Err(Error::ChangedByLaterTrigger { column: plan.describe(), id: drawn.stored.id.clone() }
            .into())
    };
    let Some(stored) = stored else { return if is_due { changed() } else { Ok(false) } };
    if drawn.stored == *stored {
        return Ok(true);
    }
    let definition = plan.definition()?;
    let number = plan.listed.number(&definition, stored)?;
    if stored.scope != drawn.stored.scope || (number.is_none() && drawn.offer.is_some()) {
        return changed();
    }
    Ok(number.is_none() || number == plan.listed.number(&definition, &drawn.stored)?)
}
