//! IDs in column defaults, on a server with no preloading and no settings.

use std::io::Write;

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, assert_rising, session};

const ORDERS: &str = "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_id(),
                                           no text UNIQUE DEFAULT next_business_id('BL'),
                                           note text)";

#[test]
fn a_stock_server_fills_both_defaults() {
    let mut s = session();
    s.gives("current_setting('shared_preload_libraries')", "");
    s.run(ORDERS);
    s.run("INSERT INTO orders SELECT FROM generate_series(1, 20000)");
    s.gives(r"count(*) FROM orders WHERE id > 0 AND no ~ '^BL\d{20}$'", "20000");
    s.gives("right(min(no), 6), right(max(no), 6) FROM orders", "000001|020000");
}

#[test]
fn millions_of_business_ids_in_one_statement_rise_across_the_wraps() {
    session().gives(
        "count(*), min(length(id)), max(length(id)), count(*) FILTER (WHERE id <= before),
                count(*) FILTER (WHERE id LIKE '%000001')
         FROM (SELECT id, lag(id) OVER () AS before
               FROM (SELECT next_business_id('BL') AS id
                     FROM (SELECT generate_series(1, 3500000)) rows) ids) pairs",
        "3500000|22|22|0|4",
    );
}

#[test]
fn fifty_connections_at_once_draw_no_duplicate() {
    let db = Database::new();
    let mut s = db.connect();
    s.run(
        "CREATE TABLE t (id bigint DEFAULT snowflake_id(), no text DEFAULT next_business_id('BL'))",
    );
    db.concurrently(50, |_, s| (0..200).for_each(|_| s.run("INSERT INTO t DEFAULT VALUES")));
    s.gives("count(id), count(no) FROM t", "10000|10000");
    s.gives("id FROM t GROUP BY id HAVING count(*) > 1", "");
    s.gives("no FROM t GROUP BY no HAVING count(*) > 1", "");
}

#[test]
fn ids_rise_in_the_order_drawn_across_backends() {
    let db = Database::new();
    let mut sessions = [db.connect(), db.connect(), db.connect()];
    sessions[0].define("'plain', '{seq:9}', step => 2");
    sessions[0].define("'narrow', '{YYYYMMDDHH24MISS}{seq:2}'");
    let mut rng = fastrand::Rng::with_seed(1);
    for call in [
        "next_business_id('plain')",
        "next_business_id('narrow')",
        "snowflake_id()::text",
        "segid.uuidv7()::text",
    ] {
        let turns = (0..100).flat_map(|_| sessions[rng.usize(..3)].draw(call, 3));
        assert_rising::<String>(&turns.collect::<Vec<_>>());
    }
}

#[test]
fn a_migration_installs_creates_and_backfills_in_one_transaction() {
    let db = Database::empty();
    let mut s = db.connect();
    s.run(
        "BEGIN;
         CREATE EXTENSION segid;
         SELECT segid.create_generator('line', '{seq}');
         CREATE TABLE t AS SELECT generate_series(1, 20000) AS n;
         ALTER TABLE t ADD COLUMN id bigint PRIMARY KEY DEFAULT snowflake_id(),
                       ADD COLUMN no text UNIQUE DEFAULT next_business_id('BL'),
                       ADD COLUMN line bigint UNIQUE DEFAULT segid.next_id('line');
         COMMIT",
    );
    s.gives("min(line), max(line) FROM t", "1|20000");
    for s in [&mut db.connect(), &mut s] {
        s.run("INSERT INTO t SELECT generate_series(1, 1000)");
    }
    s.gives(
        "count(DISTINCT id), count(DISTINCT no), count(DISTINCT line) FROM t",
        "22000|22000|22000",
    );
}

#[test]
fn copy_fills_the_defaults() {
    let mut s = session();
    s.run(ORDERS);
    let mut copy = s.client.copy_in("COPY orders (note) FROM STDIN").unwrap();
    copy.write_all("a note\n".repeat(25_000).as_bytes()).unwrap();
    copy.finish().unwrap();
    s.gives("count(DISTINCT id), count(DISTINCT no) FROM orders", "25000|25000");
}

#[test]
fn two_databases_keep_their_own_counters_and_share_the_snowflakes() {
    let mut sessions = [session(), session()];
    sessions[0].define("'n', 'A{seq}'");
    sessions[1].define("'n', 'B{seq}', start => 500");
    for turn in 0..100 {
        sessions[0].gives("next_business_id('n')", &format!("A{}", 1 + turn));
        sessions[1].gives("next_business_id('n')", &format!("B{}", 500 + turn));
    }
    let ids = segid_tests::concurrently(sessions, |mut s| s.draw::<i64>("snowflake_id()", 100_000));
    assert_no_duplicates(ids.concat());
}

#[test]
fn a_database_can_be_dropped_right_after_a_draw() {
    let db = Database::new();
    let mut admin = db.cluster().connect();
    db.connect().run("SELECT next_business_id('BL'), snowflake_id()");
    admin.run(&format!("DROP DATABASE {}", db.name()));

    admin.run(&format!("CREATE DATABASE {} TEMPLATE template0", db.name()));
    let mut s = db.connect();
    s.run("CREATE EXTENSION segid");
    s.gives("right(next_business_id('BL'), 6)", "000001");
}

#[test]
fn the_extension_can_be_recreated_under_a_connection_that_has_drawn() {
    let db = Database::new();
    let (mut drawer, mut admin) = (db.connect(), db.connect());
    let mut snowflakes = vec![];
    for prefix in ["A", "B", "C"] {
        admin.define(&format!("'n', '{prefix}{{seq}}'"));
        drawer.gives(
            "next_business_id('n'), right(next_business_id('BL'), 6)",
            &format!("{prefix}1|000001"),
        );
        snowflakes.push(drawer.one::<i64>("SELECT snowflake_id()"));
        admin.run("DROP EXTENSION segid");
        admin.run("CREATE EXTENSION segid");
        drawer.refuses("next_business_id('n')", "42704", "n");
    }
    assert_rising(&snowflakes);
}
