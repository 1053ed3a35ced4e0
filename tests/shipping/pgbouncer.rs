//! PgBouncer in transaction mode, where a client changes backend at every transaction.

use std::fs;
use std::process::{Child, Command};

use segid_tests::{
    Cluster, CommandExt, Database, PID_FILE, as_server_user, scratch_dir, wait_until,
};
use tempfile::TempDir;

struct PgBouncer {
    process: Child,
    dir: TempDir,
}

impl PgBouncer {
    /// Listens on a Unix socket only, and keeps three connections to `db`.
    fn start(db: &Database) -> Self {
        let dir = scratch_dir();
        let config = dir.path().join("pgbouncer.ini");
        let settings = [
            format!("[databases]\n{} = {}\n[pgbouncer]", db.name(), db.conninfo()),
            format!("unix_socket_dir = {}\nlisten_port = {}", dir.path().display(), Cluster::PORT),
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n".into(),
        ];
        fs::write(&config, settings.join("\n")).unwrap();
        let mut command = Command::new("/usr/sbin/pgbouncer");
        let process = as_server_user(&mut command).arg("--quiet").arg(config).spawn();
        let pooler = Self { process: process.expect("pgbouncer is installed"), dir };
        fs::write(pooler.dir.path().join(PID_FILE), format!("{}\n", pooler.process.id())).unwrap();
        wait_until("PgBouncer listens", || pooler.command(db, "pg_isready").try_run().is_ok());
        pooler
    }

    fn command(&self, db: &Database, program: &str) -> Command {
        let mut command = db.command(program);
        command.env("PGHOST", self.dir.path());
        command
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn clients_that_share_backends_get_unique_rising_and_gapless_ids() {
    let db = Database::new();
    let mut session = db.connect();
    session.run(
        "SELECT segid.create_generator('ticket', '{seq}', cache => 20);
         SELECT segid.create_generator('invoice', '{seq}', gapless => true);
         CREATE TABLE orders (
             client  int,
             arrival bigserial,
             backend int           DEFAULT pg_backend_pid(),
             id      bigint UNIQUE DEFAULT snowflake_id(),
             no      text   UNIQUE DEFAULT next_business_id('BL'),
             ticket  bigint UNIQUE DEFAULT segid.next_id('ticket'),
             invoice bigint UNIQUE DEFAULT segid.next_id('invoice'))",
    );

    let pooler = PgBouncer::start(&db);
    let script = "BEGIN; INSERT INTO orders VALUES (:client_id); ROLLBACK;
                  INSERT INTO orders VALUES (:client_id);";
    let mut pgbench = pooler.command(&db, "pgbench");
    pgbench.args(["--no-vacuum", "--client=20", "--transactions=50", "-f-"]).input(script).run();

    let backends: i64 = session.one("SELECT count(DISTINCT backend) FROM orders");
    assert!((2..=3).contains(&backends), "twenty clients used {backends} backends");
    assert_eq!(session.text("SELECT count(*), max(invoice) FROM orders"), "1000|1000");
    let steps_back = "SELECT count(*) FILTER (WHERE back) FROM (
            SELECT id <= lag(id) OVER w OR no <= lag(no) OVER w AS back
            FROM orders WINDOW w AS (PARTITION BY client ORDER BY arrival)) steps";
    assert_eq!(session.one::<i64>(steps_back), 0);
}
