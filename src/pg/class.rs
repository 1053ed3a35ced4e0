//! What PostgreSQL's catalog says of the extension and of its relations.

use std::ffi::CStr;

use pgrx::pg_sys::{self, FormData_pg_class, Oid, SysCacheIdentifier};

use super::datum::{FromDatum, Name};
use super::row::Row;
use super::{table, transaction};

/// The relation of this name in the schema `segid`.
pub fn named(name: &CStr) -> Option<Oid> {
    read_named(name, |class| class.oid)
}

/// That relation, and its owner.
pub fn with_owner(name: &CStr) -> Option<(Oid, Oid)> {
    read_named(name, |class| (class.oid, class.relowner))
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

/// The file of a relation, as a path within the data directory.
pub fn file(relation: Oid) -> Option<String> {
    transaction::assert_open();
    // SAFETY: the function takes a regclass, and returns a text or NULL.
    unsafe {
        pgrx::direct_function_call_as_datum(pg_sys::pg_relation_filepath, &[Some(relation.into())])
            .map(|path| String::from_datum(path))
    }
}

/// The version that `CREATE EXTENSION` or `ALTER EXTENSION` has left in this database.
pub fn installed_version() -> Option<String> {
    let version = |row: &Row| {
        let is_segid = row.get::<Name>(c"extname").is_some_and(|name| name.0 == "segid");
        is_segid.then(|| row.get(c"extversion"))?
    };
    table::first_of(pg_sys::ExtensionRelationId, &[], version).ok().flatten()
}

fn read_named<T>(name: &CStr, read: impl FnOnce(&FormData_pg_class) -> T) -> Option<T> {
    transaction::assert_open();
    let cache = SysCacheIdentifier::RELNAMENSP as i32;
    // SAFETY: that cache is searched by a name and an OID, and has rows of `pg_class`.
    unsafe {
        let schema = pg_sys::get_namespace_oid(c"segid".as_ptr(), true);
        read_cached(pg_sys::SearchSysCache2(cache, name.as_ptr().into(), schema.into()), read)
    }
}

/// Reads a row that a system cache has returned, and releases it.
///
/// # Safety
/// `row` must be NULL, or pinned and of the type `Form`.
pub(super) unsafe fn read_cached<Form, T>(
    row: pg_sys::HeapTuple,
    read: impl FnOnce(&Form) -> T,
) -> Option<T> {
    // SAFETY: the caller's promise.
    unsafe {
        let result = read(pg_sys::heap_tuple_get_struct::<Form>(row).as_ref()?);
        pg_sys::ReleaseSysCache(row);
        Some(result)
    }
}
