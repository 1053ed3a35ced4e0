//! Waiting, racing, and the check that matters most.

use std::collections::HashSet;
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{panic, thread};

/// Long enough for a slow machine under load.
const DEADLINE: Duration = Duration::from_secs(90);

/// Polls `condition` until it holds, and panics if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "timed out waiting until {what}");
        thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), DEADLINE / 900));
    }
}

/// Runs `work` on every input at once, a thread each, and returns the results in order.
pub fn concurrently<I: Send, T: Send>(
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let inputs: Vec<_> = inputs.into_iter().collect();
    let gate = Barrier::new(inputs.len());
    let run = |input| {
        gate.wait();
        work(input)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = inputs.into_iter().map(|input| scope.spawn(|| run(input))).collect();
        threads.into_iter().map(|t| t.join().unwrap_or_else(|p| panic::resume_unwind(p))).collect()
    })
}

/// Panics if an ID occurs twice, or if there are none to check.
#[track_caller]
pub fn assert_no_duplicates<T: Eq + Hash + Debug>(ids: impl IntoIterator<Item = T>) {
    let mut seen = HashSet::new();
    for id in ids {
        if let Some(id) = seen.replace(id) {
            panic!("{id:?} was issued twice");
        }
    }
    assert!(!seen.is_empty(), "there are no IDs to check");
}
