//! Scopes with settings of their own, the role that manages them, and copies of definitions.

use std::thread;

use segid_tests::{Database, Session};

use crate::checks::{Checks, session};

fn with_tenants(options: &str) -> (Database, Session) {
    let db = Database::new();
    let mut s = db.connect();
    s.define(&format!("'n', 'INV-{{seq:3}}', scoped => true{options}"));
    (db, s)
}

#[test]
fn a_scope_has_its_own_settings_and_inherits_the_rest() {
    for options in ["", ", gapless => true"] {
        let (_, mut s) = with_tenants(options);
        let own = "'n', 7, 'R{YYYY}/{seq:2}', reset => ' Year ', start => 10, max_value => 11";
        assert!(s.text(&format!("SELECT segid.alter_scope({own})")).ends_with("/10"));
        let draw = "next_business_id('n', ' 7 ', '2024-01-01')";
        s.gives(&format!("{draw}, {draw}, next_business_id('n', 8)"), "R2024/10|R2024/11|INV-001");
        s.refuses(draw, "2200H", "11");
        s.run("SELECT segid.alter_scope('n', 7, inherit => '{MAX_VALUE}')");
        s.gives(draw, "R2024/12");
        s.gives("segid.is_valid('n', 'r2024/10', 7), segid.is_valid('n', 'R2024/10', 8)", "t|f");
        s.gives("scope, counter FROM segid.parse('n', 'R2024/10', 7)", "7|10");
        s.gives("next_value FROM segid.status WHERE scope = '7'", "13");
    }
}

#[test]
fn a_scope_in_use_changes_by_the_same_rule_as_a_generator() {
    let (_, mut s) = with_tenants("");
    s.gives("next_business_id('n', 'a'), next_business_id('n', 'b')", "INV-001|INV-001");
    s.refuses("segid.alter_scope('n', 'a', 'INV-1{seq}')", "55000", "INV-{seq:3}");
    s.run("SELECT segid.alter_scope('n', 'a', 'A-{seq}')");
    s.gives("next_business_id('n', 'a'), next_business_id('n', 'b')", "A-2|INV-002");
    s.run("SELECT segid.alter_scope('n', 'a', inherit => '{format}')");
    s.gives("next_business_id('n', 'a')", "INV-003");
    s.run("SELECT segid.alter_scope('n', 'a', 'Z-{seq}', restart => true)");
    s.gives("next_business_id('n', 'a'), next_business_id('n', 'b')", "Z-1|INV-003");
    s.refuses("segid.alter_scope('n', 'a', inherit => '{format}')", "55000", "INV-{seq:3}");
}

#[test]
fn an_alteration_of_the_generator_is_judged_for_each_scope_too() {
    let (_, mut s) = with_tenants("");
    s.run("SELECT segid.alter_scope('n', 'a', 'A-{seq}'), segid.alter_scope('n', 'b', 'B-{seq}')");
    s.gives(
        "next_business_id('n', 'a'), next_business_id('n', 'b'), next_business_id('n', 'c')",
        "A-1|B-1|INV-001",
    );
    s.run("SELECT segid.alter_scope('n', 'a', inherit => '{format}', restart => true)");
    s.refuses("segid.alter_generator('n', 'A-{seq}')", "55000", "scope \"a\"");
    s.refuses("segid.alter_generator('n', 'N{YY}-{seq}', reset => 'year')", "22023", "scope \"b\"");
    s.refuses("segid.alter_generator('n', '{scope}/{seq}')", "55000", "{scope}");
    s.run("SELECT segid.alter_generator('n', 'N-{seq}', restart => true)");
    s.gives(
        "next_business_id('n', 'a'), next_business_id('n', 'b'), next_business_id('n', 'c')",
        "N-1|B-2|N-1",
    );
}

#[test]
fn wrong_arguments_get_a_clear_error_and_change_nothing() {
    let (_, mut s) = with_tenants("");
    s.define("'plain', '{seq}'");
    s.define("'shown', '{scope}-{seq}'");
    s.refuses("segid.alter_scope('plain', 'a', start => 5)", "55000", "no scopes");
    s.refuses("segid.alter_scope('shown', 'a', 'A{seq}')", "55000", "{scope}");
    s.refuses("segid.alter_scope('nope', 'a')", "42704", "nope");
    s.refuses("segid.alter_scope('n', 'a', inherit => '{step}')", "22023", "step");
    s.refuses("segid.alter_scope('n', 'a', start => 2, inherit => '{start}')", "22023", "start");
    s.refuses("segid.alter_scope('n', 'a', time_zone => 'Mars')", "22023", "Mars");
    s.refuses("segid.alter_scope('n', 'a', 'A{seq}', reset => 'year')", "22023", "A{seq}");
    s.gives("count(*) FROM segid.scopes", "0");
    s.gives(
        "segid.alter_scope('shown', 'a', start => 5), next_business_id('shown', 'a')",
        "a-5|a-5",
    );
}

