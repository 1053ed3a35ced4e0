//! What an ordinary role and the database's owner may and may not do.

use segid_tests::{Database, Session};

use crate::ledger::{Ledger, SCHEMA};
use crate::support::{CREATE_N, NEXT, create_owner, create_role, owned_database};

#[track_caller]
pub fn assert_denied(session: &mut Session, sql: &str) {
    let error = session.error(sql);
    assert_eq!(error.code, "42501", "{sql}: {error}");
}

/// Every right that `role` has on a table, view or sequence of the extension.
fn rights(db: &Database, role: &str) -> String {
    db.connect().text(&format!(
        "SELECT relname, string_agg(p, ',' ORDER BY p)
         FROM pg_class c, unnest('{{SELECT,INSERT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER}}'::text[]) p
         WHERE relnamespace = 'segid'::regnamespace AND relkind IN ('r', 'v', 'S')
           AND has_table_privilege('{role}', c.oid, p)
         GROUP BY relname ORDER BY relname"
    ))
}

#[test]
fn the_owner_installs_without_preloading_and_a_role_with_only_insert_draws() {
    let (db, owner) = owned_database();
    let clerk = create_role(&db, "clerk");
    assert_eq!(db.connect().text("SHOW shared_preload_libraries"), "");
    let mut session = db.connect_as(&owner);
    session.run(&format!(
        "{SCHEMA}; GRANT INSERT ON ids, invoices TO {clerk};
         SELECT segid.alter_generator('invoice', usage_role => 'public')"
    ));
    db.connect_as(&clerk)
        .run("INSERT INTO ids DEFAULT VALUES; INSERT INTO invoices DEFAULT VALUES");
    assert_eq!(session.text("SELECT plain, no FROM ids, invoices"), "1|1");
    Ledger::default().commit(&mut session);
}

#[test]
fn an_ordinary_role_cannot_install() {
    let db = Database::empty();
    assert_denied(&mut db.connect_as(&create_role(&db, "clerk")), "CREATE EXTENSION segid");
}

#[test]
fn the_script_takes_over_no_schema_that_exists() {
    let db = Database::empty();
    let mut session = db.connect_as(&create_owner(&db));
    session.run("CREATE SCHEMA segid");
    assert_eq!(session.error("CREATE EXTENSION segid").code, "42P06");
}

#[test]
fn only_members_of_the_usage_role_draw_even_from_a_generator_they_have_used() {
    let (db, owner) = owned_database();
    let (clerk, billing) = (create_role(&db, "clerk"), create_role(&db, "billing"));
    let mut admin = db.connect();
    admin.run(&format!(
        "SELECT segid.create_generator('n', '{{seq}}', usage_role => '{billing}'),
                segid.create_generator('gapless', '{{seq}}', gapless => true, usage_role => '{billing}');
         CREATE TABLE t (no text);
         CREATE TRIGGER number BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION segid.assign(no, n);
         GRANT INSERT ON t TO PUBLIC"
    ));
    let draws = [
        NEXT,
        "SELECT next_business_id('n')",
        "SELECT next_business_id('gapless')",
        "SELECT segid.reserve('n', 5)",
        "INSERT INTO t DEFAULT VALUES",
    ];
    for role in [&clerk, &owner] {
        let mut session = db.connect_as(role);
        draws.iter().for_each(|draw| assert_denied(&mut session, draw));
        admin.run(&format!("GRANT {billing} TO {role}"));
        draws.iter().for_each(|draw| session.run(draw));
        admin.run(&format!("REVOKE {billing} FROM {role}"));
        draws.iter().for_each(|draw| assert_denied(&mut session, draw));
    }
}

#[test]
fn the_usage_role_is_checked_against_the_current_role_of_each_call() {
    let db = Database::new();
    let (clerk, billing) = (create_role(&db, "clerk"), create_role(&db, "billing"));
    let mut session = db.connect();
    // PL/pgSQL keeps the state of a simple expression until the transaction ends.
    session.run(&format!(
        "SELECT segid.create_generator('n', '{{seq}}', usage_role => '{billing}');
         CREATE FUNCTION draw() RETURNS bigint LANGUAGE plpgsql
             AS 'BEGIN RETURN segid.next_id(''n''); END'"
    ));
    session.run(&format!("BEGIN; SET ROLE {billing}; SELECT draw(), draw(); SET ROLE {clerk}"));
    assert_denied(&mut session, "SELECT draw()");
}

#[test]
fn a_usage_role_that_was_dropped_lets_no_ordinary_role_in() {
    let db = Database::new();
    let (clerk, billing) = (create_role(&db, "clerk"), create_role(&db, "billing"));
    db.connect().run(&format!(
        "SELECT segid.create_generator('n', '{{seq}}', usage_role => '{billing}');
         DROP ROLE {billing}"
    ));
    assert_denied(&mut db.connect_as(&clerk), NEXT);
}

