//! What it costs that many scopes have settings of their own.

use segid_tests::anonymous_memory_kb;

use crate::contender::Contender;
use crate::report::{self, Entry, number};
use crate::rounds::together;
use crate::{Bench, pgbench, stock_server};

const SCOPES: u64 = 100_000;

const ALIKE: Contender = Contender::new("no scope has settings", "alike", "text");
const VARIED: Contender = Contender::new("one scope in ten has its own format", "varied", "text");
const FEW: Contender = Contender::new("100 scopes", "few", "text");
const MANY: Contender = Contender::new("100,000 scopes", "varied", "text");

pub fn run(bench: &Bench) {
    let db = stock_server().start().create_database();
    let mut session = db.connect();
    for (name, scopes) in [("alike", SCOPES), ("varied", SCOPES), ("few", 100)] {
        session.run(&format!(
            "SELECT segid.create_generator('{name}', 'INV-{{seq:6}}', scoped => true)"
        ));
        if name != "alike" {
            session.run(&format!(
                "SELECT count(segid.alter_scope('{name}', i, 'T' || i || '-{{seq:5}}'))
                 FROM generate_series(10, {scopes}, 10) i"
            ));
        }
        session.run(&format!(
            "SELECT count(next_business_id('{name}', i)) FROM generate_series(1, {scopes}) i"
        ));
    }
    session.run("VACUUM ANALYZE");
    report::heading("Scopes with settings");

    let compare = |caption: &str, entries: [Entry; 2], script: &dyn Fn(Contender) -> String| {
        let scripts = entries.map(|entry| script(entry.contender));
        let results = together(bench.rounds, &entries, || pgbench::mean_times(&db, &scripts, 4));
        report::times(caption, "µs", &entries, |contender| {
            results.sample(contender, |&time| time)
        });
    };
    compare(
        "One client draws for one of 100,000 scopes at random.",
        [Entry::of(ALIKE), Entry::of(VARIED).beside(ALIKE).at_least(1.0 / 1.1)],
        &|generator| {
            format!(
                "\\set scope random(1, {SCOPES})\nSELECT next_business_id('{}', :scope::int)",
                generator.sql
            )
        },
    );
    compare(
        "`segid.alter_scope` changes the `start` of one scope.",
        [Entry::of(FEW), Entry::of(MANY).beside(FEW).at_least(0.95)],
        &|generator| {
            format!(
                "\\set scope random(1, 10)\n\\set start random(1, 9)\nSELECT segid.alter_scope('{}', 10 * :scope::int, start => :start::int)",
                generator.sql
            )
        },
    );

    let mut session = db.connect();
    let pid = session.pid();
    let sizes = [10_000, SCOPES].map(|scopes| {
        session.run(&format!("SELECT count(next_business_id('varied', i)) FROM (SELECT generate_series(1, {scopes})) s (i)"));
        vec![number(scopes as f64), number(anonymous_memory_kb(pid) as f64)]
    });
    report::table(
        "A backend's private memory, after it has drawn for so many of those scopes.",
        &["Scopes", "kB"],
        sizes,
    );
}
