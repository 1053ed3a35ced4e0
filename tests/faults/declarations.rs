//! A generator is part of the schema: each kind of dump has it, and a restore checks it.

use std::fs;

use segid_tests::{Cluster, CommandExt, Database, scratch_dir};

use crate::support::{create_owner, create_role, owned_database};

/// What the migrations of an application make.
const SCHEMA: &str = r"
    SELECT segid.create_generator('SO', 'S-{seq:5}'), segid.alter_generator('SO', 'SO-{seq:5}');
    SELECT segid.create_generator('it''s $$ \ odd', 'O''\$$-{seq}');
    SELECT segid.create_generator('coupon', 'C{seq:9}', scramble => true);
    SELECT segid.create_generator('bill', 'B-{seq}', gapless => true, scoped => true);
    SELECT segid.alter_scope('bill', 8, 'EIGHT/{seq}');
    CREATE TABLE orders (
        no     text UNIQUE DEFAULT next_business_id('SO'),
        odd    text UNIQUE DEFAULT next_business_id('it''s $$ \ odd'),
        coupon text UNIQUE DEFAULT next_business_id('coupon'),
        prefix text UNIQUE DEFAULT next_business_id('BL'));
    CREATE TABLE bills (tenant int, no text CHECK (segid.is_valid('bill', no, tenant)), UNIQUE (tenant, no));
    SELECT segid.attach('bill', 'bills', 'no', '{tenant}');
    CREATE MATERIALIZED VIEW typos AS SELECT segid.is_valid('SO', 'typo')";

const INSERT: &str =
    "INSERT INTO orders SELECT FROM generate_series(1, 3); INSERT INTO bills VALUES (7), (8)";

const OPTIONS: &str =
    "SELECT to_jsonb(g) - '{nonce, scramble_key, created_at}'::text[], scramble_key IS NULL
                       FROM segid.generators g WHERE name <> 'BL' ORDER BY name";

fn source() -> (Database, String) {
    let (db, owner) = owned_database();
    db.connect_as(&owner).run(SCHEMA);
    db.connect_as(&owner).run(INSERT);
    (db, owner)
}

fn dump(db: &Database, options: &[&str]) -> String {
    db.command("pg_dump").args(options).run()
}

#[test]
fn a_dump_of_the_schema_has_the_generators_but_no_counter_and_no_key() {
    let (source, _) = source();
    let key = source
        .connect()
        .text("SELECT abs(scramble_key) FROM segid.generators WHERE name = 'coupon'");
    for options in [&["-s"][..], &["-s", "--no-owner", "--no-privileges", "--no-comments"]] {
        let (target, script) = (Database::empty(), dump(&source, options));
        assert!(!script.contains(&key));
        target.psql(&script);
        let mut s = target.connect();
        assert_eq!(s.text(OPTIONS), source.connect().text(OPTIONS));
        let first = s.text("INSERT INTO orders DEFAULT VALUES RETURNING no, odd");
        assert_eq!(first, r"SO-00001|O'\$$-1");
        assert_eq!(s.text("INSERT INTO bills VALUES (7) RETURNING no"), "B-1");
        assert_eq!(s.text("SELECT segid.is_valid('SO', 'S-00001')"), "t");
    }
}

#[test]
fn a_role_that_only_has_create_on_the_database_loads_a_schema_and_owns_its_generators() {
    let ((source, _), target) = (source(), Database::empty());
    let migrator = create_role(&target, "migrator");
    target.connect().run(&format!(
        "GRANT CREATE ON DATABASE {} TO {migrator}; GRANT CREATE ON SCHEMA public TO {migrator}",
        target.name()
    ));
    let script = dump(&source, &["-s", "--no-owner", "--no-privileges"]);
    target
        .command("psql")
        .args(["-v", "ON_ERROR_STOP=1", "-U", &migrator, "-f-"])
        .input(&script)
        .run();
    target
        .connect_as(&migrator)
        .run(&format!("{INSERT}; SELECT segid.alter_generator('SO', step => 5)"));
}

