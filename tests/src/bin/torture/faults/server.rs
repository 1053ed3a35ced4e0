//! Faults of processes, clocks and whole servers.

use std::thread::sleep;
use std::time::Duration;

use segid_tests::{Signal, kill, signal, wait_until};

use super::Target;
use crate::history::Event;

/// Seconds by which a clock may step: within the drift, past it, and into another day.
const STEPS: [f64; 6] = [0.02, 1.0, 4.0, 60.0, 3600.0, 90_000.0];

impl Target<'_> {
    pub fn kill_one(&mut self, which: &str) -> bool {
        let mut session = self.connect();
        let query = format!("SELECT pid FROM pg_stat_activity WHERE {which}");
        let Some(pid) = watch_for(|| self.rng.choice(session.column::<i32>(&query))) else {
            return false;
        };
        self.kill_and_wait(pid);
        // It may have left by itself just before.
        session.try_run("SELECT").is_err()
    }

    pub(super) fn kill_and_wait(&self, pid: i32) {
        self.during(Event::WentDown, || {
            kill(pid);
            // Once the postmaster has reaped it, it takes no connection until it has recovered.
            wait_until("the process is reaped", || !signal(pid, Signal::SIGCONT));
            self.site.cluster().wait_until_ready();
        });
    }

    pub fn interrupt(&mut self, function: &str, which: &str) -> bool {
        let mut session = self.connect();
        let query = format!("SELECT {function}(pid) FROM pg_stat_activity WHERE {which}");
        let mut volley = || watch_for(|| session.column(&query).contains(&true).then_some(()));
        (0..5).take_while(|_| volley().is_some() && self.pause(40)).count() > 0
    }

    pub fn crash(&mut self, meanwhile: fn(&mut Self) -> bool) -> bool {
        let cluster = self.site.cluster();
        self.during(Event::WentDown, || cluster.crash());
        let happened = meanwhile(self);
        cluster.start();
        happened
    }

    pub fn restart(&mut self) -> bool {
        self.during(Event::WentDown, || self.site.cluster().restart());
        true
    }

    pub fn starve(&mut self) -> bool {
        let cluster = self.site.cluster();
        let usual = cluster.connect().text("SHOW max_worker_processes");
        cluster.set("max_worker_processes", 0);
        self.restart();
        self.pause(1000);
        cluster.set("max_worker_processes", usual);
        if self.rng.bool() { self.crash(|_| true) } else { self.restart() }
    }

    /// Keeps clear of any crash: the server has drawn since the last one, and the horizons of the
    /// old time are flushed before the next one.
    pub fn set_clock_back(&mut self) -> bool {
        self.connect().run("SELECT snowflake_id()");
        let step = self.step();
        self.move_clock_back(step);
        self.site.flush();
        true
    }

    pub fn set_clock_back_after_crash(&mut self) -> bool {
        let (from, step) = (self.site.clock(), self.step());
        self.move_clock_back(step);
        self.during(Event::ClockSetBackAfterCrash { from, to: self.site.clock() }, || true)
    }

    pub(super) fn move_clock_back(&self, seconds: f64) {
        let mut offset = self.site.fake_clock.as_ref().unwrap().lock().unwrap();
        offset.now -= seconds;
        self.site.cluster().clock().set_offset(offset.now);
    }

    pub fn set_clock_forward(&mut self) -> bool {
        let step = self.step();
        self.move_clock_forward(step)
    }

    /// Goes past every time yet shown, or a server would spend the whole run behind its horizon.
    pub(super) fn move_clock_forward(&self, seconds: f64) -> bool {
        let mut offset = self.site.fake_clock.as_ref().unwrap().lock().unwrap();
        offset.highest += seconds;
        offset.now = offset.highest;
        self.site.cluster().clock().set_offset(offset.now);
        true
    }

    fn step(&mut self) -> f64 {
        self.rng.choice(STEPS).unwrap() * (0.5 + self.rng.f64())
    }
}

/// Looks for a process that comes and goes, and gives up after a while.
pub(super) fn watch_for<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    (0..300).find_map(|_| {
        sleep(Duration::from_millis(2));
        look()
    })
}