#[test]
fn managing_status_and_unscrambling_are_for_the_owner() {
    let (db, owner) = owned_database();
    let clerk = create_role(&db, "clerk");
    let mut admin = db.connect();
    admin.run(&format!(
        "{CREATE_N}, segid.create_generator('secret', '{{seq:6}}', scramble => true);
         CREATE TABLE t AS SELECT segid.next_id('n') AS id; GRANT ALL ON t TO PUBLIC"
    ));
    let managing = [
        "SELECT segid.create_generator('other')",
        "SELECT segid.alter_generator('n', step => 5)",
        "SELECT segid.advance('n', 100)",
        "SELECT segid.adopt('n', 't', 'id')",
        "SELECT segid.drop_counter('n')",
        "SELECT segid.drop_generator('n')",
        "SELECT segid.parse('secret', '123456')",
        "TABLE segid.status",
    ];
    let mut session = db.connect_as(&clerk);
    managing.iter().for_each(|sql| assert_denied(&mut session, sql));
    assert_eq!(
        session
            .text("SELECT segid.is_valid('secret', '123456'), counter FROM segid.parse('n', '7')"),
        "t|7"
    );

    admin.run(&format!("GRANT CREATE ON DATABASE {} TO {clerk}", db.name()));
    managing[1..7].iter().for_each(|sql| assert_denied(&mut session, sql));
    admin.run(&format!(
        "ALTER FUNCTION segid_generators.n OWNER TO {clerk};
         ALTER FUNCTION segid_generators.secret OWNER TO {clerk}"
    ));
    for role in [&clerk, &owner] {
        let mut session = db.connect_as(role);
        managing.iter().for_each(|sql| session.run(&format!("BEGIN; {sql}; ROLLBACK")));
    }
}

#[test]
fn pg_monitor_reads_status_and_manages_nothing() {
    let db = Database::new();
    let monitor = create_role(&db, "monitor");
    db.connect().run(&format!("GRANT pg_monitor TO {monitor}; SELECT next_business_id('BL')"));
    let mut session = db.connect_as(&monitor);
    assert_eq!(session.text("SELECT name FROM segid.status"), "BL");
    assert_denied(&mut session, "SELECT segid.drop_generator('BL')");
}

#[test]
fn only_a_superuser_resets_the_clock_or_calls_the_internal_functions() {
    let (db, owner) = owned_database();
    for role in [create_role(&db, "clerk"), owner] {
        let mut session = db.connect_as(&role);
        for call in ["reset_clock()", "discard_buffers('n')", "raise_horizons(1)"] {
            assert_denied(&mut session, &format!("SELECT segid.{call}"));
        }
    }
}

#[test]
fn the_owner_has_only_what_a_restore_needs_and_others_nothing_whatever_the_default_privileges() {
    let db = Database::empty();
    let (owner, clerk) = (create_owner(&db), create_role(&db, "clerk"));
    for creator in ["postgres", &owner] {
        for objects in ["TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS"] {
            db.connect().run(&format!(
                "ALTER DEFAULT PRIVILEGES FOR ROLE {creator}
                 GRANT ALL ON {objects} TO PUBLIC, {clerk}, {owner}"
            ));
        }
    }
    db.connect_as(&owner).run("CREATE EXTENSION segid");

    let of_anyone = [
        "columns|SELECT",
        "journal|SELECT",
        "snowflake_horizon|SELECT",
        "stamp_horizon|SELECT",
        "status|SELECT",
    ];
    assert_eq!(rights(&db, &clerk), of_anyone.join("\n"));
    let of_owner = [
        "attachments|INSERT,SELECT",
        "columns|SELECT",
        "generators|INSERT,SELECT",
        "horizons|SELECT",
        "journal|SELECT",
        "journal_entries|INSERT,SELECT",
        "members|INSERT,SELECT",
        "membership|INSERT,SELECT",
        "reservations|INSERT,SELECT\nscopes|INSERT,SELECT\nsegments|INSERT,SELECT",
        "snowflake_horizon|SELECT,UPDATE",
        "stamp_horizon|SELECT,UPDATE",
        "status|SELECT",
        "unread|SELECT",
    ];
    assert_eq!(rights(&db, &owner), of_owner.join("\n"));
    let mut session = db.connect_as(&clerk);
    for sql in [
        "TABLE segid.generators",
        "SELECT nextval('segid.stamp_horizon')",
        "SELECT segid.discard_buffers('n')",
        "CREATE TABLE segid.t ()",
    ] {
        assert_denied(&mut session, sql);
    }
}

#[test]
fn adopt_and_gaps_read_with_the_rights_of_the_caller() {
    let (db, owner) = owned_database();
    let clerk = create_role(&db, "clerk");
    let mut admin = db.connect();
    admin.run(&format!(
        "{CREATE_N}; CREATE TABLE t AS SELECT unnest('{{1, 2, 9}}'::bigint[]) AS id"
    ));
    let (adopt, gaps) = (
        "SELECT adopted FROM segid.adopt('n', 't', 'id')",
        "SELECT first, last FROM segid.gaps('n', 't', 'id')",
    );
    let mut session = db.connect_as(&owner);
    assert_denied(&mut session, adopt);
    assert_denied(&mut session, gaps);
    assert_denied(&mut db.connect_as(&clerk), gaps);

    admin.run(&format!(
        "GRANT ALL ON t TO {owner}; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
         CREATE POLICY low ON t USING (id < 5)"
    ));
    assert_denied(&mut session, adopt);
    admin.run("ALTER TABLE t DISABLE ROW LEVEL SECURITY");
    assert_eq!([session.text(gaps), session.text(adopt)], ["3|8", "3"]);
}
