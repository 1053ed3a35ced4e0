//! Attached columns whose generator or scope is altered.

use segid_tests::{Database, Session};

use super::{FOLLOW, GAPLESS, Numbers, by_tenant, gapless};
use crate::checks::{Checks, session};

fn add(s: &mut Session, keys: &str) {
    s.run(&format!("INSERT INTO t (key, tenant) SELECT unnest(ARRAY[{keys}]), 'a'"));
}

#[test]
fn a_higher_start_keeps_the_findings_and_journals_its_jump() {
    let mut s = gapless("");
    add(&mut s, "1");
    s.run("SELECT next_business_id('n')");
    add(&mut s, "3, 4");
    s.run("DELETE FROM t WHERE key = 3; SELECT segid.alter_generator('n', start => 1000)");
    s.finds("2|2|missing\n3|3|deleted");

    s.run("BEGIN; INSERT INTO t (key) VALUES (5); ROLLBACK");
    add(&mut s, "5, 6");
    s.has("N-1 N-4 N-1000 N-1001");
    s.gives("segid.void('n', 'N-2', 'lost')", "t");
    s.finds("2|2|void\n3|3|deleted\n5|999|skipped");
    s.gives("count(*) FROM segid.journal WHERE action = 'skipped'", "1");
}

#[test]
fn a_format_or_a_start_whose_ids_an_attached_column_cannot_hold_is_refused() {
    let mut s = session();
    s.define("'n', '{seq}', gapless => true");
    s.run("CREATE TABLE t (no int); SELECT segid.attach('n', 't', 'no')");
    s.refuses("segid.alter_generator('n', 'A-{seq}')", "22023", "A-{seq}");
    s.refuses("segid.alter_generator('n', '0{seq}')", "22023", "0{seq}");
    s.refuses("segid.alter_generator('n', start => 3000000000)", "22003", "3000000000");

    s.run("SELECT segid.alter_generator('n', '2{seq:9}'); INSERT INTO t DEFAULT VALUES");
    s.gives("no FROM t", "2000000001");
}

#[test]
fn an_alteration_that_waited_for_attach_sees_that_its_column_is_too_short() {
    let db = Database::new();
    let (mut s, mut altering) = (db.connect(), db.connect());
    s.define("'n', 'N{seq:3}'");
    s.run("CREATE TABLE t (no varchar(4))");
    s.run("BEGIN; SELECT segid.attach('n', 't', 'no')");
    let pid = altering.one("SELECT pg_backend_pid()");
    std::thread::scope(|threads| {
        let alter = "segid.alter_generator('n', 'LONG-{seq:3}')";
        threads.spawn(|| altering.refuses(alter, "22001", "LONG-001"));
        s.wait_until_blocked(pid);
        s.run("COMMIT");
    });
}

#[test]
fn with_scopes_a_column_may_be_too_short_for_some_as_long_as_each_fits_one() {
    let mut s = session();
    s.define("'n', 'INVOICE-{seq:6}', gapless => true, scoped => true");
    s.run("CREATE TABLE t (tenant text, no varchar(8)); CREATE TABLE wide (tenant text, no text)");
    s.refuses("segid.attach('n', 't', 'no', '{tenant}')", "22001", "INVOICE-000001");
    s.run(
        "SELECT segid.alter_scope('n', 'a', 'P{seq:4}'), segid.attach('n', 't', 'no', '{tenant}')",
    );
    assert!(s.notices().last().unwrap().message.contains("INVOICE-000001"));
    s.refuses("segid.alter_scope('n', 'b', 'RECEIPT-{seq}')", "22001", "RECEIPT-1");
    s.run("SELECT segid.attach('n', 'wide', 'no', '{tenant}'), segid.alter_scope('n', 'b', 'RECEIPT-{seq}')");
    s.run("INSERT INTO t VALUES ('a')");
    s.gives("no FROM t", "P0001");
}

#[test]
fn a_call_that_leaves_no_next_id_for_the_column_is_refused() {
    for gapless in [true, false] {
        let mut s = session();
        s.define(&format!("'n', '{{seq}}', gapless => {gapless}"));
        s.run("CREATE TABLE t (no smallint); SELECT segid.attach('n', 't', 'no')");
        s.run("INSERT INTO t SELECT FROM generate_series(1, 10)");
        s.refuses("segid.alter_generator('n', max_value => 5)", "2200H", "5");
        s.refuses("segid.alter_generator('n', max_length => 1)", "22001", "");
        s.refuses("segid.advance('n', 32767)", "22003", "32768");
        s.run("SELECT segid.advance('n', 16384)");
        s.gives("round(pct_used) FROM segid.status", "50");
    }
}

#[test]
fn a_time_of_day_is_refused_while_a_column_has_a_date() {
    let mut s = super::database("'N-{seq}'", ", date_col => 'day'").connect();
    s.refuses("segid.alter_generator('n', '{YYYYMMDDHH24}-{seq}')", "22023", "day");
}

#[test]
fn a_higher_max_value_does_not_issue_the_ids_that_lay_beyond_it() {
    let mut s = super::database("'N-{seq}', max_value => 2", "").connect();
    s.run("INSERT INTO t VALUES (1, 'N-3'); SELECT segid.alter_generator('n', max_value => 9)");
    add(&mut s, "2");
    s.has("N-3 N-4");
}

