//! The programs in examples/, and the text that schema tools compare.

use std::fs;
use std::process::Command;

use segid_tests::{CommandExt, Database, repository};

/// Runs a Python program against `db`, in the environment that `make test-shipping` sets up.
fn python(db: &Database, dir: &str, args: &[&str]) -> String {
    let mut python = Command::new(repository().join("target/venv/bin/python"));
    db.cluster().aim(&mut python).env("PGDATABASE", db.name());
    python.current_dir(repository().join(dir)).args(args).run()
}

fn django(db: &Database, args: &[&str]) -> String {
    python(db, "examples/django_shop", &[&["manage.py"], args].concat())
}

#[test]
fn sqlalchemy_reads_back_the_ids_of_single_and_bulk_inserts() {
    let db = Database::empty();
    let printed = python(&db, "examples", &["sqlalchemy_orders.py"]);
    assert_eq!(printed.lines().count(), 2501);
    assert_eq!(printed, db.psql("SELECT id, no, invoice_no, item FROM orders ORDER BY id"));
    assert_eq!(printed, db.psql("SELECT id, no, invoice_no, item FROM orders ORDER BY no"));
    assert_eq!(db.psql("SELECT max(invoice_no) FROM orders").trim(), "INV-02501");
    assert_eq!(db.psql("SELECT * FROM segid.audit('invoice')"), "");
}

#[test]
fn django_migrates_forward_with_a_backfill_and_back_again() {
    let db = Database::empty();
    let mut session = db.connect();
    django(&db, &["migrate", "shop", "0001"]);
    session.run("INSERT INTO shop_order (item) VALUES ('tea'), ('milk')");
    // The older order now comes last in the table.
    session.run("UPDATE shop_order SET item = 'green tea' WHERE item = 'tea'");

    django(&db, &["migrate"]);
    let invoices = session.text("SELECT invoice_no FROM shop_order ORDER BY id");
    assert_eq!(invoices, "INV-00001\nINV-00002");
    assert_eq!(session.text("SELECT kind FROM segid.columns WHERE name = 'invoice'"), "attached");
    assert!(django(&db, &["makemigrations", "--check"]).contains("No changes detected"));

    django(&db, &["migrate", "shop", "zero"]);
    assert_eq!(session.text("SELECT extname FROM pg_extension"), "plpgsql");
}

#[test]
fn djangos_test_runner_creates_clones_and_drops_its_databases() {
    let db = Database::empty();
    for processes in ["1", "2"] {
        let output = django(&db, &["test", "--noinput", "--parallel", processes]);
        assert!(output.contains("Found 6 test(s)"), "{output}");
    }
    let left = format!("SELECT datname FROM pg_database WHERE datname ~ '^test_{}'", db.name());
    assert_eq!(db.connect().text(&left), "");
}

#[test]
fn postgres_prints_defaults_back_as_the_manual_says() {
    let page = fs::read_to_string(repository().join("docs/clients.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Column type | Written |"));
    let rows: Vec<_> = table.skip(2).take_while(|line| line.starts_with('|')).collect();
    assert!(!rows.is_empty(), "the table of defaults is gone");

    let db = Database::new();
    let mut session = db.connect();
    for row in rows {
        let cells: Vec<_> = row.split('`').skip(1).step_by(2).collect();
        let [column_type, written, printed] = cells[..] else { panic!("cannot read {row}") };
        // The printed form must also be stable, since that is what a schema file will hold.
        for default in [written, printed] {
            session.run(&format!("CREATE TABLE t (c {column_type} DEFAULT {default})"));
            let sql =
                "SELECT column_default FROM information_schema.columns WHERE table_name = 't'";
            assert_eq!(session.text(sql), printed);
            session.run("DROP TABLE t");
        }
    }
}
