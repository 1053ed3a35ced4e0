//! `segid.attach` and `segid.detach`.

use super::adopt::{Adoption, adopt_from, keep_scopes_unchanged};
use super::attachment::{Attachment, OnDelete, Roles, Supplied};
use super::facts::Source;
use super::fields::Fields;
use super::numbered::{self, Kind, Numbered};
use super::{fit, listing, trigger_set};
use crate::catalog::{Catalog, privileges};
use crate::draw::usable;
use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::pg::column::Column;
use crate::pg::datum::{Name, Regclass};
use crate::pg::lock::Mode;
use crate::pg::user_table::Table;
use crate::pg::{report, rights, spi, transaction};

/// The arguments of `segid.attach` that follow the table.
pub struct Request {
    pub col: Name,
    pub scope_cols: Vec<Option<Name>>,
    pub date_col: Option<Name>,
    pub when_col: Option<Name>,
    pub when_values: Vec<Option<String>>,
    pub at_commit: bool,
    pub supplied: Supplied,
    pub on_delete: OnDelete,
}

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
    fit::check(generator, table, &fields)?;
    let (column, related) = (fields.numbered(), numbered::by_trigger(Some(table))?);
    let previous = attachment_of(table, column, &related)?;
    let attachment = Attachment {
        key: previous.map_or_else(
            || trigger_set::free_key(table, column, &related),
            |one| Ok(one.attachment.key.clone()),
        )?,
        generator: name,
        roles: fields.roles().clone(),
        when_values: typed_values(&fields, when_values)?,
        at_commit,
        supplied,
        on_delete,
    };
    check_column(table, &fields, &attachment, &related)?;

    previous.map_or(Ok(()), trigger_set::remove)?;
    trigger_set::create(table, &fields, &attachment)?;
    listing::update_further_managers(generator.name(), Some(table))?;
    rights::acting_as(table.owner()?, || privileges::require_usage(generator))?;
    if previous.is_some_and(|previous| previous.generator == attachment.generator) {
        return Ok(Adoption::default());
    }
    if !generator.is_traceable() || catalog.is_member() {
        return warn_of_values(table, &fields, generator).map(|()| Adoption::default());
    }
    let source = Source::own_rows(table, &fields)?;
    rights::as_role(table.owner()?, || adopt_from(&catalog, &definition, source))
}

/// Returns whether the column was attached.
pub fn detach(tbl: Regclass, col: Name) -> Result<bool> {
    let table = own_table("segid.detach", tbl)?;
    let (column, related) = (table.column(&col.0)?, numbered::by_trigger(Some(table))?);
    let attached = attachment_of(table, &column, &related)?;
    let Some(attached) = attached else { return Ok(false) };
    trigger_set::remove(attached)?;
    listing::update_further_managers(&attached.generator, None).map(|()| true)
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
    let scopes = scope_cols.into_iter().map(scope).collect::<Result<_>>()?;
    let date = date_col.map(|name| add("date_col", name)).transpose()?;
    let when = when_col.map(|name| add("when_col", name)).transpose()?;
    Fields::new(columns, Roles { scopes, date, when })?.refuse_generated()
}

/// Each value as the column's type prints it, so that `'true'` matches a boolean and `'07'` a 7.
fn typed_values(fields: &Fields, values: Vec<Option<String>>) -> Result<Vec<String>> {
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

fn check_column(
    table: Table,
    fields: &Fields,
    attachment: &Attachment,
    related: &[Numbered],
) -> Result<()> {
    let column = fields.numbered();
    let is_assigned = |one: &Numbered| one.kind == Kind::Trigger && one.columns[0] == column.name;
    let (why, hint) = if numbered::has_default(table, column)? {
        (
            "has a default or is an identity",
            "Remove that first, with DROP DEFAULT or DROP IDENTITY.",
        )
    } else if related.iter().any(is_assigned) {
        ("is filled by segid.assign", "Drop that trigger first.")
    } else if attachment.at_commit && !column.is_nullable {
        ("does not allow NULL", "With at_commit it is NULL until the commit. Drop its NOT NULL.")
    } else {
        return Ok(());
    };
    Err(Error::CannotAttach { column: fields.describe(table), why, hint }.into())
}

/// For a column whose values cannot be adopted.
fn warn_of_values(table: Table, fields: &Fields, generator: &Generator) -> Result<()> {
    let source = Source::numbered_rows(table, fields, None)?;
    if rights::as_role(table.owner()?, || source.has_rows())? {
        let (table, name) = (table.quoted()?, generator.name());
        report::warning(
            format!(
                "the values in {table} were not adopted, so generator \"{name}\" can issue any that did not come from it"
            ),
            "Nothing is adopted on a hub's member, or by a generator that cycles or does \
             not show its period. If the values came from elsewhere, move the counters past them \
             with segid.advance, or give the generator another prefix.",
        );
    }
    Ok(())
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
