//! The SQL interface, which users' column defaults name for years.

use std::process::Command;
use std::{env, fs};

use segid_tests::{CommandExt, Database, repository};

#[test]
fn the_sql_interface_matches_its_snapshot() {
    let db = Database::new();
    let interface = db.psql(concat!("LOAD 'segid';\n", include_str!("interface.sql")));
    let snapshot = repository().join("tests/shipping/interface.txt");
    if env::var_os("UPDATE_SNAPSHOT").is_some() {
        fs::write(&snapshot, &interface).unwrap();
    }
    if let Err(diff) =
        Command::new("diff").arg("-u").arg(snapshot).arg("-").input(&interface).try_run()
    {
        panic!("the interface has changed; if that is meant, rerun with UPDATE_SNAPSHOT=1\n{diff}");
    }
}

#[test]
fn every_function_view_and_table_has_a_comment() {
    let objects = Database::new().connect().rows(
        "SELECT identity, obj_description(objid, classid::regclass::name) IS NOT NULL
         FROM pg_depend, pg_identify_object(classid, objid, 0)
         WHERE deptype = 'e' AND type IN ('function', 'view', 'table')
           AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'segid')",
    );
    assert!(objects.iter().any(|row| row.get::<_, &str>(0) == "segid.status"));
    let bare: Vec<&str> =
        objects.iter().filter(|row| !row.get::<_, bool>(1)).map(|row| row.get(0)).collect();
    assert!(bare.is_empty(), "no comment on {bare:#?}");
}
