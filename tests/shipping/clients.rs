//! The billing programs in examples/, and the text that schema tools compare.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use segid_tests::{Cluster, CommandExt, Database, repository, scratch_dir};
use tempfile::TempDir;

/// A copy of one example, which its tools may write to, and an empty database for it.
struct Project {
    db: Database,
    dir: PathBuf,
    _scratch: TempDir,
}

impl Project {
    fn new(name: &str) -> Self {
        Self::with_database(name, Database::empty())
    }

    /// The Java example with its table, on a server of its own, since JDBC connects only over TCP.
    fn java() -> Self {
        let cluster = Cluster::new();
        cluster.listen_on_loopback();
        let project = Self::with_database("java_billing", cluster.create_empty_database());
        project.run("psql -v ON_ERROR_STOP=1 -f schema.sql");
        project
    }

    fn with_database(name: &str, db: Database) -> Self {
        let (examples, scratch) = (repository().join("examples"), scratch_dir());
        let dir = scratch.path().join(name);
        Command::new("cp").arg("-r").args([&examples.join(name), &dir]).run();
        for shared in ["node_modules", "tsconfig.json"] {
            symlink(examples.join(shared), scratch.path().join(shared)).unwrap();
        }
        Self { db, dir, _scratch: scratch }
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

    /// Replaces `old`, which must be there, throughout one file of the copy.
    #[track_caller]
    fn edit(&self, file: &str, old: &str, new: &str) {
        let path = self.dir.join(file);
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(old), "{file} lacks {old}");
        fs::write(path, text.replace(old, new)).unwrap();
    }

    #[track_caller]
    fn check_failure(&self, script: &str, complaint: &str) {
        let failure = self.shell(script).try_run().expect_err(complaint);
        assert!(failure.contains(complaint), "{failure}");
    }

    /// Like [`Self::check_invoices`], for a program whose bulk insert is one statement.
    fn check_billing(&self, program: &str) {
        self.check_invoices(program);
        // The rows of one statement share xmin and cmin. The upsert has since rewritten bulk-0.
        let statements = "SELECT count(DISTINCT (xmin::text, cmin::text)) FROM invoices
                          WHERE ref LIKE 'bulk-%' AND ref <> 'bulk-0'";
        assert_eq!(self.db.connect().one::<i64>(statements), 1, "statements in the bulk insert");
    }

    /// Runs the billing program, and checks what it prints and stores.
    fn check_invoices(&self, program: &str) {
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

        let nullable = "SELECT attname FROM pg_attribute
                        WHERE attrelid = 'invoices'::regclass AND atthasdef AND NOT attnotnull";
        assert_eq!(session.text(nullable), "", "a NULL would override these columns' defaults");
    }

    /// Checks that `compare` finds no drift and draws no number. Then changes the order number's
    /// default in `schema_file`, which must make it fail and print `complaint`.
    fn check_drift(&self, compare: &str, schema_file: &str, complaint: &str) {
        let counters = "SELECT name, scope, next_value FROM segid.status ORDER BY name, scope";
        let before = self.db.psql(counters);
        assert!(before.contains("BL|"), "{before}");
        self.run(compare);
        assert_eq!(self.db.psql(counters), before, "comparing the schemas drew numbers");

        self.edit(schema_file, "BL", "OTHER");
        self.check_failure(compare, complaint);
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
fn sqlalchemy_gets_no_key_without_implicit_returning() {
    let project = Project::new("sqlalchemy_billing");
    project.run("alembic upgrade head");
    project.edit("models.py", r#"_no"),)"#, r#"_no"), {"implicit_returning": False})"#);
    project.check_failure("python bill.py", "has a NULL identity key");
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
fn drizzle_bills_and_finds_no_drift() {
    let project = Project::new("drizzle_billing");
    project.run("drizzle-kit migrate");
    project.check_billing("ts-node bill.ts");
    // `generate` compares the schema with the last migration, and `push` with the database.
    let generated = project.run("drizzle-kit generate");
    assert!(generated.contains("No schema changes"), "{generated}");
    let compare = "drizzle-kit push --verbose >said; cat said; grep -q 'No changes detected' said";
    project.check_drift(compare, "schema.ts", "SET DEFAULT next_business_id('OTHER'");
}

#[test]
#[ignore = "run by make test-clients"]
fn jdbc_bills_in_batches_and_gets_the_generated_keys() {
    Project::java().check_invoices("./run.sh JdbcBill");
}

#[test]
#[ignore = "run by make test-clients"]
fn hibernate_bills() {
    Project::java().check_invoices("./run.sh HibernateBill");
}

#[test]
#[ignore = "run by make test-clients"]
fn hibernate_overrides_a_default_with_null_unless_the_column_is_marked_as_generated() {
    let project = Project::java();
    project.edit("Invoice.java", "@Generated(GenerationTime.INSERT)", "");
    project.edit("Invoice.java", ", insertable = false, updatable = false", "");
    project.check_failure("./run.sh HibernateBill", r#"null value in column "order_no""#);

    // Without NOT NULL the mistake is silent. The attached column is numbered all the same.
    let mut session = project.db.connect();
    session.run("ALTER TABLE invoices ALTER order_no DROP NOT NULL");
    project.run("./run.sh HibernateBill");
    let first = "SELECT order_no IS NULL, invoice_no FROM invoices WHERE ref = 'first'";
    assert_eq!(session.text(first), "t|INV-00001");
}

#[test]
#[ignore = "run by make test-clients"]
fn hibernate_asks_for_a_sequence_without_get_generated_keys() {
    let project = Project::java();
    project.edit("META-INF/persistence.xml", r#"keys" value="true""#, r#"keys" value="false""#);
    project.check_failure("./run.sh HibernateBill", r#""invoices_id_seq" does not exist"#);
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
#[ignore = "run by make test-clients"]
fn active_record_gets_no_key_without_insert_returning() {
    let project = Project::new("active_record_billing");
    project.run("rake db:migrate");
    project.edit("invoice.rb", r#""adapter""#, r#""insert_returning" => false, "adapter""#);
    project.check_failure("ruby bill.rb", "Couldn't find Invoice without an ID");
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