#[test]
fn each_kind_of_whole_restore_keeps_the_rows_the_definitions_and_the_owners() {
    let ((source, owner), dir) = (source(), scratch_dir());
    let archive = dir.path().join("dump");
    source.command("pg_dump").args(["-Fc", "-f"]).arg(&archive).run();
    let all =
        "SELECT to_jsonb(g)::text FROM segid.generators g UNION ALL SELECT b::text FROM bills b
               UNION ALL SELECT o::text FROM orders o UNION ALL SELECT t::text FROM typos t
               UNION ALL SELECT count(*)::text FROM segid.journal ORDER BY 1";
    let owners = "SELECT DISTINCT proowner::regrole FROM pg_proc
                  WHERE pronamespace = 'segid_generators'::regnamespace";
    for options in [
        &[][..],
        &["-j4"],
        &["-1"],
        &["--no-comments", "-x"],
        &["-U", &owner],
        &["-O", "-U", &owner],
    ] {
        let target = Cluster::shared().create_empty_database_with(&format!("OWNER {owner}"));
        for more in [&[][..], &["--clean"]] {
            let mut restore = target.command("pg_restore");
            restore.args(["-e", "-d", target.name()]).args(options).args(more).arg(&archive).run();
            let mut s = target.connect();
            assert_eq!(s.text(all), source.connect().text(all), "{options:?} {more:?}");
            assert_eq!(s.text(owners), owner);
            s.run(INSERT);
            assert_eq!(
                s.text("SELECT max(no) FROM bills GROUP BY tenant ORDER BY 1"),
                "B-2\nEIGHT/2"
            );
        }
    }
}

#[test]
fn a_restore_without_triggers_merges_its_rows_and_leaves_the_catalogs_triggers_as_they_were() {
    let ((source, _), target) = (source(), Database::new());
    let mut s = target.connect();
    s.run(SCHEMA);
    s.run(&format!("BEGIN; {INSERT}; ROLLBACK"));
    source.connect().run("INSERT INTO orders SELECT FROM generate_series(1, 10)");
    let modes = "SELECT tgrelid::regclass::text, tgname, tgenabled FROM pg_trigger ORDER BY 1, 2";
    let before = s.text(modes);
    target.psql(&dump(&source, &["--data-only", "--disable-triggers"]));
    assert_eq!(s.text(modes), before);
    s.run(INSERT);
    assert_eq!(s.text("SELECT count(*) FROM segid.audit('bill')"), "0");
}

