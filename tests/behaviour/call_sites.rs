//! A call site remembers its generator. It must notice when that is no longer the right one.

use std::collections::HashMap;

use segid_tests::{Database, Session};

use crate::checks::{Checks, session};

/// PL/pgSQL keeps the state of a simple expression for the length of a transaction.
fn create_wrapper(s: &mut Session) {
    s.run(
        "CREATE FUNCTION wrapped() RETURNS text LANGUAGE plpgsql
         AS $$ BEGIN RETURN next_business_id('n'); END $$",
    );
}

#[test]
fn name_scope_and_date_may_change_from_row_to_row() {
    let mut s = session();
    let names = ["a", "ab", "b"];
    for (name, options) in names.into_iter().zip(["step => 1", "step => 50", "gapless => true"]) {
        s.define(&format!(
            "'{name}', '{{name}} {{scope}} {{YYYYMMDD}} {{seq}}', reset => 'month', {options}"
        ));
    }
    let mut rng = fastrand::Rng::with_seed(2);
    let mut counters = HashMap::new();
    let (mut rows, mut expected) = (vec![], vec![]);
    let (mut name, mut scope, mut day) = ("a", "1", "20240131");
    for _ in 0..2000 {
        match rng.u8(..4) {
            0 => name = rng.choice(names).unwrap(),
            1 => scope = rng.choice(["1", "11", "2"]).unwrap(),
            2 => day = rng.choice(["20240130", "20240131", "20240201"]).unwrap(),
            _ => {}
        }
        let counter = counters.entry((name, scope, &day[..6])).or_insert(0);
        *counter += 1;
        rows.push(format!("('{name}', '{scope}', date '{day}')"));
        expected.push(format!("{name} {scope} {day} {counter}"));
    }
    let query =
        format!("SELECT next_business_id(n, s, d) FROM (VALUES {}) v (n, s, d)", rows.join(","));
    assert_eq!(s.column::<String>(&query), expected);
}

#[test]
fn arguments_may_turn_null_from_row_to_row() {
    let mut s = session();
    s.define("'plain', '{YYYY}-{seq}', reset => 'year'");
    s.define("'scoped', '{scope}-{seq}'");
    s.gives(
        "right(id, 2), id LIKE '2001-%'
         FROM (VALUES ('plain', NULL, date '2001-01-01'), ('plain', NULL, NULL), ('scoped',
           7, NULL),
                      ('scoped', 0, NULL), ('plain', NULL, '2001-01-01')) v (n, s, d),
              next_business_id(n, s, d) id",
        "-1|t\n-1|f\n-1|f\n-1|f\n-2|t",
    );
    s.refuses("next_business_id('scoped', s) FROM (VALUES (0), (NULL)) v (s)", "22004", "scoped");
    s.refuses("next_business_id(n) FROM (VALUES ('plain'), (NULL)) v (n)", "22004", "name");
}

#[test]
fn a_variable_may_change_between_the_turns_of_a_loop() {
    let mut s = session();
    s.define("'a', 'A{scope}-{seq}'");
    s.define("'b', 'B{scope}-{seq}'");
    s.run(
        "CREATE FUNCTION ids() RETURNS SETOF text LANGUAGE plpgsql AS $$
         DECLARE name text; BEGIN
           FOR i IN 0..4 LOOP
             name := chr(97 + i % 2);
             RETURN NEXT next_business_id(name, i / 3);
           END LOOP;
         END $$",
    );
    s.gives("ids()", "A0-1\nB0-1\nA0-2\nB1-1\nA1-1");
}

#[test]
fn the_layout_may_change_from_row_to_row() {
    session().gives(
        "DISTINCT abs(extract(epoch FROM segid.snowflake_time(snowflake_id(l), l) - now())) < 600
         FROM generate_series(1, 100) i,
              LATERAL (SELECT (ARRAY['js', 'twitter', 'sonyflake',
                'twitter@2015-01-01'])[1 + i % 4]) v (l)",
        "t",
    );
}

#[test]
fn stored_arguments_may_be_compressed_or_short() {
    let mut s = session();
    s.define("'n', '{scope}-{seq}'");
    s.run(
        "CREATE TABLE t AS SELECT 'n' || repeat(' ', pad) AS name, repeat(' ', pad)
         || 'x' AS scope FROM unnest('{0,200,90000}'::int[]) pad",
    );
    s.gives("next_business_id(name, scope) FROM t", "x-1\nx-2\nx-3");
}

