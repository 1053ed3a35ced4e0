//! Who is calling, and acting as someone else.

use std::ffi::CStr;
use std::rc::Rc;

use pgrx::pg_sys::{self, Oid};

use super::user_table::Table;
use super::{text, transaction};
use crate::error::Result;

pub fn is_superuser() -> bool {
    is_superuser_role(current_role())
}

pub fn is_superuser_role(role: Oid) -> bool {
    transaction::assert_open();
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::superuser_arg(role) }
}

/// Whether the caller has CREATE on the database.
pub fn may_create() -> bool {
    transaction::assert_open();
    let right = pg_sys::ACL_CREATE as pg_sys::AclMode;
    // SAFETY: a catalog lookup.
    let verdict = unsafe {
        #[cfg(feature = "pg15")]
        let verdict = pg_sys::pg_database_aclcheck(super::database(), pg_sys::GetUserId(), right);
        #[cfg(not(feature = "pg15"))]
        let verdict = pg_sys::object_aclcheck(
            pg_sys::DatabaseRelationId,
            super::database(),
            pg_sys::GetUserId(),
            right,
        );
        verdict
    };
    verdict == pg_sys::AclResult::ACLCHECK_OK
}

pub fn owns_database() -> bool {
    has_rights_of(database_owner())
}

/// Whether this session is restoring a dump for `owner`, as the setting that each dump makes shows.
pub fn is_restore_by(owner: Oid) -> bool {
    // SAFETY: a plain read.
    !unsafe { pg_sys::check_function_bodies } && session_has_rights_of(owner)
}

/// As [`is_restore_by`], for the role that has logged in, whichever it has become since.
pub fn is_restore_by_login(owner: Oid) -> bool {
    transaction::assert_open();
    // SAFETY: a plain read, and a catalog lookup.
    unsafe {
        !pg_sys::check_function_bodies
            && pg_sys::has_privs_of_role(pg_sys::GetAuthenticatedUserId(), owner)
    }
}

/// [`is_restore_by`] the owner of a table.
pub fn is_restore_of(table: Table) -> Result<bool> {
    // SAFETY: a plain read, which spares nearly every row the lookup.
    Ok(!unsafe { pg_sys::check_function_bodies } && is_restore_by(table.owner()?))
}

pub fn is_monitor() -> bool {
    transaction::assert_open();
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::has_privs_of_role(pg_sys::GetUserId(), pg_sys::ROLE_PG_MONITOR.into()) }
}

pub fn role_named(name: &str) -> Option<Oid> {
    transaction::assert_open();
    // The lookup would cut a longer name short.
    let name = Some(text::encode(name))
        .filter(|name| name.count_bytes() < pg_sys::NAMEDATALEN as usize)?;
    // SAFETY: a catalog lookup.
    Some(unsafe { pg_sys::get_role_oid(name.as_ptr(), true) }).filter(|&role| role != Oid::INVALID)
}

pub fn is_member_of(role: &str) -> bool {
    // SAFETY: a catalog lookup.
    let is_member = |role| unsafe { pg_sys::is_member_of_role(pg_sys::GetUserId(), role) };
    role_named(role).map_or_else(is_superuser, is_member)
}

pub fn current_role() -> Oid {
    // SAFETY: it only reads the state of this process.
    unsafe { pg_sys::GetUserId() }
}

/// The name of the role that the session has logged in as or has set. A function or a foreign key
/// that acts with another role's rights does not change it.
pub fn session_role() -> String {
    // SAFETY: it only reads the state of this process.
    name_of(unsafe { pg_sys::GetOuterUserId() })
}

pub fn name_of(role: Oid) -> String {
    transaction::assert_open();
    // SAFETY: a catalog lookup, which returns a C string or raises an error.
    unsafe { text::from_c(pg_sys::GetUserNameFromId(role, false)) }
}

pub fn has_rights_of(role: Oid) -> bool {
    transaction::assert_open();
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::has_privs_of_role(pg_sys::GetUserId(), role) }
}

/// As [`has_rights_of`], for the role of [`session_role`].
pub fn session_has_rights_of(role: Oid) -> bool {
    transaction::assert_open();
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::has_privs_of_role(pg_sys::GetOuterUserId(), role) }
}

