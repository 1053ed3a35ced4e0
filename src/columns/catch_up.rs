//! Moving counters past the rows in `segid.unread`, before anything is drawn.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::facts::{self, Content, Source};
use super::fields::StoredId;
use super::follow::{self, Cause};
use super::plan::Plan;
use super::reading::Number;
use super::{in_order, listing, numbered, unseen};
use crate::catalog::attachments::{self, Unread};
use crate::catalog::{Catalog, definitions, privileges};
use crate::draw::open_generator::OpenGenerator;
use crate::draw::usable;
use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::pg::cache::Cache;
use crate::pg::datum::Day;
use crate::pg::lock::{Lock, Mode};
use crate::pg::user_table::Table;
use crate::pg::{invalidation, rights, transaction, undo};
use crate::time::calendar::Date;

/// The most counters whose highest IDs are kept in memory while a table is read.
const MOST_COUNTERS: usize = 10_000;

/// Call this after opening the generator. An entry that is added later closes it again. `column` is
/// the attachment that draws, if one does.
pub fn before_draw(generator: &Generator, column: Option<&Plan>) -> Result<()> {
    /// By generator, whether any entries were left for their own columns to read.
    static IS_ANY_LEFT: Cache<String, bool> = Cache::new(invalidation::catalog_version, 4096);
    let read_for = |own| {
        if !may_have_unread(generator.name())? {
            return Ok(false);
        }
        let drawer = column.map_or_else(rights::current_role, |plan| plan.owner);
        rights::acting_as(drawer, || privileges::require_usage(generator))?;
        read(generator.name(), own)
    };
    if IS_ANY_LEFT.get(generator.name().into(), |_| read_for(None))? && column.is_some() {
        read_for(column.map(|plan| plan.table))?;
    }
    Ok(())
}

/// The open generator for an attached row with this scope and date, once nothing is unread.
pub fn open_for_row(
    plan: &Plan,
    scope: Option<&str>,
    date: Option<Date>,
) -> Result<Rc<OpenGenerator>> {
    invalidation::accept();
    if let Some(last) = &*plan.last_open.borrow()
        && last.is_current()
        && last.is_for(scope, date)
    {
        return Ok(last.clone());
    }
    let (name, key) = (&plan.attachment.generator, &plan.attachment.key);
    // A partition whose triggers are disabled could be storing the very numbers that this would draw.
    if plan.last_open.borrow().is_none()
        && plan.table != plan.fired_on
        && let Some(partition) =
            attachments::disabled_part(&*Catalog::get()?, name, plan.table, key)?
    {
        return Err(Error::PartitionDisabled { column: plan.describe(), partition }.into());
    }
    let open = OpenGenerator::for_column(name, scope, date)?;
    before_draw(open.generator(), Some(plan))?;
    plan.last_open.replace(Some(open.clone()));
    Ok(open)
}

/// It stays true after a read, until the catalog changes.
fn may_have_unread(name: &str) -> Result<bool> {
    static CACHE: Cache<String, bool> = Cache::new(invalidation::catalog_version, 4096);
    CACHE.get(name.into(), |name| Ok(!attachments::unread(&*Catalog::get()?, name)?.is_empty()))
}

/// A commit takes its counters in order, and so must read before it holds any.
pub fn before_commit(name: &str) -> Result<()> {
    if may_have_unread(name)? { read(name, None).map(drop) } else { Ok(()) }
}

/// A number that leaves its table unread must not be issued again either. `row` is the ID that
/// leaves, or `None` for all of the trigger's table. An ID that the counter cannot follow may go,
/// since that is the remedy.
pub fn before_removal(plan: &Plan, row: Option<&StoredId>) -> Result<()> {
    if may_have_unread(&plan.attachment.generator)? {
        let followed = match row {
            Some(stored) => follow::follow(plan, stored, Cause::Unseen),
            None => read_rows(plan, plan.rows()?),
        };
        return followed.or_else(|error| match *error {
            Error::CannotFollow { .. }
            | Error::OwnerNotManager { .. }
            | Error::UnknownGenerator(_) => Ok(()),
            _ => Err(error),
        });
    }
    Ok(())
}

/// A transaction that cannot write moves no counter, and sees them as they are.
pub fn before_peek(name: &str) -> Result<()> {
    let can_write = transaction::require_writable("segid.peek").is_ok();
    transaction::refuse_parallel_mode()?;
    match definitions::find(name)? {
        Some(definition) if can_write => before_draw(&definition.generator, None),
        _ => Ok(()),
    }
}

