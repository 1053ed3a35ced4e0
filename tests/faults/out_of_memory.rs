//! Sessions whose memory is capped. They get an error, and the server goes on.

use std::process::Command;

use segid_tests::{Cluster, CommandExt, Database, Session, as_server_user};

/// A session that may allocate only this much more than it has.
fn capped(db: &Database, megabytes: u64) -> Session {
    let mut session = db.connect_with("-c jit=off");
    session.run("SELECT segid.peek('n', 0)");
    let pid = session.pid();
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let used = status.split_once("VmData:").unwrap().1.split_whitespace().next().unwrap();
    let limit = (used.parse::<u64>().unwrap() << 10) + (megabytes << 20);
    as_server_user(&mut Command::new("prlimit"))
        .args([format!("--pid={pid}"), format!("--data={limit}")])
        .run();
    session
}

fn database() -> Database {
    let db = Cluster::new().create_database();
    db.connect()
        .run("SELECT segid.create_generator('n', '{seq}', scoped => true, gapless => true)");
    db
}

/// Asserts that the statement runs out of memory, and that the session can still draw.
#[track_caller]
fn assert_runs_out(session: &mut Session, sql: &str) {
    assert_eq!(session.error(sql).code, "53200");
    session.run("BEGIN");
    assert_eq!(session.text("SELECT segid.next_id('n', 'new')"), "1");
    session.run("ROLLBACK");
}

#[test]
fn too_many_gapless_scopes_are_an_error() {
    let sql = "SELECT count(segid.next_id('n', lpad(i::text, 100, '0')))
               FROM generate_series(1, 200000) i";
    let db = database();
    for megabytes in [6, 8, 10, 12, 14, 16] {
        assert_runs_out(&mut capped(&db, megabytes), sql);
    }
}

#[test]
fn too_many_rows_to_number_at_the_commit_are_an_error() {
    let db = database();
    db.connect().run(
        "CREATE TABLE t (tenant int, no text);
         SELECT segid.attach('n', 't', 'no', scope_cols => '{tenant}', at_commit => true)",
    );
    for rows in [200_000, 15_000] {
        let sql = format!("INSERT INTO t SELECT generate_series(1, {rows})");
        assert_runs_out(&mut capped(&db, 16), &sql);
    }
}

#[test]
fn too_many_counters_to_alter_are_an_error() {
    let db = database();
    db.connect().run(
        "INSERT INTO segid.segments (name, scope, period, max_id)
         SELECT 'n', i, '-infinity', 1 FROM generate_series(1, 100000) i",
    );
    for megabytes in [4, 8, 12, 16, 20, 24, 28] {
        let mut session = capped(&db, megabytes);
        assert_runs_out(&mut session, "SELECT segid.alter_generator('n', 'X{seq}')");
    }
}

#[test]
fn an_argument_that_is_too_large_to_copy_is_an_error() {
    let mut session = capped(&database(), 48);
    for call in [
        "next_business_id(huge)",
        "segid.is_valid('n', huge)",
        "segid.create_generator('m', huge)",
        "segid.void('n', '1', huge, 'a')",
        "segid.alter_scope('n', 1, inherit => array_fill(NULL::text, '{2500000}'))",
    ] {
        let sql = format!("SELECT {call} FROM (SELECT repeat('x', 30000000) AS huge) given");
        assert_runs_out(&mut session, &sql);
    }
}

#[test]
fn a_call_for_which_postgresql_itself_has_no_memory_left_is_an_error() {
    let db = database();
    // Each cursor keeps a few kilobytes of PostgreSQL's memory, and none of Rust's.
    let sql = "DO $$ DECLARE c refcursor; BEGIN LOOP
                   c := NULL; OPEN c FOR SELECT 1; PERFORM FROM segid.columns;
               END LOOP; END $$";
    for megabytes in 5..9 {
        assert_eq!(capped(&db, megabytes).error(sql).code, "53200");
    }
}
