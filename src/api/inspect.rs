//! Reading IDs and counters.

use pgrx::pg_extern;

use super::arguments;
use crate::catalog::{Catalog, privileges};
use crate::columns::parse::{self, Parsed};
use crate::counter::status;
use crate::pg::function::{Call, Record, Reply, Rows, Text, reply};

/// This and [`is_valid`] are also declared with a scope as their third argument.
#[pg_extern(sql = false)]
fn parse<'call>(name: Text, id: Text, call: Call<'call>) -> Reply<Record<'call>> {
    reply(|| {
        let Parsed { scope, issued_at, node, counter } =
            parse::parse(&arguments::name(Some(name))?, &id, call.printed(3).as_deref())?;
        call.record(&[&scope, &issued_at, &node, &counter])
    })
}

#[pg_extern(sql = false)]
fn is_valid(name: Text, id: Text, call: Call<'_>) -> Reply<Option<bool>> {
    reply(|| parse::is_valid(&arguments::name(Some(name))?, &id, call.printed(3).as_deref()))
}

/// `segid.status` reads each of these generators by itself, so a condition on the name spares the
/// rest.
#[pg_extern(sql = false)]
fn status_names<'call>(call: Call<'call>) -> Reply<Rows<'call>> {
    reply(|| {
        privileges::require_monitor("read segid.status")?;
        let names = status::names(&*Catalog::get()?)?;
        call.rows(|rows| names.iter().try_for_each(|name| rows.push(&[name])))
    })
}

#[pg_extern(sql = false)]
fn read_status<'call>(only_name: Option<Text>, call: Call<'call>) -> Reply<Rows<'call>> {
    reply(|| {
        privileges::require_monitor("read segid.status")?;
        call.rows(|rows| status::read(&*Catalog::get()?, only_name.map(|name| name.0), rows))
    })
}
