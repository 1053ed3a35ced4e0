//! The functions in the schema `segid_generators`, which `sql/80-declarations.sql` explains.
//!
//! DDL would keep a lock on each until the commit, and an update or a restore may declare more
//! generators than there is room for locks. The lock on the generator's row keeps other writers out.

use std::ptr::{null, null_mut};

use pgrx::pg_sys::{self, Datum, ObjectAddress, Oid};

use super::class::read_cached;
use super::{ddl, rights, text, transaction};

fn schema() -> Oid {
    transaction::assert_open();
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::get_namespace_oid(c"segid_generators".as_ptr(), true) }
}

/// The owner of a generator's declaration, if there is one.
pub fn owner(generator: &str) -> Option<Oid> {
    let (name, schema) = (text::encode(generator), schema());
    let cache = pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP as i32;
    // SAFETY: that cache is searched by a name, a list of types and an OID, and has rows of `pg_proc`.
    unsafe {
        let no_arguments = pg_sys::buildoidvector(null(), 0).into();
        let row = pg_sys::SearchSysCache3(cache, name.as_ptr().into(), no_arguments, schema.into());
        read_cached(row, |function: &pg_sys::FormData_pg_proc| function.proowner)
    }
}

/// Creates or replaces a declaration. It goes when the extension is dropped, but is no member of
/// it, since a dump would leave a member out.
pub fn write(generator: &str, body: &str, new_owner: Option<Oid>) {
    let owner = owner(generator).or(new_owner).unwrap_or_else(rights::database_owner);
    let (name, body, none) = (text::encode(generator), text::encode(body), Datum::null());
    // SAFETY: this is the call that CREATE FUNCTION makes for such a function. After an error, the
    // script of an extension resets the flag itself.
    let function = unsafe {
        let was_creating = std::ptr::replace(&raw mut pg_sys::creating_extension, false);
        #[rustfmt::skip]
        let function = pg_sys::ProcedureCreate(
            name.as_ptr(), schema(), true, false, pg_sys::JSONBOID, owner,
            pg_sys::get_language_oid(c"sql".as_ptr(), false), Oid::INVALID, body.as_ptr(), null(), null_mut(),
            pg_sys::PROKIND_FUNCTION as _, false, false, false, pg_sys::PROVOLATILE_VOLATILE as _,
            pg_sys::PROPARALLEL_UNSAFE as _, pg_sys::buildoidvector(null(), 0), none, none, none,
            null_mut(), none, #[cfg(feature = "pg18")] null_mut(), none, Oid::INVALID, 100.0, 0.0,
        );
        pg_sys::creating_extension = was_creating;
        let (class, segid) = (pg_sys::ExtensionRelationId, c"segid".as_ptr());
        let extension = ObjectAddress {
            classId: class,
            objectId: pg_sys::get_extension_oid(segid, false),
            objectSubId: 0,
        };
        pg_sys::recordDependencyOn(
            &function,
            &extension,
            pg_sys::DependencyType::DEPENDENCY_AUTO_EXTENSION,
        );
        pg_sys::CommandCounterIncrement();
        function
    };
    if let Some(role) = new_owner.filter(|&role| role != owner) {
        let [name, role] = [generator, &rights::name_of(role)].map(text::identifier);
        ddl::run(&format!("ALTER FUNCTION segid_generators.{name}() OWNER TO {role}"));
        let mode = pg_sys::AccessExclusiveLock as i32;
        // SAFETY: that command has taken this lock.
        unsafe { pg_sys::UnlockDatabaseObject(function.classId, function.objectId, 0, mode) };
    }
}
