//! What a run has done so far.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Counts by name.
#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<String, u64>>);

impl Tally {
    pub fn add(&self, name: &str, count: u64) {
        *self.0.lock().unwrap().entry(name.into()).or_default() += count;
    }

    #[cfg(test)]
    pub fn get(&self, name: &str) -> u64 {
        self.0.lock().unwrap()[name]
    }

    pub fn sum(&self) -> u64 {
        self.0.lock().unwrap().values().sum()
    }

    pub fn print(&self, title: &str) {
        println!("{title}: {}", self.sum());
        for (name, count) in self.0.lock().unwrap().iter() {
            println!("  {name:<40}{count:>12}");
        }
    }
}

#[derive(Default)]
pub struct Totals {
    pub ids: Tally,
    pub faults: Tally,
    /// By SQLSTATE.
    pub interruptions: Tally,
    pub uncommitted_ids: AtomicU64,
}

impl Totals {
    pub fn print(&self) {
        self.ids.print("IDs checked");
        println!("  {:<40}{:>12}", "(of all, uncommitted)", self.uncommitted_ids.load(Relaxed));
        self.faults.print("Faults injected");
        self.interruptions.print("Transactions that faults interrupted");
    }
}
