//! The rate of time-stamped IDs once a burst has used up `segid.max_drift`.

use std::time::{Duration, Instant};

use segid_tests::Session;

use crate::Bench;
use crate::contender::{BUSINESS_ID, Contender, SNOWFLAKE, draws};
use crate::report::{self, number, range};
use crate::rounds::{Sample, seconds};

/// How many IDs a format has for each second: six digits from 1, and twelve bits a millisecond.
const CAPS: [(Contender, u64); 2] = [(BUSINESS_ID, 999_999), (SNOWFLAKE, 4096 * 1000)];

/// A machine that draws no faster than the cap is never paced.
const PATIENCE: Duration = Duration::from_secs(10);

pub fn run(bench: &Bench) {
    let mut session = bench.db.connect();
    let rows = CAPS.map(|(contender, cap)| measure(&mut session, contender, cap, bench.rounds));
    report::heading("Sustained rates");
    report::table(
        "IDs a second from one connection that never pauses. Each statement draws the cap.",
        &["ID", "Burst", "Sustained", "Range", "Format's cap", "Of the cap", "Ahead of the clock"],
        rows,
    );
}

fn measure(session: &mut Session, contender: Contender, cap: u64, rounds: usize) -> Vec<String> {
    // A whole second's worth, so that a paced statement spans the same number of waits each time.
    let query = draws(contender.sql, cap);
    let rate = |session: &mut Session| cap as f64 / seconds(session, &query);
    contender.drain(session);
    let max_drift: f64 =
        session.one("SELECT date_part('epoch', current_setting('segid.max_drift')::interval)");

    let burst = rate(session);
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        let slowed = rate(session) < 1.1 * cap as f64;
        if slowed && contender.drift(session) > max_drift - 1.0 {
            break;
        }
    }
    let sustained: Sample = (0..rounds).map(|_| rate(session)).collect();
    vec![
        contender.label.into(),
        number(burst),
        number(sustained.median()),
        range(&sustained),
        number(cap as f64),
        format!("{:.2} ×", sustained.median() / cap as f64),
        format!("{:.1} s", contender.drift(session).max(0.0)),
    ]
}
