//! The trigger that numbers a row from its other columns.

use segid_tests::Session;

use crate::checks::{Checks, assert_clear, session};

fn attach(s: &mut Session, arguments: &str) {
    s.run(&format!(
        "CREATE OR REPLACE TRIGGER number BEFORE INSERT OR UPDATE ON t FOR EACH ROW
         EXECUTE FUNCTION segid.assign({arguments})"
    ));
}

#[test]
fn only_a_null_or_empty_column_is_filled() {
    let mut s = session();
    s.define("'n', 'A{seq}'");
    s.run("CREATE TABLE t (gone int, no text); ALTER TABLE t DROP gone");
    attach(&mut s, "no, n");
    assert_eq!(s.text("INSERT INTO t VALUES (NULL), ('mine'), ('') RETURNING no"), "A1\nmine\nA2");
    assert_eq!(s.text("UPDATE t SET no = nullif(no, 'mine') RETURNING no"), "A1\nA3\nA2");
}

#[test]
fn a_prefix_is_created_on_first_use() {
    let mut s = session();
    s.run("CREATE TABLE t (no text)");
    attach(&mut s, "no, 'BL'");
    assert_eq!(
        s.text("INSERT INTO t DEFAULT VALUES RETURNING left(no, 2), right(no, 6)"),
        "BL|000001"
    );
}

#[test]
fn the_column_keeps_the_rules_of_its_type() {
    let mut s = session();
    s.run("CREATE DOMAIN short AS text CHECK (length(VALUE) < 5)");
    for (kind, last, code) in [
        ("varchar(4)", 9999, "22001"),
        ("char(4)", 9999, "22001"),
        ("short", 9999, "23514"),
        ("smallint", i16::MAX.into(), "22003"),
        ("integer", i32::MAX.into(), "22003"),
        ("bigint", i64::MAX, "2200H"),
    ] {
        s.define(&format!("'{kind}', '{{seq}}', start => {last}"));
        s.run(&format!("CREATE TABLE t (no {kind})"));
        attach(&mut s, &format!("no, '{kind}'"));
        assert_eq!(s.text("INSERT INTO t DEFAULT VALUES RETURNING no"), last.to_string());
        assert_eq!(s.error("INSERT INTO t DEFAULT VALUES").code, code, "{kind}");
        s.run("DROP TABLE t");
    }
}

#[test]
fn an_integer_column_takes_only_ids_that_next_id_would_give() {
    let mut s = session();
    s.define("'n', '{seq:3}'");
    s.run("CREATE TABLE t (no bigint)");
    attach(&mut s, "no, n");
    assert_clear(&s.error("INSERT INTO t DEFAULT VALUES"), "22023", "{seq:3}");
}

