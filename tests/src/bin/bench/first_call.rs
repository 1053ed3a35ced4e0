//! What a new connection pays for its first ID: loading the library and finding the generator.

use std::time::Instant;

use crate::Bench;
use crate::contender::Contender;
use crate::insert::DEFAULTS;
use crate::report::{self, number, range};
use crate::rounds::{interleave, seconds};

const CONNECTIONS_A_ROUND: usize = 10;

struct Times {
    connect: f64,
    first: f64,
    second: f64,
    /// The first call of another connection, which has loaded the library.
    loaded: f64,
}

pub fn run(bench: &Bench) {
    let measure = |contender: Contender| {
        let query = format!("SELECT {}", contender.sql);
        let start = Instant::now();
        let mut session = bench.db.connect();
        session.run("SELECT 1");
        let connect = start.elapsed().as_secs_f64();
        let [first, second] = [(); 2].map(|()| seconds(&mut session, &query));
        let mut other = bench.db.connect();
        other.run("SELECT 1; LOAD 'segid'");
        Times { connect, first, second, loaded: seconds(&mut other, &query) }
    };
    // Untimed: the server's own first draw also sets up shared memory and wins a segment.
    interleave(1, &DEFAULTS, |contender| {
        contender.drain(&mut bench.db.connect());
        measure(contender)
    });
    let connections = bench.rounds * CONNECTIONS_A_ROUND;
    let results = interleave(connections, &DEFAULTS, measure);
    let first = |contender| results.sample(contender, |times| times.first * 1e6);

    let rows = DEFAULTS.iter().map(|entry| {
        let own = entry.contender;
        let ratio = entry.ratio(first).zip(entry.baseline);
        let ratio = ratio.map(|(ratio, baseline)| format!("{ratio:.2} × {}", baseline.label));
        vec![
            own.label.into(),
            number(first(own).median()),
            range(&first(own)),
            ratio.unwrap_or_default(),
            number(results.sample(own, |times| times.loaded * 1e6).median()),
            number(results.sample(own, |times| times.second * 1e6).median()),
            number(results.sample(own, |times| times.connect * 1e6).median()),
        ]
    });
    report::heading("The first call of a connection");
    report::table(
        &format!("`SELECT f`, round trip included, in {connections} new connections each."),
        &[
            "ID",
            "First call µs",
            "Range",
            "Time taken",
            "After `LOAD` µs",
            "Second call µs",
            "Connecting µs",
        ],
        rows,
    );
}
