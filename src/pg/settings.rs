//! The `segid.*` settings.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use pgrx::pg_sys::GucContext::{PGC_SIGHUP, PGC_SUSET};
use pgrx::pg_sys::GucSource::PGC_S_DEFAULT;
use pgrx::pg_sys::{self, config_generic};

use super::zone::Zone;
use super::{Local, invalidation};
use crate::error::{Error, Result};
use crate::format::calendar::MILLISECOND;

static NODE_ID: Local<Cell<i32>> = Local(Cell::new(0));
static MAX_DRIFT: Local<Cell<i32>> = Local(Cell::new(5000));
static MAX_COUNTERS: Local<Cell<i32>> = Local(Cell::new(16_384));
static AUTO_CREATE: Local<Cell<bool>> = Local(Cell::new(true));
static TIME_ZONE: Local<Cell<*mut c_char>> = Local(Cell::new(null_mut()));

const NAMES: [&CStr; 5] = [
    c"segid.node_id",
    c"segid.max_drift",
    c"segid.max_counters",
    c"segid.auto_create",
    c"segid.time_zone",
];

/// The settings that lost their value when the library loaded, and where that value came from.
static REJECTED: Local<Cell<[Option<Sourced>; 5]>> = Local(Cell::new([None; 5]));

type Sourced = (*mut config_generic, pg_sys::GucSource::Type);

/// Refuses to go on with a default where another value was meant.
///
/// A client may name a setting in its start-up options while the library is not loaded. Loading
/// rejects that value, and leaves the built-in default in place of the configured one.
pub fn check() -> Result<()> {
    // SAFETY: a defined setting is never freed.
    let is_unmended = |(setting, source): Sourced| unsafe { (*setting).source < source };
    match REJECTED.0.get().iter().position(|setting| setting.is_some_and(is_unmended)) {
        Some(i) => Err(Error::RejectedSetting(NAMES[i].to_str().expect("ASCII")).into()),
        None => Ok(()),
    }
}

pub fn node_id() -> Result<i64> {
    check().map(|()| NODE_ID.0.get().into())
}

/// In microseconds.
#[inline]
pub fn max_drift() -> i64 {
    i64::from(MAX_DRIFT.0.get()) * MILLISECOND
}

pub fn max_counters() -> usize {
    MAX_COUNTERS.0.get() as usize
}

pub fn auto_create() -> bool {
    AUTO_CREATE.0.get()
}

/// The zone of a new generator that names none.
pub fn time_zone() -> Result<Zone> {
    // SAFETY: a string setting with a default is never NULL.
    let name = unsafe { CStr::from_ptr(TIME_ZONE.0.get()) }.to_string_lossy();
    check().map(|()| Zone::chosen(&name).unwrap_or_else(Zone::of_log))
}

/// Reads the configuration files again, if the server has been told to.
pub fn reload_if_asked() {
    // SAFETY: the flag is this process's own, and a signal handler sets it.
    unsafe {
        if (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0 {
            pg_sys::ConfigReloadPending = 0;
            pg_sys::ProcessConfigFile(PGC_SIGHUP);
        }
    }
}

pub(super) fn define() {
    extern "C-unwind" fn node_changed(_: i32, _: *mut c_void) {
        invalidation::forget();
    }

    #[pgrx::pg_guard]
    unsafe extern "C-unwind" fn is_zone(
        value: *mut *mut c_char,
        _extra: *mut *mut c_void,
        _source: pg_sys::GucSource::Type,
    ) -> bool {
        // SAFETY: the hook is given a C string, or NULL.
        let name = unsafe { (*value).as_ref().map(|name| CStr::from_ptr(name).to_string_lossy()) };
        name.is_some_and(|name| name.trim().is_empty() || Zone::chosen(&name).is_some())
    }

    let [node_id, max_drift, max_counters, auto_create, time_zone] = NAMES.map(CStr::as_ptr);
    // SAFETY: the names, texts and variables are static. A placeholder is read before it is
    // replaced.
    unsafe {
        let source = |name| find(name).map_or(PGC_S_DEFAULT, |setting| (*setting).reset_source);
        let sources = NAMES.map(source);
        let integer = |name,
                       about: &CStr,
                       variable: &Cell<i32>,
                       [least, most]: [i32; 2],
                       context,
                       flags,
                       hook| {
            pg_sys::DefineCustomIntVariable(
                name,
                about.as_ptr(),
                null_mut(),
                variable.as_ptr(),
                variable.get(),
                least,
                most,
                context,
                flags,
                None,
                hook,
                None,
            );
        };
        let about = c"This server's number, in snowflakes and {node:N}.";
        integer(node_id, about, &NODE_ID.0, [0, 1023], PGC_SUSET, 0, Some(node_changed));
        let about = c"How far the time in IDs may run ahead of the clock before draws slow down.";
        integer(
            max_drift,
            about,
            &MAX_DRIFT.0,
            [0, 86_400_000],
            PGC_SUSET,
            pg_sys::GUC_UNIT_MS as i32,
            None,
        );
        let about =
            c"How many counters stay in shared memory. Read when the server first uses segid.";
        integer(max_counters, about, &MAX_COUNTERS.0, [128, 1 << 24], PGC_SIGHUP, 0, None);
        let about = c"Creates a generator for an unknown name that looks like a prefix.";
        pg_sys::DefineCustomBoolVariable(
            auto_create,
            about.as_ptr(),
            null_mut(),
            AUTO_CREATE.0.as_ptr(),
            true,
            PGC_SUSET,
            0,
            None,
            None,
            None,
        );
        let about = c"The time zone of new generators. Empty means log_timezone.";
        pg_sys::DefineCustomStringVariable(
            time_zone,
            about.as_ptr(),
            null_mut(),
            TIME_ZONE.0.as_ptr(),
            c"".as_ptr(),
            PGC_SUSET,
            0,
            Some(is_zone),
            None,
            None,
        );
        pg_sys::MarkGUCPrefixReserved(c"segid".as_ptr());
        let rejected = |i: usize| {
            find(NAMES[i]).zip(Some(sources[i])).filter(|_| source(NAMES[i]) < sources[i])
        };
        REJECTED.0.set(std::array::from_fn(rejected));
    }
}

#[cfg(not(feature = "pg15"))]
fn find(name: &CStr) -> Option<*mut config_generic> {
    // SAFETY: a lookup that creates and raises nothing.
    Some(unsafe { pg_sys::find_option(name.as_ptr(), false, true, 0) })
        .filter(|found| !found.is_null())
}

#[cfg(feature = "pg15")]
fn find(name: &CStr) -> Option<*mut config_generic> {
    // SAFETY: the array has that many settings, each with a name.
    unsafe {
        let all = std::slice::from_raw_parts(
            pg_sys::get_guc_variables(),
            pg_sys::GetNumConfigOptions() as usize,
        );
        let is_it = |setting: *mut config_generic| {
            CStr::from_ptr((*setting).name).to_bytes().eq_ignore_ascii_case(name.to_bytes())
        };
        all.iter().copied().find(|&setting| is_it(setting))
    }
}
