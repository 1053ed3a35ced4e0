//! PostgreSQL's list of all settings. pgrx gives no way to look into it.

use std::ffi::CStr;

use pgrx::pg_sys::{self, config_generic};

/// Finds PostgreSQL's record of a setting, or the placeholder of one that is not defined yet.
#[cfg(not(feature = "pg15"))]
pub(super) fn find(name: &CStr) -> Option<*mut config_generic> {
    // SAFETY: a lookup that creates and raises nothing.
    Some(unsafe { pg_sys::find_option(name.as_ptr(), false, true, 0) })
        .filter(|found| !found.is_null())
}

/// Defines a setting through `define`, which must use the name that it is given.
#[cfg(not(feature = "pg15"))]
pub(super) fn add(name: &'static CStr, define: impl FnOnce(&'static CStr)) {
    define(name);
}

/// PostgreSQL 15 does not export `find_option`, and keeps its settings in a sorted array.
#[cfg(feature = "pg15")]
pub(super) fn find(name: &CStr) -> Option<*mut config_generic> {
    // SAFETY: nothing changes the array meanwhile.
    unsafe { search(all(), name).ok().map(|index| all()[index]) }
}

/// PostgreSQL 15 appends each new setting, and then sorts the whole array unless it is in order.
/// Six such sorts would be a fifth of a connection's first call. So the setting is defined under a
/// name that comes last, and then gets its own name and place.
#[cfg(feature = "pg15")]
pub(super) fn add(name: &'static CStr, define: impl FnOnce(&'static CStr)) {
    const LAST: &CStr = c"~segid";
    // SAFETY: no slice of the array lasts across `define`, which may move it. It is sorted again at
    // the end, and PostgreSQL never frees the name of a defined setting.
    unsafe {
        // A placeholder must be found by its name, and is replaced without a sort.
        let Err(to) = search(all(), name) else { return define(name) };
        define(LAST);
        let all = all();
        let from = search(all, LAST).expect("it has just been defined");
        (*all[from]).name = name.as_ptr();
        all[to..=from].rotate_right(1);
    }
}

/// # Safety
/// The result must not be used once the array has changed, or while another is in use.
#[cfg(feature = "pg15")]
unsafe fn all<'a>() -> &'a mut [*mut config_generic] {
    // SAFETY: the array has that many settings.
    unsafe {
        let count = pg_sys::GetNumConfigOptions() as usize;
        std::slice::from_raw_parts_mut(pg_sys::get_guc_variables(), count)
    }
}

/// Where a name is or belongs, in PostgreSQL's order: that of C's `char`, with capitals made small.
///
/// # Safety
/// `all` must be PostgreSQL's array.
#[cfg(feature = "pg15")]
unsafe fn search(all: &[*mut config_generic], name: &CStr) -> Result<usize, usize> {
    fn letters(name: &CStr) -> impl Iterator<Item = std::ffi::c_char> {
        name.to_bytes().iter().map(|letter| letter.to_ascii_lowercase() as std::ffi::c_char)
    }
    // SAFETY: each setting has a name.
    all.binary_search_by(|&one| letters(unsafe { CStr::from_ptr((*one).name) }).cmp(letters(name)))
}
