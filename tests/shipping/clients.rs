//! The billing programs in examples/, and the text that schema tools compare.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use segid_tests::{CommandExt, Database, repository, scratch_dir};
use tempfile::TempDir;

/// A copy of one example, which its tools may write to, and an empty database for it.
struct Project {
    db: Database,
    dir: PathBuf,
    _scratch: TempDir,
}

impl Project {
    fn new(name: &str) -> Self {
        let (examples, scratch) = (repository().join("examples"), scratch_dir());
        let dir = scratch.path().join(name);
        Command::new("cp").arg("-r").args([&examples.join(name), &dir]).run();
        for shared in ["node_modules", "tsconfig.json"] {
            symlink(examples.join(shared), scratch.path().join(shared)).unwrap();
        }
        Self { db: Database::empty(), dir, _scratch: scratch }
    }

    /// A shell command that finds the clients that make installs, and the server's own pg_dump.
    fn shell(&self, script: &str) -> Command {
        let first = [
            repository().join("target/venv/bin"),
            repository().join("examples/node_modules/.bin"),
            self.db.cluster().installation().bin_dir().into(),
        ];
        let inherited = env::var_os("PATH").unwrap();
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&inherited))).unwrap();
        let mut shell = Command::new("sh");
        self.db.cluster().aim(&mut shell).env("PGDATABASE", self.db.name()).env("PATH", path);
        // Active Record would prefer DATABASE_URL to our server, and Prisma would look for updates.
        shell.env_remove("DATABASE_URL").env("CHECKPOINT_DISABLE", "1");
        // If it cannot read its schema, Prisma downloads a native engine unless one is named.
        shell.env("PRISMA_QUERY_ENGINE_LIBRARY", "/dev/null");
        shell.current_dir(&self.dir).args(["-ec", script]);
        shell
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.shell(script).run()
    }

    /// Runs the billing program, and checks what it prints and stores.
    fn check_billing(&self, program: &str) {
        let printed = self.run(program);
        let mut session = self.db.connect();
        let stored = |condition: &str| {
            let columns = "ref, id, order_no, invoice_no";
            self.db.psql(&format!("SELECT {columns} FROM invoices WHERE {condition} ORDER BY id"))
        };
        let steps = [
            "refused invalid\n".to_owned(),
            stored("ref = 'first'"),
            stored("ref LIKE 'bulk-%'"),
            stored("ref IN ('bulk-0', 'last')"),
            stored("ref = 'first'"),
        ];
        assert_eq!(printed, steps.concat());

        // The upsert and the stale object changed their rows, and renumbered none.
        let changed = "SELECT ref, invoice_no, total FROM invoices
                       WHERE ref IN ('first', 'bulk-0', 'last') ORDER BY id";
        let expected = "first|INV-00001|175\nbulk-0|INV-00002|150\nlast|INV-00102|150\n";
        assert_eq!(self.db.psql(changed), expected);

        for (tenant, count) in [(1, 102), (2, 100)] {
            let sql =
                format!("SELECT invoice_no FROM invoices WHERE tenant_id = {tenant} ORDER BY id");
            let whole: Vec<_> = (1..=count).map(|n| format!("INV-{n:05}")).collect();
            assert_eq!(session.column::<String>(&sql), whole);
        }
        assert_eq!(session.text("SELECT * FROM segid.audit('invoice')"), "");

        // The rows of one statement share xmin and cmin. The upsert has since rewritten bulk-0.
        let statements = "SELECT count(DISTINCT (xmin::text, cmin::text)) FROM invoices
                          WHERE ref LIKE 'bulk-%' AND ref <> 'bulk-0'";
        assert_eq!(session.one::<i64>(statements), 1, "statements in the bulk insert");
    }

    /// Checks that `compare` finds no drift and draws no number. Then changes the order number's
    /// default in `schema_file`, which must make it fail and print `complaint`.
    fn check_drift(&self, compare: &str, schema_file: &str, complaint: &str) {
        let counters = "SELECT name, scope, next_value FROM segid.status ORDER BY name, scope";
        let before = self.db.psql(counters);
        assert!(before.contains("BL|"), "{before}");
        self.run(compare);
        assert_eq!(self.db.psql(counters), before, "comparing the schemas drew numbers");

        let file = self.dir.join(schema_file);
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("BL", "OTHER")).unwrap();
        let failure = self.shell(compare).try_run().expect_err("the changed default is drift");
        assert!(failure.contains(complaint), "{failure}");
    }
}

