//! A row between the trigger `number` and being stored.
//!
//! Much can stop a row on that way, such as a conflict or a later trigger. So a gapless number is
//! only offered to the row, and is used once the row is stored. If PostgreSQL goes on to the next
//! row first, the [`PendingRow`] is dropped with its offer, and the next row gets the same number.

use std::cell::Cell;
use std::rc::Rc;

use super::fields::StoredId;
use super::plan::Plan;
use super::{commit, removal, supplied};
use crate::error::{Error, Result};
use crate::gapless::Offer;
use crate::pg::column::Kind;
use crate::pg::function::{AnyArguments, Call};
use crate::pg::row::{Cells, RowPlace};
use crate::pg::row_local::RowLocal;
use crate::pg::trigger::{NewRow, TriggerRow};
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
    drawn: Option<Drawn>,
}

struct Drawn {
    stored: StoredId,
    /// Only a gapless generator makes one.
    offer: Option<Offer>,
}

static PENDING: RowLocal<PendingRow> = RowLocal::new();

/// Gives the row the number that it is to be stored with. `old` is the row before an update.
pub fn begin<'call>(
    plan: Rc<Plan>,
    unused: Unused,
    call: Call<'call>,
    mut row: NewRow<'call>,
    old: Option<TriggerRow<'call>>,
) -> Result<NewRow<'call>> {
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
        PENDING.put(call, PendingRow { plan: plan.clone(), has_moved: place.is_none(), ..update });
        return Ok(row);
    }
    // Such an insert can go on as an update, which may copy the number that was drawn for it.
    let copied = unused.take().filter(|_| old.is_some());
    let former = old.as_ref().and_then(|old| fields.stored_id(old));

    let mut drawn = None;
    if fields.id(&row).is_none_or(|id| Some(id) == copied) {
        // An update could move the row out of an attached partition, to where nothing accepts the
        // offer. There it is numbered once it is stored.
        let can_wait =
            plan.attachment.at_commit || (old.is_some() && plan.table.parent().is_some());
        let is_time = !can_wait || old.as_ref().is_some_and(|old| commit::is_numbering(&plan, old));
        row = if former.is_none() && is_time && plan.is_due(fields, &row) {
            let id = &drawn.insert(draw(&plan, &row)?).stored.id;
            unused.set(old.is_none().then(|| id.clone()));
            row.with(column, id)?
        } else if former.is_none() && column.is_nullable {
            row.with_null(column)
        } else if let Some(old) = &old {
            row.with_value_of(column, old)
        } else {
            row
        };
    }
    if drawn.is_none() {
        supplied::before_store(&plan, &row, old.as_ref(), former.as_ref())?;
    }
    PENDING.put(call, PendingRow { plan, unused, old: place, former, has_moved: false, drawn });
    Ok(row)
}

fn draw(plan: &Plan, row: &dyn Cells) -> Result<Drawn> {
    transaction::require_writable("segid.attached")?;
    let scope = plan.fields.required_scope(row)?;
    loop {
        let date = plan.fields.date(row, || plan.definition())?;
        let open = plan.open(scope.as_deref(), date)?;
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
    let Some(PendingRow { plan, unused, old, former, has_moved, drawn }) = latest else {
        return Ok(false);
    };
    unused.set(None);
    if let Some(from) = old.filter(|_| has_moved) {
        removal::note_arrival(&plan, from);
    }
    if !plan.listed.columns().iter().all(|column| column.is_in(row)) {
        return Err(Error::BrokenAttachment.into());
    }
    let (stored, was_drawn) = (plan.listed.stored_id(row), drawn.is_some());
    if let (Some(drawn), Some(stored)) = (drawn, &stored)
        && is_kept(&plan, &drawn, stored)?
    {
        return drawn.offer.map_or(Ok(()), Offer::accept).map(|()| false);
    }
    if stored != former {
        supplied::after_store(&plan, stored.as_ref())?;
        former.map_or(Ok(()), |former| removal::after_edit(&plan, &former, stored.as_ref()))?;
    }
    let needs_number = stored.is_none() && !was_drawn && plan.is_due(&plan.listed, row);
    if needs_number {
        commit::expect(&plan, row, old.filter(|_| !has_moved))?;
    }
    Ok(needs_number)
}

/// Whether the row was stored with the number that was drawn for it. A later trigger may have put
/// another ID there. Any other change is refused, since there is no telling whether the number
/// lives on in it: to use the number could leave a gap, and to offer it again could repeat it.
fn is_kept(plan: &Plan, drawn: &Drawn, stored: &StoredId) -> Result<bool> {
    if drawn.stored == *stored {
        return Ok(true);
    }
    let definition = plan.definition()?;
    let number = plan.listed.number(&definition, stored)?;
    if stored.scope != drawn.stored.scope || (number.is_none() && drawn.offer.is_some()) {
        let (column, id) = (plan.describe(), drawn.stored.id.clone());
        return Err(Error::ChangedByLaterTrigger { column, id }.into());
    }
    Ok(number.is_none() || number == plan.listed.number(&definition, &drawn.stored)?)
}
