//! Creating, altering and dropping generators, scopes and counters.

use pgrx::pg_extern;

use super::arguments;
use crate::catalog::{self, Catalog, copies, privileges, reservations};
use crate::error::Result;
use crate::generator::Options;
use crate::manage::{self, counters, generators, options, scopes};
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::function::{Call, Reply, Rows, Scope, Text, reply, required};
use crate::pg::row::Cells;

/// The arguments of a call that are named like options, and those others that are booleans. The
/// list in `generator/spec.rs` says which options there are.
struct Named<'call> {
    call: Call<'call>,
    names: Vec<String>,
}

impl<'call> Named<'call> {
    fn of(call: Call<'call>) -> Self {
        Self { call, names: call.argument_names() }
    }

    /// 0 if there is no such argument.
    fn number(&self, name: &str) -> i32 {
        self.names.iter().position(|other| other == name).map_or(0, |index| index as i32 + 1)
    }

    fn is_true(&self, name: &str) -> bool {
        self.call.at(self.number(name)) == Some(true)
    }

    fn options(&self, catalog: &Catalog, name: &str) -> Result<Options> {
        let mut given = Options::read(|option, null| self.call.cell(self.number(option), null))?;
        options::resolve_names(&mut given)?;
        let key = |scrambles| options::new_scramble_key(catalog, name, scrambles);
        given.scramble_key = self.call.at(self.number("scramble")).map(key).transpose()?;
        Ok(given)
    }
}

#[pg_extern(sql = false)]
fn create_generator(name: Option<Text>, call: Call<'_>) -> Reply<String> {
    reply(|| {
        let allow = |_: &str| privileges::require_creator();
        let ((catalog, name), named) =
            (arguments::change("segid.create_generator", name, allow)?, Named::of(call));
        let options = named.options(&catalog, &name)?;
        generators::create(&catalog, name, options, named.is_true("if_not_exists"))
    })
}

#[pg_extern(sql = false)]
fn alter_generator(name: Option<Text>, call: Call<'_>) -> Reply<String> {
    reply(|| {
        let ((catalog, name), named) =
            (arguments::manage_one("segid.alter_generator", name)?, Named::of(call));
        let options = named.options(&catalog, &name)?;
        generators::alter(&catalog, name, options, named.is_true("restart"))
    })
}

#[pg_extern(sql = false)]
fn drop_generator(name: Option<Text>, if_exists: Option<bool>, force: Option<bool>) -> Reply<bool> {
    reply(|| {
        let allow = |name: &str| privileges::require_owner(name, "drop");
        let (catalog, name) = arguments::change("segid.drop_generator", name, allow)?;
        generators::remove(&catalog, name, if_exists == Some(true), force == Some(true))
    })
}

#[pg_extern(sql = false)]
fn forget_rolled_back(name: Option<Text>) -> Reply<bool> {
    reply(|| {
        let allow = |name: &str| privileges::require_owner(name, "drop the reservations of");
        let (catalog, name) = arguments::change("segid.forget_rolled_back", name, allow)?;
        reservations::delete(&catalog, &name, None)
    })
}

#[pg_extern(sql = false)]
fn alter_scope(name: Option<Text>, scope: Option<Scope>, call: Call<'_>) -> Reply<String> {
    reply(|| {
        let ((catalog, name), named) =
            (arguments::manage_one("segid.alter_scope", name)?, Named::of(call));
        let (options, restarts) = (named.options(&catalog, &name)?, named.is_true("restart"));
        let inherit: Vec<Option<String>> = call.at(named.number("inherit")).unwrap_or_default();
        let inherit: Vec<_> = required(inherit.into_iter().collect(), "an option of inherit")?;
        scopes::alter(&catalog, &name, scope.as_deref(), options, restarts, &inherit)
    })
}

#[pg_extern(sql = false)]
fn drop_scope(name: Option<Text>, scope: Option<Scope>) -> Reply<bool> {
    reply(|| {
        let (catalog, name) = arguments::manage_one("segid.drop_scope", name)?;
        scopes::remove(&catalog, &name, scope.as_deref())
    })
}

#[pg_extern(sql = false)]
fn advance(
    name: Option<Text>,
    past: Option<Value>,
    scope: Option<Scope>,
    on_date: Option<Day>,
) -> Reply<bool> {
    reply(|| {
        let (catalog, name) = arguments::manage_one("segid.advance", name)?;
        counters::advance(&catalog, &name, past, scope.as_deref(), arguments::on_date(on_date)?)
    })
}

#[pg_extern(sql = false)]
fn rewind(name: Option<Text>, scope: Option<Scope>, on_date: Option<Day>) -> Reply<Value> {
    reply(|| {
        let (catalog, name) = arguments::manage_one("segid.rewind", name)?;
        manage::rewind::rewind(&catalog, &name, scope.as_deref(), arguments::on_date(on_date)?)
    })
}

#[pg_extern(sql = false)]
fn drop_counter(name: Option<Text>, scope: Option<Scope>, on_date: Option<Day>) -> Reply<bool> {
    reply(|| {
        let allow = |name: &str| privileges::require_owner(name, "drop a counter of");
        let (catalog, name) = arguments::change("segid.drop_counter", name, allow)?;
        counters::remove(&catalog, &name, scope.as_deref(), arguments::on_date(on_date)?)
    })
}

#[pg_extern(sql = false)]
fn dump_generators<'call>(call: Call<'call>) -> Reply<Rows<'call>> {
    reply(|| {
        let catalog = Catalog::get()?;
        let mut names = catalog::generators::names(&catalog)?;
        names.retain(|name| privileges::owns(name));
        if names.is_empty() {
            privileges::require_creator()?;
        }
        call.rows(|rows| copies::each_statement(&catalog, &names, |line| rows.push(&[&line])))
    })
}

#[pg_extern(sql = false)]
fn restore_definition(
    name: Option<Text>,
    scope: Option<Text>,
    definition: Option<Text>,
) -> Reply<bool> {
    reply(|| {
        let allow = |_: &str| privileges::require_restorer();
        let (catalog, name) = arguments::change("segid.restore_definition", name, allow)?;
        let definition = required(definition, "definition")?;
        manage::copies::restore(&catalog, name, scope.as_deref(), &definition)
    })
}
