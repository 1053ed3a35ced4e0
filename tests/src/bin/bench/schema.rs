//! What it costs that generators are part of the schema, and that attachments follow DDL and restores.

use std::time::Instant;

use segid_tests::CommandExt;

use crate::Bench;
use crate::report;
use crate::rounds::{Sample, seconds};

const GENERATORS: usize = 1000;
const TABLES: usize = 10_000;
/// The two databases take turns after this many tables, so that both meet the same machine.
const TABLES_IN_A_TURN: usize = 100;
const ROWS: u64 = 10_000_000;

pub fn run(bench: &Bench) {
    report::heading("The schema, and restores");
    let rows = [generators(bench), tables(bench), first_draw(bench)].concat();
    let rows = rows.into_iter().map(|(work, time)| vec![work, format!("{time:.2}")]);
    report::table("Each is measured once.", &["Work", "Seconds"], rows);
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

fn generators(bench: &Bench) -> Vec<(String, f64)> {
    let cluster = bench.db.cluster();
    let (source, target) = (cluster.create_database(), cluster.create_empty_database());
    let create = format!(
        "SELECT segid.create_generator('g' || i, 'G-{{seq:6}}') FROM generate_series(1, {GENERATORS}) i"
    );
    let creating = seconds(&mut source.connect(), &create);
    let (dump, dumping) = timed(|| source.command("pg_dump").run());
    let (_, restoring) = timed(|| target.psql(&dump));
    let work = [("Create", creating), ("Dump", dumping), ("Restore", restoring)];
    work.map(|(verb, time)| (format!("{verb} 1,000 generators"), time)).into()
}

/// Each table is a transaction of its own. No commit waits for the disk, which would hide the cost.
fn tables(bench: &Bench) -> Vec<(String, f64)> {
    let cluster = bench.db.cluster();
    let databases = [cluster.create_empty_database(), cluster.create_database()];
    let mut sessions = databases.each_ref().map(|db| db.connect_with("-c synchronous_commit=off"));
    let mut times = [vec![], vec![]];
    for turn in 0..TABLES / TABLES_IN_A_TURN {
        for index in [turn % 2, 1 - turn % 2] {
            let create =
                |n| format!("CREATE TABLE t_{turn}_{n} (id bigint PRIMARY KEY, note text)");
            let session = &mut sessions[index];
            times[index]
                .push(timed(|| (0..TABLES_IN_A_TURN).for_each(|n| session.run(&create(n)))).1);
        }
    }
    let totals = times.each_ref().map(|times| times.iter().sum());
    let [without, with] = times.map(Sample::from_iter);
    let added = (with.over(&without) - 1.0) * 100.0;
    vec![
        ("10,000 × `CREATE TABLE` with a primary key, without segid".into(), totals[0]),
        (format!("The same with segid, which adds {added:.0} % to the median turn"), totals[1]),
    ]
}

/// Enabling the triggers leaves a table as a dump of it alone does.
fn first_draw(bench: &Bench) -> Vec<(String, f64)> {
    let mut session = bench.db.cluster().create_database().connect();
    session.run(&format!(
        "SELECT segid.create_generator('bill', 'B-{{seq:8}}', gapless => true);
         CREATE UNLOGGED TABLE bills (no text); SELECT segid.attach('bill', 'bills', 'no');
         ALTER TABLE bills DISABLE TRIGGER USER;
         INSERT INTO bills SELECT 'B-' || lpad(i::text, 8, '0') FROM generate_series(1, {ROWS}) i;
         ALTER TABLE bills ENABLE TRIGGER USER"
    ));
    let time = seconds(&mut session, "INSERT INTO bills DEFAULT VALUES");
    vec![("The first insert after a restore of one table with 10,000,000 rows".into(), time)]
}
