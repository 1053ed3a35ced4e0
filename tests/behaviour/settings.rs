//! The `segid.*` settings.

use segid_tests::{Cluster, Database};

use crate::checks::{Checks, session};

#[test]
fn the_defaults_need_no_configuration() {
    let mut s = session();
    s.run("SELECT snowflake_id()");
    s.gives(
        "name, current_setting(name) FROM pg_settings WHERE name LIKE 'segid.%' ORDER BY 1",
        "segid.auto_create|on\nsegid.max_counters|16384\nsegid.max_drift|5s\n\
         segid.max_resting_counters|1000000\nsegid.node_id|0\nsegid.time_zone|",
    );
}

#[test]
fn values_out_of_range_are_refused() {
    let mut s = session();
    s.run("SELECT snowflake_id()");
    for setting in [
        "node_id = 1024",
        "node_id = -1",
        "max_drift = -1",
        "time_zone = 'Mars/Olympus'",
        "auto_create = 7",
    ] {
        assert_eq!(s.error(&format!("SET segid.{setting}")).code, "22023", "{setting}");
    }
}

#[test]
fn an_ordinary_role_can_change_none() {
    let db = Database::new();
    let role = format!("user_{}", db.name());
    db.connect().run(&format!("CREATE ROLE {role} LOGIN"));
    let mut s = db.connect_as(&role);
    s.run("SELECT snowflake_id()");
    for setting in [
        "node_id = 1",
        "max_drift = 1",
        "time_zone = 'UTC'",
        "auto_create = off",
        "max_counters = 128",
    ] {
        let error = s.error(&format!("SET segid.{setting}"));
        assert!(["42501", "55P02"].contains(&error.code.as_str()), "{error}");
    }
}

#[test]
fn with_auto_create_off_a_prefix_is_an_unknown_name() {
    let mut s = session();
    s.run("SELECT next_business_id('OLD'); SET segid.auto_create = off");
    s.refuses("next_business_id('NEW')", "42704", "NEW");
    s.gives("right(next_business_id('OLD'), 6)", "000002");
    s.gives("name FROM segid.generators", "OLD");
}

#[test]
fn a_generator_stores_the_zone_of_the_setting_or_else_of_the_server() {
    let cluster = Cluster::builder().setting("timezone", "Asia/Tokyo").start();
    let mut s = cluster.create_database().connect();
    s.run(
        "SET TimeZone = 'America/Lima'; SELECT next_business_id('A'), segid.create_generator('b')",
    );
    s.run(
        "SET segid.time_zone = 'Asia/Kathmandu';
         SELECT next_business_id('C'), segid.create_generator('d')",
    );
    s.gives(
        "name, time_zone FROM segid.generators ORDER BY lower(name)",
        "A|Asia/Tokyo\nb|Asia/Tokyo\nC|Asia/Kathmandu\nd|Asia/Kathmandu",
    );
    s.gives(
        "abs(extract(epoch FROM to_timestamp(substr(next_business_id('A'), 2, 14)
         || '+09', 'YYYYMMDDHH24MISSTZH') - now())) < 600",
        "t",
    );
}

#[test]
fn a_burst_borrows_time_freely_up_to_max_drift_and_no_further() {
    let mut s = Cluster::new().create_database().connect();
    s.define("'n', '{YYYYMMDDHH24MISS}{seq:1}'");
    let lead = |count| {
        format!(
            "SELECT extract(epoch FROM (segid.parse('n', max(id))).issued_at
             - clock_timestamp())::float8
             FROM (SELECT next_business_id('n') AS id FROM generate_series(1, {count})) ids"
        )
    };
    s.run("SET segid.max_drift = '1s'");
    let paced: f64 = s.one(&lead(9 * 4));
    assert!(paced <= 2.0, "{paced}");
    s.run("SET segid.max_drift = '10min'; SET statement_timeout = '60s'");
    let free: f64 = s.one(&lead(9 * 300));
    assert!(free > 200.0, "{free}");
}

#[test]
fn loading_the_library_leaves_every_other_setting_where_postgresql_finds_it() {
    let mut s = Database::new().connect();
    let neighbours = ["a.a", "segi.z", "SEGID_.a", "segid2.a", "zz.z", "é.é"];
    neighbours.iter().for_each(|name| s.run(&format!("SET \"{name}\" = 'kept'")));
    s.run("SET segid.max_drift = '2s'");
    s.run("LOAD 'segid'");
    neighbours.iter().for_each(|name| s.gives(&format!("current_setting('{name}')"), "kept"));
    s.gives("count(*) FROM pg_settings WHERE current_setting(upper(name), true) IS NULL", "0");
    s.gives(
        "string_agg(name || '=' || setting, ' ' ORDER BY name COLLATE \"C\") FROM pg_settings
         WHERE name LIKE '%segid%'",
        "segid.auto_create=on segid.max_counters=16384 segid.max_drift=2000 \
         segid.max_resting_counters=1000000 segid.node_id=0 segid.time_zone=",
    );
}
