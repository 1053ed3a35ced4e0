//! Servers that know nothing of each other.

use std::collections::HashSet;

use segid_tests::{Cluster, Database, Session, assert_no_duplicates, concurrently};

use crate::fleet::database_on;

fn server_with(node: usize, generator: &str) -> Session {
    let mut session = database_on(node).connect();
    session.run(&format!("SELECT segid.create_generator({generator})"));
    session
}

#[test]
fn snowflakes_and_formats_that_show_the_node_need_no_hub() {
    let servers = [1, 2, 3].map(|node| {
        let mut session = server_with(node, "'BL', '{name}{YYYYMMDDHH24MISS}{node:2}{seq:4}'");
        session.run(
            "SELECT segid.create_generator('order', 'ORD-{node:2}-{seq}');
             SELECT segid.create_generator('invoice', 'INV-{YYYY}-{node:1}-{seq:5}',
                                           reset => 'year', gapless => true)",
        );
        session
    });
    let drawn = concurrently(servers, |mut session| {
        session.column::<String>(
            "SELECT unnest(ARRAY[
                 next_business_id('BL'), next_business_id('order'), next_business_id('invoice'),
                 'twitter' || snowflake_id(), 'js' || snowflake_id('js'),
                 'sonyflake' || snowflake_id('sonyflake')])
             FROM generate_series(1, 2000)",
        )
    });
    assert_no_duplicates(drawn.concat());
}

#[test]
fn a_format_without_the_node_counts_from_the_start_on_each_server_that_has_no_hub() {
    for node in [1, 2] {
        let mut session = server_with(node, "'order', 'ORD-{seq}'");
        assert_eq!(session.text("SELECT next_business_id('order')"), "ORD-1");
    }
}

#[test]
fn the_default_format_shows_the_node_wherever_one_is_set() {
    for (node, shown) in [(None, ""), (Some(0), "0000"), (Some(1), "0001"), (Some(165), "0165")] {
        let mut builder = Cluster::builder().clock_at("2027-03-01 03:00:00");
        if let Some(node) = node {
            builder = builder.setting("segid.node_id", node);
        }
        let db = builder.start().create_database();
        db.cluster().clock().freeze("2027-03-01 04:00:00");
        db.connect().run("ALTER SYSTEM SET TimeZone = 'UTC'");
        let (mut session, first) = (db.connect(), format!("BL20270301040000{shown}000001"));
        assert_eq!(session.text("SELECT segid.peek('BL')"), first);
        assert_eq!(session.text("SELECT next_business_id('BL')"), first);
        assert_eq!(session.text("SELECT segid.create_generator('SY')"), first.replace("BL", "SY"));
    }
}

#[test]
fn a_stored_prefix_keeps_its_format_until_it_is_altered_to_show_the_node() {
    let mut session = Database::new().connect();
    let old = session.text("SELECT next_business_id('BL')");
    session.run("SET segid.node_id = 2");
    let lengths = "SELECT length(next_business_id('BL')), length(next_business_id('SY'))";
    assert_eq!(session.text(lengths), "22|26");
    session.run("SELECT segid.alter_generator('BL', '{name}{YYYYMMDDHH24MISS}{node:4}{seq:6}')");
    assert_eq!(session.text("SELECT node FROM segid.parse('BL', next_business_id('BL'))"), "2");
    assert_eq!(session.text(&format!("SELECT segid.is_valid('BL', '{old}')")), "t");
}

#[test]
fn two_servers_with_default_settings_seldom_repeat_each_others_snowflakes() {
    const TICKS: usize = 400;
    let servers = concurrently(0..2, |_| {
        let db = Cluster::builder().clock_at("2027-03-01 03:00:00").start().create_database();
        let (mut session, mut ids) = (db.connect(), Vec::<HashSet<i64>>::new());
        db.cluster().clock().freeze("2027-03-01 03:59:00");
        session.run("SELECT snowflake_id()");
        for tick in 0..TICKS {
            db.cluster().clock().freeze(&format!(
                "2027-03-01 04:{:02}:{:02}",
                tick / 60,
                tick % 60
            ));
            let draws = "SELECT unnest(ARRAY[snowflake_id(), snowflake_id('js'), snowflake_id('sonyflake')])";
            ids.push(session.column(draws).into_iter().collect());
        }
        // Both servers draw in the very same ticks.
        assert_eq!(
            session.text("SELECT segid.snowflake_time(snowflake_id()) = '2027-03-01 04:06:39+00'"),
            "t"
        );
        ids
    });
    // About 6 are expected: one in 2,048 of the default layout, and one in 128 of each other.
    let repeats: usize = servers[0].iter().zip(&servers[1]).map(|(a, b)| (a & b).len()).sum();
    assert!(repeats < 30, "{repeats} of {} are repeats", 3 * TICKS);
}
