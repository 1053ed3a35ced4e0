//! What `pg_class` says of the extension's relations.
//!
//! Nothing here opens a relation, which the first time costs a connection several times as much.

use std::ffi::CStr;

use pgrx::pg_sys::{self, FormData_pg_class, FormData_pg_namespace, Oid, SysCacheIdentifier};

use super::transaction;

/// The relation of this name in the schema `segid`.
pub fn named(name: &CStr) -> Option<Oid> {
    read_named(name, |class| class.oid)
}

/// That relation, and its owner.
pub fn with_owner(name: &CStr) -> Option<(Oid, Oid)> {
    read_named(name, |class| (class.oid, class.relowner))
}

/// Whether the schema `segid` belongs to a superuser.
pub fn has_superusers_schema() -> bool {
    schema().is_some_and(|(_, owner)| super::rights::is_superuser_role(owner))
}

pub fn has_column(relation: Oid, name: &CStr) -> bool {
    transaction::assert_open();
    // SAFETY: a catalog lookup by a C string, which returns 0 for what does not exist.
    unsafe { pg_sys::get_attnum(relation, name.as_ptr()) > 0 }
}

pub fn is_in_extension(relation: Oid) -> bool {
    transaction::assert_open();
    // SAFETY: these are catalog lookups.
    unsafe {
        let extension = pg_sys::getExtensionOfObject(pg_sys::RelationRelationId, relation);
        extension != Oid::INVALID && extension == pg_sys::get_extension_oid(c"segid".as_ptr(), true)
    }
}

/// The owner of any relation, if that exists.
pub fn owner(relation: Oid) -> Option<Oid> {
    transaction::assert_open();
    // SAFETY: that cache is searched by an OID, and has rows of `pg_class`.
    unsafe {
        let row = pg_sys::SearchSysCache1(SysCacheIdentifier::RELOID as i32, relation.into());
        read_cached(row, |class: &FormData_pg_class| class.relowner)
    }
}

/// Whether `table`, which has this name, is a heap without a single block, and so has no rows.
pub fn is_unused(table: Oid, name: &CStr) -> bool {
    const LOCK: i32 = pg_sys::AccessShareLock as i32;
    /// The backend that a relation belongs to, unless it is temporary.
    const NO_BACKEND: i32 = -1;
    let file_of = |class: &FormData_pg_class| {
        let is_plain = class.oid == table
            && class.relam == pg_sys::HEAP_TABLE_AM_OID
            && class.relkind as u8 == pg_sys::RELKIND_RELATION
            && class.relpersistence as u8 == pg_sys::RELPERSISTENCE_PERMANENT;
        is_plain.then_some((class.reltablespace, class.relfilenode))
    };
    transaction::assert_open();
    // SAFETY: the file is that of a permanent heap of this database. The lock is taken first, since
    // a rewrite of the table gives it a new file and empties the old one.
    unsafe {
        pg_sys::LockRelationOid(table, LOCK);
        let is_unused = read_named(name, file_of).flatten().is_some_and(|(space, number)| {
            let space = if space == Oid::INVALID { pg_sys::MyDatabaseTableSpace } else { space };
            #[cfg(feature = "pg15")]
            let file =
                pg_sys::RelFileNode { spcNode: space, dbNode: super::database(), relNode: number };
            #[cfg(not(feature = "pg15"))]
            let file = pg_sys::RelFileLocator {
                spcOid: space,
                dbOid: super::database(),
                relNumber: number,
            };
            pg_sys::smgrnblocks(
                pg_sys::smgropen(file, NO_BACKEND),
                pg_sys::ForkNumber::MAIN_FORKNUM,
            ) == 0
        });
        pg_sys::UnlockRelationOid(table, LOCK);
        is_unused
    }
}

/// The schema `segid`, and its owner.
fn schema() -> Option<(Oid, Oid)> {
    transaction::assert_open();
    // SAFETY: that cache is searched by a name, and has rows of `pg_namespace`.
    unsafe {
        let cache = SysCacheIdentifier::NAMESPACENAME as i32;
        let row = pg_sys::SearchSysCache1(cache, c"segid".as_ptr().into());
        read_cached(row, |schema: &FormData_pg_namespace| (schema.oid, schema.nspowner))
    }
}

fn read_named<T>(name: &CStr, read: impl FnOnce(&FormData_pg_class) -> T) -> Option<T> {
    let (schema, cache) = (schema()?.0, SysCacheIdentifier::RELNAMENSP as i32);
    // SAFETY: that cache is searched by a name and an OID, and has rows of `pg_class`.
    unsafe {
        read_cached(pg_sys::SearchSysCache2(cache, name.as_ptr().into(), schema.into()), read)
    }
}

/// Reads a row that a system cache has returned, and releases it.
///
/// # Safety
/// `row` must be NULL, or pinned and of the type `Row`.
unsafe fn read_cached<Row, T>(row: pg_sys::HeapTuple, read: impl FnOnce(&Row) -> T) -> Option<T> {
    // SAFETY: the caller's promise.
    unsafe {
        let result = read(pg_sys::heap_tuple_get_struct::<Row>(row).as_ref()?);
        pg_sys::ReleaseSysCache(row);
        Some(result)
    }
}
