//! A generator has an owner, and a stranger can neither change it nor use it up.

use segid_tests::{Database, Session};

use crate::checks::{Checks, session};

struct Firm {
    admin: Session,
    /// Has CREATE on the database, and has created the gapless generator `n`.
    maker: Session,
    /// Has CREATE on the database too.
    rival: Session,
    /// Has no right at all.
    clerk: Session,
    name: String,
}

fn firm() -> Firm {
    let db = Database::new();
    let (name, mut admin) = (db.name().to_owned(), db.connect());
    let [mut maker, rival, clerk] = ["maker", "rival", "clerk"].map(|role| {
        admin.run(&format!("CREATE ROLE {role}_{name} LOGIN"));
        db.connect_as(&format!("{role}_{name}"))
    });
    admin.run(&format!(
        "GRANT CREATE ON DATABASE {name} TO maker_{name}, rival_{name};
         GRANT CREATE ON SCHEMA public TO PUBLIC"
    ));
    maker.define("'n', 'N-{seq:4}', gapless => true, scoped => true");
    Firm { admin, maker, rival, clerk, name }
}

const MANAGING: [&str; 6] = [
    "segid.alter_generator('n', step => 5)",
    "segid.alter_scope('n', 7, start => 5)",
    "segid.drop_scope('n', 7)",
    "segid.advance('n', 100, 7)",
    "segid.peek('n', 7)",
    "count(*) FROM segid.audit('n')",
];
const OWNING: [&str; 5] = [
    "segid.alter_generator('n', gapless => false)",
    "segid.alter_generator('n', usage_role => 'public')",
    "segid.drop_counter('n', 7)",
    "segid.forget_rolled_back('n')",
    "segid.drop_generator('n')",
];

#[track_caller]
fn assert_may(s: &mut Session, calls: &[&str], is_allowed: bool) {
    for call in calls {
        if is_allowed {
            s.run(&format!("BEGIN; SELECT {call}; ROLLBACK"));
        } else {
            s.refuses(call, "42501", "\"n\"");
        }
    }
}

#[test]
fn create_on_the_database_gives_no_right_to_the_generator_of_another() {
    let Firm { mut admin, mut maker, mut rival, name, .. } = firm();
    let all = [&MANAGING[..], &OWNING].concat();
    assert_may(&mut maker, &all, true);
    assert_may(&mut rival, &all, false);

    maker.run("SELECT next_business_id('n', 7), next_business_id('BL')");
    rival.run("SELECT segid.create_generator('own', '{seq}'), segid.next_id('own')");
    for view in ["segid.status", "segid.journal"] {
        rival.gives(&format!("DISTINCT name FROM {view}"), "own");
    }
    rival.refuses("* FROM segid.read_status('n')", "42501", "");
    rival.gives("count(*) FROM segid.dump_generators()", "1");
    rival.refuses("segid.drop_generator('BL')", "42501", "\"BL\"");

    admin.run(&format!("ALTER DATABASE {name} OWNER TO rival_{name}"));
    assert_may(&mut rival, &all, true);
}

#[test]
fn a_manage_role_changes_neither_the_roles_nor_gapless() {
    let Firm { mut maker, mut clerk, name, .. } = firm();
    maker.run(&format!("SELECT segid.alter_generator('n', manage_role => 'clerk_{name}')"));
    assert_may(&mut clerk, &MANAGING, true);
    assert_may(&mut clerk, &OWNING, false);
}

#[test]
fn a_generator_follows_reassign_owned_and_survives_drop_owned_with_its_counters() {
    let Firm { mut admin, mut maker, mut rival, name, .. } = firm();
    maker.gives("next_business_id('n', 7)", "N-0001");
    assert_eq!(admin.error(&format!("DROP ROLE maker_{name}")).code, "2BP01");
    admin.run(&format!("REASSIGN OWNED BY maker_{name} TO rival_{name}"));
    assert_may(&mut maker, &OWNING, false);
    assert_may(&mut rival, &OWNING, true);

    drop(rival);
    admin.run(&format!("DROP OWNED BY rival_{name}; DROP ROLE rival_{name}"));
    admin.gives("next_business_id('n', 7)", "N-0002");
    admin.gives(
        "proowner::regrole FROM pg_proc WHERE oid = 'segid_generators.n'::regproc",
        "postgres",
    );
}

#[test]
fn a_gapless_generator_is_closed_to_strangers_but_its_attached_table_takes_their_rows() {
    let Firm { mut maker, mut clerk, name, .. } = firm();
    maker.run(&format!(
        "CREATE TABLE t (no text, tenant int); SELECT segid.attach('n', 't', 'no', '{{tenant}}');
         GRANT INSERT ON t TO clerk_{name}"
    ));
    let draws = ["next_business_id('n', 7)", "segid.peek('n', 7)"];
    assert_may(&mut clerk, &draws, false);
    clerk.run("INSERT INTO t (tenant) VALUES (7)");
    maker.gives("no FROM t", "N-0001");

    // The counter that the insert holds is no way round the check.
    clerk.run("BEGIN; INSERT INTO t (tenant) VALUES (7), (7)");
    clerk.refuses(draws[0], "42501", "\"n\"");
    clerk.run("ROLLBACK");

    maker.run("SELECT segid.alter_generator('n', usage_role => ' PUBLIC ')");
    assert_may(&mut clerk, &draws, true);
    maker.run("SELECT segid.alter_generator('n', usage_role => '')");
    assert_may(&mut clerk, &draws, false);
    maker.refuses("segid.alter_generator('n', manage_role => 'public')", "42704", "public");
}

