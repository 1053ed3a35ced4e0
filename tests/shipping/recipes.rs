//! The manual's recipes give what they promise. Each runs as its page has it.

use std::fs;

use segid_tests::{Cluster, CommandExt, Database, assert_no_duplicates, repository};

use crate::manual::{examples, examples_in};

/// The one example of a page that has this text.
fn recipe(page: &str, text: &str) -> String {
    let mut found = examples_in(&repository().join("docs").join(page));
    found.retain(|example| example.contains(text));
    assert_eq!(found.len(), 1, "{text} in {page}");
    found.remove(0)
}

fn lines_of(db: &Database, text: &str) -> Vec<String> {
    db.psql(&recipe("recipes.md", text)).lines().map(String::from).collect()
}

#[test]
fn an_order_number_ends_in_its_customers_shard() {
    let lines = lines_of(&Database::new(), "'sale'");
    assert_eq!(&lines[1][14..], format!("0001{:04}", 731_042 % 1024));
}

#[test]
fn a_client_gets_a_batch_of_formatted_ids_or_a_range() {
    let lines = lines_of(&Database::new(), "'import'");
    assert!(lines[..100].iter().all(|id| id.starts_with("BL") && id.len() == 22));
    assert_no_duplicates(&lines[..100]);
    assert_eq!(lines[101], "1|1000");
}

#[test]
fn two_projects_with_one_prefix_share_its_keys() {
    assert_eq!(lines_of(&Database::new(), "'issue'")[2..], ["INT-1", "INT-2", "WEB-1"]);
}

#[test]
fn numbers_that_have_widened_sort_after_the_others() {
    let db = Database::new();
    assert_eq!(lines_of(&db, "length(no), no"), ["I-9999", "I-10000"]);
    if db.connect().has_icu() {
        let page = fs::read_to_string(repository().join("docs/recipes.md")).unwrap();
        let all = examples(&page.replace("<!-- not run: it needs a server with ICU -->", ""));
        let collated = all.iter().find(|example| example.contains("by_number")).unwrap();
        assert_eq!(db.psql(collated), "I-9999\nI-10000\n");
    }
}

#[test]
fn an_id_of_sonyflake_v2_is_read_by_its_epoch() {
    let db = Database::new();
    let parts = db.psql(&format!("SET TimeZone = 'UTC'; {}", recipe("recipes.md", "sonyflake@")));
    assert_eq!(parts, "2026-01-01 00:00:00+00|7|5\n");
}

#[test]
fn a_table_moves_off_bigserial_and_back_to_a_sequence_with_no_repeat() {
    let db = Database::new();
    let insert = "INSERT INTO tickets DEFAULT VALUES RETURNING id";
    lines_of(&db, "bigserial");
    let mut session = db.connect();
    assert_eq!(session.text(insert), "42");
    let unstored: i64 = session.one("SELECT segid.next_id('ticket')");
    lines_of(&db, "CREATE SEQUENCE");
    session.run("DROP EXTENSION segid");
    assert!(session.one::<i64>(insert) > unstored);
}

#[test]
fn a_table_is_taken_over_from_leaf_or_from_an_id_service() {
    let db = Database::new();
    lines_of(&db, "leaf_alloc");
    assert_eq!(db.psql("SELECT segid.next_id('parcel')"), "6001\n");
    assert_eq!(lines_of(&db, "shipments")[1], "1|0");
}

#[test]
fn an_exporter_sees_the_counter_that_is_running_out_but_no_period_that_is_over() {
    let db = Cluster::new().create_empty_database();
    db.psql(&recipe("operations.md", "segid_metrics"));
    db.psql(
        "CREATE ROLE exporter LOGIN IN ROLE pg_monitor;
         SELECT segid.create_generator('full', '{seq:2}'), segid.advance('full', 89),
                segid.create_generator('yearly', '{YYYY}-{seq:2}', 'year');
         SELECT segid.advance('yearly', 95, on_date => '2020-01-01');
         SELECT next_business_id('yearly'), next_business_id('BL')",
    );
    let metrics =
        "SELECT name, pct_used > 80, drift_seconds < 2 FROM segid_metrics ORDER BY lower(name)";
    assert_eq!(db.connect_as("exporter").text(metrics), "BL||t\nfull|t|\nyearly|f|");
}

/// A gapless column with a deleted row, a scope's settings, a scrambling key and a default.
const SHOP: &str = "
    SELECT segid.create_generator('invoice', 'I-{seq}', gapless => true, scoped => true),
           segid.create_generator('code', '{seq:6}', scramble => true);
    SELECT segid.alter_scope('invoice', 7, 'R-{seq}');
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_id(), tenant int DEFAULT 7, no text UNIQUE,
                    code text NOT NULL UNIQUE DEFAULT next_business_id('code'));
    SELECT segid.attach('invoice', 't', 'no', '{tenant}');
    INSERT INTO t SELECT FROM generate_series(1, 3);
    DELETE FROM t WHERE no = 'R-3';";

#[test]
fn a_role_with_only_pg_read_all_data_takes_a_whole_backup() {
    let db = Cluster::new().create_database();
    db.psql(&format!("{SHOP} {}", recipe("operations.md", "pg_read_all_data")));
    let copy = db.cluster().create_empty_database();
    copy.psql(&db.command("pg_dump").args(["--username", "backup"]).run());
    let checks = "INSERT INTO t DEFAULT VALUES RETURNING no;
                  SELECT finding, first FROM segid.audit('invoice');
                  SELECT counter FROM t, segid.parse('code', code) WHERE no = 'R-2'";
    assert_eq!(copy.psql(checks), "R-4\ndeleted|3\n2\n");
}

#[test]
fn under_a_publication_of_all_tables_every_change_still_works() {
    let db = Cluster::builder().setting("wal_level", "logical").start().create_database();
    db.psql(&format!("{} {SHOP}", recipe("operations.md", "FOR ALL TABLES")));
    let changes = "
        SET session_replication_role = replica; INSERT INTO t (no) VALUES ('R-9'); RESET ALL;
        INSERT INTO t DEFAULT VALUES RETURNING no;
        BEGIN; SELECT segid.create_generator('undone', '{seq}'), segid.next_id('undone'); ROLLBACK;
        SELECT segid.forget_rolled_back('undone'), segid.detach('t', 'no'), segid.drop_generator('invoice')";
    assert_eq!(db.psql(changes), "R-10\n1|1\nt|t|t\n");
}
