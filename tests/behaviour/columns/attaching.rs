//! `segid.attach`, `segid.detach` and `segid.columns`, and changes to an attached table.

use super::{GAPLESS, Numbers, TABLE, by_tenant, gapless};
use crate::checks::{Checks, session};

const TRIGGERS: &str = "count(*) FROM pg_trigger WHERE tgfoid = 'segid.attached'::regproc";

#[test]
fn attach_adopts_once_and_a_second_call_replaces_the_options() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}, scoped => true"));
    s.run(&format!(
        "{TABLE}; INSERT INTO t (key, no, tenant) VALUES (1, 'N-1', 'a'), (2, 'N-4', 'a'), (3, 'old', 'a'), (4, NULL, 'a')"
    ));
    s.gives("* FROM segid.attach(' n ', 't', ' NO ', '{Tenant}', number_existing => true)", "2|1");
    s.gives("* FROM segid.attach('n', 't', 'no', '{tenant}', on_delete => 'refuse')", "0|0");
    s.gives(TRIGGERS, "5");
    s.fails("DELETE FROM t", "23001");
    s.run("UPDATE t SET no = NULL");
    s.has("N-1 N-4 old N-5");
    s.finds("||foreign\n2|3|skipped");
}

#[test]
fn detach_leaves_the_values_and_the_counter() {
    let mut s = gapless("");
    s.run("INSERT INTO t VALUES (1)");
    s.gives("segid.detach('t', 'no'), segid.detach('t', 'no'), segid.detach('t', 'note')", "t|f|f");
    s.gives(TRIGGERS, "0");
    s.run("INSERT INTO t VALUES (2)");
    s.has("N-1 -");
    s.gives("next_business_id('n')", "N-2");
}

#[test]
fn a_wrong_argument_gets_a_clear_error_and_changes_nothing() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.define("'scoped', '{scope}-{seq}'");
    s.define("'timed'");
    s.run(
        "CREATE TABLE t (no text, int int, day date, doc json, required text NOT NULL,
             drawn text DEFAULT next_business_id('n'), id int GENERATED ALWAYS AS IDENTITY,
             twice text GENERATED ALWAYS AS (no || no) STORED, assigned text);
         CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION segid.assign('assigned', 'n');
         CREATE VIEW v AS TABLE t",
    );
    for (arguments, code, value) in [
        ("'nope', 't', 'no'", "42704", "nope"),
        ("'BL', 't', 'no'", "42704", "BL"),
        ("'n', 'v', 'no'", "42809", "v"),
        ("'n', 't', 'nope'", "42703", "nope"),
        ("'n', 't', 'day'", "42804", "day"),
        ("'n', 't', 'int'", "22023", "N-{seq}"),
        ("'n', 't', 'twice'", "42P17", "twice"),
        ("'n', 't', 'drawn'", "55000", "drawn"),
        ("'n', 't', 'assigned'", "55000", "assigned"),
        ("'n', 't', 'required', at_commit => true", "55000", "required"),
        ("'n', 't', 'no', '{int}'", "22023", "int"),
        ("'scoped', 't', 'no'", "22004", "scoped"),
        ("'scoped', 't', 'no', '{day}'", "42804", "day"),
        ("'scoped', 't', 'no', '{no}'", "22023", "no"),
        ("'scoped', 't', 'no', '{int,NULL}'", "22004", "scope"),
        ("'n', 't', 'no', date_col => 'int'", "42804", "int"),
        ("'timed', 't', 'no', date_col => 'day'", "22023", "day"),
        ("'n', 't', 'no', when_values => '{sent}'", "22023", "sent"),
        ("'n', 't', 'no', when_col => 'doc', when_values => '{1}'", "42804", "doc"),
        ("'n', 't', 'no', when_col => 'int', when_values => '{NULL}'", "22004", "when_values"),
        (
            "'n', 't', 'no', when_col => 'int', when_values => array_fill('1'::text, '{40000}')",
            "22023",
            "40000",
        ),
        ("'n', 't', 'no', in_order => true", "22023", "in_order"),
        (
            "'n', 't', 'no', date_col => 'day', in_order => true, at_commit => true",
            "22023",
            "in_order",
        ),
        ("'n', 't', 'no', supplied => 'keep'", "22023", "keep"),
        ("'n', 't', 'no', on_delete => 'cascade'", "22023", "cascade"),
    ] {
        s.refuses(&format!("segid.attach({arguments})"), code, value);
    }
    let not_a_number =
        "SELECT segid.attach('n', 't', 'no', when_col => 'int', when_values => '{x}')";
    assert_eq!(s.error(not_a_number).code, "22P02");
    s.gives(TRIGGERS, "0");
}

