//! A counter per tenant or branch.

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, session};

#[test]
fn each_scope_gets_a_counter_on_first_use() {
    let mut s = session();
    s.define("'shown', '{scope}-{seq}'");
    s.define("'hidden', '{seq}', scoped => true");
    let scopes = "FROM unnest(ARRAY['a', 'b', 'a', 'A', ' a ']) scope";
    s.gives(&format!("next_business_id('shown', scope) {scopes}"), "a-1\nb-1\na-2\nA-1\na-3");
    s.gives(&format!("segid.next_id('hidden', scope) {scopes}"), "1\n1\n2\n1\n3");
}

#[test]
fn integer_and_uuid_scopes_share_the_counter_of_their_text() {
    let mut s = session();
    s.define("'n', '{scope}:{seq}'");
    let uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    for (scope, id) in [
        ("42", "42:1"),
        ("42::smallint", "42:2"),
        ("42::bigint", "42:3"),
        ("'42'", "42:4"),
        ("'42'::varchar", "42:5"),
        ("'-9223372036854775808'::bigint", "-9223372036854775808:1"),
        (&format!("upper('{uuid}')::uuid"), &format!("{uuid}:1")),
        (&format!("'{uuid}'"), &format!("{uuid}:2")),
    ] {
        s.gives(&format!("next_business_id('n', {scope})"), id);
    }
    s.gives("next_business_id('n', 42, '2024-01-01')", "42:6");
}

#[test]
fn a_missing_or_unexpected_scope_is_an_error() {
    let mut s = session();
    s.define("'scoped', '{scope}-{seq}'");
    s.define("'plain', '{seq}'");
    for scope in ["NULL", "''", "' '", "NULL::bigint", "NULL::uuid"] {
        s.refuses(&format!("next_business_id('scoped', {scope})"), "22004", "scoped");
    }
    for scope in ["'77'", "77"] {
        s.refuses(&format!("next_business_id('plain', {scope})"), "22023", "77");
    }
    s.gives("count(*) FROM segid.segments", "0");
}

#[test]
fn a_scope_may_have_128_bytes_and_every_one_counts() {
    let mut s = session();
    s.define("'n', '{seq}', scoped => true");
    s.gives(
        "next_business_id('n', repeat('x', 127) || i % 2) FROM generate_series(1, 3) i",
        "1\n1\n2",
    );
    s.refuses("next_business_id('n', repeat('é', 64) || 'x')", "22001", "ééé");
}

#[test]
fn names_and_scopes_may_hold_quotes_braces_and_any_script() {
    let mut s = session();
    s.run("CREATE TABLE t (id text)");
    for text in
        ["O'Brien", "\"x\"", "{seq}", "}{", r"a\b%s", "'; DROP TABLE t; --", "$1", "東京", "🧾"]
    {
        let quoted = format!("$q${text}$q$");
        s.define(&format!("{quoted}, '{{name}}<{{scope}}>{{seq}}'"));
        s.run(&format!("INSERT INTO t VALUES (next_business_id({quoted}, {quoted}))"));
        s.gives("id FROM t", &format!("{text}<{text}>1"));
        s.gives(&format!("scope FROM t, segid.parse({quoted}, id)"), text);
        s.gives(&format!("* FROM segid.adopt({quoted}, 't', 'id')"), "1|0");
        s.gives(&format!("scope FROM segid.segments WHERE name = {quoted}"), text);
        s.gives(
            &format!("segid.drop_counter({quoted}, {quoted}), segid.drop_generator({quoted})"),
            "t|t",
        );
        s.run("DELETE FROM t");
    }
}

#[test]
fn clients_that_race_through_new_scopes_repeat_nothing() {
    let db = Database::new();
    db.connect().define("'n', '{scope}-{seq}', step => 2");
    let ids = db.concurrently(8, |_, s| s.draw::<String>("next_business_id('n', i % 100)", 1000));
    assert_no_duplicates(ids.concat());
}
