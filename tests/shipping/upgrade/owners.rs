//! A generator of an earlier release gets an owner, and no application stops for lack of a right.

use segid_tests::{Cluster, CommandExt, Database};

use super::data::{Released, create_roles};
use super::fixtures::V0_2_0;
use super::update_extension;

/// The generator `bill` was created by one role, and is attached to a table of another.
const HISTORY: &str = "
    UPDATE segid.journal_entries SET role = 'maker' WHERE name = 'bill' AND action = 'create';
    UPDATE segid.journal_entries SET role = 'gone' WHERE name = 'slip' AND action = 'create';
    ALTER TABLE bills OWNER TO loader";

fn grant_create(db: &Database) {
    db.connect().run(&format!("GRANT CREATE ON DATABASE {} TO maker, loader", db.name()));
}

#[track_caller]
fn assert_owned_and_working(db: &Database, usage_roles: &str) {
    let mut s = db.connect();
    let owners =
        "SELECT proname, proowner::regrole FROM pg_proc WHERE proname IN ('BL', 'bill', 'slip')
                  ORDER BY 1";
    assert_eq!(s.text(owners), "BL|owner\nbill|maker\nslip|owner");
    let undeclared = "SELECT name FROM segid.generators
                      WHERE to_regproc(format('segid_generators.%I', name)) IS NULL";
    assert_eq!(s.text(undeclared), "");
    let usage = "SELECT string_agg(concat(name, ':', usage_role), ' ' ORDER BY name)
                 FROM segid.generators WHERE gapless";
    assert_eq!(s.text(usage), usage_roles);

    let mut clerk = db.connect_as("clerk");
    assert_eq!(clerk.text("INSERT INTO bills (tenant) VALUES (7) RETURNING no"), "B-2030-0014");
    clerk.run("SELECT next_business_id('slip')");
    db.connect_as("loader").run("DELETE FROM bills WHERE no = 'B-2030-0014'");
    assert_eq!(s.text("SELECT finding FROM segid.audit('bill') WHERE first = 14"), "deleted");
    assert_eq!(db.connect_as("loader").error("SELECT segid.drop_counter('bill', 7)").code, "42501");
}

#[test]
fn the_update_and_a_restore_take_the_owner_from_the_journal_and_keep_attached_tables_working() {
    let released = Released::from_fixtures(V0_2_0);
    let db = &released.database;
    db.connect().run(&format!("CREATE ROLE maker; {HISTORY}"));
    grant_create(db);
    let (script, dir) = (db.command("pg_dump").run(), segid_tests::scratch_dir());
    let archive = dir.path().join("dump");
    db.command("pg_dump").args(["-Fc", "-f"]).arg(&archive).run();

    released.install_new_library();
    update_extension(&mut db.connect_as("owner"));
    assert_owned_and_working(db, "bill: entry:postgres invoice:public receipt: slip:public");
    db.connect().run("DROP EXTENSION segid CASCADE");

    // The journal comes after the generators in a dump, and before them in this list.
    let list = db.command("pg_restore").arg("-l").arg(&archive).run();
    let (journal, generators) = ("TABLE DATA segid journal_entries", "TABLE DATA segid generators");
    let line = |what| list.lines().find(|line| line.contains(what)).unwrap();
    let swapped = list.replace(line(journal), "@").replace(line(generators), line(journal));
    std::fs::write(dir.path().join("list"), swapped.replace('@', line(generators))).unwrap();

    let cluster = Cluster::new();
    create_roles(&cluster);
    cluster.connect().run("CREATE ROLE maker");
    for options in [None, Some("--jobs=4"), Some("--use-list=list")] {
        let copy = cluster.create_empty_database_with("OWNER owner");
        grant_create(&copy);
        match options {
            None => copy.psql(&script),
            Some(option) => {
                let mut restore = copy.command("pg_restore");
                restore
                    .current_dir(&dir)
                    .args(["-e", "-d", copy.name(), option])
                    .arg(&archive)
                    .run()
            }
        };
        let open = "bill:public entry:postgres invoice:public receipt:public slip:public";
        assert_owned_and_working(&copy, open);
    }
}
