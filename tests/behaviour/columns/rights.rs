//! An attached column acts with the rights of its table's owner.

use segid_tests::{Database, Session};

use super::{FOLLOW, GAPLESS, Numbers, TABLE};
use crate::checks::Checks;

struct Firm {
    admin: Session,
    /// Owns `t`, may manage generators, and alone may draw from `n`.
    owner: Session,
    /// May read and write `t`.
    clerk: Session,
    name: String,
}

fn firm(attachment: &str) -> Firm {
    let db = Database::new();
    let (name, mut admin) = (db.name().to_owned(), db.connect());
    admin.run(&format!(
        "CREATE ROLE owner_{name} LOGIN; CREATE ROLE clerk_{name} LOGIN;
         GRANT CREATE ON DATABASE {name} TO owner_{name}; GRANT CREATE ON SCHEMA public TO PUBLIC"
    ));
    let mut owner = db.connect_as(&format!("owner_{name}"));
    owner.define(&format!("'n', {GAPLESS}, scoped => true, usage_role => 'owner_{name}'"));
    owner.run(&format!(
        "{TABLE}; GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON t TO clerk_{name};
         SELECT segid.attach('n', 't', 'no', '{{tenant}}'{attachment})"
    ));
    Firm { admin, owner, clerk: db.connect_as(&format!("clerk_{name}")), name }
}

#[test]
fn a_role_that_may_not_draw_may_insert_and_the_journal_names_it() {
    for at_commit in [false, true] {
        let Firm { mut owner, mut clerk, name, .. } = firm(&format!(", at_commit => {at_commit}"));
        owner.run(&format!("REVOKE UPDATE ON t FROM clerk_{name}"));
        clerk.run("INSERT INTO t (key, tenant) VALUES (1, 'a'), (2, 'a')");
        clerk.run("DELETE FROM t WHERE key = 1");
        clerk.has("N-2");
        clerk.refuses("next_business_id('n', 'a')", "42501", "\"n\"");
        owner.gives("role FROM segid.journal WHERE action = 'deleted'", &format!("clerk_{name}"));
    }
}

#[test]
fn attaching_takes_the_table_and_the_right_to_manage() {
    let Firm { mut admin, mut clerk, name, .. } = firm("");
    clerk.run("CREATE TABLE own (no text, tenant text)");
    clerk.refuses("segid.attach('n', 'own', 'no', '{tenant}')", "42501", "manage");
    clerk.refuses("segid.detach('t', 'no')", "42501", "public.t");
    for select in ["* FROM segid.journal", "segid.audit('n')", "segid.void('n', 'N-1', 'why', 'a')"]
    {
        clerk.refuses(select, "42501", "");
    }
    admin.run(&format!("SELECT segid.alter_generator('n', manage_role => 'clerk_{name}')"));
    clerk.refuses("segid.attach('n', 't', 'no', '{tenant}')", "42501", "public.t");
}

#[test]
fn the_table_of_an_owner_without_rights_moves_nothing_and_does_not_count() {
    let Firm { mut admin, mut owner, mut clerk, name } = firm(FOLLOW);
    admin.run(&format!("ALTER TABLE t OWNER TO clerk_{name}; GRANT SELECT ON t TO PUBLIC"));
    clerk.fails("INSERT INTO t (tenant) VALUES ('a')", "42501");

    admin.refuses("segid.attach('n', 't', 'no', '{tenant}')", "42501", "\"n\"");
    admin.run("SELECT segid.alter_generator('n', usage_role => 'public')");
    clerk.run("INSERT INTO t (tenant) VALUES ('a')");
    for sql in ["INSERT INTO t (no, tenant) VALUES ('N-9', 'a')", "DELETE FROM t", "TRUNCATE t"] {
        clerk.fails(sql, "42501");
    }
    owner.finds("||not_audited\n||not_audited");
    owner.gives("count(*) FROM segid.audit('n') WHERE note ~ 'owner of .* public.t'", "1");
    owner.gives("count(*) FROM segid.columns", "0");
    owner.gives("segid.drop_generator('n')", "t");
}

#[test]
fn a_partition_acts_with_the_rights_of_the_attached_tables_owner() {
    let Firm { mut admin, mut owner, mut clerk, name } = firm("");
    owner.run(
        "CREATE TABLE p (no text, tenant text) PARTITION BY LIST (tenant);
         CREATE TABLE part PARTITION OF p DEFAULT; SELECT segid.attach('n', 'p', 'no', '{tenant}')",
    );
    admin.run(&format!("ALTER TABLE part OWNER TO clerk_{name}"));
    assert_eq!(clerk.text("INSERT INTO part VALUES (NULL, 'a') RETURNING no"), "N-1");
}

