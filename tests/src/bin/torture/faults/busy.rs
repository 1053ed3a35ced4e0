//! Faults of a busy server: its worker slots, its keeper, and counters that rest or are saved.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use segid_tests::{Signal, signal, while_slots_are_taken};

use super::Target;
use super::server::watch_for;
use crate::history::Event;

impl Target<'_> {
    pub fn take_slots(&mut self) -> bool {
        let cluster = self.site.cluster();
        // Before the keeper runs, this would lead to the fallback, whose callers can deadlock.
        self.keeper().is_some()
            && while_slots_are_taken(&cluster, || {
                let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                           WHERE backend_type = 'segid refill worker'";
                (0..5).all(|_| {
                    self.connect().run(end);
                    self.pause(600)
                })
            })
    }

    pub fn kill_keeper(&mut self) -> bool {
        self.keeper().map(|pid| self.kill_and_wait(pid)).is_some()
    }

    pub fn end_keeper(&mut self) -> bool {
        self.keeper().is_some_and(|pid| signal(pid, Signal::SIGTERM))
    }

    /// Members ride out a short silence, and give up after ten seconds of a long one.
    pub fn freeze(&mut self) -> bool {
        let cluster = self.site.cluster();
        if self.rng.bool() {
            return cluster.while_frozen(|| self.pause(3000));
        }
        self.during(Event::Refusal("55P03"), || {
            cluster.while_frozen(|| sleep(Duration::from_secs(12)))
        });
        true
    }

    /// Draws from many more counters than there are slots, while the clients use theirs.
    pub fn evict_everything(&mut self) -> bool {
        let mut session = self.connect();
        session.run("SELECT segid.create_generator('crowd', '{seq}', scoped => true, if_not_exists => true)");
        (0..20).for_each(|_| session.run("SELECT segid.next_id('crowd', generate_series(1, 600))"));
        true
    }

    /// The clients draw the saved values, and the server then gets the same file again.
    pub fn restart_with_stale_file(&mut self) -> bool {
        let path = self.saved_file();
        let Ok(saved) = self.while_stopped(|| fs::read(&path)) else { return false };
        self.pause(600);
        self.while_stopped(|| fs::write(&path, saved)).is_ok()
    }

    pub fn restart_without_file(&mut self) -> bool {
        self.while_stopped(|| fs::remove_file(self.saved_file())).is_ok()
    }

    fn while_stopped<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let cluster = self.site.cluster();
        self.during(Event::WentDown, || {
            cluster.stop();
            let result = meanwhile();
            cluster.start();
            result
        })
    }

    fn saved_file(&self) -> PathBuf {
        self.site.cluster().data_dir().join("segid_counters")
    }

    fn keeper(&self) -> Option<i32> {
        watch_for(|| self.site.cluster().keepers().pop())
    }
}
