//! Time zones, from PostgreSQL's own database. A name means what it means to `SET TimeZone`.

use std::ffi::{CStr, CString};

use pgrx::{IntoDatum, pg_sys};

use super::datum::POSTGRES_EPOCH;
use super::{clock, report, rights, text};
use crate::time::{DAY, Duration, Instant, MICROSECOND, SECOND};

/// The names in the zone database that have a digit, apart from those under `Etc/`.
const NAMES_WITH_DIGITS: [&str; 7] =
    ["EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT", "GMT0", "GMT+0", "GMT-0"];

/// Whether PostgreSQL reads `name` as an offset in POSIX's notation, and not as a zone's name.
fn is_posix_offset(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.contains(|c: char| c.is_ascii_digit())
        && !name.starts_with("ETC/GMT")
        && !NAMES_WITH_DIGITS.contains(&name.as_str())
}

#[derive(Clone, Copy)]
pub struct Zone(*mut pg_sys::pg_tz);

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
        let is_refused = name.is_empty() || (is_posix_offset(name) && !name.contains('/'));
        if is_refused { None } else { Self::named(name) }
    }

    /// A doubtful zone is not refused or read otherwise, since stored IDs may show it.
    pub fn warn_if_doubtful(self) {
        if let Some((why, hint)) = self.caveat(clock::now()) {
            report::warning(format!("time zone \"{}\" {why}", self.name()), hint);
        }
    }

    /// If this zone is probably not what its name was meant to say, the reason and the remedy.
    fn caveat(self, now: Instant) -> Option<(&'static str, &'static str)> {
        use crate::time::zone::Zone as _;
        let differs = |instant| self.offset(instant) != self.offset_in_at_time_zone(instant);
        if is_posix_offset(&self.name()) {
            Some((
                "is a POSIX offset, which counts hours west of Greenwich",
                "Use a name from pg_timezone_names, with no offset after it.",
            ))
        } else if [now, now + 182 * DAY].into_iter().any(differs) {
            Some((
                "has summer time in IDs, but none in AT TIME ZONE",
                "Name a place, such as 'Europe/Brussels', or a fixed zone, such as 'Etc/GMT-1' \
                 for one hour east of Greenwich.",
            ))
        } else {
            None
        }
    }

    /// `AT TIME ZONE` takes a name such as `CET` for an abbreviation before it looks for a zone.
    fn offset_in_at_time_zone(self, instant: Instant) -> Duration {
        let timestamp = instant.micros() - POSTGRES_EPOCH;
        let arguments = [self.name().into_datum(), Some(timestamp.into())];
        // SAFETY: the function takes a text and a timestamptz, and returns a timestamp.
        let local: Option<i64> =
            unsafe { pgrx::direct_function_call(pg_sys::timestamptz_zone, &arguments) };
        local.map_or(0, |local| local - timestamp) * MICROSECOND
    }

    /// The zone that `SET TimeZone` would make of this value, which may be a number or an interval.
    pub fn of_setting(value: &str) -> Self {
        // SAFETY: a plain read of a zone, which PostgreSQL never frees.
        let read = || Self(unsafe { pg_sys::session_timezone });
        rights::with_settings(&[(c"TimeZone", &text::encode(value))], read)
    }

    pub fn name(self) -> String {
        // SAFETY: a zone has a name.
        unsafe { CStr::from_ptr(pg_sys::pg_get_timezone_name(self.0)) }.to_string_lossy().into()
    }
}

impl crate::time::zone::Zone for Zone {
    fn offset(&self, instant: Instant) -> Duration {
        let seconds = (instant.round_down(SECOND) - Instant::EPOCH) / SECOND;
        // SAFETY: it returns NULL or a static result, which is read at once. It raises nothing.
        let parts = unsafe { pg_sys::pg_localtime(&seconds, self.0).as_ref() };
        parts.map_or(0, |parts| parts.tm_gmtoff) * SECOND
    }
}
