//! `next_id` and `reserve`.

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, assert_rising, session};

#[test]
fn next_id_is_the_same_id_as_a_bigint() {
    let mut s = session();
    for (n, (definition, first, second)) in [
        ("'{seq}'", "1", "2"),
        ("'{seq:3}', start => 998", "998", "999"),
        ("'7{seq:3}'", "7001", "7002"),
        ("'{YYYYMMDD}{seq:4}', reset => 'day'", "202402290001", "202402290002"),
        ("'78{seq:2}{luhn}', start => 94", "78949", "78956"),
    ]
    .into_iter()
    .enumerate()
    {
        s.define(&format!("'n{n}', {definition}"));
        s.gives(&format!("segid.next_id('n{n}', on_date => '2024-02-29')"), first);
        s.gives(&format!("next_business_id('n{n}', on_date => '2024-02-29')"), second);
    }
    s.define("'stamped', '{YYYYMMDDHH24MISS}{seq:5}'");
    s.gives("length(id::text), id % 100000 FROM segid.next_id('stamped') id", "19|1");
}

#[test]
fn next_id_refuses_letters_leading_zeros_and_what_does_not_fit() {
    let mut s = session();
    for format in
        ["A{seq}", "{YYYY}-{seq}", "{seq:3}", "0{seq}", "{seq:@#}", "{YYYYMMDDHH24MISS}{seq:6}"]
    {
        s.define(&format!("'{format}', '{format}'"));
        s.refuses(&format!("segid.next_id('{format}')"), "22023", format);
    }
    s.define("'scoped', '{scope}{seq:3}', overflow => 'error'");
    s.gives("segid.next_id('scoped', '12')", "12001");
    for scope in ["012", "x", "-1"] {
        s.refuses(&format!("segid.next_id('scoped', '{scope}')"), "22023", "{scope}");
    }
}

#[test]
fn a_format_that_can_start_with_a_zero_fails_only_for_an_id_that_does() {
    let mut s = session();
    s.define("'n', '{YY}{seq:3}', reset => 'year', gapless => true");
    s.gives("segid.next_id('n', on_date => '2023-05-01')", "23001");
    s.refuses("segid.next_id('n', on_date => '2009-05-01')", "22023", "09001");
    s.gives("next_business_id('n', on_date => '2009-05-01')", "09001");
}

#[test]
fn an_id_that_outgrows_a_bigint_is_an_error() {
    let mut s = session();
    s.define("'n', '922337203685477580{seq}', start => 7");
    s.gives("segid.next_id('n')", &i64::MAX.to_string());
    s.refuses("segid.next_id('n')", "22003", "9223372036854775808");
}

#[test]
fn reserve_gives_consecutive_values_that_no_draw_gives() {
    let db = Database::new();
    let mut s = db.connect();
    s.define("'n', '{seq}', scoped => true");
    s.gives("first, last FROM segid.reserve('n', 10000000, 'big')", "1|10000000");
    s.gives("segid.next_id('n', 'big')", "10000001");
    let ids = db.concurrently(6, |client, s| {
        let mut rng = fastrand::Rng::with_seed(client as u64);
        let mut ids: Vec<i64> = vec![];
        for _ in 0..40 {
            let count = 1 << rng.u32(..12);
            let range: Vec<i64> = s.column(&format!(
                "SELECT generate_series(first, last) FROM segid.reserve('n', {count}, 'a')"
            ));
            assert_eq!(range.len(), count);
            ids.extend(range);
            ids.extend(s.draw::<i64>("segid.next_id('n', 'a')", 5));
        }
        assert_rising(&ids);
        ids
    });
    assert_no_duplicates(ids.concat());
}

#[test]
fn reserve_draws_once_however_its_columns_are_taken() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.gives("(segid.reserve('n', 1000)).*", "1|1000");
    s.gives("segid.reserve('n', 10)", "(1001,1010)");
    s.gives("(segid.reserve('n', i)).* FROM generate_series(1, 2) i", "1011|1011\n1012|1013");
    s.run(
        "CREATE FUNCTION block() RETURNS text LANGUAGE plpgsql AS $$
         DECLARE
             whole record := segid.reserve('n', 2);
             first bigint := (segid.reserve('n', 2)).first;
         BEGIN RETURN whole.last || ' ' || first; END $$",
    );
    s.gives("block(), segid.next_id('n')", "1015 1016|1018");
}

#[test]
fn a_rollback_does_not_give_a_reserved_range_back() {
    let mut s = session();
    s.define("'n', '{seq}'");
    s.run("BEGIN; SELECT segid.reserve('n', 5000); ROLLBACK");
    s.gives("first > 5000, last = first FROM segid.reserve('n', 1)", "t|t");
}

#[test]
fn reserve_refuses_a_count_out_of_range_or_past_the_counters_end() {
    let mut s = session();
    s.define("'n', '{seq}'");
    for count in ["0", "-1", "10000001"] {
        s.refuses(&format!("segid.reserve('n', {count})"), "22023", count);
    }
    s.refuses("segid.reserve('n', NULL)", "22004", "count");
    s.define(&format!("'late', '{{seq}}', start => {}", i64::MAX - 5));
    s.refuses("segid.reserve('late', 7)", "2200H", "late");
}

#[test]
fn reserve_takes_exactly_what_is_left_but_not_one_more() {
    let mut s = session();
    s.define("'n', '{seq:4}', start => 1000, overflow => 'error'");
    s.gives("segid.next_id('n')", "1000");
    s.refuses("segid.reserve('n', 9000)", "2200H", "9000");
    s.gives("first, last FROM segid.reserve('n', 8999)", "1001|9999");
}

#[test]
fn reserve_refuses_all_but_a_plain_counter() {
    let mut s = session();
    s.define("'prefixed', 'A{seq}'");
    s.define("'scrambled', '{seq:4}', scramble => true");
    s.define("'gapless', '{seq}', gapless => true");
    s.define("'cycling'");
    for name in ["prefixed", "scrambled", "gapless", "cycling"] {
        s.refuses(&format!("segid.reserve('{name}', 5)"), "55000", name);
    }
}
