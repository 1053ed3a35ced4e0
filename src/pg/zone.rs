//! Time zones, from PostgreSQL's own database, so that they agree with `AT TIME ZONE`.

use std::ffi::{CStr, CString};

use pgrx::pg_sys;

use crate::format::calendar::SECOND;

#[derive(Clone, Copy)]
pub struct Zone(*mut pg_sys::pg_tz);

// SAFETY: a backend has one thread, and never frees a zone.
unsafe impl Send for Zone {}
// SAFETY: as above.
unsafe impl Sync for Zone {}

impl Zone {
    pub fn named(name: &str) -> Option<Self> {
        let name = CString::new(name).ok().filter(|name| name.as_bytes().is_ascii())?;
        // SAFETY: it returns NULL for an unknown name, however long.
        unsafe {
            let zone = pg_sys::pg_tzset(name.as_ptr());
            (!zone.is_null() && pg_sys::pg_tz_acceptable(zone)).then_some(Self(zone))
        }
    }

    /// A zone as a user names it. `UTC+8` is refused: POSIX puts it west of Greenwich.
    pub fn chosen(name: &str) -> Option<Self> {
        let name = name.trim();
        let is_offset = name.contains(|c: char| c.is_ascii_digit()) && !name.contains('/');
        if name.is_empty() || is_offset { None } else { Self::named(name) }
    }

    pub fn of_log() -> Self {
        // SAFETY: a plain read of a zone that is set before any library loads.
        Self(unsafe { pg_sys::log_timezone })
    }

    pub fn name(self) -> String {
        // SAFETY: a zone has a name.
        unsafe { CStr::from_ptr(pg_sys::pg_get_timezone_name(self.0)) }.to_string_lossy().into()
    }
}

impl crate::format::zone::Zone for Zone {
    fn offset(&self, instant: i64) -> i64 {
        // SAFETY: it returns NULL or a static result, which is read at once. It raises nothing.
        let parts = unsafe { pg_sys::pg_localtime(&instant.div_euclid(SECOND), self.0).as_ref() };
        parts.map_or(0, |parts| parts.tm_gmtoff * SECOND)
    }
}