#[test]
fn the_scope_comes_from_a_column_of_any_common_type() {
    let mut s = session();
    s.define("'n', '{scope}-{seq}'");
    let uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    s.run(&format!(
        r#"CREATE TABLE t ("No" text, a text, b int, c uuid, d char(5));
         INSERT INTO t VALUES ('', '7', 7, '{uuid}', '7')"#
    ));
    for (column, id) in [("a", "7-1"), ("b", "7-2"), ("c", &format!("{uuid}-1")), ("d", "7-3")] {
        attach(&mut s, &format!("'No', n, {column}"));
        assert_eq!(s.text(r#"UPDATE t SET "No" = NULL RETURNING "No""#), id);
    }
    assert_clear(&s.error("INSERT INTO t DEFAULT VALUES"), "22004", "n");
}

#[test]
fn a_timestamptz_is_dated_in_the_generators_zone_and_null_means_today() {
    let mut s = session();
    s.define("'n', '{YYYYMMDD}-{seq}', reset => 'day', time_zone => 'Asia/Bangkok'");
    s.run(
        "SET TimeZone = 'America/Lima';
         CREATE TABLE t (no text, d date, ts timestamp, tz timestamptz)",
    );
    let at = "'2024-01-31 23:48+00'";
    for (column, id) in [("d", "20240131-1"), ("ts", "20240131-2"), ("tz", "20240201-1")] {
        attach(&mut s, &format!("no, n, '', {column}"));
        assert_eq!(s.text(&format!("INSERT INTO t ({column}) VALUES ({at}) RETURNING no")), id);
        assert_clear(
            &s.error(&format!("INSERT INTO t ({column}) VALUES ('infinity')")),
            "22008",
            "infinity",
        );
    }
    assert_eq!(
        s.text("INSERT INTO t DEFAULT VALUES RETURNING abs(left(no, 8)::date - current_date) <= 1"),
        "t"
    );
}

#[test]
fn partitions_with_columns_in_another_order_are_numbered_alike() {
    let mut s = session();
    s.define("'n', '{scope}/{YYYY}/{seq}', reset => 'year'");
    s.run(
        "CREATE TABLE t (no text, tenant int, day date) PARTITION BY LIST (tenant);
         CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
         CREATE TABLE rest (day date, tenant int, no text);
         ALTER TABLE t ATTACH PARTITION rest DEFAULT",
    );
    attach(&mut s, "no, n, tenant, day");
    let insert =
        "INSERT INTO t SELECT NULL, i % 2, '2024-05-05' FROM generate_series(1, 4) i RETURNING no";
    assert_eq!(s.text(insert), "1/2024/1\n0/2024/1\n1/2024/2\n0/2024/2");
    assert_eq!(s.text("UPDATE t SET tenant = 5 WHERE no = '1/2024/1' RETURNING no"), "1/2024/1");
}

#[test]
fn a_draft_gets_its_number_when_it_is_posted() {
    let mut s = session();
    s.define("'n', 'INV-{seq}', gapless => true");
    s.run(
        "CREATE TABLE t (id int, posted bool DEFAULT false, no text);
         CREATE TRIGGER number BEFORE INSERT OR UPDATE ON t FOR EACH ROW WHEN (NEW.posted)
           EXECUTE FUNCTION segid.assign(no, n);
         INSERT INTO t VALUES (1), (2), (3);
         UPDATE t SET posted = true WHERE id = 3;
         UPDATE t SET posted = true WHERE id IN (1, 3)",
    );
    s.gives("id, no FROM t ORDER BY id", "1|INV-2\n2|\n3|INV-1");
}

#[test]
fn wrong_arguments_are_clear_errors() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.run("CREATE TABLE t (no text, flag bool)");
    for (arguments, code, value) in [
        ("", "39P01", "assign"),
        ("no", "39P01", "assign"),
        ("no, n, '', '', extra", "39P01", "assign"),
        ("nope, n", "42703", "nope"),
        ("ctid, n", "42703", "ctid"),
        ("no, n, nope", "42703", "nope"),
        ("no, n, '', nope", "42703", "nope"),
        ("flag, n", "42804", "flag"),
        ("no, n, '', flag", "42804", "flag"),
        ("no, unknown_name", "42704", "unknown_name"),
    ] {
        attach(&mut s, arguments);
        assert_clear(&s.error("INSERT INTO t (flag) VALUES (true)"), code, value);
    }
}

#[test]
fn any_other_kind_of_trigger_is_a_clear_error() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.run("CREATE TABLE t (no text); INSERT INTO t VALUES ('x')");
    for kind in
        ["AFTER INSERT ON t FOR EACH ROW", "BEFORE INSERT ON t", "BEFORE DELETE ON t FOR EACH ROW"]
    {
        let error = s.error(&format!(
            "CREATE TRIGGER number {kind} EXECUTE FUNCTION segid.assign(no, n);
             INSERT INTO t DEFAULT VALUES;
             DELETE FROM t"
        ));
        assert_clear(&error, "39P01", "assign");
    }
    s.refuses("segid.assign()", "39P01", "assign");
}

#[test]
fn a_column_that_would_be_misread_is_refused() {
    let mut s = session();
    s.define("'n', '{seq}', scoped => true");
    s.run("CREATE TABLE t (no text, day date, twice int GENERATED ALWAYS AS (2) STORED)");
    for (column, code) in [("day", "42804"), ("twice", "42P17")] {
        attach(&mut s, &format!("no, n, {column}"));
        assert_clear(&s.error("INSERT INTO t (day) VALUES ('2024-01-02')"), code, column);
    }
}

#[test]
fn an_error_of_the_columns_domain_arrives_whole() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.run(
        "CREATE FUNCTION refuse(text) RETURNS bool STRICT LANGUAGE plpgsql
           AS $$ BEGIN RAISE 'no' USING ERRCODE = 'U0001', CONSTRAINT = 'mine'; END $$;
         CREATE DOMAIN picky AS text CHECK (refuse(VALUE));
         CREATE TABLE t (no picky)",
    );
    attach(&mut s, "no, n");
    let error = s.client.batch_execute("INSERT INTO t DEFAULT VALUES").unwrap_err();
    let error = error.as_db_error().unwrap();
    assert_eq!((error.code().code(), error.constraint()), ("U0001", Some("mine")));
}
