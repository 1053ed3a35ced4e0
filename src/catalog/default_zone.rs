//! The zone of a new generator that names none.

use super::Catalog;
use crate::error::Result;
use crate::pg::zone::Zone;
use crate::pg::{rights, settings, spi};

/// `segid.time_zone`, or else the `TimeZone` of a session that has no setting of its own or of its
/// role. Many drivers send one, so the caller's own says nothing.
pub fn name(catalog: &Catalog) -> Result<String> {
    const SELECT: &str = r#"SELECT coalesce(
        (SELECT substring(setting FROM '=(.*)') FROM pg_db_role_setting, unnest(setconfig) setting
         WHERE setrole = 0 AND setting ILIKE 'TimeZone=%' AND setdatabase IN (
             0, (SELECT oid FROM pg_database WHERE datname = current_database()))
         ORDER BY setdatabase DESC LIMIT 1),
        substring(pg_read_file('postmaster.opts') FROM '(?i).*"(?:-c|--)?timezone=([^"]*)"'),
        (SELECT setting FROM pg_file_settings WHERE name ILIKE 'TimeZone' AND error IS NULL
         ORDER BY seqno DESC LIMIT 1),
        'GMT') AS zone"#;
    if let Some(zone) = settings::time_zone()? {
        return Ok(zone.name());
    }
    let read = || spi::run(SELECT, &[], |row| row.required::<String>(c"zone"));
    Ok(Zone::of_setting(&rights::as_role(catalog.generators.owner, read)?[0]).name())
}
