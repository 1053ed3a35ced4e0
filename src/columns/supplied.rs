//! A value that the client gives or edits in an attached column.

use super::attachment::Supplied;
use super::fields::StoredId;
use super::plan::Plan;
use super::reading::{CounterRef, Number};
use crate::catalog::generators::Origin;
use crate::catalog::journal::Action;
use crate::catalog::{Catalog, definitions};
use crate::counter::shared::key::CounterKey;
use crate::draw::pass_over;
use crate::error::{Error, Result, excerpt};
use crate::gapless::{self, Counter};
use crate::pg::datum::Day;
use crate::pg::row::Cells;
use crate::pg::trigger::TriggerRow;
use crate::pg::{clock, invalidation, transaction};
use crate::worker::attempts::Attempts;

/// Checks a row for which nothing was drawn. `old` and `former` are the row and its ID before an
/// update.
pub fn before_store(
    plan: &Plan,
    row: &dyn Cells,
    old: Option<&TriggerRow>,
    former: Option<&StoredId>,
) -> Result<()> {
    let Some(stored) = plan.fields.stored_id(row) else { return Ok(()) };
    if Some(&stored) == former {
        return old.map_or(Ok(()), |old| refuse_other_period(plan, row, old, &stored));
    }
    refuse_if_asked(plan, &stored)?;
    plan.fields.scope(row)?;
    // A draw holds the counter and then stores its row. The other order could deadlock with that.
    follow(plan, &stored, false)
}

/// Moves the counter past the value of a row that has been stored.
pub fn after_store(plan: &Plan, stored: Option<&StoredId>) -> Result<()> {
    let Some(stored) = stored else { return Ok(()) };
    refuse_if_asked(plan, stored)?;
    follow(plan, stored, true)
}

fn refuse_if_asked(plan: &Plan, stored: &StoredId) -> Result<()> {
    if plan.attachment.supplied == Supplied::Follow {
        return Ok(());
    }
    Err(Error::SuppliedValue { column: plan.describe(), id: excerpt(&stored.id) }.into())
}

fn refuse_other_period(
    plan: &Plan,
    row: &dyn Cells,
    old: &dyn Cells,
    stored: &StoredId,
) -> Result<()> {
    let fields = &plan.fields;
    if plan.attachment.supplied == Supplied::Follow || fields.when(row) == fields.when(old) {
        return Ok(());
    }
    let base = plan.definition()?;
    let definition = definitions::of_scope(&base, stored.scope.as_deref().unwrap_or_default())?;
    let period = |date| Day::of(definition.generator.period(date));
    let date_of = |row: &dyn Cells| fields.date(row, || Ok(base.clone()));
    let after = period(date_of(row)?.map_or_else(|| definition.today(clock::now()), Ok)?);
    // The ID shows the period that it was numbered in, which an older row's date may not match.
    let shown = fields.number(&base, stored)?.map(|number| number.counter.period);
    let before = [date_of(old).ok().flatten().map(period), shown];
    if before == [None, None] || before.contains(&Some(after)) {
        Ok(())
    } else {
        refuse_if_asked(plan, stored)
    }
}

/// Until the row `is_stored`, this only takes hold of a gapless counter.
fn follow(plan: &Plan, stored: &StoredId, is_stored: bool) -> Result<()> {
    let mut attempts = Attempts::default();
    loop {
        transaction::check_for_interrupts();
        invalidation::accept();
        let (catalog_version, catalog) = (invalidation::catalog_version(), Catalog::get()?);
        // A member never moves a counter.
        if catalog.is_member() {
            return Ok(());
        }
        let base = definitions::require(&plan.attachment.generator)?;
        if base.origin != Origin::Local || !(is_stored || base.generator.spec.gapless) {
            return Ok(());
        }
        let could_be_issued = |Number { counter, value }: &Number| {
            let generator = &counter.definition.generator;
            generator.can_adopt()
                && (generator.spec.start..=generator.limit()).contains(value)
                && generator.check_length(stored.id.trim().as_bytes()).is_ok()
        };
        let Some(number) = plan.fields.own_number(&base, stored)?.filter(could_be_issued) else {
            return Ok(());
        };
        let CounterRef { definition, scope, period, .. } = &number.counter;
        let generator = &definition.generator;
        transaction::require_writable("segid.attached")?;
        plan.require_managing_owner(generator)?;

        if !generator.spec.gapless {
            let key = CounterKey::new(&catalog, generator, scope, *period);
            if pass_over::pass_over(&mut attempts, definition, &key, number.value.position())? {
                return Ok(());
            }
        } else if let counter = Counter::at(&catalog, number.counter.address())
            && gapless::hold(&counter, &catalog, catalog_version, generator)?.is_some()
        {
            let last = if is_stored { counter.last()? } else { return Ok(()) };
            if number.value <= last {
                return Ok(());
            }
            counter.use_through(number.value);
            let (stood, first, last) = (last, generator.spec.start.max(last + 1), number.value - 1);
            if first > last {
                return Ok(());
            }
            let note = |table: &str| format!("{} was supplied to {table}", stored.id);
            let mut entry = plan.entry(Action::Skipped, generator, (scope, *period), note)?;
            entry.jump(stood, number.value);
            return entry.explain(first..=last).and_then(|()| entry.record());
        }
    }
}