#[test]
fn a_function_follows_an_alteration_and_a_drop_in_its_own_transaction() {
    let mut s = session();
    create_wrapper(&mut s);
    s.define("'n', 'A{seq}'");
    s.run("BEGIN");
    s.gives("wrapped()", "A1");
    s.run("SAVEPOINT a; SELECT segid.alter_generator('n', 'B{seq}')");
    s.gives("left(wrapped(), 1)", "B");
    s.run("ROLLBACK TO a");
    s.gives("left(wrapped(), 1)", "A");
    s.run("SELECT segid.drop_generator('n'); SAVEPOINT b");
    s.refuses("wrapped()", "42704", "n");
    s.run("ROLLBACK TO b");
    s.define("'n', 'C{seq}'");
    s.gives("wrapped()", "C1");
    s.run("COMMIT");
    s.gives("left(wrapped(), 1), wrapped() <> 'C1'", "C|t");
}

#[test]
fn functions_and_prepared_statements_follow_another_backends_changes() {
    let db = Database::new();
    let (mut s, mut admin) = (db.connect(), db.connect());
    create_wrapper(&mut s);
    s.run(
        "SET plan_cache_mode = force_generic_plan;
         PREPARE draw AS SELECT next_business_id('n'), wrapped()",
    );
    admin.define("'n', 'A{seq}'");
    assert_eq!(s.text("EXECUTE draw"), "A1|A2");
    admin.run("SELECT segid.alter_generator('n', 'B{seq}'), segid.advance('n', 500)");
    assert_eq!(s.text("EXECUTE draw"), "B501|B502");
    admin.run("SELECT segid.drop_generator('n')");
    assert_eq!(s.error("EXECUTE draw").code, "42704");
    admin.define("'n', 'C{seq}'");
    assert_eq!(s.text("EXECUTE draw"), "C1|C2");
}

#[test]
fn a_cursor_follows_a_change_between_two_fetches() {
    let db = Database::new();
    let (mut s, mut admin) = (db.connect(), db.connect());
    admin.define("'n', '{seq}'");
    s.run("BEGIN; DECLARE c CURSOR FOR SELECT segid.next_id('n') FROM generate_series(1, 9)");
    assert_eq!(s.text("FETCH c"), "1");
    admin.run("SELECT segid.advance('n', 500)");
    assert_eq!(s.text("FETCH c"), "501");
    s.run("SELECT segid.advance('n', 9000)");
    assert_eq!(s.text("FETCH c"), "9001");
}

#[test]
fn a_function_that_has_drawn_is_refused_once_its_transaction_turns_read_only() {
    let mut s = session();
    create_wrapper(&mut s);
    s.define("'n', '{seq}'");
    s.run("BEGIN; SELECT wrapped(); SET TRANSACTION READ ONLY");
    s.refuses("wrapped()", "25006", "");
}

#[test]
fn a_function_that_has_drawn_is_refused_once_its_caller_leaves_the_usage_role() {
    let db = Database::new();
    let mut s = db.connect();
    let role = format!("guest_{}", db.name());
    create_wrapper(&mut s);
    s.define("'n', '{seq}', usage_role => 'postgres'");
    s.run(&format!("BEGIN; CREATE ROLE {role}; SELECT wrapped(); SET ROLE {role}"));
    s.refuses("wrapped()", "42501", "n");
}

#[test]
fn an_aggregate_over_domains_passes_its_scope_and_its_date() {
    let mut s = session();
    s.define("'n', '{scope}-{YYYY}-{seq}'");
    s.run(
        "CREATE DOMAIN site AS text; CREATE DOMAIN day AS date;
         CREATE AGGREGATE draw(site, day) (sfunc = next_business_id, stype = text, initcond = 'n');
         CREATE AGGREGATE peek(site, day) (sfunc = segid.peek, stype = text, initcond = 'n')",
    );
    s.gives("draw('a', '2001-01-01')", "a-2001-1");
    s.gives("peek('a', '2002-01-01')", "a-2002-2");
}
