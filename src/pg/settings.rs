//! The `segid.*` settings.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};

use pgrx::guc::{GucContext, GucFlags, GucRegistry, GucSetting};
use pgrx::pg_sys::GucContext::PGC_SIGHUP;
use pgrx::pg_sys::GucSource::PGC_S_DEFAULT;
use pgrx::pg_sys::{self, config_generic};

use super::zone::Zone;
use super::{Local, invalidation};
use crate::error::{Error, Result};
use crate::time::{Duration, MILLISECOND};

static NODE_ID: GucSetting<i32> = GucSetting::<i32>::new(0);
static MAX_DRIFT: GucSetting<i32> = GucSetting::<i32>::new(5000);
static MAX_COUNTERS: GucSetting<i32> = GucSetting::<i32>::new(16_384);
static MAX_RESTING: GucSetting<i32> = GucSetting::<i32>::new(1_000_000);
static AUTO_CREATE: GucSetting<bool> = GucSetting::<bool>::new(true);
static TIME_ZONE: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(Some(c""));

const NAMES: [&CStr; 6] = [
    c"segid.node_id",
    c"segid.max_drift",
    c"segid.max_counters",
    c"segid.max_resting_counters",
    c"segid.auto_create",
    c"segid.time_zone",
];

/// The settings that lost their value when the library loaded, and where that value came from.
static REJECTED: Local<Cell<[Option<Sourced>; 6]>> = Local(Cell::new([None; 6]));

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
    check().map(|()| NODE_ID.get().into())
}

/// Whether `segid.node_id` has been set, even to 0.
pub fn has_node_id() -> bool {
    // SAFETY: a defined setting is never freed.
    find(c"segid.node_id").is_some_and(|setting| unsafe { (*setting).source } > PGC_S_DEFAULT)
}

/// In microseconds.
#[inline]
pub fn max_drift() -> Duration {
    i64::from(MAX_DRIFT.get()) * MILLISECOND
}

pub fn max_counters() -> usize {
    MAX_COUNTERS.get() as usize
}

pub fn max_resting_counters() -> usize {
    MAX_RESTING.get() as usize
}

pub fn auto_create() -> bool {
    AUTO_CREATE.get()
}

pub fn time_zone() -> Result<Option<Zone>> {
    let name = TIME_ZONE.get().unwrap_or_default();
    check().map(|()| Zone::chosen(&name.to_string_lossy()))
}

/// Reads the configuration files again, if the server has been told to. It is for a worker between
/// transactions, since a running statement must keep its settings.
pub(super) fn reload_if_asked() {
    // SAFETY: the flag is this process's own, and a signal handler sets it.
    unsafe {
        if (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0 {
            pg_sys::ConfigReloadPending = 0;
            pg_sys::ProcessConfigFile(PGC_SIGHUP);
        }
    }
}

/// Defines the settings, and notes for [`check`] which of them lost a value in the process.
pub(super) fn define() {
    // SAFETY: the setting is read at once, before a definition can replace its placeholder.
    let source = |name| find(name).map_or(PGC_S_DEFAULT, |it| unsafe { (*it).reset_source });
    let before = NAMES.map(source);
    register();
    // SAFETY: it copies the prefix.
    unsafe { pg_sys::MarkGUCPrefixReserved(c"segid".as_ptr()) };
    let rejected =
        |i: usize| find(NAMES[i]).zip(Some(before[i])).filter(|_| source(NAMES[i]) < before[i]);
    REJECTED.0.set(std::array::from_fn(rejected));
}

/// Finds PostgreSQL's record of a setting, or the placeholder of one that is not defined yet.
#[cfg(not(feature = "pg15"))]
fn find(name: &CStr) -> Option<*mut config_generic> {
    // SAFETY: a lookup that creates and raises nothing.
    Some(unsafe { pg_sys::find_option(name.as_ptr(), false, true, 0) })
        .filter(|found| !found.is_null())
}

/// PostgreSQL 15 does not export `find_option`.
#[cfg(feature = "pg15")]
fn find(name: &CStr) -> Option<*mut config_generic> {
    // SAFETY: the array has that many settings, and each of them has a name.
    unsafe {
        let count = pg_sys::GetNumConfigOptions() as usize;
        let all = std::slice::from_raw_parts(pg_sys::get_guc_variables(), count);
        let name_of = |setting: *mut config_generic| CStr::from_ptr((*setting).name).to_bytes();
        all.iter().copied().find(|&one| name_of(one).eq_ignore_ascii_case(name.to_bytes()))
    }
}

fn register() {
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

    let [node_id, max_drift, max_counters, max_resting, auto_create, time_zone] = NAMES;
    // SAFETY: `node_changed` cannot panic, and `is_zone` is guarded.
    unsafe {
        GucRegistry::define_int_guc_with_hooks(
            node_id,
            c"This server's number, in snowflakes and {node:N}.",
            c"Servers that must not issue the same IDs need different numbers.",
            &NODE_ID,
            0,
            1023,
            GucContext::Suset,
            GucFlags::default(),
            None,
            Some(node_changed),
            None,
        );
        GucRegistry::define_string_guc_with_hooks(
            time_zone,
            c"The time zone of new generators.",
            c"An empty value means the database's TimeZone.",
            &TIME_ZONE,
            GucContext::Suset,
            GucFlags::default(),
            Some(is_zone),
            None,
            None,
        );
    }
    GucRegistry::define_int_guc(
        max_drift,
        c"How far the time in IDs may run ahead of the clock.",
        c"Beyond that, draws slow down.",
        &MAX_DRIFT,
        0,
        86_400_000,
        GucContext::Suset,
        GucFlags::UNIT_MS,
    );
    GucRegistry::define_int_guc(
        max_counters,
        c"How many counters have a slot in shared memory.",
        c"It is read when the server first uses segid.",
        &MAX_COUNTERS,
        128,
        1 << 24,
        GucContext::Sighup,
        GucFlags::default(),
    );
    GucRegistry::define_int_guc(
        max_resting,
        c"How many more counters keep their unused values in shared memory.",
        c"The memory is taken as it is needed.",
        &MAX_RESTING,
        0,
        1 << 24,
        GucContext::Sighup,
        GucFlags::default(),
    );
    GucRegistry::define_bool_guc(
        auto_create,
        c"Creates a generator for an unknown name that looks like a prefix.",
        c"If this is off, an unknown name is an error.",
        &AUTO_CREATE,
        GucContext::Suset,
        GucFlags::default(),
    );
}