#[test]
fn a_column_with_no_room_for_the_first_id_is_refused() {
    let mut s = session();
    s.run("CREATE DOMAIN three AS varchar(3); CREATE DOMAIN four AS varchar(4)");
    for (index, (options, narrow, wide, code, id)) in [
        ("'É{seq:3}'", "varchar(3)", "varchar(4)", "22001", "É001"),
        ("'N{seq:3}'", "char(3)", "char(4)", "22001", "N001"),
        ("'N{seq:3}'", "three", "four", "22001", "N001"),
        ("'4{seq:4}'", "smallint", "int", "22003", "40001"),
        ("'{seq}', start => 2147483648", "int", "bigint", "22003", "2147483648"),
    ]
    .into_iter()
    .enumerate()
    {
        s.define(&format!("'n{index}', {options}, gapless => true"));
        s.run(&format!("CREATE TABLE t (narrow {narrow}, wide {wide})"));
        s.refuses(&format!("segid.attach('n{index}', 't', 'narrow')"), code, id);
        s.run(&format!(
            "SELECT segid.attach('n{index}', 't', 'wide'); INSERT INTO t DEFAULT VALUES"
        ));
        s.gives("* FROM t", &format!("|{id}"));
        s.run("DROP TABLE t");
    }
}

#[test]
fn a_default_that_means_no_number_may_stay() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.run("CREATE TABLE t (key int, no varchar(9) NOT NULL DEFAULT ''); SELECT segid.attach('n', 't', 'no')");
    s.run("INSERT INTO t VALUES (1)");
    s.has("N-1");
}