#[test]
fn a_dropped_scope_loses_its_settings_and_counters_and_no_other_does() {
    let (_, mut s) = with_tenants("");
    s.run("SELECT segid.alter_scope('n', 'a', 'A{YYYY}-{seq}', reset => 'year')");
    s.run("SELECT next_business_id('n', 'a', '2020-01-01'), next_business_id('n', 'a'), next_business_id('n', 'b')");
    s.gives("segid.drop_scope('n', 'a'), segid.drop_scope('n', 'a')", "t|f");
    s.gives("next_business_id('n', 'a'), next_business_id('n', 'b')", "INV-001|INV-002");
    s.gives(
        "action FROM segid.journal WHERE action LIKE '%scope' ORDER BY at",
        "alter_scope\ndrop_scope",
    );
    s.run("SELECT segid.alter_scope('n', 'a', start => 9), segid.drop_generator('n')");
    s.gives("count(*) FROM segid.scopes", "0");
}

#[test]
fn a_scope_that_was_altered_and_drawn_from_in_one_transaction_starts_afresh_when_dropped() {
    let (_, mut s) = with_tenants("");
    s.run("SELECT segid.alter_scope('n', 'a', start => 500); SELECT next_business_id('n', 'a')");
    s.run("SELECT segid.drop_scope('n', 'a')");
    s.gives("next_business_id('n', 'a')", "INV-001");
}

#[test]
fn a_backend_that_has_listed_the_scopes_with_settings_notices_a_new_one() {
    let (db, mut s) = with_tenants("");
    s.run("SELECT segid.alter_scope('n', i, 'T{seq}') FROM generate_series(10, 3000, 10) i");
    let own = "count(*) FILTER (WHERE segid.peek('n', i) = 'T1') FROM generate_series(1, 3000) i";
    s.gives(own, "300");
    db.connect().run("SELECT segid.alter_scope('n', 2999, 'T{seq}')");
    s.gives(&format!("segid.peek('n', 2999), {own}"), "T1|301");
}

#[test]
fn an_open_change_of_a_scope_holds_up_that_scope_alone() {
    for options in ["", ", gapless => true"] {
        let (db, mut s) = with_tenants(options);
        s.run("SELECT next_business_id('n', 'a'), next_business_id('n', 'b')");
        s.run("BEGIN; SELECT segid.alter_scope('n', 'a', 'A-{seq}')");
        let (mut waiting, mut other) = (db.connect(), db.connect_with("-c statement_timeout=20s"));
        let pid = waiting.pid();
        thread::scope(|scope| {
            let draw = scope.spawn(|| waiting.text("SELECT next_business_id('n', 'a')"));
            other.wait_until_blocked(pid);
            assert_eq!(other.draw::<String>("next_business_id('n', 'b')", 200)[199], "INV-201");
            other.run("SELECT segid.alter_scope('n', 'c', start => 5)");
            s.run("COMMIT");
            assert_eq!(draw.join().unwrap(), "A-2");
        });
    }
}

#[test]
fn a_change_of_a_scope_waits_for_a_transaction_that_holds_its_gapless_counter() {
    let (db, mut s) = with_tenants(", gapless => true");
    s.run("BEGIN; SELECT next_business_id('n', 'a')");
    let mut changing = db.connect();
    let pid = changing.pid();
    thread::scope(|scope| {
        let change = scope.spawn(|| {
            changing.run("SELECT segid.alter_scope('n', 'a', 'A{YY}-{seq}', reset => 'year')")
        });
        db.connect().wait_until_blocked(pid);
        s.gives("next_business_id('n', 'a')", "INV-002");
        s.run("COMMIT");
        change.join().unwrap();
    });
    s.gives("right(next_business_id('n', 'a'), 2)", "-3");
}

#[test]
fn no_id_repeats_while_a_scope_restarts_under_other_draws() {
    for options in ["", ", gapless => true"] {
        let (db, _) = with_tenants(options);
        let drawn = db.concurrently(4, |client, s| {
            let mut ids: Vec<String> = vec![];
            for round in 0..40 {
                if client == 0 {
                    let restarts = round % 2 == 0;
                    s.run(&format!("SELECT segid.alter_scope('n', 'a', 'R{round}-{{seq}}', restart => {restarts})"));
                }
                ids.extend(s.draw::<String>("next_business_id('n', 'a')", 20));
            }
            ids
        });
        segid_tests::assert_no_duplicates(drawn.concat());
    }
}

