//! `segid.attach` and `segid.detach`.

use std::rc::Rc;

use super::adopt::{Adoption, adopt_from, keep_scopes_unchanged};
use super::attachment::{Attachment, OnDelete, Roles, Supplied};
use super::facts::Source;
use super::fields::Fields;
use super::numbered::{self, Kind, Numbered};
use super::plan::Plan;
use super::{catch_up, fit, in_order, listing, trigger_set, unnumbered};
use crate::catalog::generators::{self, Definition};
use crate::catalog::journal::{self, Action};
use crate::catalog::{Catalog, attachments, privileges};
use crate::draw::usable;
use crate::error::{Error, Result};
use crate::pg::column::Column;
use crate::pg::datum::{Name, Regclass};
use crate::pg::lock::Mode;
use crate::pg::user_table::Table;
use crate::pg::{rights, spi, transaction};

/// The arguments of `segid.attach` that follow the table.
pub struct Request {
    pub col: Name,
    pub scope_cols: Vec<Option<Name>>,
    pub date_col: Option<Name>,
    pub when_col: Option<Name>,
    pub when_values: Vec<Option<String>>,
    pub at_commit: bool,
    pub supplied: Option<Supplied>,
    pub on_delete: OnDelete,
    pub number_existing: bool,
    pub in_order: bool,
}

/// A trigger holds each as an argument, and every row is compared with them all.
const MOST_WHEN_VALUES: usize = 1000;

pub fn attach(name: String, tbl: Regclass, request: Request) -> Result<Adoption> {
    let Request {
        col,
        scope_cols,
        date_col,
        when_col,
        when_values,
        at_commit,
        supplied,
        on_delete,
        number_existing,
        in_order,
    } = request;
    let table = own_table("segid.attach", tbl)?;
    usable::for_column(&name)?;
    Catalog::get()?.generators.lock()?;
    let catalog = Catalog::get()?;
    keep_scopes_unchanged(&catalog, &name)?;
    catalog.generator_lock(&name).take(Mode::Shared);
    let definition = usable::for_column(&name)?;
    let generator = &definition.generator;

    let fields = fields(table, col, scope_cols, date_col, when_col)?;
    let (column, related) = (fields.numbered(), numbered::by_trigger(Some(table))?);
    let previous = attachment_of(table, column, &related)?;
    let usual = if generator.spec.gapless { Supplied::Refuse } else { Supplied::Follow };
    let attachment = Attachment {
        key: previous.map_or_else(
            || trigger_set::free_key(table, column, &related),
            |one| Ok(one.attachment.key.clone()),
        )?,
        generator: name,
        roles: fields.roles().clone(),
        when_values: typed_values(&fields, when_values)?,
        at_commit,
        supplied: supplied.or(previous.map(|one| one.attachment.supplied)).unwrap_or(usual),
        on_delete,
        in_order,
    };
    refuse_rival(table, &fields, &attachment, &related)?;

    previous.map_or(Ok(()), trigger_set::remove)?;
    trigger_set::create(table, &fields, &attachment)?;
    attachments::follow(&catalog, table)?;
    let attached =
        numbered::attachment_of(table, &attachment.key)?.ok_or(Error::BrokenAttachment)?;
    let plan = Plan::of_column(&attached, table)?;
    fit::check_options(generator, &plan)?;
    listing::admit(&catalog, generator.name(), table)?;
    rights::acting_as(plan.owner, || privileges::require_usage(generator))?;
    journal::record_attachment(Action::Attach, table, &attachment.key)?;

    let has_order = generator.is_traceable() || generator.cycle().is_some();
    let adopts = previous.is_none() && has_order && !catalog.is_member();
    let adoption = if adopts { adopt(&catalog, &definition, &plan)? } else { Adoption::default() };
    if in_order {
        in_order::begin(&catalog, generator.name())?;
    }
    catch_up::read(generator.name(), None)?;
    fit::check_next(generator, &plan, (None, None))?;
    if number_existing {
        unnumbered::number(&attached)?
    } else {
        unnumbered::refuse(&attached)?
    }
    Ok(adoption)
}

/// This reads all the rows, which the new triggers have made unread.
fn adopt(catalog: &Catalog, definition: &Rc<Definition>, plan: &Plan) -> Result<Adoption> {
    let (name, parts) = (&plan.attachment.generator, numbered::with_partitions(plan.table)?);
    for one in attachments::unread(catalog, name)? {
        if one.key == plan.attachment.key && parts.iter().any(|part| part.oid() == one.table) {
            attachments::delete_unread(catalog, name, &one)?;
        }
    }
    let source = Source::own_rows(plan.table, &plan.fields)?;
    rights::as_role(plan.owner, || adopt_from(catalog, definition, source))
}