#[test]
fn names_and_values_stay_text() {
    let mut s = session();
    s.run(
        r#"SELECT segid.create_generator('it''s \ "é"', '{scope}:{seq}', gapless => true);
           CREATE SCHEMA "My'Schema";
           CREATE TABLE "My'Schema"."T""; DROP TABLE x; --éééééééééééééééééé" ("No""." text, "Who," text, "%s" text);
           CREATE TEMP VIEW t AS TABLE "My'Schema"."T""; DROP TABLE x; --éééééééééééééééééé";
           SELECT segid.attach('it''s \ "é"', (SELECT oid FROM pg_class WHERE relname LIKE 'T"%'), 'No".',
               ARRAY['Who,'], when_col => '%s', when_values => ARRAY['''); DROP TABLE x; --', '\000=é'],
               at_commit => true);
           INSERT INTO t VALUES (NULL, 'a''', '''); DROP TABLE x; --'), (NULL, 'a''', '\000=é'), (NULL, 'a''', '')"#,
    );
    s.gives(r#""No""." FROM t ORDER BY 1"#, "a':1\na':2\n");
    s.gives("name, col FROM segid.columns", r#"it's \ "é"|No"."#);
    s.gives(r#"count(*) FROM segid.audit('it''s \ "é"')"#, "0");
    s.gives("segid.detach(tbl, col) FROM segid.columns", "t");
    s.gives(TRIGGERS, "0");
}

#[test]
fn an_attachment_follows_renamed_columns_and_tables() {
    let mut s = by_tenant(", at_commit => true").connect();
    s.run("INSERT INTO t (key, tenant) VALUES (1, 'a')");
    s.run("ALTER TABLE t RENAME no TO old; ALTER TABLE t RENAME tenant TO firm;
           ALTER TABLE t ADD no text; ALTER TABLE t DROP note; SELECT segid.attach('n', 't', 'no', '{key}', number_existing => true);
           ALTER TABLE t RENAME TO u");
    s.run("INSERT INTO u (key, firm) VALUES (2, 'a')");
    s.gives("old, no FROM u WHERE key = 2", "N-2|N-1");
    s.gives("tbl, col FROM segid.columns ORDER BY col", "u|no\nu|old");
    s.finds("");
}

#[test]
fn an_attachment_goes_with_its_table_its_column_and_the_extension() {
    for removal in [
        "DROP TABLE t",
        "ALTER TABLE t DROP no CASCADE",
        "ALTER TABLE t DROP tenant CASCADE, DROP no",
    ] {
        let mut s = by_tenant("").connect();
        s.refuses("segid.drop_generator('n')", "2BP01", "public.t");
        for blocked in ["ALTER TABLE t DROP tenant", "DROP EXTENSION segid"] {
            assert_eq!(s.error(blocked).code, "2BP01");
        }
        s.run(removal);
        s.gives(TRIGGERS, "0");
        s.gives("segid.drop_generator('n')", "t");
    }
    let mut s = gapless("");
    s.run("INSERT INTO t VALUES (1), (2); DROP EXTENSION segid CASCADE; INSERT INTO t VALUES (3)");
    s.has("N-1 N-2 -");
    s.gives("count(*) FROM pg_trigger WHERE tgrelid = 't'::regclass", "0");
}

#[test]
fn triggers_that_are_incomplete_refuse_to_number_and_never_repeat() {
    for damage in [
        "ALTER TABLE t DISABLE TRIGGER zz_segid_t_no_stored",
        "DROP TRIGGER zz_segid_t_no_stored ON t",
        "DROP TRIGGER zz_segid_t_no_deleted ON t",
        "CREATE OR REPLACE TRIGGER zz_segid_t_no_stored AFTER INSERT OR UPDATE ON t FOR EACH ROW
         WHEN (segid.still_needs_number(NEW.no))
         EXECUTE FUNCTION segid.attached('zz_segid_t_no')",
        "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION segid.attached('x', 'y')",
        "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION segid.attached()",
    ] {
        let mut s = gapless(", date_col => 'day'");
        s.run("INSERT INTO t VALUES (0)");
        // Only a restore may leave them so.
        s.run(&format!("SET check_function_bodies = off; {damage}; RESET ALL"));
        s.fails("INSERT INTO t VALUES (1), (2)", "55000");
    }
}

#[test]
fn an_attached_column_never_creates_a_prefix() {
    let mut s = session();
    s.define("'BL'");
    s.run(&format!("{TABLE}; SELECT segid.attach('BL', 't', 'no'); DELETE FROM segid.generators"));
    s.fails("INSERT INTO t VALUES (1)", "42704");
}

#[test]
fn the_view_lists_attached_columns_triggers_and_defaults() {
    let mut s = gapless("");
    s.run(
        "CREATE TABLE u (a text, b text DEFAULT next_business_id('it''s', 5),
             c int DEFAULT segid.next_id(scope => 'x', name => 'k'), d bigint DEFAULT snowflake_id())
         PARTITION BY LIST (d);
         CREATE TABLE part PARTITION OF u DEFAULT;
         CREATE TRIGGER a BEFORE INSERT ON u FOR EACH ROW EXECUTE FUNCTION segid.assign('A', 'n')",
    );
    s.gives(
        "name, tbl, col, kind FROM segid.columns ORDER BY tbl, col",
        "n|t|no|attached\nn|u|a|trigger\nit's|u|b|default\nk|u|c|default",
    );
}

#[test]
fn the_view_and_the_journal_show_the_options() {
    let mut s = by_tenant(", 'day', 'status', '{a=b,c}', on_delete => 'refuse', in_order => true")
        .connect();
    s.run("ALTER TABLE t RENAME day TO issued");
    let options = r#"{"scope_cols": ["tenant"], "date_col": "issued", "when_col": "status",
        "when_values": ["a=b", "c"], "at_commit": false, "supplied": "refuse", "on_delete": "refuse",
        "in_order": true}"#;
    s.gives(&format!("options = '{options}' FROM segid.columns"), "t");
    s.run("SELECT segid.detach('t', 'no')");
    s.gives(
        "action, note::jsonb->>'tbl', note::jsonb->>'date_col' FROM segid.journal
         WHERE action IN ('attach', 'detach') ORDER BY at",
        "attach|public.t|day\ndetach|public.t|issued",
    );
}

#[test]
fn supplied_defaults_to_refuse_if_gapless_and_a_second_attach_keeps_it() {
    const SUPPLIED: &str = "options->>'supplied' FROM segid.columns";
    super::database("'N-{seq}'", "").connect().gives(SUPPLIED, "follow");
    let mut s = gapless("");
    s.gives(SUPPLIED, "refuse");
    s.run("INSERT INTO t VALUES (1)");
    s.fails("INSERT INTO t SELECT 2, no FROM t", "428C9");
    s.run(
        "SELECT segid.attach('n', 't', 'no', supplied => 'follow'), segid.attach('n', 't', 'no')",
    );
    s.gives(SUPPLIED, "follow");
}

#[test]
fn a_second_generator_is_refused() {
    let mut s = gapless("");
    s.define("'other', 'O-{seq}'");
    s.refuses("segid.attach('other', 't', 'no')", "55000", "another generator");
}

#[test]
fn a_scope_column_whose_equal_values_print_differently_is_refused() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}, scoped => true"));
    s.run(
        "CREATE EXTENSION citext;
         CREATE TABLE t (no text, a citext, b numeric, d numeric(9, 1))",
    );
    let mut columns = vec!["a", "b"];
    // Only a server that was built with ICU has collations that are not deterministic.
    if s.has_icu() {
        s.run(
            "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
             ALTER TABLE t ADD c text COLLATE loose",
        );
        columns.push("c");
    }
    for column in columns {
        s.refuses(&format!("segid.attach('n', 't', 'no', '{{{column}}}')"), "42804", column);
    }
    s.run("SELECT segid.attach('n', 't', 'no', '{d}'); INSERT INTO t (d) VALUES (7), (7.0)");
    s.gives("no FROM t", "N-1\nN-2");
}

#[test]
fn attach_works_while_deferred_foreign_keys_wait() {
    let mut s = session();
    s.define(&format!("'n', {GAPLESS}"));
    s.run(
        "BEGIN; CREATE TABLE t (key int PRIMARY KEY, no text, above int REFERENCES t INITIALLY DEFERRED);
         INSERT INTO t VALUES (1, NULL, 1); SELECT segid.attach('n', 't', 'no', number_existing => true); COMMIT",
    );
    s.has("N-1");
}
