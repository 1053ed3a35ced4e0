//! A server's wall clock under the library in `clock.c`. Its monotonic clock stays real.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use chrono::{DateTime, NaiveDateTime, Utc};

use crate::{CommandExt, scratch_dir};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = scratch_dir().keep().join("clock.so");
    Command::new("cc")
        .args(["-shared", "-fPIC", "-O2", "-Wall", "-Wextra", "-Werror", "-x", "c", "-", "-o"])
        .arg(&library)
        .input(include_str!("clock.c"))
        .run();
    library
});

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
        self.write(true, (seconds * 1e9) as i64);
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
        self.write(false, parse(time).timestamp_nanos_opt().expect("a time before the year 2262"));
    }

    /// The server reads the file at every look at the clock, so it must never be half written.
    /// It holds the `struct setting` of `clock.c`.
    fn write(&self, is_running: bool, nanoseconds: i64) {
        let _one_writer = self.offset.lock().unwrap();
        let draft = self.file.with_extension("new");
        fs::write(&draft, [is_running.into(), nanoseconds].map(i64::to_ne_bytes).concat()).unwrap();
        fs::rename(draft, &self.file).unwrap();
    }

    pub(crate) fn apply_to(&self, server: &mut Command) {
        server.env("LD_PRELOAD", &*LIBRARY).env("SEGID_CLOCK_FILE", &self.file).env("TZ", "UTC");
    }
}

fn parse(time: &str) -> DateTime<Utc> {
    let time = NaiveDateTime::parse_from_str(time, "%Y-%m-%d %H:%M:%S%.f");
    time.expect("a time like 2030-12-31 23:59:58").and_utc()
}

fn seconds_until(time: &str) -> f64 {
    (parse(time) - Utc::now()).as_seconds_f64()
}
