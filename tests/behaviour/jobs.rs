//! The jobs of `docs/recipes.md`, done by many clients at once.

use std::sync::atomic::{AtomicBool, Ordering};

use segid_tests::{Database, Session};

use crate::checks::Checks;

/// Runs `set_up`, then has eight clients each commit `insert` 20 times and roll it back 5 times.
fn after_concurrent(set_up: &str, insert: &str) -> Session {
    let db = Database::new();
    let mut s = db.connect();
    s.run(set_up);
    db.concurrently(8, |_, s| {
        for turn in 0..25 {
            s.run(&format!(
                "BEGIN; {insert}; {}",
                if turn % 5 == 0 { "ROLLBACK" } else { "COMMIT" }
            ));
        }
    });
    s
}

/// Runs `change` while three clients keep running `insert`, before, during and after it.
fn while_live(db: &Database, insert: &str, change: &str) {
    let changed = AtomicBool::new(false);
    db.concurrently(4, |client, s| {
        let insert_some = |s: &mut Session| (0..50).for_each(|_| s.run(insert));
        insert_some(s);
        if client == 0 {
            let result = s.try_run(change);
            changed.store(true, Ordering::Relaxed);
            result.unwrap();
        }
        while !changed.load(Ordering::Relaxed) {
            s.run(insert);
        }
        insert_some(s);
    });
}

#[test]
fn yearly_gapless_invoices() {
    let mut s = after_concurrent(
        "SELECT segid.create_generator('invoice', 'INV-{YYYY}-{seq:5}',
                reset => 'year', gapless => true, time_zone => 'Europe/Berlin');
         CREATE TABLE invoices (no text PRIMARY KEY)",
        "INSERT INTO invoices SELECT next_business_id('invoice',
         on_date => date '2025-12-31' + i) FROM generate_series(0, 1) i",
    );
    s.gives(
        "min(no), max(no), count(*) FROM invoices GROUP BY left(no, 8) ORDER BY 1",
        "INV-2025-00001|INV-2025-00160|160\nINV-2026-00001|INV-2026-00160|160",
    );
    s.gives("* FROM segid.gaps('invoice', 'invoices', 'no')", "");
}

#[test]
fn sixteen_character_invoices_per_branch_and_fiscal_year_backdated() {
    let mut s = after_concurrent(
        "SELECT segid.create_generator('gst', '{scope}/{FY:2}-{FY_END:2}/{seq:5}',
         reset => 'fiscal_year',
                fiscal_start_month => 4, gapless => true, max_length => 16,
                  time_zone => 'Asia/Kolkata');
         CREATE TABLE invoices (no varchar(16) PRIMARY KEY, branch text, dated date);
         CREATE TRIGGER number BEFORE INSERT ON invoices FOR EACH ROW
           EXECUTE FUNCTION segid.assign(no, gst, branch, dated)",
        "INSERT INTO invoices (branch, dated)
         VALUES ('MUM1', '2026-04-01'), ('MUM1', '2026-03-31'), ('DEL1', '2026-03-31')",
    );
    s.gives(
        "max(no), count(*) FROM invoices GROUP BY branch, dated ORDER BY 1",
        "DEL1/25-26/00160|160\nMUM1/25-26/00160|160\nMUM1/26-27/00160|160",
    );
    s.refuses("next_business_id('gst', 'MUMBAI')", "22001", "MUMBAI");
}

#[test]
fn incidents_count_from_one_for_each_tenant() {
    let mut s = after_concurrent(
        "SELECT segid.create_generator('incident', 'INC-{seq}', scoped => true);
         CREATE TABLE incidents (tenant bigint, no text, PRIMARY KEY (tenant, no));
         CREATE TRIGGER number BEFORE INSERT ON incidents FOR EACH ROW
           EXECUTE FUNCTION segid.assign(no, incident, tenant)",
        "INSERT INTO incidents VALUES (1), (2), (2)",
    );
    s.gives(
        "next_business_id('incident', t) FROM generate_series(1, 3) t",
        "INC-201\nINC-401\nINC-1",
    );
}