#[test]
fn the_owner_of_a_table_that_the_generators_owner_attaches_manages_it_until_the_detach() {
    let Firm { mut admin, mut clerk, .. } = firm();
    clerk.run("CREATE TABLE t (no text, tenant int)");
    admin.run("SELECT segid.attach('n', 't', 'no', '{tenant}')");
    clerk.run("INSERT INTO t (tenant) VALUES (7), (7); DELETE FROM t WHERE no = 'N-0001'");
    clerk.gives("first, finding FROM segid.audit('n')", "1|deleted");
    assert_may(&mut clerk, &OWNING, false);
    clerk.run("SELECT segid.detach('t', 'no')");
    assert_may(&mut clerk, &MANAGING, false);
}

#[test]
fn a_generator_that_something_names_is_dropped_only_by_force() {
    for user in [
        "CREATE TABLE t (no text DEFAULT next_business_id('SO'))",
        "CREATE TABLE t (no text DEFAULT next_business_id('BL') || next_business_id('SO'))",
        "CREATE DOMAIN t AS text DEFAULT next_business_id('SO')",
        "CREATE TABLE t (no text);
         CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION segid.assign(no, 'SO')",
    ] {
        let mut s = session();
        s.run(&format!("SELECT segid.create_generator('SO', 'SO-{{seq:5}}'); {user}"));
        s.refuses("segid.drop_generator('SO')", "2BP01", "public.t");
        s.gives("segid.drop_generator('SO', force => true)", "t");
    }
}

#[test]
fn a_migration_takes_over_a_prefix_that_was_only_created_on_first_use() {
    for if_not_exists in [false, true] {
        let Firm { mut maker, mut rival, mut clerk, .. } = firm();
        let early = clerk.text("SELECT next_business_id('INV'), next_business_id('SO')");
        clerk.refuses("segid.create_generator('INV', 'INV-{seq:4}')", "42501", "");
        let create =
            format!("'INV', 'INV-{{seq:4}}', gapless => true, if_not_exists => {if_not_exists}");
        assert_eq!(maker.define(&create), "INV-0001");
        maker.gives("next_business_id('INV')", "INV-0001");
        maker.gives(&format!("segid.is_valid('INV', '{}')", early.split('|').next().unwrap()), "t");
        rival.refuses("segid.create_generator('INV', 'X{seq}')", "42710", "INV");
        rival.refuses("segid.alter_generator('INV', step => 3)", "42501", "INV");

        // This format could repeat the prefix's IDs, while its own goes on.
        maker.refuses("segid.create_generator('SO', 'SO{YYYYMMDD}{seq:12}')", "55000", "SO");
        maker.define("'SO'");
        assert!(maker.text("SELECT next_business_id('SO')").ends_with("000002"));
        maker.gives("segid.drop_generator('SO')", "t");
    }
}

#[test]
fn is_valid_of_an_unknown_generator_is_an_error_except_in_a_restore_or_for_a_replica() {
    let Firm { mut admin, mut clerk, .. } = firm();
    let insert = "INSERT INTO t VALUES ('anything')";
    clerk.run("CREATE TABLE t (no text CHECK (segid.is_valid('typo', no)))");
    assert_eq!(admin.error(insert).code, "42704");
    assert_eq!(clerk.error(&format!("SET check_function_bodies = off; {insert}")).code, "42704");
    for setting in ["check_function_bodies = off", "session_replication_role = replica"] {
        admin.run(&format!("BEGIN; SET LOCAL {setting}; {insert}; COMMIT"));
    }
}

#[test]
fn a_drop_that_waited_does_not_take_the_generator_that_another_role_has_just_created() {
    let Firm { mut admin, mut maker, mut rival, .. } = firm();
    maker.run(
        "BEGIN; SELECT segid.create_generator('g', '{seq}', gapless => true), segid.next_id('g')",
    );
    let pid = rival.pid();
    std::thread::scope(|threads| {
        threads.spawn(|| {
            rival.refuses("segid.drop_generator('g', if_exists => true)", "42501", "\"g\"")
        });
        admin.wait_until_blocked(pid);
        maker.run("COMMIT");
    });
}

#[test]
fn a_declaration_that_is_dropped_as_in_a_restore_is_not_there_for_the_taking() {
    let Firm { mut maker, mut rival, .. } = firm();
    let declaration = maker.text("SELECT pg_get_functiondef('segid_generators.n'::regproc)");
    maker.run("SET check_function_bodies = off; DROP FUNCTION segid_generators.n");
    assert_eq!(rival.error(&declaration).code, "42501");
    assert_may(&mut rival, &OWNING, false);
}

#[test]
fn the_owner_of_an_attached_table_manages_its_generator_only_while_it_has_that_table() {
    for end in ["DROP TABLE t", "ALTER TABLE t OWNER TO postgres", "SELECT segid.detach('t', 'no')"]
    {
        let Firm { mut admin, mut clerk, .. } = firm();
        clerk.run("CREATE TABLE t (no text, tenant int)");
        admin.run("SELECT segid.attach('n', 't', 'no', '{tenant}')");
        assert_may(&mut clerk, &MANAGING, true);
        admin.run(end);
        assert_may(&mut clerk, &MANAGING, false);
    }
}

#[test]
fn a_prefix_that_is_attached_is_declared_and_no_longer_open_to_a_takeover() {
    let Firm { mut admin, mut rival, .. } = firm();
    admin.run("SELECT next_business_id('SO'); CREATE TABLE t (no text); SELECT segid.attach('SO', 't', 'no')");
    admin.gives("'segid_generators.\"SO\"'::regproc IS NOT NULL", "t");
    rival.refuses("segid.create_generator('SO', 'X{seq}')", "42710", "SO");
}
