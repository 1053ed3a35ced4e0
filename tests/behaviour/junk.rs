//! NULL and junk in every argument of every function that users may call.

use segid_tests::{Cluster, Error, Session};

use crate::checks::Checks;

const GENERATORS: [&str; 4] = [
    "'plain', '{seq}'",
    "'dated', '{scope}/{YYYYMMDD}/{seq:3}{luhn}', reset => 'week', scramble => true, cache => 5",
    "'gapless', '{FY}{seq:3}', reset => 'fiscal_year', gapless => true, scoped => true",
    "'cycling'",
];

/// Values that PostgreSQL accepts for the type, and that segid may not.
fn junk(kind: &str) -> Vec<&'static str> {
    let values: &[&str] = match kind {
        "text" | "name" => &[
            "''",
            "' '",
            "'{'",
            "'}{seq'",
            "'{seq:99999999999999999999}'",
            "''''",
            "'\"'",
            r"'\'",
            "'%s%n'",
            "'-1'",
            "'İß🧾'",
            r"E'\x01\n'",
            "'ctid'",
            "'twitter@9999999-01-01'",
            "'js@0001-01-01'",
            "'../../x'",
            "'UTC+99'",
            "'99999999999999999999'",
            "repeat('é', 50000)",
        ],
        "bigint" => {
            &["0", "-1", "1", "2147483648", "'9223372036854775807'", "'-9223372036854775808'"]
        }
        "boolean" => &["true", "false"],
        "date" => &[
            "'infinity'",
            "'-infinity'",
            "'4713-01-01 BC'",
            "'0001-01-01'",
            "'1001-01-01'",
            "'9998-12-31'",
            "'5874897-12-31'",
        ],
        "timestamp with time zone" => {
            &["'infinity'", "'-infinity'", "'4713-01-01 BC'", "'epoch'", "'294276-12-31'"]
        }
        "time without time zone" => &["'00:00'", "'24:00'", "'23:59:59.999999'", "'04:00'"],
        "uuid" => &["'00000000-0000-0000-0000-000000000000'"],
        "bytea" => &["''", r"'\x00'", r"'\x6100ff'"],
        "oid" => &["0", "4000000000", "'t'::regclass", "'text'::regtype", "'pg_class'::regclass"],
        "regclass" => {
            &["0", "4000000000", "'t_pkey'", "'a_view'", "'a_sequence'", "'a_type'", "'pg_class'"]
        }
        "name[]" | "text[]" => &["'{}'", "'{NULL}'", "'{\"\"}'", "'{{tenant},{tenant}}'", "'{no}'"],
        "\"any\"" => &["1", "ROW()"],
        _ => panic!("no junk is listed for the type {kind}"),
    };
    [values, &["NULL"]].concat()
}

/// A value that lets the call get as far as the argument under test.
fn sound(function: &str, argument: &str, kind: &str, generator: &str) -> String {
    let scoped = ["dated", "gapless"].contains(&generator);
    match (argument, kind) {
        ("name", _) if function.ends_with("create_generator") => "'new'",
        ("name", _) => return format!("'{generator}'"),
        ("scope", "uuid") if scoped => "gen_random_uuid()",
        ("scope", _) if scoped => "'7'",
        ("scope_col", _) if scoped => "'tenant'",
        ("scope_cols", _) if scoped => "'{tenant}'",
        ("reason", _) => "'why'",
        ("tbl", _) => "'t'::regclass",
        ("col", _) => "'no'",
        ("layout", _) => "'twitter'",
        ("at", _) => "now()",
        ("id", "uuid") => "gen_random_uuid()",
        ("prefix", _) => "'user'",
        ("count" | "past" | "id", _) => "'5'",
        _ => "NULL",
    }
    .into()
}

/// Every call of every function that has junk in one argument.
fn calls(s: &mut Session) -> Vec<String> {
    let functions = s.rows(
        "SELECT pronamespace::regnamespace || '.' || proname, proargnames[:pronargs],
                ARRAY(SELECT unnest(proargtypes)::regtype::text)
         FROM pg_proc p JOIN pg_depend d ON d.objid = p.oid AND d.deptype = 'e'
         WHERE pronargs > 0 AND pronamespace <> 'pg_catalog'::regnamespace
           AND has_function_privilege('public', p.oid, 'EXECUTE')",
    );
    let mut calls = vec![];
    for row in functions {
        let (function, names, kinds): (&str, Vec<&str>, Vec<&str>) =
            (row.get(0), row.get(1), row.get(2));
        for generator in ["plain", "dated", "gapless", "cycling"] {
            for (spoiled, kind) in kinds.iter().enumerate() {
                calls.extend(junk(kind).into_iter().map(|junk| {
                    let argument = |i: usize| {
                        let value = if i == spoiled {
                            junk.into()
                        } else {
                            sound(function, names[i], kinds[i], generator)
                        };
                        format!("({value})::{}", kinds[i])
                    };
                    format!(
                        "{function}({})",
                        (0..kinds.len()).map(argument).collect::<Vec<_>>().join(", ")
                    )
                }));
            }
        }
    }
    calls.sort();
    calls.dedup();
    calls
}

fn is_clear(error: &Error) -> bool {
    let text = error.to_string();
    !error.code.is_empty()
        && !error.code.starts_with("XX")
        && !error.hint.is_empty()
        && text.len() < 2000
        && !["panic", "unwrap", ".rs"].iter().any(|word| text.contains(word))
}

#[test]
fn every_argument_of_every_function_gives_a_result_or_a_clear_error() {
    // A cluster of its own, so that a crash fails this test alone.
    let mut s = Cluster::new().create_database().connect();
    for generator in GENERATORS {
        s.define(generator);
    }
    s.run(
        "CREATE TABLE t (no text PRIMARY KEY, tenant text);
         INSERT INTO t VALUES ('5', '7'), ('', NULL), ('2024001', ''),
           ('9223372036854775807', repeat('x', 200)),
                              ('99999999999999999999', '7'), ('7/00000101/0010', '7'),
                                ('9999999', '7');
         CREATE VIEW a_view AS TABLE t;
         CREATE SEQUENCE a_sequence;
         CREATE TYPE a_type AS (no text, tenant text)",
    );
    let calls = calls(&mut s);
    assert!(calls.len() > 2000, "{}", calls.len());
    let mut unclear = vec![];
    for call in calls {
        let result = s.try_run(&format!("BEGIN; SELECT {call}"));
        assert!(s.try_run("ROLLBACK").is_ok(), "{call} ended the connection");
        unclear.extend(
            result
                .err()
                .filter(|e| !is_clear(e))
                .map(|e| format!("{call}: {:.300}", e.to_string())),
        );
    }
    assert!(unclear.is_empty(), "{} unclear errors:\n{}", unclear.len(), unclear.join("\n"));
}