#[test]
fn an_attached_column_is_numbered_and_audited_by_each_scopes_settings() {
    let (_, mut s) = with_tenants(", gapless => true");
    s.run(
        "CREATE TABLE t (tenant text, no text, at timestamptz);
         SELECT segid.attach('n', 't', 'no', '{tenant}', 'at', supplied => 'follow');
         SELECT segid.alter_scope('n', 'a', '{scope}/{YYYY}/{seq}', 'year', 'Asia/Tokyo', 100);
         INSERT INTO t (tenant, at) SELECT unnest('{a,b,a}'::text[]), '2023-12-31 20:00Z'",
    );
    s.gives("string_agg(no, ' ') FROM t", "a/2024/100 INV-001 a/2024/101");
    // A tenant's format names no other tenant's counter.
    s.run("INSERT INTO t VALUES ('a', 'b/2024/500', NULL), ('a', 'a/2024/103', '2024-06-01')");
    s.gives("next_business_id('n', 'a', '2024-06-01'), segid.peek('n', 'b')", "a/2024/104|INV-002");
    s.gives(
        "finding, coalesce(first::text, note) FROM segid.audit('n') ORDER BY 1",
        "foreign|b/2024/500\nmissing|104\nskipped|102",
    );
    s.gives("segid.void('n', 'a/2024/104', 'drawn by hand', 'a')", "t");
}

#[test]
fn the_manage_role_manages_its_generator_and_nothing_else() {
    let (db, mut s) = with_tenants("");
    let role = format!("{}_billing", db.name());
    s.run(&format!(
        "CREATE ROLE {role} LOGIN; CREATE TABLE t (tenant text, no text); ALTER TABLE t OWNER TO {role};
         SELECT segid.create_generator('other', '{{seq}}', scoped => true)"
    ));
    let mut billing = db.connect_as(&role);
    billing.refuses("segid.alter_scope('n', 'a', start => 5)", "42501", "manage");
    s.run(&format!(
        "SELECT segid.alter_generator('n', manage_role => ' {} ')",
        role.to_uppercase()
    ));
    s.run("SELECT segid.alter_generator('n', gapless => true)");
    billing.run(
        "SELECT segid.alter_scope('n', 'a', start => 5), segid.advance('n', 9, 'b');
         SELECT segid.alter_generator('n', step => 5);
         SELECT segid.attach('n', 't', 'no', '{tenant}');
         INSERT INTO t VALUES ('a'), ('a'); DELETE FROM t WHERE no = 'INV-005';
         SELECT segid.drop_scope('n', 'b')",
    );
    billing.gives("scope, first, finding FROM segid.audit('n')", "a|5|deleted");
    for call in [
        "segid.alter_generator('n', manage_role => '')",
        "segid.alter_generator('n', usage_role => 'postgres')",
        "segid.drop_generator('n')",
        "segid.drop_counter('n', 'a')",
        "segid.create_generator('mine')",
        "segid.alter_scope('other', 'a', start => 5)",
        "segid.advance('other', 5, 'a')",
        "segid.audit('other')",
        "segid.dump_generators()",
    ] {
        billing.refuses(call, "42501", "permission");
    }
}

#[test]
fn dumped_generators_come_back_whole_as_text_and_can_be_run_twice() {
    let (_, mut s) = with_tenants("");
    let hostile = "$$'); DROP TABLE t; --\\{seq}\"$$";
    s.run(&format!(
        "SELECT segid.create_generator('secret', 'S{{seq:6}}', scramble => true);
         SELECT next_business_id('n', 'o''x'), segid.alter_scope('n', 'o''x', {hostile}, restart => true)"
    ));
    let script = s.column::<String>("SELECT * FROM segid.dump_generators()").join("\n");
    let mut copy = session();
    copy.run(&format!("CREATE TABLE t (); {script} {script} TABLE t"));
    let draws = "SELECT next_business_id('secret'), next_business_id('n', 'o''x'), segid.is_valid('n', 'INV-001', 'o''x')";
    assert_eq!(copy.text(draws), s.text(draws));
    assert_eq!(copy.column::<String>("SELECT * FROM segid.dump_generators()").join("\n"), script);

    let mut taken = session();
    taken.define("'n', '{seq}'");
    assert_eq!(taken.error(&script).code, "42710");
}
