//! The library checks each function's declaration, since the catalog may be of another version.

use segid_tests::Session;

use crate::checks::{Checks, session};

/// Declares the library's function `symbol` once more, as `f`.
fn declare(s: &mut Session, symbol: &str, signature: &str) {
    s.run(&format!(
        "DROP FUNCTION IF EXISTS f;
         CREATE FUNCTION f{signature} LANGUAGE c AS '$libdir/segid', 'segid_{symbol}'"
    ));
}

#[test]
fn a_declaration_of_other_types_or_names_is_refused() {
    let mut s = session();
    s.define("'n', '{seq}'");
    for (symbol, signature, call) in [
        ("next_id", "(name bigint) RETURNS bigint", "f(7)"),
        ("next_id", "(name text) RETURNS text", "f('n')"),
        ("next_id", "(name text) RETURNS SETOF bigint", "f('n')"),
        ("next_id", "(name text, scope date) RETURNS bigint", "f('n', '2024-01-01')"),
        ("next_id", "(text, text, date, text) RETURNS bigint", "f('n', NULL, NULL, NULL)"),
        ("is_valid", "(id text, name text) RETURNS boolean", "f('1', 'n')"),
        ("assign", "() RETURNS text", "f()"),
        ("reserve", "(text, bigint) RETURNS bigint", "f('n', 1)"),
        ("reserve", "(text, bigint) RETURNS record", "* FROM f('n', 1) AS (a text, b text)"),
        ("reserve", "(text, bigint, OUT first bigint, OUT last text)", "f('n', 1)"),
        ("reserve", "(text, bigint, OUT last bigint, OUT first bigint)", "f('n', 1)"),
        ("reserve", "(text, bigint, OUT bigint, OUT bigint, OUT bigint)", "f('n', 1)"),
        ("read_status", "() RETURNS TABLE (name text, scope bigint)", "f()"),
        ("read_status", "(OUT name text, OUT scope text)", "f()"),
    ] {
        declare(&mut s, symbol, signature);
        // The second call shows that a refusal is not remembered as a pass.
        s.refuses(call, "55000", "public.f(");
        s.refuses(call, "55000", "public.f(");
    }
    s.gives("segid.next_id('n')", "1");
}

#[test]
fn the_refusal_says_what_the_library_expects() {
    let mut s = session();
    declare(&mut s, "reserve", "() RETURNS text");
    let hint = s.refuses("f()", "55000", "public.f()").hint;
    let expected = "(name text, count bigint, scope text or bigint or uuid) \
                    RETURNS (first bigint, last bigint)";
    assert!(hint.contains(expected), "{hint}");
}

#[test]
fn a_function_that_is_pointed_at_another_symbol_is_checked_again() {
    let mut s = session();
    s.define("'n', '{seq}'");
    declare(&mut s, "next_id", "(text) RETURNS bigint");
    s.gives("f('n')", "1");
    s.run(
        "CREATE OR REPLACE FUNCTION f(text) RETURNS bigint
         LANGUAGE c AS '$libdir/segid', 'segid_snowflake_min'",
    );
    s.refuses("f('n')", "55000", "public.f(");
}
