//! `make demo`: loads a table from several connections on a throwaway server.

use std::io::{IsTerminal, stdin, stdout};
use std::process::ExitCode;
use std::time::Instant;

use nix::sys::signal::SigSet;
use segid_tests::{Cluster, CommandExt, Database, Signal};

const CONNECTIONS: usize = 4;
const ROWS_EACH: usize = 100_000;

const SET_UP: &str = "\
CREATE EXTENSION segid;
CREATE TABLE orders (
  id bigint PRIMARY KEY DEFAULT snowflake_id(),
  no text NOT NULL UNIQUE DEFAULT next_business_id('BL')
);";

const SAMPLE: &str = "\
SELECT id, no, segid.snowflake_time(id) AS issued_at
FROM ((SELECT * FROM orders ORDER BY id LIMIT 3)
      UNION ALL (SELECT * FROM orders ORDER BY id DESC LIMIT 3)) ends
ORDER BY id";

const THINGS_TO_TRY: &str = "\
  INSERT INTO orders DEFAULT VALUES RETURNING *;
  SELECT segid.create_generator('invoice', 'INV-{YYYY}-{seq:5}', reset => 'year', gapless => true);
  SELECT next_business_id('invoice');
  SELECT * FROM segid.status;";

fn main() -> ExitCode {
    let db = Cluster::new().create_empty_database();
    println!("Started a throwaway PostgreSQL {} server.\n\n{SET_UP}\n", db.cluster().major());
    db.connect().run(SET_UP);

    if load(&db) > 0 {
        return ExitCode::FAILURE;
    }
    if stdin().is_terminal() && stdout().is_terminal() {
        println!("\nThis is psql. The server goes when you leave with \\q. Try:\n");
        println!("  {THINGS_TO_TRY}\n");
        open_psql(&db);
    }
    ExitCode::SUCCESS
}

/// Fills the table, prints the outcome and returns the number of duplicates.
fn load(db: &Database) -> usize {
    // A row with a repeated ID is skipped, so the rows missing at the end are the duplicates.
    let insert = format!(
        "INSERT INTO orders SELECT FROM generate_series(1, {ROWS_EACH}) ON CONFLICT DO NOTHING;"
    );
    println!("-- in {CONNECTIONS} connections at once\n{insert}\n");
    let start = Instant::now();
    db.concurrently(CONNECTIONS, |_, session| session.run(&insert));
    let seconds = start.elapsed().as_secs_f64();

    let stored = db.connect().one::<i64>("SELECT count(*) FROM orders") as usize;
    let duplicates = CONNECTIONS * ROWS_EACH - stored;
    print!("{}", db.command("psql").args(["-P", "footer=off", "-c", SAMPLE]).run());
    println!("Rows:       {stored} in {seconds:.1} s");
    println!("Rate:       {:.0} rows a second, each with two IDs", stored as f64 / seconds);
    println!("Duplicates: {duplicates}");
    duplicates
}

fn open_psql(db: &Database) {
    let mut psql = db.command("psql").spawn().expect("psql runs");
    // Ctrl-C is for psql, and must not end us and the server with us. Blocked only now, since a
    // child inherits the mask.
    SigSet::from(Signal::SIGINT).thread_block().expect("SIGINT can be blocked");
    psql.wait().expect("psql ends");
}
