//! Attached columns whose generator or scope is altered.

use segid_tests::{Database, Session};

use super::{GAPLESS, Numbers, by_tenant, gapless};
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
    s.refuses("segid.alter_generator('n', 'A-{seq}')", "22003", r#"column "no" of public.t"#);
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
fn with_scopes_a_column_that_is_too_short_gets_a_warning_and_serves_the_scopes_that_fit() {
    let mut s = session();
    s.define("'n', 'INVOICE-{seq:6}', gapless => true, scoped => true");
    s.run("CREATE TABLE t (tenant text, no varchar(8))");
    s.notices();
    for (call, too_long) in [
        ("attach('n', 't', 'no', '{tenant}')", Some("INVOICE-000001")),
        ("alter_scope('n', 'a', 'P{seq:4}')", None),
        ("alter_scope('n', 'b', 'RECEIPT-{seq}')", Some("RECEIPT-1")),
    ] {
        s.run(&format!("SELECT segid.{call}"));
        let warning =
            |id| format!(r#"column "no" of public.t is too short for an ID such as "{id}""#);
        let messages = Vec::from_iter(s.notices().into_iter().map(|notice| notice.message));
        assert_eq!(messages, Vec::from_iter(too_long.map(warning)));
    }
    s.run("INSERT INTO t VALUES ('a')");
    s.gives("no FROM t", "P0001");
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
             SELECT segid.attach('n', 't', 'no', '{{tenant}}');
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
        let mut s = super::database(&format!("{options}, start => 50"), "").connect();
        s.run("INSERT INTO t (key, no) VALUES (1, 'N-1'), (3, 'X-7')");
        s.run("SELECT segid.alter_generator('n', start => 1)");
        add(&mut s, "2");
        s.run("SELECT segid.alter_generator('n', 'X-{seq}', restart => true)");
        add(&mut s, "4");
        s.has("N-1 N-2 X-7 X-8");
    }
}

#[test]
fn dropping_a_scope_warns_while_a_column_has_its_ids() {
    let mut s = by_tenant("").connect();
    s.run("INSERT INTO t (tenant) VALUES ('a'), ('b'); DELETE FROM t WHERE tenant = 'b'");
    s.gives("segid.drop_scope('n', 'b')", "t");
    assert_eq!(s.notices(), []);
    s.gives("segid.drop_scope('n', 'a')", "t");
    assert!(s.notices()[0].message.starts_with("public.t still has IDs of scope \"a\""));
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