#[test]
fn sqlalchemy_bills_and_alembic_finds_no_drift() {
    let project = Project::new("sqlalchemy_billing");
    project.run("alembic upgrade head");
    project.check_billing("python bill.py");
    project.check_drift("alembic check", "models.py", "modify_default");
}

#[test]
fn django_bills_and_finds_no_drift() {
    let project = Project::new("django_billing");
    project.run("python manage.py migrate");
    project.check_billing("python manage.py bill");
    let compare = "python manage.py makemigrations --check";
    project.check_drift(compare, "billing/models.py", "Alter field order_no");
}

#[test]
#[ignore = "run by make test-clients"]
fn prisma_bills_and_finds_no_drift() {
    let project = Project::new("prisma_billing");
    project.run("prisma migrate deploy; prisma generate --no-hints");
    project.check_billing("ts-node bill.ts");
    // With the WebAssembly engine, `migrate diff` cannot read a live database.
    let compare = "prisma db push --skip-generate >said; cat said; grep -q 'already in sync' said";
    project.check_drift(compare, "schema.prisma", "is now in sync");
}

#[test]
#[ignore = "run by make test-clients"]
fn typeorm_bills_and_finds_no_drift() {
    let project = Project::new("typeorm_billing");
    project.run("typeorm-ts-node-commonjs migration:run -d data-source.ts");
    project.check_billing("ts-node bill.ts");
    let compare = "typeorm-ts-node-commonjs migration:generate drift --check -d data-source.ts";
    project.check_drift(compare, "invoice.ts", "SET DEFAULT next_business_id('OTHER')");
}

#[test]
#[ignore = "run by make test-clients"]
fn active_record_bills_and_finds_no_drift() {
    let project = Project::new("active_record_billing");
    project.run("rake db:migrate");
    project.check_billing("ruby bill.rb");
    // Rails has no tool that compares, so a new dump must equal the one that the migration wrote.
    // pg_dump puts a random key on its \restrict lines.
    let compare =
        "SCHEMA=new.sql rake db:schema:dump; diff -I 'restrict ' db/structure.sql new.sql";
    project.check_drift(compare, "db/structure.sql", "OTHER");
}

#[test]
#[ignore = "run by make test-clients"]
fn active_record_loads_its_structure_and_bills_with_no_further_step() {
    let project = Project::new("active_record_billing");
    project.run("rake db:migrate");
    project
        .db
        .connect()
        .run("DROP TABLE invoices, schema_migrations, ar_internal_metadata; DROP EXTENSION segid");
    project.run("rake db:schema:load");
    project.check_billing("ruby bill.rb");
}

#[test]
fn django_migrates_forward_with_a_backfill_and_back_again() {
    let project = Project::new("django_billing");
    let mut session = project.db.connect();
    project.run("python manage.py migrate billing 0001");
    session.run(
        "INSERT INTO invoices (ref, tenant_id, total) VALUES ('a', 1, 5), ('b', 2, 5), ('c', 1, 5)",
    );
    // The oldest invoice now comes last in the table.
    session.run("UPDATE invoices SET total = 6 WHERE ref = 'a'");

    project.run("python manage.py migrate");
    let invoices = session.text("SELECT invoice_no FROM invoices ORDER BY id");
    assert_eq!(invoices, "INV-00001\nINV-00001\nINV-00002");
    assert_eq!(session.text("SELECT kind FROM segid.columns WHERE name = 'invoice'"), "attached");

    project.run("python manage.py migrate billing zero");
    assert_eq!(session.text("SELECT extname FROM pg_extension"), "plpgsql");
}

#[test]
fn djangos_test_runner_creates_clones_and_drops_its_databases() {
    let project = Project::new("django_billing");
    for processes in [1, 2] {
        let output =
            project.run(&format!("python manage.py test --noinput --parallel {processes}"));
        assert!(output.contains("Found 4 test(s)"), "{output}");
    }
    let db = &project.db;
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