#[test]
fn a_bad_definition_in_a_restore_is_a_clear_error_and_changes_nothing() {
    let (source, owner) = source();
    let (schema, data) = (dump(&source, &["-s"]), dump(&source, &["-a", "-t", "segid.generators"]));
    let load = |db: &Database, script: String| {
        db.command("psql")
            .args(["-v", "ON_ERROR_STOP=1", "-f-"])
            .input(&script)
            .try_run()
            .unwrap_err()
    };
    for (good, bad, complaint) in [
        ("SO-{seq:5}", "SO-{sek:5}", "unknown field"),
        (r#""UTC""#, r#""Mars/Olympus""#, "unknown time zone"),
        (r#""step": 32"#, r#""step": "many""#, "invalid value for definition"),
        (r#""step": 32"#, r#""step": 32, "stride": 1"#, "no option stride"),
        ("'::jsonb$", "'::jsonb || to_jsonb(pg_sleep(1000))$", "not the declaration"),
    ] {
        let target = Database::empty();
        let error = load(&target, schema.replace(good, bad));
        assert!(error.contains(complaint), "{error}");
        assert_eq!(
            target.connect().text("SELECT name FROM segid.generators WHERE name = 'SO'"),
            ""
        );
    }
    let before = source.connect_as(&owner).text("TABLE segid.generators");
    assert!(load(&source, data.replace("SO-{seq:5}", "SO-{sek:5}")).contains("unknown field"));
    assert_eq!(source.connect_as(&owner).text("TABLE segid.generators"), before);
}

#[test]
fn the_statements_of_dump_generators_run_in_a_database_that_had_the_same_migrations() {
    let (source, _) = source();
    let statements = source.connect().text("SELECT * FROM segid.dump_generators()");
    let key = "SELECT scramble_key FROM segid.generators WHERE name = 'coupon'";
    for has_drawn in [false, true] {
        let mut s = Database::new().connect();
        s.run(SCHEMA);
        if has_drawn {
            s.run(INSERT);
        }
        s.run(&statements);
        s.run(&statements);
        // Another key could repeat the codes that this database has issued.
        assert_eq!(s.text(key) == source.connect().text(key), !has_drawn);
        s.run(INSERT);
        s.run("SELECT segid.alter_generator('SO', step => 7)");
        assert_eq!(s.error(&statements).code, "42710");
    }
}

#[test]
fn the_schema_of_the_declarations_takes_nothing_else_and_gives_nothing_up() {
    let (db, owner) = source();
    let (mut s, mut clerk) = (db.connect_as(&owner), db.connect_as(&create_role(&db, "clerk")));
    for sql in [
        "CREATE TABLE segid_generators.t ()",
        "CREATE FUNCTION segid_generators.f() RETURNS int LANGUAGE sql AS 'SELECT 1'",
        "ALTER TABLE orders SET SCHEMA segid_generators",
        "ALTER FUNCTION segid_generators.coupon RENAME TO other",
        "ALTER FUNCTION segid_generators.coupon SET SCHEMA public",
    ] {
        assert_eq!(s.error(sql).code, "42P17", "{sql}");
    }
    assert_eq!(s.error("DROP FUNCTION segid_generators.coupon").code, "2BP01");
    let declaration = s.text("SELECT pg_get_functiondef('segid_generators.coupon'::regproc)");
    assert_eq!(s.error(&declaration.replace("C{seq", "D{seq")).code, "42710");
    for name in ["coupon", "other", "BL"] {
        let own = declaration.replace("s.coupon", &format!("s.\"{name}\"")).replace("coupon", name);
        assert_eq!(clerk.error(&own).code, "42501");
    }

    s.run(&format!("{declaration}; DROP TABLE orders, bills; DROP MATERIALIZED VIEW typos"));
    s.run("SELECT segid.drop_generator('SO')");
    assert_eq!(s.text(r#"SELECT to_regproc('segid_generators."SO"')"#), "");
    s.run("DROP EXTENSION segid");
    assert_eq!(s.text("SELECT nspname FROM pg_namespace WHERE nspname ~ 'segid'"), "");
}

#[test]
fn a_subscriber_declares_what_its_publisher_creates_alters_and_drops() {
    let publisher = Cluster::builder().setting("wal_level", "logical").start().create_database();
    let subscriber = Cluster::new().create_database();
    let (mut from, mut to) = (publisher.connect(), subscriber.connect());
    from.run("CREATE PUBLICATION everything FOR ALL TABLES; SELECT segid.create_generator('a', 'A{seq}')");
    to.run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION '{}' PUBLICATION everything",
        publisher.conninfo()
    ));
    let formats =
        "SELECT string_agg(substring(prosrc FROM '\"format\": \"(.*?)\"'), ' ' ORDER BY proname)
                   FROM pg_proc WHERE pronamespace = 'segid_generators'::regnamespace";
    to.wait_for(&format!("SELECT ({formats}) = 'A{{seq}}'"));
    from.run("SELECT segid.create_generator('b', 'B{seq}'), segid.alter_generator('b', 'C{seq}')");
    from.run("SELECT segid.drop_generator('a')");
    to.wait_for(&format!("SELECT ({formats}) = 'C{{seq}}'"));
}

#[test]
fn the_default_zone_is_the_databases_whatever_the_session_or_its_role_has_set() {
    let cluster = Cluster::builder().setting("timezone", "America/Lima").start();
    let db = cluster.create_database();
    let owner = create_owner(&db);
    db.connect().run(&format!("ALTER ROLE {owner} SET TimeZone = 'Asia/Dubai'"));
    let mut s = db.try_connect_with(&owner, "-c TimeZone=Asia/Tokyo").unwrap();
    let mut zone_of = |name: &str| {
        s.run(&format!(
            "SELECT segid.create_generator('{name}', '{{YYYY}}-{{seq}}', 'year', gapless => true)"
        ));
        s.run(&format!("SELECT next_business_id(upper('p{name}'))"));
        let zone = s.text(&format!(
            "SELECT DISTINCT time_zone FROM segid.generators WHERE lower(name) IN ('{name}', 'p{name}')"
        ));
        assert!(s.notices().iter().any(|notice| notice.message.contains(&zone)));
        zone
    };
    let set =
        |sql: &str| db.connect().run(&sql.replace("DATABASE", &format!("DATABASE {}", db.name())));
    assert_eq!(zone_of("a"), "America/Lima");
    set("ALTER ROLE ALL SET TimeZone = 2");
    assert_eq!(zone_of("b"), "<+02>-02");
    set("ALTER DATABASE SET TimeZone = 'Europe/Berlin'");
    assert_eq!(zone_of("c"), "Europe/Berlin");
    s.run("CREATE TABLE t (no text, at timestamptz); SELECT segid.attach('c', 't', 'no', date_col => 'at')");
    assert_eq!(s.text("INSERT INTO t (at) VALUES ('2027-01-01 00:30+01') RETURNING no"), "2027-1");

    let mut s = db.connect_with("-c segid.time_zone=Asia/Tokyo");
    s.run("SELECT segid.create_generator('d')");
    assert_eq!(s.text("SELECT time_zone FROM segid.generators WHERE name = 'd'"), "Asia/Tokyo");

    // A setting on the command line goes before the files.
    set("ALTER ROLE ALL RESET TimeZone; ALTER DATABASE RESET TimeZone");
    let options = cluster.data_dir().join("postmaster.opts");
    let line = fs::read_to_string(&options).unwrap();
    fs::write(options, format!("{} \"-c\" \"timezone=Africa/Accra\"\n", line.trim())).unwrap();
    let mut s = db.connect();
    s.run("SELECT segid.create_generator('e')");
    assert_eq!(s.text("SELECT time_zone FROM segid.generators WHERE name = 'e'"), "Africa/Accra");
}

#[test]
fn a_definition_from_another_database_does_not_erase_a_series_that_has_ended() {
    const RESTART: &str = "SELECT segid.alter_generator('g', 'B-{seq}', restart => true)";
    let [mut used, mut unused] = [(); 2].map(|()| Database::new().connect());
    for session in [&mut used, &mut unused] {
        session.run("SELECT segid.create_generator('g', 'A-{seq}')");
    }
    used.run("SELECT next_business_id('g')");
    [&mut used, &mut unused].into_iter().for_each(|session| session.run(RESTART));
    used.run(&unused.text("SELECT * FROM segid.dump_generators()"));
    assert_eq!(used.error("SELECT segid.alter_generator('g', 'A-{seq}')").code, "55000");
}

#[test]
fn a_data_only_restore_keeps_the_targets_further_managers_and_its_definition_of_a_prefix() {
    const MIGRATION: &str = "
        SELECT segid.create_generator('n', 'N-{seq}', gapless => true); CREATE TABLE t (no text)";
    const ATTACH: &str = "SELECT segid.attach('n', 't', 'no')";
    let (source, target) = (Database::new(), Database::new());
    source.connect().run(&format!("{MIGRATION}; {ATTACH}; INSERT INTO t DEFAULT VALUES"));
    source.connect().run("SELECT next_business_id('INV')");
    let (mut new, clerk) = (target.connect(), create_role(&target, "clerk"));
    new.run(&format!("{MIGRATION}; ALTER TABLE t OWNER TO {clerk}; {ATTACH}"));
    new.run("SELECT segid.create_generator('INV', 'INV-{seq}')");
    target.psql(&dump(&source, &["--data-only"]));
    assert_eq!(new.text("INSERT INTO t DEFAULT VALUES RETURNING no"), "N-2");
    assert!(new.text("SELECT next_business_id('INV')").starts_with("INV-"));
}

#[test]
fn a_dump_that_sets_the_session_authorization_restores_the_owner() {
    let (source, target) = (Database::new(), Database::empty());
    let maker = create_role(&source, "maker");
    source.connect().run(&format!("GRANT CREATE ON DATABASE {} TO {maker}", source.name()));
    source.connect_as(&maker).run("SELECT segid.create_generator('n', '{seq}', gapless => true)");
    target.psql(&dump(&source, &["--use-set-session-authorization"]));
    assert_eq!(target.connect_as(&maker).text("SELECT segid.next_id('n')"), "1");
}
