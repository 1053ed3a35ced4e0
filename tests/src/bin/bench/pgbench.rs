//! One INSERT a transaction, from many clients.

use std::collections::HashMap;
use std::fs;

use segid_tests::{CommandExt, Database, scratch_dir};

use crate::contender::NEXTVAL;
use crate::insert::DEFAULTS;
use crate::report::{self, Entry, number, range, verdict};
use crate::rounds::{Results, Sample, interleave, together};
use crate::{Bench, cores};

const SCRIPT: &str = "INSERT INTO ids DEFAULT VALUES";

/// With this many clients the tail has a target too.
const CROWD: usize = 64;

/// One run. Latencies are in microseconds.
struct Run {
    rate: f64,
    p99: f64,
    p999: f64,
}

/// A line of pgbench's log. Times are in microseconds.
struct Transaction {
    client: u64,
    script: u64,
    latency: u64,
    end: u64,
}

pub fn run(bench: &Bench) {
    report::heading("pgbench");
    for clients in [1, 8, CROWD] {
        compare(bench, &DEFAULTS, clients);
    }
}

/// Prints a table of the entries as column defaults, under so many clients.
pub fn compare(bench: &Bench, entries: &[Entry], clients: usize) {
    let (results, method) =
        if clients == 1 { mixed(bench, entries) } else { in_turn(bench, entries, clients) };
    let rate = |contender| results.sample(contender, |run| run.rate);
    let p99 = |contender| results.sample(contender, |run| run.p99).median();
    let p999 = |contender| results.sample(contender, |run| run.p999);

    let rows = entries.iter().map(|entry| {
        let own = entry.contender;
        let mut row = vec![own.label.into(), number(rate(own).median()), range(&rate(own))];
        row.extend(entry.comparison(entry.ratio(rate)));
        let tail = entry.ratio(p999).map(|ratio| match entry.target {
            Some(_) if clients == CROWD => {
                format!("{ratio:.2} × ({})", verdict("≤ 1.0 ×", ratio <= 1.0))
            }
            _ => format!("{ratio:.2} ×"),
        });
        row.extend([number(p99(own)), number(p999(own).median()), tail.unwrap_or_default()]);
        row
    });
    report::table(
        &format!("`{SCRIPT}`, prepared. Clients: {clients}. {method}"),
        &["ID", "A second", "Range", "Speed", "Target", "p99 µs", "p99.9 µs", "p99.9 ratio"],
        rows,
    );
}

/// Prints a table of the entries under clients that do other work after they have inserted.
pub fn compare_slow(bench: &Bench, entries: &[Entry]) {
    const CLIENTS: usize = 32;
    let script = [format!("BEGIN;\n{SCRIPT};\n\\sleep 20 ms\nCOMMIT")];
    let mut session = bench.db.connect();
    let results = interleave(bench.rounds, entries, |contender| {
        contender
            .with_table(&mut session, |_| overall_rate(&pgbench(&bench.db, &script, CLIENTS, 4)))
    });
    let rate = |contender| results.sample(contender, |&rate| rate);
    let rows = entries.iter().map(|entry| {
        let own = entry.contender;
        let mut row = vec![own.label.into(), number(rate(own).median()), range(&rate(own))];
        row.extend(entry.comparison(entry.ratio(rate)));
        row.push(format!("{:.0} %", 100.0 * rate(own).over(&rate(NEXTVAL))));
        row
    });
    report::table(
        &format!("{CLIENTS} clients, each waiting 20 ms between its `{SCRIPT}` and its COMMIT."),
        &["ID", "A second", "Range", "Speed", "Target", "Of `nextval`"],
        rows,
    );
}

/// Transactions a second of one script, under so many clients.
pub fn rate(db: &Database, script: &str, clients: usize, seconds: usize) -> f64 {
    summarize(&pgbench(db, &[script.into()], clients, seconds)).rate
}

/// The median time of each script, in microseconds, when one client runs them in random order.
pub fn median_times(db: &Database, scripts: &[String], seconds: usize) -> Vec<f64> {
    let log = pgbench(db, scripts, 1, seconds);
    let of = |script| {
        log.iter().filter(|t| t.script == script).map(|t| t.latency as f64).collect::<Sample>()
    };
    (0..scripts.len() as u64).map(|script| of(script).median()).collect()
}

/// As [`median_times`], for scripts whose work varies. It leaves out each one's slowest hundredth.
pub fn mean_times(db: &Database, scripts: &[String], seconds: usize) -> Vec<f64> {
    let log = pgbench(db, scripts, 1, seconds);
    let mean = |script| {
        let mut times: Vec<_> =
            log.iter().filter(|t| t.script == script).map(|t| t.latency).collect();
        times.sort_unstable();
        times.truncate(times.len() - times.len() / 100);
        times.iter().sum::<u64>() as f64 / times.len() as f64
    };
    (0..scripts.len() as u64).map(mean).collect()
}

