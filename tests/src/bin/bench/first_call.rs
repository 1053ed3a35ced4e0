//! What a new connection pays for its first ID: loading the library and finding the generator.

use segid_tests::Database;

use crate::contender::{self, Contender};
use crate::insert::DEFAULTS;
use crate::report::{self, Entry, number, range};
use crate::rounds::{Results, interleave, seconds};
use crate::{Bench, stock_server};

const CONNECTIONS_A_ROUND: usize = 20;

/// In microseconds.
struct Times {
    first: f64,
    second: f64,
}

pub fn run(bench: &Bench) {
    let preloaded = stock_server().setting("shared_preload_libraries", "segid").start();
    let preloaded = preloaded.create_database();
    preloaded.connect().run(contender::SET_UP);

    let connections = bench.rounds * CONNECTIONS_A_ROUND;
    let select = |contender: Contender| format!("SELECT {}", contender.sql);
    let insert = |contender: Contender| format!("INSERT INTO {} DEFAULT VALUES", table(contender));
    for db in [&bench.db, &preloaded] {
        for Entry { contender, .. } in DEFAULTS {
            contender.create_table(&mut db.connect(), &table(contender));
        }
    }
    report::heading("The first call of a connection");
    for (what, statement) in
        [("`SELECT f`", &select as &dyn Fn(_) -> _), ("`INSERT` with the default `f`", &insert)]
    {
        let [plain, with_preloading] =
            [&bench.db, &preloaded].map(|db| measure(db, connections, statement));
        let rows = DEFAULTS.iter().map(|entry| {
            let own = entry.contender;
            let first = |results: &Results<Times>| results.sample(own, |times| times.first);
            vec![
                own.label.into(),
                number(first(&plain).median()),
                range(&first(&plain)),
                time_taken(entry, &plain),
                number(first(&with_preloading).median()),
                time_taken(entry, &with_preloading),
                number(plain.sample(own, |times| times.second).median()),
            ]
        });
        report::table(
            &format!("{what}, round trip included, in {connections} new connections each."),
            &[
                "ID",
                "First call µs",
                "Range",
                "Time taken",
                "Preloaded µs",
                "Time taken",
                "Second call µs",
            ],
            rows,
        );
    }
    for Entry { contender, .. } in DEFAULTS {
        bench.db.connect().run(&format!("DROP TABLE {}", table(contender)));
    }
}

fn table(contender: Contender) -> String {
    let index = DEFAULTS.iter().position(|entry| entry.contender == contender);
    format!("first{}", index.expect("it is one of the defaults"))
}

fn measure(
    db: &Database,
    connections: usize,
    statement: &dyn Fn(Contender) -> String,
) -> Results<Times> {
    let times = |contender: Contender| {
        let (mut session, statement) = (db.connect(), statement(contender));
        session.run("SELECT 1");
        let [first, second] = [(); 2].map(|()| 1e6 * seconds(&mut session, &statement));
        Times { first, second }
    };
    // Untimed: the server's own first draw also sets up shared memory and wins a segment.
    interleave(1, &DEFAULTS, |contender| {
        contender.drain(&mut db.connect());
        times(contender)
    });
    interleave(connections, &DEFAULTS, times)
}

fn time_taken(entry: &Entry, results: &Results<Times>) -> String {
    let ratio = entry.ratio(|contender| results.sample(contender, |times| times.first));
    let describe = |(ratio, baseline): (f64, Contender)| format!("{ratio:.2} × {}", baseline.label);
    ratio.zip(entry.baseline).map(describe).unwrap_or_default()
}
