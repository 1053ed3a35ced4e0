//! The extension's tables: every read of them, and every statement on them.

pub mod attachments;
pub mod copies;
pub mod default_zone;
pub mod definitions;
pub mod generators;
pub mod horizons;
pub mod journal;
pub mod past;
pub mod privileges;
pub mod reservations;
pub mod scopes;
pub mod segments;

use std::cell::Cell;
use std::ffi::CStr;
use std::rc::Rc;

use crate::VERSION;
use crate::error::{Error, Result};
use crate::generator::Servers;
use crate::pg::cache::Cache;
use crate::pg::datum::ToDatum;
use crate::pg::lock::{Lock, Mode};
use crate::pg::row::Row;
use crate::pg::{Local, Oid, class, invalidation, rights, settings, spi, table};

#[derive(Clone, Copy)]
pub struct Relation {
    name: &'static CStr,
    pub oid: Oid,
    owner: Oid,
}

impl Relation {
    /// Refuses a relation that only has the name of one of the extension's.
    fn find(name: &'static CStr) -> Result<Self> {
        let own = class::with_owner(name).filter(|&(oid, _)| class::is_in_extension(oid));
        let (oid, owner) = own.ok_or(Error::NoCatalog)?;
        Ok(Self { name, oid, owner })
    }

    /// The one way to run a statement on the catalog, whoever calls.
    ///
    /// Statements name their tables, and the database's owner could put others under those names.
    /// The lock keeps the extension from being dropped, and then the name must still be ours.
    pub fn enter<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.lock()?;
        let _entered = Entered(IS_ENTERED.0.replace(true));
        rights::as_role(self.owner, work)
    }

    /// Runs a statement that uses this table, and reads the rows that it returns.
    pub fn run<T>(
        self,
        sql: &str,
        values: &[&dyn ToDatum],
        read: impl Fn(&Row) -> T,
    ) -> Result<Vec<T>> {
        self.enter(|| spi::run(sql, values, read))
    }

    /// [`Self::run`], for whether it returns a row.
    pub fn finds(self, sql: &str, values: &[&dyn ToDatum]) -> Result<bool> {
        Ok(!self.run(sql, values, |_| ())?.is_empty())
    }

    /// [`Self::run`], for a statement whose result does not matter.
    pub fn execute(self, sql: &str, values: &[&dyn ToDatum]) -> Result<()> {
        self.finds(sql, values).map(drop)
    }

    /// Locks it for writing, until the transaction ends.
    pub fn lock(self) -> Result<()> {
        Lock::table(self.oid).take(Mode::Shared);
        if class::named(self.name) == Some(self.oid) {
            Ok(())
        } else {
            Err(Error::NoCatalog.into())
        }
    }
}

/// The names of columns and their parameters as SQL, and the values of all parameters. Those of
/// `key` come first.
fn lists<'a>(
    key: &[&'a dyn ToDatum],
    columns: &[(&str, &'a dyn ToDatum)],
) -> (String, String, Vec<&'a dyn ToDatum>) {
    let names = Vec::from_iter(columns.iter().map(|(name, _)| *name));
    let parameters = Vec::from_iter((1..=columns.len()).map(|n| format!("${}", key.len() + n)));
    let values = key.iter().chain(columns.iter().map(|(_, value)| value));
    (names.join(", "), parameters.join(", "), values.copied().collect())
}

/// Whether [`Relation::enter`] is running.
pub static IS_ENTERED: Local<Cell<bool>> = Local(Cell::new(false));

/// Puts back what [`IS_ENTERED`] was before, also after an error.
struct Entered(bool);

impl Drop for Entered {
    fn drop(&mut self) {
        IS_ENTERED.0.set(self.0);
    }
}

/// Where the tables are in this database, and its part among several servers.
pub struct Catalog {
    pub generators: Relation,
    pub segments: Relation,
    pub scopes: Relation,
    pub reservations: Relation,
    pub journal: Relation,
    pub unread: Relation,
    /// On a member, the node that it has claimed.
    claimed_node: Option<i64>,
    /// On a hub, the nodes that its members have claimed.
    member_nodes: Vec<i64>,
}

impl Catalog {
    pub fn get() -> Result<Rc<Self>> {
        static CACHE: Cache<(), Rc<Catalog>> = Cache::new(invalidation::catalog_version, 1);
        CACHE.get((), |()| Self::read().map(Rc::new))
    }

    fn read() -> Result<Self> {
        match class::installed_version() {
            None => return Err(Error::NoCatalog.into()),
            Some(version) if version != VERSION => return Err(Error::OtherVersion(version).into()),
            Some(_) => {}
        }
        let (generators, segments) = (Relation::find(c"generators")?, Relation::find(c"segments")?);
        let (members, membership) = (Relation::find(c"members")?, Relation::find(c"membership")?);
        let (scopes, journal) = (Relation::find(c"scopes")?, Relation::find(c"journal_entries")?);
        let (reservations, unread) = (Relation::find(c"reservations")?, Relation::find(c"unread")?);
        let watched =
            [generators, segments, reservations, members, membership, scopes, journal, unread];
        invalidation::watch(&watched.map(|table| table.oid));
        let claims = |table: Relation| {
            table::read(table.oid, &[], |row| row.get(c"node").filter(|_| !row.is_null(c"token")))
        };
        Ok(Self {
            generators,
            segments,
            scopes,
            reservations,
            journal,
            unread,
            claimed_node: claims(membership)?.pop().flatten(),
            member_nodes: claims(members)?.into_iter().flatten().collect(),
        })
    }

    /// The catalog, for a change that only a database which is no member can make. The lock keeps it
    /// from joining a hub.
    pub fn lock_for(function: &str) -> Result<Rc<Self>> {
        Self::get()?.generators.lock()?;
        let catalog = Self::get()?;
        if catalog.is_member() {
            Err(Error::OnMember(format!("call {function}")).into())
        } else {
            Ok(catalog)
        }
    }

    pub fn is_member(&self) -> bool {
        self.claimed_node.is_some()
    }

    pub fn has_members(&self) -> bool {
        !self.member_nodes.is_empty()
    }

    /// `has_node_id` is as the session that wants a generator has it, since a worker may not.
    pub fn servers(&self, has_node_id: bool) -> Servers {
        match (self.has_members(), has_node_id) {
            (true, _) => Servers::Hub,
            (false, true) => Servers::Shard,
            (false, false) => Servers::One,
        }
    }

    /// `segid.node_id`, unless another server may be using it.
    pub fn node(&self) -> Result<i64> {
        let node = settings::node_id()?;
        match self.claimed_node {
            Some(claimed) if claimed != node => Err(Error::NodeNotClaimed { node, claimed }.into()),
            _ if self.member_nodes.contains(&node) => Err(Error::NodeOfMember { node }.into()),
            _ => Ok(node),
        }
    }

    /// Shared by whoever moves a counter of this generator. Exclusive for whoever drops it, or
    /// changes the terms on which its values are reserved.
    pub fn generator_lock(&self, name: &str) -> Lock {
        Lock::name(self.segments.oid, name)
    }
}
