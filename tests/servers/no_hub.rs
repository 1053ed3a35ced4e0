//! Servers that differ only in their node ID.

use segid_tests::{Session, assert_no_duplicates, concurrently};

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