#[test]
fn a_scopes_new_format_finds_the_rows_whose_scope_has_spaces_around_it() {
    let mut s = by_tenant(FOLLOW).connect();
    s.run("INSERT INTO t (key, tenant, no) VALUES (1, ' a ', 'RE/1'), (2, 'ab', 'RE/7')");
    s.run("SELECT segid.alter_scope('n', 'a', 'RE/{seq}')");
    add(&mut s, "3");
    s.has("RE/1 RE/7 RE/2");
}

#[test]
fn a_start_that_is_corrected_before_any_draw_leaves_no_trace() {
    let mut s = by_tenant("").connect();
    add(&mut s, "1");
    for (start, key) in [(1, "2"), (100, "3")] {
        s.run("SELECT segid.alter_scope('n', 'a', start => 1000)");
        s.run(&format!("SELECT segid.alter_scope('n', 'a', start => {start})"));
        add(&mut s, key);
    }
    s.has("N-1 N-2 N-100");
    s.finds("3|99|skipped");
}

#[test]
fn a_lower_start_makes_no_number_missing() {
    let mut s = by_tenant("").connect();
    s.run("SELECT segid.alter_scope('n', 'a', start => 501)");
    add(&mut s, "1, 2");
    s.run("SELECT segid.alter_scope('n', 'a', start => 1)");
    add(&mut s, "3");
    s.has("N-501 N-502 N-503");
    s.finds("");
    s.gives("first FROM segid.gaps('n', 't', 'no', 'tenant')", "");
}

#[test]
fn a_scopes_new_format_does_not_issue_the_ids_that_were_imported_before() {
    for (kind, own, other) in [
        ("text", "o''brien", "other"),
        ("int", "-7", "8"),
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("boolean", "t", "f"),
    ] {
        let mut s = Database::new().connect();
        s.define(&format!("'n', {GAPLESS}, scoped => true"));
        s.run(&format!(
            "CREATE TABLE t (key int, tenant {kind}, no text);
             SELECT segid.attach('n', 't', 'no', '{{tenant}}'{FOLLOW});
             INSERT INTO t VALUES (1, '{own}', 'RE/1'), (2, '{own}', 'RE/2'), (3, '{other}', 'RE/9');
             SELECT segid.alter_scope('n', '{own}', 'RE/{{seq}}');
             SELECT segid.alter_scope('n', 'fits no column', 'RE/{{seq}}');
             INSERT INTO t VALUES (4, '{own}'), (5, '{other}')"
        ));
        s.has("RE/1 RE/2 RE/9 RE/3 N-1");
    }
}

#[test]
fn a_generators_new_format_or_lower_start_does_not_issue_stored_ids() {
    for options in ["'N-{seq}'", GAPLESS] {
        let mut s = super::database(&format!("{options}, start => 50"), FOLLOW).connect();
        s.run("INSERT INTO t (key, no) VALUES (1, 'N-1'), (3, 'X-7')");
        s.run("SELECT segid.alter_generator('n', start => 1)");
        add(&mut s, "2");
        s.run("SELECT segid.alter_generator('n', 'X-{seq}', restart => true)");
        add(&mut s, "4");
        s.has("N-1 N-2 X-7 X-8");
    }
}

#[test]
fn a_counter_or_a_scope_cannot_be_dropped_while_a_row_holds_its_numbers() {
    for gapless in [true, false] {
        for drop in ["drop_counter", "drop_scope"] {
            let generator = format!("'N-{{seq}}', scoped => true, gapless => {gapless}");
            let db = super::database(&generator, ", '{tenant}'");
            let (mut s, mut dropping) = (db.connect(), db.connect());
            s.run("INSERT INTO t (tenant) VALUES (' a'), ('b'), ('c'); DELETE FROM t WHERE tenant IN ('b', 'c')");
            s.gives(&format!("segid.{drop}('n', 'b')"), "t");
            s.refuses(&format!("segid.{drop}('n', 'a')"), "2BP01", "N-1");

            let pid = dropping.pid();
            s.run("BEGIN; INSERT INTO t (tenant) VALUES ('c')");
            std::thread::scope(|threads| {
                threads
                    .spawn(|| dropping.refuses(&format!("segid.{drop}('n', 'c')"), "2BP01", "N-2"));
                s.wait_until_blocked(pid);
                s.run("COMMIT");
            });
            s.gives(&format!("segid.detach('t', 'no'), segid.{drop}('n', 'a')"), "t|t");
        }
    }
}

#[test]
fn a_scope_that_is_a_format_is_refused_and_a_uuid_in_capitals_gets_a_warning() {
    let mut s = by_tenant("").connect();
    s.refuses("segid.alter_scope('n', 'X-{seq}')", "22023", "X-{seq}");
    let alter = "SELECT segid.alter_scope('n', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'";
    s.run(&format!("{alter}::uuid, start => 5)"));
    assert_eq!(s.notices(), []);
    s.run(&format!("{alter}, start => 5)"));
    assert!(s.notices()[0].hint.contains("::uuid"));
}