/// Reads what is unread, and returns whether anything is left. A table whose owner has no rights
/// over the generator must not hold up the others. So it is left, unless it is `own`.
pub fn read(name: &str, own: Option<Table>) -> Result<bool> {
    let catalog = Catalog::get()?;
    let (mut tables, mut is_any_left) = (BTreeMap::<_, Vec<Unread>>::new(), false);
    for one in attachments::unread(&catalog, name)? {
        tables.entry((u32::from(one.table), one.key.clone())).or_default().push(one);
    }
    undo::on_rollback(invalidation::forget);
    unseen::forget();
    for ((table, key), entries) in tables {
        let delete =
            || entries.iter().try_for_each(|one| attachments::delete_unread(&catalog, name, one));
        let Ok(table) = Table::readable(table.into()) else {
            delete()?;
            continue;
        };
        match numbered::attachment_of(table, &key)?.filter(|one| one.generator == name) {
            Some(one) if listing::has_rightful_owner(&one) || own == Some(one.table) => {
                read_entries(&catalog, &Plan::of_column(&one, table)?, &entries)?;
                delete()?;
            }
            None if !table.is_of_another_session() => delete()?,
            _ => is_any_left = true,
        }
    }
    Ok(is_any_left)
}

fn read_entries(catalog: &Catalog, plan: &Plan, entries: &[Unread]) -> Result<()> {
    let (name, mut rows) = (&plan.attachment.generator, plan.rows()?);
    if entries.iter().all(|one| one.number.is_some()) {
        // An entry does not say whether its row is still there. That matters if the counter would
        // leave a gap for it, or cannot follow it.
        let follow_entry = |one: &Unread| {
            let id = one.number.clone().unwrap_or_default();
            follow::follow(plan, &StoredId { id, scope: one.scope.clone() }, Cause::Unseen)
        };
        if plan.gapless_definition()?.is_none() && entries.iter().try_for_each(follow_entry).is_ok()
        {
            return Ok(());
        }
        rows.only_values(entries.iter().filter_map(|one| one.number.as_deref()));
        return read_rows(plan, rows);
    }
    let is_own = |one: Unread| one.table == plan.fired_on.oid() && one.key == plan.attachment.key;
    let read = || {
        let is_unread = attachments::unread(catalog, name)?.into_iter().any(is_own);
        if is_unread && !plan.fired_on.is_partitioned() { read_rows(plan, rows) } else { Ok(()) }
    };
    // One transaction reads the table, and the others wait for its result. Only a gapless generator
    // may keep them waiting for its commit.
    let lock = Lock::name(catalog.unread.oid, name);
    if plan.gapless_definition()?.is_some() {
        lock.take(Mode::Exclusive);
    }
    lock.during(Mode::Exclusive, read)
}

/// The rows of one counter that matter: the one that came last, and the latest date.
struct Highest {
    number: Number,
    id: String,
    day: Option<i64>,
}

fn read_rows(plan: &Plan, source: Source) -> Result<()> {
    let base = usable::for_column(&plan.attachment.generator)?;
    let follow_all = |counters: BTreeMap<(String, Day), Highest>| {
        counters.into_iter().try_for_each(|((scope, _), Highest { number, id, day })| {
            let scope = Some(scope).filter(|scope| !scope.is_empty());
            follow::follow(plan, &StoredId { id, scope }, Cause::Unseen)?;
            match day.and_then(Date::from_unix_days) {
                Some(day) if plan.attachment.in_order => {
                    in_order::raise(plan, &number.counter, day)
                }
                _ => Ok(()),
            }
        })
    };
    let mut counters = BTreeMap::<_, Highest>::new();
    let visit = |content| {
        let Content::Number(number, row) = content else { return Ok(()) };
        if !follow::is_issuable(&number, &row.id) {
            return Ok(());
        }
        let key = (number.counter.scope.clone(), number.counter.period);
        match counters.get_mut(&key) {
            Some(known) => {
                known.day = known.day.max(row.day);
                if follow::rank(&number) > follow::rank(&known.number) {
                    (known.number, known.id) = (number, row.id);
                }
            }
            None => _ = counters.insert(key, Highest { number, id: row.id, day: row.day }),
        }
        if counters.len() < MOST_COUNTERS {
            Ok(())
        } else {
            follow_all(std::mem::take(&mut counters))
        }
    };
    facts::with_snapshot(std::slice::from_ref(&source), |now| source.each(now, &base, visit))?;
    follow_all(counters)
}