#[test]
fn row_security_decides_which_tenants_counter_a_role_can_move() {
    for at_commit in [false, true] {
        let Firm { mut admin, mut owner, mut clerk, .. } =
            firm(&format!(", at_commit => {at_commit}"));
        owner.run("INSERT INTO t (key, tenant) VALUES (1, 'b')");
        owner.run(
            "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
             CREATE POLICY own ON t USING (tenant = 'a')",
        );
        for no in ["NULL", "'N-99'"] {
            let insert = format!("INSERT INTO t (no, tenant) VALUES ({no}, 'b')");
            assert_eq!(clerk.error(&insert).code, "42501");
        }
        clerk.run("INSERT INTO t (key, tenant) VALUES (2, 'a')");
        admin.gives("scope, max_id FROM segid.segments ORDER BY 1", "a|1\nb|1");
        owner.finds("");
        clerk.run("TRUNCATE t");
        admin.finds("1|1|deleted\n1|1|deleted");
    }
}

#[test]
fn a_manager_audits_past_row_security_and_a_monitor_and_gaps_fail_under_it() {
    let Firm { mut admin, mut owner, mut clerk, name } = firm("");
    owner.run(
        "INSERT INTO t (key, tenant) VALUES (1, 'a'), (2, 'b'), (3, 'b'); DELETE FROM t WHERE key = 2;
         ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
         CREATE POLICY own ON t USING (tenant = 'a')",
    );
    admin.run(&format!("GRANT pg_monitor TO clerk_{name}"));
    clerk.refuses("segid.audit('n')", "42501", "public.t");
    clerk.refuses("segid.rewind('n', 'b')", "42501", "");

    admin.run(&format!("SELECT segid.alter_generator('n', manage_role => 'clerk_{name}')"));
    clerk.finds("1|1|deleted");
    clerk.gives("count(*) FROM segid.audit('n', 'a')", "0");
    clerk.refuses("segid.void('n', 'N-2', 'why', 'b')", "55000", "public.t");
    clerk.refuses("segid.gaps('n', 't', 'no', 'tenant')", "42501", "public.t");
}

#[test]
fn a_client_cannot_pass_a_dropped_row_off_as_stored() {
    let Firm { mut owner, mut clerk, .. } = firm("");
    let claim = "segid.still_needs_number(EXCLUDED.no, EXCLUDED.tenant)";
    clerk.run(&format!(
        "INSERT INTO t (key, tenant) VALUES (1, 'a');
         INSERT INTO t (key, tenant) VALUES (1, 'a') ON CONFLICT (key) DO UPDATE SET note = {claim}"
    ));
    owner.finds("");
}

#[test]
fn triggers_on_a_table_of_ones_own_do_not_lift_a_refusal() {
    let Firm { mut clerk, .. } = firm(", supplied => 'refuse', on_delete => 'refuse'");
    clerk.run(
        "INSERT INTO t (key, tenant) VALUES (1, 'a');
         CREATE TEMP TABLE own AS SELECT 'N-1' AS no;
         CREATE TRIGGER a AFTER UPDATE OF no ON own FOR EACH ROW WHEN (false)
             EXECUTE FUNCTION segid.attached('zz_segid_t_no', 'generator=n');
         CREATE TRIGGER b AFTER INSERT OR UPDATE ON own FOR EACH ROW WHEN (false)
             EXECUTE FUNCTION segid.attached('zz_segid_t_no');
         CREATE TRIGGER c BEFORE UPDATE ON own FOR EACH ROW
             EXECUTE FUNCTION segid.attached('zz_segid_t_no')",
    );
    let with = "WITH x AS (UPDATE own SET no = no RETURNING 1 AS key)";
    clerk.fails(&format!("{with} DELETE FROM t WHERE key = (SELECT key FROM x LIMIT 1)"), "23001");
    clerk.fails(&format!("{with} INSERT INTO t SELECT 2, 'N-1', 'a' FROM x"), "428C9");
}

#[test]
fn a_row_of_one_scope_explains_no_number_of_another() {
    let mut s =
        super::database("'{scope}-{seq}', gapless => true", ", '{tenant}', supplied => 'follow'")
            .connect();
    s.run("SELECT next_business_id('n', 'b')");
    for removal in ["DELETE FROM t", "TRUNCATE t", "UPDATE t SET no = 'a-1'"] {
        s.run(&format!("INSERT INTO t (no, tenant) VALUES ('b-1', 'a'); {removal}"));
        s.finds("1|1|missing");
    }
}

