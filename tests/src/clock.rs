//! A server's wall clock under libfaketime. Its monotonic clock stays real.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use chrono::{NaiveDateTime, Utc};

/// Moves the clock of one cluster, running or not. Changes take effect at once.
pub struct Clock {
    file: PathBuf,
    /// Seconds ahead of the real clock.
    offset: Mutex<f64>,
}

impl Clock {
    pub(crate) fn new(dir: &Path) -> Self {
        let clock = Self { file: dir.join("clock"), offset: Mutex::new(0.0) };
        clock.set_offset(0.0);
        clock
    }

    /// Runs the clock `seconds` ahead of the real one, or behind it if negative.
    pub fn set_offset(&self, seconds: f64) {
        *self.offset.lock().unwrap() = seconds;
        self.write(&format!("{seconds:+.6}"));
    }

    /// Steps the clock forward, or back if `seconds` is negative, and lets it run.
    pub fn shift(&self, seconds: f64) {
        let offset = *self.offset.lock().unwrap();
        self.set_offset(offset + seconds);
    }

    /// Lets the clock run on from a UTC time such as `2030-12-31 23:59:58.5`.
    pub fn set(&self, time: &str) {
        self.set_offset(seconds_until(time));
    }

    /// Stops the clock at a UTC time, until it is next set or shifted. The server's own timers,
    /// such as `statement_timeout` and `pg_sleep`, stop with it.
    pub fn freeze(&self, time: &str) {
        *self.offset.lock().unwrap() = seconds_until(time);
        self.write(time);
    }

    /// The server reads the file at every look at the clock, so it must never be half written.
    fn write(&self, setting: &str) {
        let _one_writer = self.offset.lock().unwrap();
        let draft = self.file.with_extension("new");
        fs::write(&draft, format!("{setting}\n")).unwrap();
        fs::rename(draft, &self.file).unwrap();
    }

    pub(crate) fn apply_to(&self, server: &mut Command) {
        // The dynamic linker expands $LIB to the directory of this architecture.
        server
            .env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketime.so.1")
            .env("FAKETIME_TIMESTAMP_FILE", &self.file)
            .env("FAKETIME_NO_CACHE", "1")
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            .env("NO_FAKE_STAT", "1")
            .env("TZ", "UTC");
    }

    /// Removes what libfaketime leaves behind when its process is killed.
    pub(crate) fn clean_up_after(&self, pid: i32) {
        for name in ["faketime_shm", "sem.faketime_sem"] {
            fs::remove_file(format!("/dev/shm/{name}_{pid}")).ok();
        }
    }
}

fn seconds_until(time: &str) -> f64 {
    let time = NaiveDateTime::parse_from_str(time, "%Y-%m-%d %H:%M:%S%.f");
    (time.expect("a time like 2030-12-31 23:59:58").and_utc() - Utc::now()).as_seconds_f64()
}
