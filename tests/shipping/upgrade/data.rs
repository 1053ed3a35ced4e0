//! A database with all that a release could store carries on where that release left it.

use std::fs;
use std::process::Command;

use segid_tests::{Cluster, ClusterBuilder, CommandExt, Database, Session};

use super::fixtures::{RELEASES, Release};
use super::schema::assert_same_schema;
use super::{install_new_library, update_extension};

/// The new version runs an hour earlier, so only the recorded horizons can keep its IDs rising.
pub const OLD_TIME: &str = "2031-05-06 12:00:00";
const NEW_TIME: &str = "2031-05-06 11:00:00";

/// Some tables of a release's database, with their generators.
pub struct Part {
    pub fill: &'static str,
    read: &'static str,
    /// Adds a batch of rows, whose number is given, and checks their IDs.
    carry_on: fn(&Database, i32),
}

pub const ORDERS: Part = Part {
    fill: include_str!("orders.sql"),
    read: include_str!("orders_read.sql"),
    carry_on: add_orders,
};
pub const TENANTS: Part = Part {
    fill: include_str!("tenants.sql"),
    read: include_str!("tenants_read.sql"),
    carry_on: add_tenants_rows,
};

pub fn server(time: &str) -> ClusterBuilder {
    Cluster::builder().setting("segid.node_id", 5).clock_at(time)
}

pub fn create_roles(cluster: &Cluster) {
    cluster
        .connect()
        .run("CREATE ROLE owner LOGIN; CREATE ROLE clerk LOGIN; CREATE ROLE loader LOGIN");
}

/// Runs `script` in a new database, whose owner is no superuser and has created the extension.
pub fn database_with(cluster: &Cluster, script: &str) -> Database {
    let database = cluster.create_empty_database_with("OWNER owner");
    database.connect_as("owner").run("CREATE EXTENSION segid");
    database.psql(script);
    database
}

/// The dump, without the lines that differ from one run or minor version of pg_dump to the next.
pub fn dump(database: &Database) -> String {
    let incidental = ["\\restrict ", "\\unrestrict ", "-- Dumped "];
    let dump = database.command("pg_dump").run();
    let lines = dump.split_inclusive('\n');
    lines.filter(|line| !incidental.iter().any(|start| line.starts_with(start))).collect()
}

pub fn readings(release: Release, database: &Database) -> String {
    release.parts().iter().map(|part| database.psql(part.read)).collect()
}

/// A database that has a release's catalog, and how the release read it.
pub struct Released {
    pub release: Release,
    pub database: Database,
    pub readings: String,
}

impl Released {
    pub fn from_fixtures(release: Release) -> Self {
        let cluster = release.start_stand_in(server(OLD_TIME));
        create_roles(&cluster);
        let database = database_with(&cluster, &release.read("dump.sql"));

        let horizon = release.read("horizon.txt");
        let mut words: Vec<i64> = horizon.lines().map(|word| word.parse().unwrap()).collect();
        // In an upgrade in place, the file names the server that reads it.
        if let Some(system) = words.get_mut(4) {
            *system = cluster.connect().one("SELECT system_identifier FROM pg_control_system()");
        }
        let file = cluster.data_dir().join("segid_horizon");
        // The copy has the owner that the server needs.
        Command::new("cp").arg("-p").arg(cluster.data_dir().join("PG_VERSION")).arg(&file).run();
        fs::write(file, Vec::from_iter(words.into_iter().flat_map(i64::to_le_bytes))).unwrap();
        Self { release, database, readings: release.read("readings.txt") }
    }

    pub fn install_new_library(&self) {
        self.database.cluster().stop();
        self.database.cluster().clock().set(NEW_TIME);
        install_new_library(self.database.cluster());
    }

    /// Takes both steps of the upgrade, and checks the database after each.
    pub fn assert_upgrades_in_place(&self) {
        let (database, cluster) = (&self.database, self.database.cluster());
        let released = dump(database);
        self.install_new_library();

        // This connection has met the old catalog, and goes on after the update.
        let mut bystander = database.connect();
        assert_calls_fail(&mut bystander);
        assert!(dump(database) == released, "the database has changed before the update");

        // Only the horizon file tells another database of the snowflakes in this one.
        let highest: i64 = bystander.one("SELECT max(twitter) FROM orders");
        assert!(cluster.create_database().connect().one::<i64>("SELECT snowflake_id()") > highest);

        update_extension(&mut database.connect());
        assert!(bystander.one::<bool>("SELECT segid.next_id('plain') > max(plain) FROM orders"));
        assert_carries_on(self.release, database, &self.readings);
        assert_same_schema(&database_with(cluster, &released), database);
    }
}

