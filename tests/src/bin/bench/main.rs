//! `make bench`: measures segid beside what it replaces, and prints Markdown tables.
//!
//! Targets are shown beside the figures and never enforced: a missed one is not a failure.

mod audit;
mod chart;
mod contender;
mod gapless;
mod in_query;
mod insert;
mod large;
mod memory;
mod pgbench;
mod report;
mod rounds;
mod schema;
mod scopes;
mod sustained;
mod tenants;

use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs, thread};

use segid_tests::{Cluster, ClusterBuilder, Database};

/// What a section measures on.
struct Bench {
    db: Database,
    rounds: usize,
}

type Section = (&'static str, fn(&Bench));

const SECTIONS: [Section; 11] = [
    ("loop", in_query::run),
    ("gapless", gapless::run),
    ("large", large::run),
    ("audit", audit::run),
    ("schema", schema::run),
    ("insert", insert::run),
    ("pgbench", pgbench::run),
    ("scopes", scopes::run),
    ("tenants", tenants::run),
    ("sustained", sustained::run),
    ("memory", memory::run),
];

const DEFAULT_ROUNDS: usize = 5;

fn main() -> ExitCode {
    let (sections, rounds) = match parse_arguments(env::args().skip(1)) {
        Ok(arguments) => arguments,
        Err(problem) => {
            let names = SECTIONS.map(|(name, _)| name).join(" ");
            eprintln!("{problem}\nusage: bench [--rounds N] [SECTION...]\nsections: {names}");
            return ExitCode::from(2);
        }
    };
    let bench = Bench { db: stock_server().start().create_database(), rounds };
    bench.db.connect().run(contender::SET_UP);
    describe(&bench);
    for (name, run) in sections {
        let start = Instant::now();
        run(&bench);
        eprintln!("({name} took {:.0} s)", start.elapsed().as_secs_f64());
    }
    ExitCode::SUCCESS
}

/// A server with PostgreSQL's default settings.
fn stock_server() -> ClusterBuilder {
    Cluster::builder().setting("fsync", "on")
}

fn parse_arguments(
    mut arguments: impl Iterator<Item = String>,
) -> Result<(Vec<Section>, usize), String> {
    let (mut sections, mut rounds) = (Vec::<Section>::new(), DEFAULT_ROUNDS);
    while let Some(argument) = arguments.next() {
        if argument == "--rounds" {
            let count = arguments.next().and_then(|count| count.parse().ok());
            rounds = count.filter(|&count| count > 0).ok_or("--rounds needs a number from 1")?;
        } else {
            let section = SECTIONS.iter().find(|(name, _)| *name == argument);
            let section = *section.ok_or(format!("there is no section \"{argument}\""))?;
            if !sections.iter().any(|(name, _)| *name == argument) {
                sections.push(section);
            }
        }
    }
    Ok((if sections.is_empty() { SECTIONS.to_vec() } else { sections }, rounds))
}

fn describe(bench: &Bench) {
    let field = |file: &str, name: &str| {
        let text = fs::read_to_string(file).ok()?;
        let (_, value) = text.lines().find(|line| line.starts_with(name))?.split_once(':')?;
        Some(value.trim_end_matches("kB").trim().to_owned())
    };
    let processor = field("/proc/cpuinfo", "model name").unwrap_or(env::consts::ARCH.into());
    let memory_kb: f64 = field("/proc/meminfo", "MemTotal").unwrap().parse().unwrap();
    let memory_gb = memory_kb / 1024.0 / 1024.0;
    let version = bench.db.connect().text("SHOW server_version");
    println!("# segid benchmark\n");
    println!("- Machine: {processor}, {} cores, {memory_gb:.0} GB of memory", cores());
    println!("- Server: PostgreSQL {version}, default settings, data checksums, Unix socket");
    println!(
        "- Rounds: {}. A figure is their median, and a range spans them. A ratio is the median of each round's.",
        bench.rounds
    );
}

fn cores() -> usize {
    thread::available_parallelism().expect("the number of cores is known").get()
}
