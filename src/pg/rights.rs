//! Who is calling, and acting as someone else.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

use super::{text, transaction};

pub fn is_superuser() -> bool {
    transaction::assert_open();
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::superuser() }
}

/// Whether the caller has CREATE on the database.
pub fn is_manager() -> bool {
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

/// A plan is kept, so it must use the index even if the table is still small.
const SETTINGS: [(&CStr, &CStr); 3] =
    [(c"search_path", c"pg_catalog, pg_temp"), (c"enable_seqscan", c"off"), (c"jit", c"off")];

/// Runs `work` as `role`, in a restricted operation and out of reach of the caller's `search_path`.
pub fn as_role<T>(role: Oid, work: impl FnOnce() -> T) -> T {
    transaction::assert_open();
    let (mut user, mut context) = (Oid::INVALID, 0);
    let restricted =
        (pg_sys::SECURITY_LOCAL_USERID_CHANGE | pg_sys::SECURITY_RESTRICTED_OPERATION) as i32;
    // SAFETY: both changes are undone below, or else by the abort.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
        pg_sys::SetUserIdAndSecContext(role, context | restricted);
        let level = pg_sys::NewGUCNestLevel();
        for (name, value) in SETTINGS {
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
        pg_sys::SetUserIdAndSecContext(user, context);
        result
    }
}
