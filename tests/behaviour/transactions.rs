//! Draws stand outside the caller's transaction; management stands inside it.

use segid_tests::{Cluster, Database, Session, assert_no_duplicates};

use crate::checks::{Checks, assert_rising, session};

const PLAIN: &str = "'n', '{seq:9}', step => 4";
const DRAWS: [&str; 4] = [
    "next_business_id('n')",
    "next_business_id('BL')",
    "snowflake_id()::text",
    "segid.uuidv7()::text",
];

#[test]
fn no_id_comes_back_after_a_rollback_or_a_rollback_to_a_savepoint() {
    let mut s = session();
    s.define(PLAIN);
    for call in DRAWS {
        let mut ids: Vec<String> = vec![];
        for step in ["BEGIN", "SAVEPOINT a", "ROLLBACK TO a", "ROLLBACK", "BEGIN", "ROLLBACK"] {
            s.run(step);
            ids.extend(s.draw(call, 50));
        }
        assert_rising(&ids);
    }
}

#[test]
fn no_uncommitted_id_comes_back_after_a_crash() {
    let cluster = Cluster::new();
    let db = cluster.create_database();
    let draw_all = |s: &mut Session| DRAWS.map(|call| s.draw::<String>(call, 1000));
    let mut s = db.connect();
    s.define(PLAIN);
    s.run("BEGIN");
    let before = draw_all(&mut s);
    cluster.crash();
    cluster.start();
    for (before, after) in before.into_iter().zip(draw_all(&mut db.connect())) {
        assert_rising(&[before, after].concat());
    }
}

#[test]
fn an_open_transaction_holds_up_nobody_and_meets_no_serialization_failure() {
    let db = Database::new();
    let (mut open, mut other) = (db.connect(), db.connect_with("-c statement_timeout=60s"));
    open.define(PLAIN);
    for level in ["SERIALIZABLE", "REPEATABLE READ", "READ COMMITTED"] {
        open.run(&format!("BEGIN ISOLATION LEVEL {level}"));
        for call in DRAWS {
            let mut ids: Vec<String> = open.draw(call, 10);
            ids.extend(other.draw(call, 11_000));
            ids.extend(open.draw(call, 11_000));
            assert_rising(&ids);
        }
        open.run("COMMIT");
    }
}

#[test]
fn an_old_snapshot_draws_from_a_generator_that_was_created_since() {
    let db = Database::new();
    let mut old = db.connect();
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM pg_class");
    db.connect().define("'late', 'L{seq}'");
    old.gives("next_business_id('late')", "L1");
}

#[test]
fn a_procedure_that_commits_and_rolls_back_in_a_loop_repeats_nothing() {
    let mut s = session();
    s.define(PLAIN);
    s.run(
        "CREATE PROCEDURE work(INOUT ids text[] DEFAULT '{}') LANGUAGE plpgsql AS $$
         BEGIN
           FOR i IN 1..300 LOOP
             ids := ids || ARRAY[next_business_id('n'), next_business_id('BL'),
               snowflake_id()::text];
             IF i % 3 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
           END LOOP;
         END $$",
    );
    let ids: Vec<String> = s.one("CALL work()");
    assert_eq!(ids.len(), 900);
    assert_no_duplicates(ids);
}

#[test]
fn draws_are_refused_in_a_read_only_transaction_and_on_a_standby() {
    let primary = Cluster::new();
    let db = primary.create_database();
    let mut s = db.connect();
    s.define("'n', '{seq}', cache => 100");
    s.define("'g', '{seq}', gapless => true");
    let others = [
        "segid.next_id('n')",
        "segid.reserve('n', 5)",
        "next_business_id('g')",
        "snowflake_id('js')",
    ];
    let calls = [DRAWS, others].concat();
    s.run(&format!("SELECT {}", calls.join(", ")));

    let standby = primary.standby();
    s.run("SET default_transaction_read_only = on");
    for s in [&mut s, &mut standby.database(db.name()).connect()] {
        for call in &calls {
            s.refuses(call, "25006", "");
        }
        s.refuses("next_business_id('NEW')", "25006", "");
        s.refuses("segid.create_generator('other')", "25006", "");
        s.refuses("segid.advance('n', 1000000)", "25006", "");
        s.gives("counter, segid.is_valid('n', '7') FROM segid.parse('n', '7')", "7|t");
        s.gives("node FROM segid.snowflake_parts(1050118621198921728)", "347");
    }
}

#[test]
fn a_new_generator_works_at_once_for_its_creator_and_goes_with_a_rollback() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.run("BEGIN");
    s.define("'n', 'A{seq}'");
    s.gives("next_business_id('n')", "A1");
    other.refuses("next_business_id('n')", "42704", "n");
    s.run("ROLLBACK");
    s.refuses("next_business_id('n')", "42704", "n");

    s.run("BEGIN");
    s.define("'m', 'B{seq}'");
    s.gives("next_business_id('m')", "B1");
    s.run("COMMIT");
    other.gives("next_business_id('m')", "B2");
}

#[test]
fn an_alteration_or_a_drop_holds_at_once_and_is_undone_by_a_rollback() {
    let mut s = session();
    s.define("'n', 'A{seq:4}'");
    let mut ids: Vec<String> = s.draw("next_business_id('n')", 3);

    s.run("BEGIN; SELECT segid.alter_generator('n', 'B{seq:4}')");
    s.gives("left(next_business_id('n'), 1)", "B");
    s.run("ROLLBACK");
    ids.extend(s.draw("next_business_id('n')", 3));

    for drop in ["drop_generator", "drop_counter"] {
        s.run(&format!("BEGIN; SELECT segid.{drop}('n')"));
        s.gives("count(*) FROM segid.segments", "0");
        s.run("ROLLBACK");
        ids.extend(s.draw("next_business_id('n')", 3));
    }
    assert!(ids.iter().all(|id| id.starts_with('A')), "{ids:?}");
    assert_rising(&ids);
}

#[test]
fn an_advance_holds_at_once_and_is_undone_by_a_rollback() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.gives("segid.next_id('n')", "1");
    s.run("BEGIN; SELECT segid.advance('n', 1000000); ROLLBACK");
    s.gives("segid.next_id('n') BETWEEN 2 AND 1000", "t");

    s.run("BEGIN; SELECT segid.advance('n', 1000000)");
    s.gives("segid.next_id('n')", "1000001");
    s.run("COMMIT");
    s.gives("segid.next_id('n') > 1000001", "t");
}