#[test]
fn a_read_only_transaction_numbers_no_temporary_table() {
    let mut s = super::gapless("");
    s.run("CREATE TEMP TABLE own (no text); SELECT segid.attach('n', 'own', 'no', supplied => 'follow')");
    s.run("SET default_transaction_read_only = on");
    for no in ["NULL", "'N-5'"] {
        s.fails(&format!("INSERT INTO own VALUES ({no})"), "25006");
    }
}

#[test]
fn only_the_owner_of_a_table_makes_the_triggers_of_an_attachment() {
    let Firm { mut owner, mut clerk, name, .. } = firm("");
    owner.run(&format!("CREATE TABLE u (no text); GRANT TRIGGER ON t, u TO clerk_{name}"));
    clerk.run("SET check_function_bodies = off");
    clerk.fails(
        "CREATE TRIGGER a BEFORE INSERT ON u FOR EACH ROW EXECUTE FUNCTION segid.attached('a')",
        "42501",
    );
    clerk.fails(
        "CREATE OR REPLACE TRIGGER zz_segid_t_no_deleted BEFORE UPDATE ON t FOR EACH ROW
         EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        "2BP01",
    );
    clerk.fails("INSERT INTO t (no, tenant) VALUES ('N-9', 'a')", "428C9");
}

#[test]
fn unseen_rows_of_an_owner_without_rights_move_nothing_and_stop_only_their_own_table() {
    let Firm { mut admin, mut owner, mut clerk, name } = firm("");
    admin.run(&format!(
        "SELECT segid.alter_generator('n', usage_role => 'public'); ALTER TABLE t OWNER TO clerk_{name}"
    ));
    clerk.run(
        "ALTER TABLE t DISABLE TRIGGER USER; INSERT INTO t (no, tenant) VALUES ('N-9', 'a');
         ALTER TABLE t ENABLE TRIGGER USER",
    );
    owner.gives("next_business_id('n', 'a')", "N-1");
    clerk.fails("INSERT INTO t (tenant) VALUES ('a')", "42501");
    clerk.run(
        "ALTER TABLE t DISABLE TRIGGER USER; DELETE FROM t; ALTER TABLE t ENABLE TRIGGER USER",
    );
    assert_eq!(clerk.text("INSERT INTO t (tenant) VALUES ('a') RETURNING no"), "N-2");
}

#[test]
fn the_numbers_in_the_table_of_an_owner_without_rights_are_still_not_freed_or_issued_again() {
    let Firm { mut admin, mut owner, name, .. } = firm(FOLLOW);
    owner.run("INSERT INTO t (key, no, tenant) VALUES (1, 'N-2', 'a'); SELECT segid.advance('n', 10, 'a')");
    admin.run(&format!("ALTER TABLE t OWNER TO clerk_{name}"));
    owner.refuses("segid.void('n', 'N-2', 'why', 'a')", "55000", "public.t");
    owner.gives("segid.rewind('n', 'a'), segid.rewind('n', 'a')", "2|2");
    let again =
        format!("drop_generator('n'), segid.create_generator('n', {GAPLESS}, scoped => true)");
    for (key, change) in [(3, "drop_counter('n', 'a')"), (4, &again)] {
        admin.run(&format!("ALTER TABLE t OWNER TO clerk_{name}"));
        owner.run(&format!("SELECT segid.{change}"));
        admin.run(&format!("ALTER TABLE t OWNER TO owner_{name}"));
        let insert = format!("INSERT INTO t (key, tenant) VALUES ({key}, 'a') RETURNING no");
        assert_eq!(owner.text(&insert), format!("N-{key}"));
    }
}

#[test]
fn gaps_does_not_tell_a_stranger_where_a_count_stood() {
    let Firm { mut owner, mut clerk, .. } = firm("");
    owner.run(
        "SELECT segid.advance('n', 4711, 'a'), segid.alter_generator('n', 'M{YYYY}-{seq}', 'year')",
    );
    clerk.run(
        "CREATE TEMP TABLE probe AS SELECT to_char(now(), '\"M\"YYYY-999999') AS no, 'a' AS tenant",
    );
    clerk.gives("count(*) FROM segid.gaps('n', 'probe', 'no', 'tenant')", "0");
}
