//! Reading IDs and counters.

use pgrx::pg_extern;

use super::arguments;
use crate::catalog::{Catalog, privileges};
use crate::columns::fit::Room;
use crate::columns::parse::{self, Parsed};
use crate::counter::status;
use crate::draw::usable;
use crate::error::Error;
use crate::pg::function::{Call, Record, Reply, Rows, Text, reply};
use crate::pg::{rights, transaction};

/// This and [`is_valid`] are also declared with a scope as their third argument.
#[pg_extern(sql = false)]
fn parse<'call>(name: Text, id: Text, call: Call<'call>) -> Reply<Record<'call>> {
    reply(|| {
        let Parsed { scope, issued_at, node, counter } =
            parse::parse(&arguments::name(Some(name))?, &id, call.printed(3).as_deref())?;
        call.record(&[&scope, &issued_at, &node, &counter])
    })
}

/// A restore or a subscription loads users' tables before the generators and the settings of their
/// scopes. It gets NULL for what those could change, which a CHECK constraint lets pass.
#[pg_extern(sql = false)]
fn is_valid(name: Text, id: Text, call: Call<'_>) -> Reply<Option<bool>> {
    reply(|| {
        let name = arguments::name(Some(name))?;
        let is_restore = || rights::is_restore_by(rights::database_owner());
        let Some(found) = usable::for_reading(&name)? else {
            let may_come = is_restore() || transaction::is_replica();
            return if may_come { Ok(None) } else { Err(Error::UnknownGenerator(name).into()) };
        };
        let may_change = || {
            is_restore() && transaction::load().is_some()
                || transaction::is_replica() && found.generator.spec.scoped
        };
        let is_valid = parse::is_valid(&name, &id, call.printed(3).as_deref())?;
        Ok(is_valid.filter(|&is_valid| is_valid || !may_change()))
    })
}

/// `segid.status` reads each of these generators by itself, so a condition on the name spares the
/// rest.
#[pg_extern(sql = false)]
fn status_names<'call>(call: Call<'call>) -> Reply<Rows<'call>> {
    reply(|| {
        privileges::require_watcher("read segid.status")?;
        let mut names = status::names(&*Catalog::get()?)?;
        names.retain(|name| privileges::may_watch(name));
        call.rows(|rows| names.iter().try_for_each(|name| rows.push(&[name])))
    })
}

#[pg_extern(sql = false)]
fn read_status<'call>(only_name: Option<Text>, call: Call<'call>) -> Reply<Rows<'call>> {
    reply(|| {
        // No generator has an empty name, so only those who may watch all generators pass with it.
        if !privileges::may_watch(only_name.as_deref().unwrap_or_default()) {
            return Err(Error::NotMonitor { action: "read segid.status" }.into());
        }
        let (catalog, room) = (Catalog::get()?, Room::default());
        let last_of = |generator: &_, scope: &_| room.last_of(generator, scope);
        call.rows(|rows| status::read(&catalog, only_name.map(|name| name.0), &last_of, rows))
    })
}