fn assert_calls_fail(session: &mut Session) {
    for call in [
        "INSERT INTO orders VALUES (1)",
        "SELECT next_business_id('invoice', 'north')",
        "SELECT next_business_id('NEW')",
        "SELECT segid.next_id('plain')",
        "SELECT snowflake_id()",
        "SELECT segid.uuidv7()",
        "SELECT segid.create_generator('new')",
        "SELECT segid.alter_generator('plain', step => 7)",
        "SELECT segid.advance('plain', 1000000)",
        "SELECT segid.drop_generator('plain')",
        "SELECT * FROM readings",
        "SELECT * FROM counters",
    ] {
        let error = session.error(call);
        let names_the_step =
            error.code == "55000" && error.hint.contains("ALTER EXTENSION segid UPDATE");
        let lacks_a_symbol = error.code == "42883" && error.message.contains("segid.so");
        assert!(names_the_step || lacks_a_symbol, "{call}: {error}");
    }
}

/// The database reads as it did, and numbers two more batches of rows with a crash between them.
fn assert_carries_on(release: Release, database: &Database, released_readings: &str) {
    let assert_reads_alike = || {
        let now = readings(release, database);
        now.lines().zip(released_readings.lines()).for_each(|(now, then)| assert_eq!(now, then));
        assert_eq!(now.lines().count(), released_readings.lines().count());
    };
    let add = |batch| release.parts().iter().for_each(|part| (part.carry_on)(database, batch));
    assert_reads_alike();
    add(1);
    database.cluster().crash();
    database.cluster().start();
    add(2);
    assert_reads_alike();
}

/// Every column is UNIQUE, so the insert itself fails on a repeat.
fn add_orders(database: &Database, batch: i32) {
    let mut session = database.connect();
    let insert = format!("INSERT INTO orders SELECT {batch} FROM generate_series(1, 100)");
    database.connect_as("clerk").run(&insert);
    assert_eq!(database.connect_as("loader").error(&insert).code, "42501", "usage_role is lost");
    let reserve = "SELECT segid.reserve('plain', 5)";
    database.connect_as("loader").run(reserve);
    assert_eq!(database.connect_as("clerk").error(reserve).code, "42501", "a revocation is lost");

    assert_all_rose(&mut session, batch);
    assert_eq!(session.text("SELECT * FROM missing_invoices"), "");
    let last_invoice = format!("INV-north-2030-{:05}", 10 + batch * 100);
    assert_eq!(session.text("SELECT max(invoice) FROM orders"), last_invoice);
    let counted =
        "SELECT count(DISTINCT name) FROM counters WHERE name IN (SELECT name FROM readings)";
    assert_eq!(session.text(counted), "20");
    assert_eq!(session.error("UPDATE orders SET gs1 = gs1 || '0'").code, "23514");
}

fn assert_all_rose(session: &mut Session, batch: i32) {
    let rose = session.text(&format!(
        r#"WITH ids (batch, name, position) AS (
               SELECT batch, name, format('%s %20s', issued_at, counter) FROM readings
               UNION ALL
               SELECT batch, name, lpad(to_jsonb(orders)->>name, 36)
               FROM orders, unnest('{{twitter, js, sonyflake, own_epoch, uuid}}'::text[]) AS name)
           SELECT name, min(position COLLATE "C") FILTER (WHERE batch = {batch})
                      > max(position COLLATE "C") FILTER (WHERE batch < {batch})
           FROM ids GROUP BY name"#
    ));
    assert_eq!(rose.lines().filter(|line| line.ends_with("|t")).count(), 25, "{rose}");
}

fn add_tenants_rows(database: &Database, batch: i32) {
    let (mut session, mut clerk) = (database.connect(), database.connect_as("clerk"));
    assert_eq!(session.text("SELECT count(peek) FROM previews"), "16");
    session.run(&format!(
        "INSERT INTO codes SELECT {batch}, name, scope, next_business_id(name, scope)
         FROM series, generate_series(1, 40)"
    ));
    let rose = session.text(&format!(
        "SELECT name, scope, min(counter) FILTER (WHERE batch = {batch})
                           > max(counter) FILTER (WHERE batch < {batch})
         FROM code_readings GROUP BY name, scope"
    ));
    assert_eq!(rose.lines().filter(|line| line.ends_with("|t")).count(), 16, "{rose}");
    assert_eq!(session.error("SELECT next_business_id('full')").code, "2200H");
    // The IDs of a series that has ended cannot come back.
    for alteration in [
        "SELECT segid.alter_generator('ended', 'A-{seq:4}')",
        "SELECT segid.alter_scope('quote', 'globex', 'GX-{seq:4}')",
    ] {
        let error = session.error(alteration);
        assert!(error.code == "55000" && error.to_string().contains("-{seq:4}"), "{error}");
    }

    let bills = "INSERT INTO bills (tenant, status) VALUES (7, 'sent'), (8, 'draft'), (8, 'paid')
                 RETURNING no";
    assert_eq!(clerk.text(bills), format!("B-2030-{:04}\n\nEIGHT/30/{:03}", 13 + batch, 2 + batch));

    assert_eq!(clerk.text("INSERT INTO receipts VALUES (NULL) RETURNING no IS NULL"), "t");
    let receipts = "SELECT count(no), max(no) FROM receipts";
    assert_eq!(clerk.text(receipts), format!("{0}|R{0:06}", 3 + batch));

    let entries =
        clerk.column::<i64>("INSERT INTO entries VALUES ('north'), ('west') RETURNING no");
    assert_eq!(entries, [2 + 2 * batch, 3 + 2 * batch].map(i64::from));
    assert_eq!(clerk.error("INSERT INTO entries VALUES ('north', 99)").code, "428C9");
    assert_eq!(session.error("DELETE FROM entries").code, "23001");
}

