//! The tables of users.

use pgrx::pg_sys::{self, Oid};

use super::column::Column;
use super::{class, text, transaction};
use crate::error::{Error, Result, excerpt};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Table(pub(super) Oid);

const TABLES: [u8; 2] = [pg_sys::RELKIND_RELATION, pg_sys::RELKIND_PARTITIONED_TABLE];

impl Table {
    /// A table, which may be partitioned.
    pub fn with_oid(oid: Oid) -> Result<Self> {
        Self(oid).of_kind(&TABLES)
    }

    /// A table, or anything else that a query can read rows from.
    pub fn readable(oid: Oid) -> Result<Self> {
        let others = [pg_sys::RELKIND_VIEW, pg_sys::RELKIND_MATVIEW, pg_sys::RELKIND_FOREIGN_TABLE];
        Self(oid).of_kind(&[&TABLES[..], &others].concat())
    }

    fn of_kind(self, kinds: &[u8]) -> Result<Self> {
        match self.kind() {
            0 => Err(self.unknown()),
            kind if kinds.contains(&kind) => Ok(self),
            _ => Err(Error::NotATable(self.quoted()?).into()),
        }
    }

    fn kind(self) -> u8 {
        transaction::assert_open();
        // SAFETY: a catalog lookup, which returns 0 for an unknown OID.
        unsafe { pg_sys::get_rel_relkind(self.0) as u8 }
    }

    fn unknown(self) -> Box<Error> {
        Error::UnknownTable(self.0.into()).into()
    }

    pub fn oid(self) -> Oid {
        self.0
    }

    pub fn is_partitioned(self) -> bool {
        self.kind() == pg_sys::RELKIND_PARTITIONED_TABLE
    }

    /// Whether `LOCK TABLE` accepts it. For a view, that locks the tables underneath.
    pub fn can_be_locked(self) -> bool {
        TABLES.contains(&self.kind()) || self.kind() == pg_sys::RELKIND_VIEW
    }

    pub fn owner(self) -> Result<Oid> {
        class::owner(self.0).ok_or_else(|| self.unknown())
    }

    pub fn is_of_another_session(self) -> bool {
        transaction::assert_open();
        // SAFETY: these are catalog lookups.
        unsafe { pg_sys::isOtherTempNamespace(pg_sys::get_rel_namespace(self.0)) }
    }

    /// The table that it is a partition of, if there is one.
    pub fn parent(self) -> Option<Self> {
        unsafe extern "C-unwind" {
            /// pgrx does not declare it.
            fn get_partition_parent(partition: Oid, even_if_detached: bool) -> Oid;
        }
        transaction::assert_open();
        // SAFETY: these are catalog lookups, with the guard that pgrx puts around its own.
        unsafe {
            let parent = || get_partition_parent(self.0, true);
            pg_sys::get_rel_relispartition(self.0)
                .then(|| Self(pg_sys::ffi::pg_guard_ffi_boundary(parent)))
        }
    }

    /// Its name, without its schema.
    pub fn name(self) -> Result<String> {
        transaction::assert_open();
        // SAFETY: the lookup returns a C string, or NULL if the table was dropped meanwhile.
        let name = unsafe { pg_sys::get_rel_name(self.0).as_ref().map(|name| text::from_c(name)) };
        name.ok_or_else(|| self.unknown())
    }

    /// Its name as SQL, with its schema.
    pub fn quoted(self) -> Result<String> {
        transaction::assert_open();
        // SAFETY: the lookups return C strings, or NULL if the table was dropped meanwhile.
        unsafe {
            let schema = pg_sys::get_namespace_name(pg_sys::get_rel_namespace(self.0));
            let name = pg_sys::get_rel_name(self.0);
            if schema.is_null() || name.is_null() {
                return Err(self.unknown());
            }
            Ok(text::from_c(pg_sys::quote_qualified_identifier(schema, name)))
        }
    }

    /// Whether row security applies to the caller.
    pub fn hides_rows(self) -> bool {
        transaction::assert_open();
        // SAFETY: a catalog lookup.
        let verdict = unsafe { pg_sys::check_enable_rls(self.0, Oid::INVALID, true) };
        verdict == pg_sys::CheckEnableRlsResult::RLS_ENABLED as i32
    }

    /// Raises an error if a running statement uses it, or if it has triggers that have yet to fire.
    pub fn refuse_if_in_use(self) {
        // SAFETY: the relation is open.
        self.with_open(|open| unsafe { pg_sys::CheckTableNotInUse(open, c"change".as_ptr()) });
    }

    /// The column of this name. If there is none, letter case and outer spaces are forgiven.
    pub fn column(self, name: &str) -> Result<Column> {
        transaction::assert_open();
        let spellings = [name, name.trim(), &name.trim().to_ascii_lowercase()];
        let found = spellings.into_iter().find_map(|name| {
            let encoded = Some(text::encode(name))
                .filter(|name| name.count_bytes() < pg_sys::NAMEDATALEN as usize)?;
            // SAFETY: a catalog lookup.
            Column::find(self.0, unsafe { pg_sys::get_attnum(self.0, encoded.as_ptr()) })
        });
        match found {
            Some(column) => Ok(column),
            None => {
                Err(Error::UnknownColumn { table: self.quoted()?, column: excerpt(name) }.into())
            }
        }
    }

    pub fn column_numbered(self, number: i16) -> Result<Column> {
        Column::find(self.0, number).ok_or_else(|| self.unknown())
    }

    /// Lends the open relation to `work`. PostgreSQL raises an error if it no longer exists.
    pub(super) fn with_open<T>(self, work: impl FnOnce(pg_sys::Relation) -> T) -> T {
        const LOCK: i32 = pg_sys::AccessShareLock as i32;
        transaction::assert_open();
        // SAFETY: the two calls pair up.
        unsafe {
            let relation = pg_sys::relation_open(self.0, LOCK);
            let result = work(relation);
            pg_sys::relation_close(relation, LOCK);
            result
        }
    }
}
