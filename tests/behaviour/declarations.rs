//! The declarations in `sql/` are written by hand. They must agree with the Rust functions, which
//! trust them for the types of their arguments and results.

use std::collections::BTreeMap;
use std::fs;

use segid_tests::Session;

use crate::checks::session;

/// The SQL types that a Rust type may be declared as.
const TYPES: &[(&str, &[&str])] = &[
    ("bool", &["boolean"]),
    ("i64", &["bigint"]),
    ("Value", &["bigint"]),
    ("Position", &["bigint"]),
    ("Oid", &["oid"]),
    ("Regclass", &["regclass"]),
    ("Text", &["text"]),
    ("String", &["text"]),
    ("TextResult", &["text"]),
    ("Texts", &["text[]"]),
    ("Name", &["name"]),
    ("Names", &["name[]"]),
    ("Scope", &["text", "bigint", "uuid"]),
    ("Day", &["date"]),
    ("Instant", &["timestamp with time zone"]),
    ("Uuid", &["uuid"]),
    ("Record", &["record"]),
    ("Rows", &["SETOF"]),
    ("TriggerResult", &["trigger"]),
];

struct RustFunction {
    /// The name and type of each.
    arguments: Vec<(String, String)>,
    /// It takes the call too, and reads any further arguments from it by their actual types.
    takes_call: bool,
    result: String,
}

/// The `#[pg_extern]` functions, by symbol.
fn rust_functions() -> BTreeMap<String, RustFunction> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../src/api")).unwrap();
    let source: String =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let function = |item: &str| {
        let (name, rest) = item.split_once('(').unwrap();
        let (arguments, result) = rest.split_once(") -> Reply<").unwrap();
        let mut arguments: Vec<_> = (arguments.split(',').filter_map(|one| one.split_once(": ")))
            .map(|(name, kind)| (name.trim().to_owned(), kind.to_owned()))
            .collect();
        let takes_call = arguments.pop_if(|(name, _)| name == "call" || name == "site").is_some();
        let result = result.split(" {").next().unwrap().to_owned();
        let symbol = format!("{}_wrapper", name.split('<').next().unwrap());
        (symbol, RustFunction { arguments, takes_call, result })
    };
    source.split("#[pg_extern(sql = false)]\nfn ").skip(1).map(function).collect()
}

fn agrees(rust: &str, sql: &str) -> bool {
    let rust = rust.trim_start_matches("Option<").split(['<', '>']).next().unwrap();
    TYPES.iter().any(|(name, kinds)| *name == rust && kinds.contains(&sql))
}

/// Each symbol that is declared wrongly, or not at all.
fn disagreements(s: &mut Session) -> Vec<String> {
    let declarations = s.text(
        "SELECT string_agg(concat_ws('|', prosrc, proisstrict,
             CASE WHEN proretset THEN 'SETOF' ELSE prorettype::regtype::text END,
             (SELECT string_agg(concat(proargnames[n + 1], ':', proargtypes[n]::regtype), '|' ORDER BY n)
              FROM generate_series(0, pronargs - 1) n)), ';')
         FROM pg_proc WHERE probin LIKE '%segid'",
    );
    let (functions, mut wrong) = (rust_functions(), vec![]);
    let mut undeclared: Vec<_> = functions.keys().cloned().collect();
    for declaration in declarations.split(';') {
        let fields: Vec<_> = declaration.split('|').collect();
        let [symbol, strict, result, arguments @ ..] = &fields[..] else { panic!("{declaration}") };
        undeclared.retain(|other| other != symbol);
        let rust = &functions[*symbol];
        let argument_agrees = |((name, kind), sql): (&(String, String), &&str)| {
            let (sql_name, sql_kind) = sql.split_once(':').unwrap();
            name == sql_name
                && agrees(kind, sql_kind)
                && (*strict == "t" || kind.starts_with("Option"))
        };
        let is_right = agrees(&rust.result, result)
            && rust.arguments.iter().zip(arguments).all(argument_agrees)
            && (arguments.len() == rust.arguments.len()
                || rust.takes_call && arguments.len() > rust.arguments.len());
        wrong.extend((!is_right).then(|| symbol.to_string()));
    }
    [wrong, undeclared].concat()
}

#[test]
fn each_function_is_declared_as_the_library_defines_it() {
    assert_eq!(disagreements(&mut session()), [""; 0]);
}

#[test]
fn a_declaration_of_other_types_or_names_is_found() {
    let mut s = session();
    for (function, signature) in [
        ("next_id", "(name text) RETURNS text"),
        ("next_id", "(name text) RETURNS SETOF bigint"),
        ("assign", "() RETURNS text"),
        ("is_valid", "(id text, name text) RETURNS boolean STRICT"),
        ("is_valid", "(name text, id text) RETURNS boolean"),
        ("peek", "(name text, scope date, on_date date) RETURNS text"),
        ("peek", "(name text) RETURNS text"),
        ("uuidv7", "(extra text) RETURNS uuid"),
        ("reserve", "(name text, count bigint, scope text) RETURNS bigint"),
    ] {
        let symbol = format!("{function}_wrapper");
        s.run(&format!("CREATE FUNCTION f{signature} LANGUAGE c AS '$libdir/segid', '{symbol}'"));
        assert_eq!(disagreements(&mut s), [symbol], "{signature}");
        s.run("DROP FUNCTION f");
    }
}