fn in_turn(bench: &Bench, entries: &[Entry], clients: usize) -> (Results<Run>, String) {
    // A crowd spends part of its time connecting, and its tail takes many transactions to show.
    let seconds = if clients == CROWD { 4 } else { 1 };
    let mut session = bench.db.connect();
    let results = interleave(bench.rounds, entries, |contender| {
        contender.with_table(&mut session, |_| {
            summarize(&pgbench(&bench.db, &[SCRIPT.into()], clients, seconds))
        })
    });
    (results, format!("Each ID has its own runs of {seconds} s."))
}

/// One client's transactions do not overlap, so all entries can share a run, and its noise.
fn mixed(bench: &Bench, entries: &[Entry]) -> (Results<Run>, String) {
    let mut session = bench.db.connect();
    let tables: Vec<_> = (0..entries.len()).map(|index| format!("ids{index}")).collect();
    let scripts: Vec<_> = tables.iter().map(|table| SCRIPT.replace("ids", table)).collect();
    let results = together(bench.rounds, entries, || {
        entries
            .iter()
            .zip(&tables)
            .for_each(|(entry, table)| entry.contender.create_table(&mut session, table));
        let log = pgbench(&bench.db, &scripts, 1, entries.len());
        session.run(&format!("DROP TABLE {}", tables.join(", ")));
        let run = |script| {
            let own = log.iter().filter(|t| t.script == script).skip(1);
            let latencies: Sample = own.map(|t| t.latency as f64).collect();
            Run {
                rate: 1e6 / latencies.median(),
                p99: latencies.quantile(990),
                p999: latencies.quantile(999),
            }
        };
        (0..entries.len() as u64).map(run).collect()
    });
    (
        results,
        "All IDs share each run, in random order. The rate is that of the median transaction."
            .into(),
    )
}

fn pgbench(db: &Database, scripts: &[String], clients: usize, seconds: usize) -> Vec<Transaction> {
    let (logs, files) = (scratch_dir(), scratch_dir());
    let mut command = db.command("pgbench");
    for (index, script) in scripts.iter().enumerate() {
        let file = files.path().join(index.to_string());
        fs::write(&file, script).unwrap();
        command.arg("--file").arg(file);
    }
    command
        .args(["--no-vacuum", "--protocol=prepared", "--log"])
        .arg(format!("--client={clients}"))
        .arg(format!("--jobs={}", clients.min(cores())))
        .arg(format!("--time={seconds}"))
        .current_dir(&logs)
        .run();
    let read = |file: std::io::Result<fs::DirEntry>| fs::read_to_string(file?.path());
    let log: String = fs::read_dir(&logs).unwrap().map(|file| read(file).unwrap()).collect();
    log.lines().map(parse).collect()
}

fn parse(line: &str) -> Transaction {
    let fields: Vec<u64> = line.split(' ').map_while(|field| field.parse().ok()).collect();
    let [client, _number, latency, script, seconds, microseconds] = fields[..] else {
        panic!("pgbench logged no finished transaction in: {line}");
    };
    Transaction { client, script, latency, end: seconds * 1_000_000 + microseconds }
}

/// Transactions a second over a whole run, in which a client that queues may finish only one.
fn overall_rate(log: &[Transaction]) -> f64 {
    let start = log.iter().map(|t| t.end - t.latency).min().expect("pgbench ran a transaction");
    let end = log.iter().map(|t| t.end).max().expect("pgbench ran a transaction");
    log.len() as f64 * 1e6 / (end - start) as f64
}

/// Counts only what began after every client had finished its first transaction. In so short a run
/// the first calls, which load the library, would otherwise be the whole tail.
fn summarize(log: &[Transaction]) -> Run {
    let mut first_ends = HashMap::new();
    for transaction in log {
        first_ends.entry(transaction.client).or_insert(transaction.end);
    }
    let start = first_ends.into_values().max().expect("pgbench ran a transaction");
    let steady: Vec<_> = log.iter().filter(|t| t.end - t.latency >= start).collect();
    let end = steady.iter().map(|t| t.end).max().expect("the run outlasts the first transactions");
    let latencies: Sample = steady.iter().map(|t| t.latency as f64).collect();
    Run {
        rate: steady.len() as f64 * 1e6 / (end - start) as f64,
        p99: latencies.quantile(990),
        p999: latencies.quantile(999),
    }
}
