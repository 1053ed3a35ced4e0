//! The names of time zones.

use crate::checks::{Checks, session};

#[test]
fn a_zone_is_refused_only_if_postgresql_does_not_list_it() {
    let mut s = session();
    s.gives(
        "count(segid.create_generator(lower(name), '{seq}', time_zone => lower(name))) > 30
         FROM pg_timezone_names WHERE name ~ '[0-9]' AND name !~ '^(posix|right)/'",
        "t",
    );
    assert_eq!(s.notices(), []);
    s.define("'n', '{seq}', time_zone => 'EST5EDT'");
    for offset in ["EST5", "UTC+8", "+08", "XYZ5XYD"] {
        s.refuses(&format!("segid.alter_generator('n', time_zone => '{offset}')"), "22023", offset);
    }
}

#[test]
fn a_zone_that_at_time_zone_reads_otherwise_or_that_hides_an_offset_gets_a_warning() {
    let mut s = session();
    s.define("'n', '{seq}', time_zone => 'Europe/Berlin'");
    for zone in ["UTC", "EST", "Asia/Tokyo", "America/New_York"] {
        s.run(&format!("SELECT segid.alter_generator('n', time_zone => '{zone}')"));
    }
    assert_eq!(s.notices(), []);

    for (zone, remedy) in
        [("CET", "Europe/"), ("EET", "Etc/GMT"), ("ASIA/SHANGHAI+8", "pg_timezone_names")]
    {
        s.define(&format!("'in {zone}', '{{seq}}', time_zone => '{zone}'"));
        s.run(&format!("SELECT segid.alter_generator('n', time_zone => '{zone}')"));
        let warnings = s.notices();
        assert_eq!(warnings.len(), 2, "{zone}: {warnings:?}");
        assert!(warnings.iter().all(|w| w.message.contains(zone) && w.hint.contains(remedy)));
    }
}

#[test]
fn a_prefix_that_is_created_in_such_a_zone_gets_the_warning_too() {
    let mut s = session();
    s.run("SET segid.time_zone = 'CET'; SELECT next_business_id('BL'), next_business_id('BL')");
    let warnings: Vec<_> = s.notices().into_iter().filter(|n| n.code == "01000").collect();
    assert!(matches!(&warnings[..], [w] if w.message.contains("summer time")), "{warnings:?}");
}

#[test]
fn cet_keeps_its_summer_time_as_stored_ids_show_it() {
    let mut s = session();
    s.define("'n', '{YYYYMMDDHH24MISS}{seq:3}', time_zone => 'CET'");
    s.gives(
        "issued_at AT TIME ZONE 'UTC' FROM segid.parse('n', '20260701120000001')",
        "2026-07-01 10:00:00",
    );
}