#[test]
fn ean_13_product_codes() {
    let mut s = after_concurrent(
        "SELECT segid.create_generator('ean', '4006381{seq:5}{gs1}');
         CREATE TABLE products (ean text PRIMARY KEY DEFAULT next_business_id('ean')
                                CHECK (segid.is_valid('ean', ean)))",
        "INSERT INTO products DEFAULT VALUES",
    );
    let codes: Vec<String> = s.column("SELECT ean FROM products");
    assert_eq!(codes.len(), 160);
    for code in codes {
        let weighted =
            code.chars().zip([1, 3].repeat(7)).map(|(c, weight)| c.to_digit(10).unwrap() * weight);
        assert_eq!((code.len(), weighted.sum::<u32>() % 10), (13, 0), "{code}");
    }
}

#[test]
fn daily_order_numbers_that_hide_volume() {
    let mut s = after_concurrent(
        "SELECT segid.create_generator('order', '{YYMMDD}-{seq:6}{luhn}', reset => 'day',
         scramble => true);
         CREATE TABLE orders (no text PRIMARY KEY)",
        "INSERT INTO orders VALUES (next_business_id('order', on_date => '2026-05-05'))",
    );
    s.gives(
        "count(DISTINCT counter), max(counter) <= 200, max(no) > '260505-5', min(no) < '260505-5'
         FROM orders, segid.parse('order', no)",
        "160|t|t|t",
    );
}

#[test]
fn range_partitions_by_snowflake() {
    let mut s = after_concurrent(
        "CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowflake_id()) PARTITION BY RANGE (id);
         CREATE TABLE earlier PARTITION OF events FOR VALUES
           FROM (0) TO (segid.snowflake_min('2020-01-01'));
         CREATE TABLE later PARTITION OF events FOR VALUES
           FROM (segid.snowflake_min('2020-01-01')) TO (MAXVALUE);
         INSERT INTO events VALUES (1050118621198921728)",
        "INSERT INTO events DEFAULT VALUES",
    );
    s.gives(
        "tableoid::regclass::text, count(*) FROM events GROUP BY 1 ORDER BY 1",
        "earlier|1\nlater|160",
    );
    let plan = s.text("EXPLAIN SELECT FROM events WHERE id >= segid.snowflake_min('2021-01-01')");
    assert!(plan.contains("later") && !plan.contains("earlier"), "{plan}");
}

#[test]
fn a_live_table_moves_off_bigserial() {
    let db = Database::new();
    let mut s = db.connect();
    s.run("CREATE TABLE tickets (id bigserial PRIMARY KEY)");
    while_live(
        &db,
        "INSERT INTO tickets DEFAULT VALUES",
        "BEGIN;
         SELECT segid.create_generator('ticket', '{seq}');
         ALTER TABLE tickets ALTER id SET DEFAULT segid.next_id('ticket');
         SELECT segid.advance('ticket', last_value) FROM tickets_id_seq;
         DROP SEQUENCE tickets_id_seq;
         COMMIT",
    );
    s.gives("count(*) >= 400, count(*) = max(id) FROM tickets", "t|t");
}

#[test]
fn a_live_table_moves_off_a_leaf_table_whose_ranges_include_their_lower_end() {
    let db = Database::new();
    let mut s = db.connect();
    s.run(
        "CREATE TABLE leaf_alloc (biz_tag text PRIMARY KEY, max_id bigint, step int);
         INSERT INTO leaf_alloc VALUES ('parcel', 1, 10);
         CREATE TABLE parcels (id bigint PRIMARY KEY)",
    );
    // A client uses a whole range from Leaf, or segid once Leaf has none to give.
    while_live(
        &db,
        "DO $$ BEGIN
           WITH won AS (UPDATE leaf_alloc SET max_id = max_id + step RETURNING *)
           INSERT INTO parcels SELECT generate_series(max_id - step, max_id - 1) FROM won;
           IF NOT FOUND THEN INSERT INTO parcels VALUES (segid.next_id('parcel')); END IF;
         END $$",
        "BEGIN;
         SELECT segid.create_generator('parcel', '{seq}');
         WITH leaf AS (DELETE FROM leaf_alloc WHERE biz_tag = 'parcel' RETURNING max_id)
         SELECT segid.advance('parcel', max_id - 1) FROM leaf;
         COMMIT",
    );
    s.gives("count(*) >= 700, count(*) = max(id) FROM parcels", "t|t");
}
