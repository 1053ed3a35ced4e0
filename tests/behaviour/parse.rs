//! `parse` and `is_valid`.

use crate::checks::{Checks, session};

#[test]
fn parse_gives_back_what_an_id_shows_and_null_for_the_rest() {
    let mut s = session();
    s.define(
        "'all', '{scope}-{YYYYMMDDHH24MISSMS}-{node:2}-{seq:4}', time_zone => 'Asia/Kathmandu'",
    );
    s.gives(
        "scope, issued_at, node, counter FROM segid.parse('all', 'a-b-20240229120000123-07-0042')",
        "a-b|2024-02-29 06:15:00.123+00|7|42",
    );
    s.define("'yearly', '{FY}/{seq}', reset => 'fiscal_year', fiscal_start_month => 4");
    s.gives("* FROM segid.parse('yearly', '2023/5')", "|2023-04-01 00:00:00+00||5");
    s.define("'plain', '{seq}'");
    s.gives("num_nulls(scope, issued_at, node), counter FROM segid.parse('plain', '9')", "3|9");
}

#[test]
fn parse_undoes_a_scrambled_draw() {
    let mut s = session();
    s.define("'n', '{scope}-{YYMM}-{seq:5}{luhn}', reset => 'month', scramble => true");
    s.gives(
        "count(*) FROM generate_series(1, 300) i,
         segid.parse('n', next_business_id('n', i % 3, date '2024-02-01' + i % 20)) p
         WHERE p.scope = (i % 3)::text AND p.counter = (i + 2) / 3 AND p.issued_at = '2024-02-01'",
        "300",
    );
}

#[test]
fn outer_spaces_and_the_case_of_literals_are_forgiven() {
    let mut s = session();
    s.define("'n', 'Inv-É-{scope}-{seq:3}'");
    s.gives(r"scope, counter FROM segid.parse('n', E'  iNV-é-aB-012\t\n')", "aB|12");
    s.gives("segid.is_valid(' n ', ' INV-É-aB-012 ')", "t");
}

#[test]
fn what_typing_and_pasting_do_to_an_id_is_forgiven() {
    let mut s = session();
    s.define("'n', 'INV-{YYYY}-{seq:4}'");
    for id in [
        "INV—2026—0011",
        "INV\u{2011}2026\u{2212}0011",
        "INV-2026-0011\u{200b}",
        "\u{feff}INV-2026-00\u{ad}11\r\n",
        "\u{202a}INV-2026-0011\u{202c}\u{a0}",
        "ＩＮＶ－２０２６－００１１",
        "inv - 2026\u{202f}– 0011",
    ] {
        s.gives(
            &format!("segid.is_valid('n', '{id}'), counter FROM segid.parse('n', '{id}')"),
            "t|11",
        );
    }
    for id in
        ["INV-2026-0011¹", "INV-2026-00 11", "INV 2026 0011", "INV-2026-11", "INV-2026-0011-1"]
    {
        s.gives(&format!("segid.is_valid('n', '{id}')"), "f");
    }
}

#[test]
fn a_payment_reference_is_valid_as_it_is_printed() {
    let mut s = session();
    for (format, printed, mistyped) in [
        (
            "21000000000313947143{seq:6}{check:qrr}",
            "21 00000 00003 13947 14300 09017",
            "21 00000 00003 13947 14300 09018",
        ),
        ("{seq:6}{check:viite}", "12 34561", "12 34562"),
        (
            "+++{seq:###/####/###}{check:ogm}+++",
            "+++ 090 / 9337 / 554 93 +++",
            "+++ 090 / 9337 / 554 94 +++",
        ),
    ] {
        s.define(&format!("'{format}', '{format}'"));
        let check = |id| format!("segid.is_valid('{format}', '{id}')");
        s.gives(&format!("{}, {}", check(printed), check(mistyped)), "t|f");
    }
}

#[test]
fn a_pasted_scope_is_read_plainly_unless_it_exists_as_it_is_written() {
    let mut s = session();
    s.define("'n', 'PO-{scope}-{seq:3}', gapless => true");
    let pasted = "'n', 'PO–東京１–007'";
    s.gives(&format!("scope, counter FROM segid.parse({pasted})"), "東京1|7");
    s.run("SELECT next_business_id('n', '東京１')");
    s.refuses(&format!("segid.parse({pasted})"), "22P02", "could be");
    s.gives(
        &format!("segid.is_valid({pasted}), scope FROM segid.parse({pasted}, '東京１')"),
        "f|東京１",
    );
    s.gives("scope FROM segid.parse('n', 'PO-東京１-007')", "東京１");

    s.define("'m', '{scope}-{seq}'");
    s.gives("scope FROM segid.parse('m', '\u{feff}acme-7')", "acme");
}

#[test]
fn an_id_that_no_draw_could_give_is_invalid() {
    let mut s = session();
    s.define("'n', 'A{YYYYMMDD}-{seq:3}{luhn}'");
    let id: String = s.one("SELECT next_business_id('n', on_date => '2024-02-29')");
    s.gives(&format!("segid.is_valid('n', '{id}')"), "t");
    for index in 1..id.len() {
        let mut typo = id.clone().into_bytes();
        typo[index] = if typo[index] == b'1' { b'2' } else { b'1' };
        s.gives(&format!("segid.is_valid('n', '{}')", String::from_utf8(typo).unwrap()), "f");
    }
    s.define("'m', 'A{YYYYMMDD}-{seq:3}'");
    for id in [
        "",
        "A",
        "B20240229-001",
        "A20230229-001",
        "A20240229-01",
        "A20240229-0001",
        "A20240229-0 01",
        "A20240229-+01",
        "A20240229-99999999999999999999",
    ] {
        s.gives(&format!("segid.is_valid('m', '{id}')"), "f");
        s.refuses(&format!("segid.parse('m', '{id}')"), "22P02", id);
    }
}

#[test]
fn is_valid_can_stand_in_a_check_constraint() {
    let mut s = session();
    s.run("CREATE TABLE t (no text CHECK (segid.is_valid('n', no)))");
    s.define("'n', 'A{seq}'");
    s.run("INSERT INTO t VALUES ('A2'), (NULL)");
    assert_eq!(s.error("INSERT INTO t VALUES ('junk')").code, "23514");
}

#[test]
fn a_parallel_plan_may_check_ids_and_gets_a_clear_error_if_it_draws() {
    let db = segid_tests::Database::new();
    let mut s = db.connect();
    s.define("'n', '{seq}'");
    s.run(
        "CREATE DOMAIN number AS text CHECK (segid.is_valid('n', VALUE));
         CREATE TABLE t AS SELECT generate_series(1, 5000)::text AS no;
         CREATE FUNCTION mislabelled() RETURNS bigint PARALLEL SAFE LANGUAGE plpgsql
           AS 'BEGIN RETURN snowflake_id(); END'",
    );
    let mut s = db.connect_with(
        "-c parallel_setup_cost=0 -c parallel_tuple_cost=0 -c min_parallel_table_scan_size=0",
    );
    assert!(s.text("EXPLAIN SELECT count(no::number) FROM t").contains("Gather"));
    s.gives("count(no::number) FROM t", "5000");
    s.refuses("count(mislabelled()) FROM t", "25000", "parallel");
}