/// Runs `work` as `role`. It must run no code of a user's.
pub fn acting_as<T>(role: Oid, work: impl FnOnce() -> T) -> T {
    switch(role, 0, work)
}

/// The role that runs a statement, and its `search_path`.
///
/// The two belong together. A `SECURITY DEFINER` function may have set both, and its role must not
/// go on under a path that the session has chosen.
#[derive(Clone)]
pub struct Caller {
    role: Oid,
    search_path: Rc<CStr>,
}

impl Caller {
    /// `None` within the action of a foreign key, for which PostgreSQL has become a table's owner.
    pub fn now() -> Option<Self> {
        // SAFETY: both only read the state of this process, and the setting is a C string.
        unsafe {
            let search_path = CStr::from_ptr(pg_sys::namespace_search_path).into();
            (!pg_sys::InNoForceRLSOperation()).then(|| Self { role: current_role(), search_path })
        }
    }
}

/// Runs `work` as the caller of an earlier statement of this transaction, or else as the present one.
pub fn as_caller<T>(caller: Option<&Caller>, work: impl FnOnce() -> T) -> T {
    let Some(Caller { role, search_path }) = caller else { return work() };
    if Caller::now().is_some_and(|now| now.role == *role && now.search_path == *search_path) {
        return work();
    }
    switch(*role, 0, || with_settings(&[(c"search_path", search_path)], work))
}

/// Runs `work` as `role`, in a restricted operation and out of reach of the caller's `search_path`.
/// Row security hides nothing of that role's own tables, even where it is forced.
pub fn as_role<T>(role: Oid, work: impl FnOnce() -> T) -> T {
    // A plan is kept, so it must use the index even if the table is still small.
    let settings =
        [(c"search_path", c"pg_catalog, pg_temp"), (c"enable_seqscan", c"off"), (c"jit", c"off")];
    let flags = pg_sys::SECURITY_RESTRICTED_OPERATION | pg_sys::SECURITY_NOFORCE_RLS;
    switch(role, flags, || with_settings(&settings, work))
}

/// Runs `work` so that a query fails if row security would hide rows from it, also behind a view.
pub fn refusing_hidden_rows<T>(work: impl FnOnce() -> T) -> T {
    with_settings(&[(c"row_security", c"off")], work)
}

fn switch<T>(role: Oid, flags: u32, work: impl FnOnce() -> T) -> T {
    transaction::assert_open();
    let (mut user, mut context) = (Oid::INVALID, 0);
    let flags = (flags | pg_sys::SECURITY_LOCAL_USERID_CHANGE) as i32;
    // SAFETY: the change is undone below, or else by the abort.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
        pg_sys::SetUserIdAndSecContext(role, context | flags);
        let result = work();
        pg_sys::SetUserIdAndSecContext(user, context);
        result
    }
}

pub(super) fn with_settings<T>(settings: &[(&CStr, &CStr)], work: impl FnOnce() -> T) -> T {
    transaction::assert_open();
    // SAFETY: the changes are undone below, or else by the abort.
    unsafe {
        let level = pg_sys::NewGUCNestLevel();
        for (name, value) in settings {
            pg_sys::set_config_option(
                name.as_ptr(),
                value.as_ptr(),
                pg_sys::GucContext::PGC_USERSET,
                pg_sys::GucSource::PGC_S_SESSION,
                pg_sys::GucAction::GUC_ACTION_SAVE,
                true,
                0,
                false,
            );
        }
        let result = work();
        pg_sys::AtEOXact_GUC(true, level);
        result
    }
}

pub fn database_owner() -> Oid {
    transaction::assert_open();
    // SAFETY: the row of a database exists while a process is connected to it, and is read before
    // it is released.
    unsafe {
        let cache = pg_sys::SysCacheIdentifier::DATABASEOID as i32;
        let row = pg_sys::SearchSysCache1(cache, super::database().into());
        assert!(!row.is_null(), "the database is gone");
        let owner = (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_database>()).datdba;
        pg_sys::ReleaseSysCache(row);
        owner
    }
}
