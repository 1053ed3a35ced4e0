//! Watches the threads of a run: shows progress, and notices a violation, a crash or a hang.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::World;
use crate::ledger::Verdict;

/// A thread that gets nothing done for this long is stuck.
const HANG: Duration = Duration::from_secs(75);
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// When a thread last got something done.
pub struct Pulse(Mutex<Instant>);

impl Pulse {
    pub fn beat(&self) {
        *self.0.lock().unwrap() = Instant::now();
    }
}

#[derive(Default)]
pub struct Crew(Vec<(String, Arc<Pulse>, JoinHandle<Verdict>)>);

impl Crew {
    pub fn spawn(&mut self, name: String, work: impl FnOnce(&Pulse) -> Verdict + Send + 'static) {
        let pulse = Arc::new(Pulse(Mutex::new(Instant::now())));
        self.0.push((name, pulse.clone(), thread::spawn(move || work(&pulse))));
    }

    /// Returns when all have finished, or as soon as one fails or hangs.
    pub fn watch(&mut self, world: &World) -> Verdict {
        let mut shown = Instant::now();
        while !self.0.is_empty() {
            thread::sleep(Duration::from_millis(50));
            for (name, _, thread) in self.0.extract_if(.., |(_, _, thread)| thread.is_finished()) {
                thread
                    .join()
                    .unwrap_or_else(|_| Err(format!("{name} panicked, as shown above")))?;
            }
            world.sites.iter().try_for_each(|site| site.cluster().check_log())?;
            let is_stuck = |pulse: &Pulse| pulse.0.lock().unwrap().elapsed() > HANG;
            if let Some((name, ..)) = self.0.iter().find(|(_, pulse, _)| is_stuck(pulse)) {
                return Err(format!("hang: {name} got nothing done for {HANG:?}"));
            }
            if shown.elapsed() >= PROGRESS_EVERY {
                shown = Instant::now();
                let (ids, faults) = (world.totals.ids.sum(), world.totals.faults.sum());
                let seconds = world.started.elapsed().as_secs();
                println!("{seconds:>5} s {ids:>12} IDs {faults:>5} faults");
            }
        }
        Ok(())
    }
}

/// Prints what helps to explain a failure.
pub fn describe(world: &'static World) {
    eprintln!("Latest faults:\n{}", world.ledger.history.latest(12).join("\n"));
    for site in &world.sites {
        let log = site.cluster().log();
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(12)..].join("\n");
        eprintln!("--- end of the log of {} ---\n{tail}", site.name);
        // In a thread that is not waited for, since the server may be stuck.
        thread::spawn(|| {
            let Ok(mut session) = site.database().try_connect() else { return };
            let activity = session.text(
                "SELECT pid, backend_type, wait_event_type, wait_event, now() - xact_start,
                        pg_blocking_pids(pid), left(query, 90)
                 FROM pg_stat_activity WHERE datname IS NOT NULL AND pid <> pg_backend_pid()",
            );
            eprintln!("--- activity on {} ---\n{activity}", site.name);
        });
    }
    thread::sleep(Duration::from_secs(2));
}