#[test]
fn a_database_of_each_release_waits_for_the_update_and_then_carries_on() {
    for release in RELEASES {
        Released::from_fixtures(release).assert_upgrades_in_place();
    }
}

#[test]
fn an_owner_who_is_no_superuser_updates_and_default_privileges_change_nothing() {
    for release in RELEASES {
        let released = Released::from_fixtures(release);
        released.install_new_library();
        let Released { database, readings, .. } = released;

        // The script of a trusted extension makes its objects as the superuser, whoever runs it.
        for role in ["postgres", "owner"] {
            database.connect().run(&format!(
                "ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON TABLES TO PUBLIC, loader;
                 ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON SEQUENCES TO PUBLIC, loader;
                 ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON SCHEMAS TO PUBLIC, loader;
                 ALTER DEFAULT PRIVILEGES FOR ROLE {role} GRANT ALL ON FUNCTIONS TO loader;
                 ALTER DEFAULT PRIVILEGES FOR ROLE {role} REVOKE ALL ON FUNCTIONS FROM PUBLIC"
            ));
        }
        update_extension(&mut database.connect_as("owner"));

        assert_carries_on(release, &database, &readings);
        assert_same_schema(
            &database_with(database.cluster(), &release.read("dump.sql")),
            &database,
        );
    }
}

#[test]
fn a_dump_of_each_release_restores_and_carries_on() {
    for release in RELEASES {
        println!("from {}", release.version);
        let cluster = server(NEW_TIME).start();
        create_roles(&cluster);
        let restored = cluster.create_empty_database_with("OWNER owner");
        restored.psql(&release.read("dump.sql"));
        assert_carries_on(release, &restored, &release.read("readings.txt"));
    }
}

#[test]
fn a_column_that_a_release_numbered_by_a_default_can_be_attached_after_the_update() {
    for release in RELEASES {
        let released = Released::from_fixtures(release);
        released.install_new_library();
        let mut session = released.database.connect();
        update_extension(&mut session);
        let listed = "SELECT tbl, col, kind FROM segid.columns WHERE name = 'slip'";
        assert_eq!(session.text(listed), "slips|no|default");

        let attach = "SELECT adopted, skipped FROM segid.attach('slip', 'slips', 'no')";
        assert_eq!(session.error(attach).code, "55000");
        session.run("ALTER TABLE slips ALTER no DROP DEFAULT");
        assert_eq!(session.text(attach), "2|0");
        let upsert =
            "INSERT INTO slips VALUES (2), (3), (3), (4) ON CONFLICT DO NOTHING RETURNING no";
        assert_eq!(session.text(upsert), "S-4\nS-5");
        session.run("DELETE FROM slips WHERE key = 4");

        // Attaching does not explain away the gap that the default left.
        let audit = "SELECT first, last, finding FROM segid.audit('slip')";
        assert_eq!(session.text(audit), "2|2|missing\n5|5|deleted");
        session.run("SELECT segid.void('slip', 'S-2', 'used up by an upsert')");
        assert_eq!(session.text(audit), "2|2|void\n5|5|deleted");
    }
}

#[test]
fn a_series_that_0_2_0_ended_is_audited_as_far_as_it_was_recorded() {
    let cluster = server(NEW_TIME).start();
    create_roles(&cluster);
    let restored = cluster.create_empty_database_with("OWNER owner");
    restored.psql(&RELEASES[1].read("dump.sql"));
    let mut session = restored.connect();
    for (name, lost, findings) in
        [("ended", "A-0001", "1|missing"), ("longer", "no row", "|not_audited")]
    {
        session.run(&format!(
            "CREATE TABLE {name} AS SELECT id FROM codes WHERE name = '{name}' AND id <> '{lost}';
             SELECT segid.attach('{name}', '{name}', 'id')"
        ));
        let audit = format!("SELECT first, finding FROM segid.audit('{name}')");
        assert_eq!(session.text(&audit), findings);
    }
}
