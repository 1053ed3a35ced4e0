//! How the time and the memory of a takeover and an audit grow with the table.

use std::thread;
use std::time::Duration;

use segid_tests::{Database, anonymous_memory_kb};

use crate::Bench;
use crate::report::{self, number, verdict};
use crate::rounds::{Sample, seconds};

const ROWS: u64 = 100_000;
const TENANTS: u64 = 500;

pub fn run(bench: &Bench) {
    report::heading("Takeovers and audits");
    let [small, large] = [ROWS, 10 * ROWS].map(|rows| measure(bench, rows));
    let rows = small.iter().zip(&large).map(|((call, small, _), (_, large, growth))| {
        let times = [small, large].map(|time| format!("{time:.3}"));
        [&[call.to_string()], &times[..], &[format!("{:.1} ×", large / small), number(*growth)]]
            .concat()
    });
    let caption = "500 tenants with an index on the tenant, and the default `work_mem` of 4 MB.";
    let header =
        ["Call", "100,000 rows, s", "1,000,000 rows, s", "Ratio", "The backend's growth, MB"];
    report::table(caption, &header, rows);
    let [.., (_, all, _), (_, one, _)] = large[..] else { unreachable!("the audits come last") };
    let target = verdict("The target is a twentieth", one * 20.0 <= all);
    println!("\nOne tenant's audit takes 1/{:.0} of the time of the whole. {target}.", all / one);
}

/// The name, the seconds and the growth in MB of each call. An audit's time is a median.
fn measure(bench: &Bench, rows: u64) -> Vec<(&'static str, f64, f64)> {
    let mut session = bench.db.connect();
    session.run(&format!(
        "SELECT segid.create_generator('bill', 'B-{{YYYY}}-{{seq:5}}', 'year', gapless => true, scoped => true);
         CREATE UNLOGGED TABLE bills AS
         SELECT i AS id, i % {TENANTS} AS tenant, date '2025-06-01' AS day,
                'B-2025-' || to_char(i / {TENANTS} + 1, 'FM00000') AS no
         FROM generate_series(0, {rows} - 1) i;
         ALTER TABLE bills ADD PRIMARY KEY (id); CREATE INDEX ON bills (tenant); ANALYZE bills"
    ));
    let (time, growth) = watch(&bench.db, "segid.attach('bill', 'bills', 'no', '{tenant}', 'day')");
    let mut all = vec![("`attach`", time, growth)];
    for (name, call) in
        [("`audit`", "segid.audit('bill')"), ("`audit` of one tenant", "segid.audit('bill', 7)")]
    {
        let (times, growths): (Vec<_>, Vec<_>) =
            (0..bench.rounds).map(|_| watch(&bench.db, call)).unzip();
        all.push((name, Sample::from_iter(times).median(), Sample::from_iter(growths).range().1));
    }
    session.run(
        "SELECT segid.detach('bills', 'no');
         SELECT segid.drop_counter(name, scope, period) FROM segid.status WHERE name = 'bill';
         ALTER TABLE bills DROP no; ALTER TABLE bills ADD no text",
    );
    let call = "segid.attach('bill', 'bills', 'no', '{tenant}', 'day', number_existing => true)";
    let (time, growth) = watch(&bench.db, call);
    all.insert(1, ("`attach` with `number_existing`", time, growth));
    session.run("DROP TABLE bills; SELECT segid.drop_generator('bill')");
    all
}

/// The seconds that a call takes in a new connection, and by how many MB that backend grows.
fn watch(db: &Database, call: &str) -> (f64, f64) {
    let mut session = db.connect();
    let (pid, sql) = (session.pid(), format!("SELECT count(*) FROM {call}"));
    let before = anonymous_memory_kb(pid);
    let mut peak = before;
    let time = thread::scope(|scope| {
        let running = scope.spawn(|| seconds(&mut session, &sql));
        while !running.is_finished() {
            thread::sleep(Duration::from_millis(20));
            peak = peak.max(anonymous_memory_kb(pid));
        }
        running.join().unwrap()
    });
    (time, (peak - before) as f64 / 1024.0)
}
