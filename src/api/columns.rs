//! Numbered columns, their triggers, and the audit.

use pgrx::pg_extern;

use super::arguments;
use crate::catalog::privileges;
use crate::columns::adopt::{self, Adoption};
use crate::columns::attach::{self, Request};
use crate::columns::attachment::{OnDelete, Supplied};
use crate::columns::numbered::Numbered;
use crate::columns::{assign, audit, listing, pending_row, removal, triggers, void};
use crate::error::{Error, Result};
use crate::generator::keyword;
use crate::pg::Oid;
use crate::pg::datum::{Name, Regclass};
use crate::pg::function::{Call, Names, Record, Reply, Rows, Scope, Text, Texts, reply, required};
use crate::pg::trigger::TriggerResult;
use crate::pg::user_table::Table;

#[allow(clippy::too_many_arguments)] // SQL has named arguments with defaults.
#[pg_extern(sql = false)]
fn attach<'call>(
    name: Option<Text>,
    tbl: Option<Regclass>,
    col: Option<Name>,
    scope_cols: Option<Names>,
    date_col: Option<Name>,
    when_col: Option<Name>,
    when_values: Option<Texts>,
    at_commit: Option<bool>,
    supplied: Option<Text>,
    on_delete: Option<Text>,
    number_existing: Option<bool>,
    in_order: Option<bool>,
    call: Call<'call>,
) -> Reply<Record<'call>> {
    reply(|| {
        let (name, tbl) = (arguments::name(name)?, required(tbl, "tbl")?);
        let supplied =
            supplied.map(|word| keyword("supplied", &word, &Supplied::ALL, Supplied::name));
        let on_delete =
            on_delete.map(|word| keyword("on_delete", &word, &OnDelete::OFFERED, OnDelete::name));
        let request = Request {
            col: required(col, "col")?,
            scope_cols: scope_cols.map_or(vec![], |names| names.0),
            date_col,
            when_col,
            when_values: when_values.map_or(vec![], |texts| texts.0),
            at_commit: at_commit.unwrap_or_default(),
            supplied: supplied.transpose()?,
            on_delete: on_delete.transpose()?.unwrap_or_default(),
            number_existing: number_existing.unwrap_or_default(),
            in_order: in_order.unwrap_or_default(),
        };
        privileges::require_manager_of(&name, "manage")?;
        let Adoption { adopted, skipped } = attach::attach(name, tbl, request)?;
        call.record(&[&adopted, &skipped])
    })
}

#[pg_extern(sql = false)]
fn detach(tbl: Option<Regclass>, col: Option<Name>) -> Reply<bool> {
    reply(|| attach::detach(required(tbl, "tbl")?, required(col, "col")?))
}

#[pg_extern(sql = false)]
fn adopt<'call>(
    name: Option<Text>,
    tbl: Option<Regclass>,
    col: Option<Name>,
    scope_col: Option<Name>,
    call: Call<'call>,
) -> Reply<Record<'call>> {
    reply(|| {
        let (catalog, name) = arguments::manage_one("segid.adopt", name)?;
        let column = (required(tbl, "tbl")?, required(col, "col")?, scope_col);
        let Adoption { adopted, skipped } = adopt::adopt(&catalog, &name, column)?;
        call.record(&[&adopted, &skipped])
    })
}

#[pg_extern(sql = false)]
fn gaps<'call>(
    name: Option<Text>,
    tbl: Option<Regclass>,
    col: Option<Name>,
    scope_col: Option<Name>,
    call: Call<'call>,
) -> Reply<Rows<'call>> {
    reply(|| {
        let name = arguments::name(name)?;
        let column = (required(tbl, "tbl")?, required(col, "col")?, scope_col);
        call.rows(|rows| audit::gaps(&name, column, rows))
    })
}

#[pg_extern(sql = false)]
fn audit<'call>(name: Option<Text>, call: Call<'call>) -> Reply<Rows<'call>> {
    reply(|| call.rows(|rows| audit::audit(&auditable(name)?, None, rows)))
}

#[pg_extern(sql = false)]
fn audit_scope<'call>(
    name: Option<Text>,
    scope: Option<Scope>,
    call: Call<'call>,
) -> Reply<Rows<'call>> {
    reply(|| call.rows(|rows| audit::audit(&auditable(name)?, Some(scope.as_deref()), rows)))
}

/// The name of a generator that the caller may audit.
fn auditable(given: Option<Text>) -> Result<String> {
    let name = arguments::name(given)?;
    if !privileges::may_watch(&name) {
        privileges::require_manager_of(&name, "audit")?;
    }
    Ok(name)
}

#[pg_extern(sql = false)]
fn void(
    name: Option<Text>,
    id: Option<Text>,
    reason: Option<Text>,
    scope: Option<Scope>,
) -> Reply<bool> {
    reply(|| {
        let (catalog, name) = arguments::manage_one("segid.void", name)?;
        let (id, reason) = (required(id, "id")?, required(reason, "reason")?);
        void::void(&catalog, &name, id.0, &reason, scope.as_deref())
    })
}

#[pg_extern(sql = false)]
fn read_columns<'call>(call: Call<'call>) -> Reply<Rows<'call>> {
    let push = |rows: &Rows, one: Numbered| {
        let (tbl, col) = (Regclass(one.table.oid()), Name(one.columns[0].clone()));
        rows.push(&[&one.generator, &tbl, &col, &one.kind.name()])
    };
    reply(|| {
        let mut own = listing::all()?.into_iter().filter(listing::has_rightful_owner);
        call.rows(|rows| own.try_for_each(|one| push(rows, one)))
    })
}

#[pg_extern(sql = false)]
fn require_journal_reader() -> Reply<bool> {
    reply(|| privileges::require_watcher("read segid.journal").map(|()| true))
}

#[pg_extern(sql = false)]
fn may_watch(name: Text) -> Reply<bool> {
    reply(|| Ok(privileges::may_watch(&name)))
}

#[pg_extern(sql = false)]
fn assign<'call>(site: assign::Site<'call>) -> Reply<TriggerResult<'call>> {
    let not_a_trigger = Error::Trigger("must be called as a trigger");
    reply(|| assign::assign(site.call.trigger().ok_or(not_a_trigger)?, site))
}

#[pg_extern(sql = false)]
fn attached<'call>(site: triggers::Site<'call>) -> Reply<TriggerResult<'call>> {
    reply(|| triggers::fire(site.call.trigger().ok_or(Error::BrokenAttachment)?, site))
}

#[pg_extern(sql = false)]
fn partition_detached(parent: Oid, partition: Oid, key: Text) -> Reply<bool> {
    let tables = || Ok((Table::with_oid(parent)?, Table::readable(partition)?));
    reply(|| tables().and_then(|tables| removal::after_detach(tables, &key)).map(|()| true))
}

/// The condition of the trigger `stored`, which takes the attachment's columns. PostgreSQL
/// evaluates it as soon as a row is stored, while the trigger itself would fire only at the end of
/// the statement.
#[pg_extern(sql = false)]
fn still_needs_number(call: Call<'_>) -> Reply<bool> {
    reply(|| pending_row::end(call))
}
