//! `{check:SCHEME}` and `{check_from}`. `tests/shipping/stdnum.rs` judges many more IDs.

use crate::checks::{Checks, session};

/// A format, a counter, and the published code that they make.
const EXAMPLES: [(&str, i64, &str); 19] = [
    ("{seq:4}{check:luhn}", 7894, "78949"),
    ("4006381{seq:5}{check:gs1}", 33393, "4006381333931"),
    ("{seq:4}{check:mod97}", 5367, "536702"),
    ("RF{check:rf}{seq}", 1_000_071, "RF741000071"),
    ("GB{check:iban}WEST123456{seq:8}", 98_765_432, "GB82WEST12345698765432"),
    ("+++{seq:###/####/###}{check:ogm}+++", 120_330_001, "+++012/0330/00146+++"),
    ("2100000000{seq:16}{check:qrr}", 313_947_143_000_901, "210000000003139471430009017"),
    ("{seq:6}{check:viite}", 123_456, "1234561"),
    ("CSQU{seq:6}{check:iso6346}", 305_438, "CSQU3054383"),
    ("RR{seq:8}{check:s10}GB", 47_312_482, "RR473124829GB"),
    ("{seq:7}{check:mod7}", 1_234_567, "12345675"),
    ("US{seq:9}{check:isin}", 37_833_100, "US0378331005"),
    ("5493{seq:3}KJTIIGC8Y1R{check:mod97_10}", 1, "5493001KJTIIGC8Y1R12"),
    ("{seq:3}{check:verhoeff}", 236, "2363"),
    ("{seq:3}{check:damm}", 572, "5724"),
    ("{seq:15}{check:mod11_2}", 21_694_233, "000000021694233X"),
    ("{seq:5}{check:mod11_10}", 79462, "794623"),
    ("A12425GABC{seq:7}{check:mod37_36}", 1_234_002, "A12425GABC1234002M"),
    ("(01){check_from}04006381{seq:5}{gs1}", 33393, "(01)04006381333931"),
];

#[test]
fn each_scheme_gives_its_published_example_and_reads_it_back() {
    let mut s = session();
    for (n, (format, start, id)) in EXAMPLES.into_iter().enumerate() {
        assert_eq!(s.define(&format!("'n{n}', '{format}', start => {start}")), id);
        s.gives(&format!("next_business_id('n{n}')"), id);
        s.gives(&format!("counter FROM segid.parse('n{n}', lower('{id}'))"), &start.to_string());
        let last = id.rfind(|c: char| c.is_ascii_digit()).unwrap();
        let mistyped =
            format!("{}{}{}", &id[..last], (id.as_bytes()[last] - 47) % 10, &id[last + 1..]);
        s.gives(&format!("segid.is_valid('n{n}', '{mistyped}')"), "f");
    }
}

/// python-stdnum lacks these schemes, so their definitions are written out in SQL.
#[test]
fn viite_s10_and_mod7_follow_their_definitions() {
    let mut s = session();
    let sum = |weights: &str| {
        format!(
            "(SELECT sum(weight * substr(id, place::int, 1)::int)
              FROM unnest('{{{weights}}}'::int[]) WITH ORDINALITY w (weight, place))"
        )
    };
    let (viite, s10) = (sum("3,7,1,3,7,1,3,7"), sum("8,6,4,2,3,5,9,7"));
    for (name, format, check) in [
        ("viite", "{seq:8}{check:viite}", format!("(10 - {viite} % 10) % 10")),
        ("mod7", "{seq:7}{check:mod7}", "left(id, 7)::int % 7".into()),
        (
            "s10",
            "RR{seq:8}{check:s10}GB",
            format!("CASE {s10} % 11 WHEN 0 THEN 5 WHEN 1 THEN 0 ELSE 11 - {s10} % 11 END"),
        ),
    ] {
        s.define(&format!("'{name}', '{format}', scramble => true"));
        s.gives(
            &format!(
                "count(*) FROM (SELECT btrim(next_business_id('{name}'), 'RGB') AS id
                                FROM generate_series(1, 3000)) ids
                 WHERE right(id, 1)::int = {check}"
            ),
            "3000",
        );
    }
}

#[test]
fn a_format_that_gives_no_valid_code_is_refused_when_it_is_defined() {
    let mut s = session();
    for format in [
        "{check:rf}{seq:5}",
        "RF{check:rf}-{seq:5}",
        "RF{check:rf}ABCD{seq:18}",
        "GB{check:iban}WEST{seq:13}",
        "{seq:9}{check:ogm}",
        "{seq:18}{check:qrr}",
        "{seq:2}{check:viite}",
        "CSQA{seq:6}{check:iso6346}",
        "RR{seq:8}{check:s10}",
        "{seq:8}{check:mod7}",
        "{seq:11}{check:isin}",
        "A{seq:3}{check:damm}",
        "{seq:@##}{check:verhoeff}",
        "{MON}{seq:3}{check:mod11_2}",
        "{seq:3}{check:nope}",
        "{seq:3}{damm}",
        "{seq:3}{check_from}",
        "RF{check:rf}{seq:3}{luhn}",
    ] {
        s.refuses(&format!("segid.create_generator('n', '{format}')"), "22023", format);
    }
    assert_eq!(s.define("'n', 'A{check_from}{seq:3}{check:damm}', start => 572"), "A5724");
}

#[test]
fn a_counter_or_a_scope_that_leaves_the_scheme_is_an_error_and_no_wrong_code() {
    let mut s = session();
    s.define("'awb', '{seq:7}{check:mod7}', start => 9999999, overflow => 'widen'");
    s.gives("next_business_id('awb')", "99999992");
    s.refuses("next_business_id('awb')", "22023", "mod7");
    s.define("'box', '{scope}{seq:6}{check:iso6346}', start => 305438");
    s.gives("next_business_id('box', 'CSQU')", "CSQU3054383");
    for scope in ["CSQ", "CSQA", "csqu", "CS-QU"] {
        s.refuses(&format!("next_business_id('box', '{scope}')"), "22023", scope);
    }
}

#[test]
fn check_characters_stay_right_while_the_counter_widens() {
    let mut s = session();
    s.define("'n', 'RF{check:rf}{seq}'");
    s.gives(
        "count(*) FROM (SELECT next_business_id('n') AS id FROM generate_series(1, 1200)) ids
         WHERE (substr(id, 5) || '2715' || substr(id, 3, 2))::numeric % 97 = 1",
        "1200",
    );
}

#[test]
fn printed_references_are_read_adopted_and_audited() {
    let mut s = session();
    s.define("'iban', 'GB{check:iban}WEST123456{seq:8}'");
    s.gives("counter FROM segid.parse('iban', 'gb82 west 1234 5698 7654 32')", "98765432");
    s.define("'n', 'RF{check:rf}{seq}', start => 1000070, gapless => true");
    s.run("CREATE TABLE t (no text); INSERT INTO t VALUES ('rf74 1000 071'), ('RF751000099')");
    s.gives("adopted, skipped FROM segid.attach('n', 't', 'no')", "1|1");
    assert_eq!(s.text("INSERT INTO t DEFAULT VALUES RETURNING no"), "RF471000072");
    s.gives("string_agg(finding, ' ' ORDER BY finding) FROM segid.audit('n')", "foreign skipped");
}