/// Returns whether the column was attached.
pub fn detach(tbl: Regclass, col: Name) -> Result<bool> {
    let table = own_table("segid.detach", tbl)?;
    let (column, related) = (table.column(&col.0)?, numbered::by_trigger(Some(table))?);
    let attached = attachment_of(table, &column, &related)?;
    let Some(attached) = attached else { return Ok(false) };
    if listing::has_rightful_owner(attached) {
        journal::record_attachment(Action::Detach, table, &attached.attachment.key)?;
    }
    catch_up::before_removal(&Plan::of_column(attached, table)?, None)?;
    trigger_set::remove(attached)?;
    let catalog = Catalog::get()?;
    attachments::follow(&catalog, table)?;
    generators::prune_managers(&catalog, &attached.generator).map(|()| true)
}

/// Checks that the caller owns the table, and locks it against writers and other attachments.
fn own_table(function: &'static str, tbl: Regclass) -> Result<Table> {
    transaction::require_writable(function)?;
    let table = Table::with_oid(tbl.0)?;
    if !rights::has_rights_of(table.owner()?) {
        return Err(Error::NotOwner(table.quoted()?).into());
    }
    spi::command(&format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", table.quoted()?));
    Ok(table)
}

/// Looks up the columns. One that has several roles is listed once.
fn fields(
    table: Table,
    col: Name,
    scope_cols: Vec<Option<Name>>,
    date_col: Option<Name>,
    when_col: Option<Name>,
) -> Result<Fields> {
    let mut columns = vec![table.column(&col.0)?];
    let mut add = |option, name: Name| {
        let column = table.column(&name.0)?;
        let known = columns.iter().position(|known| known.name == column.name);
        if known == Some(0) {
            return Err(Error::option(
                option,
                name.0,
                "Name another column than the numbered one.",
            ));
        }
        Ok(known.unwrap_or_else(|| {
            columns.push(column);
            columns.len() - 1
        }))
    };
    let scope = |name: Option<Name>| add("scope_cols", name.ok_or(Error::Null("a scope column"))?);
    let scopes: Vec<_> = scope_cols.into_iter().map(scope).collect::<Result<_>>()?;
    let date = date_col.map(|name| add("date_col", name)).transpose()?;
    let when = when_col.map(|name| add("when_col", name)).transpose()?;
    scopes.iter().try_for_each(|&index| columns[index].require_one_spelling())?;
    Fields::new(columns, Roles { scopes, date, when })?.refuse_generated()
}

/// Each value as the column's type prints it, so that `'true'` matches a boolean and `'07'` a 7.
fn typed_values(fields: &Fields, values: Vec<Option<String>>) -> Result<Vec<String>> {
    if values.len() > MOST_WHEN_VALUES {
        let hint =
            format!("Give at most {MOST_WHEN_VALUES} values, or name a boolean as when_col.");
        return Err(Error::option("when_values", format!("{} values", values.len()), hint));
    }
    let typed = |value: Option<String>| {
        let value = value.ok_or(Error::Null("a value of when_values"))?;
        let Some(column) = fields.roles().when.map(|index| &fields.columns()[index]) else {
            return Err(Error::option("when_values", value, "Name their column as when_col."));
        };
        column.require_label_type()?;
        column.printed(&value)
    };
    values.into_iter().map(typed).collect()
}

/// Refuses a column that something else numbers.
fn refuse_rival(
    table: Table,
    fields: &Fields,
    attachment: &Attachment,
    related: &[Numbered],
) -> Result<()> {
    let own = || related.iter().filter(|one| one.columns[0] == fields.numbered().name);
    let (why, hint) = if own().any(|one| one.kind == Kind::Trigger) {
        ("is filled by segid.assign", "Drop that trigger first.")
    } else if own().any(|one| one.generator != attachment.generator) {
        ("is attached to another generator", "Call segid.detach first.")
    } else {
        return Ok(());
    };
    Err(Error::CannotAttach { column: fields.describe(table), why, hint }.into())
}

/// The attachment of this column. It is an error if that is on a partition or on a parent.
fn attachment_of<'a>(
    table: Table,
    column: &Column,
    related: &'a [Numbered],
) -> Result<Option<&'a Numbered>> {
    let mut found =
        related.iter().filter(|one| one.kind == Kind::Attached && one.columns[0] == column.name);
    match (found.clone().find(|one| one.table == table), found.next()) {
        (None, Some(other)) => {
            let (column, table) = (column.name.clone(), other.table.quoted()?);
            Err(Error::AttachedElsewhere { column, table }.into())
        }
        (own, _) => Ok(own),
    }
}
