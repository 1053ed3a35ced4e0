//! A server's log, and the signs in it that something broke inside the server.
//!
//! A client cannot tell a segmentation fault from a lost connection, and never sees the errors of a
//! background worker. The log shows both.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Mutex;

use crate::process::was_sent;

/// The `log_line_prefix` that [`is_alarming`] reads. It ends in the SQLSTATE.
pub(crate) const LINE_PREFIX: &str = "%m [%p] %e ";

pub(crate) struct Log {
    path: PathBuf,
    /// How many bytes have been checked.
    checked: Mutex<u64>,
    /// Parts of the alarming lines that the test causes on purpose.
    allowed: Mutex<Vec<String>>,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path, checked: Mutex::default(), allowed: Mutex::default() }
    }

    pub fn open_for_server(&self) -> File {
        File::options().create(true).append(true).open(&self.path).unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.path).unwrap_or_default()).into()
    }

    pub fn allow(&self, text: &str) {
        self.allowed.lock().unwrap().push(text.into());
    }

    /// Fails with the alarming lines that were written since the last check.
    pub fn check(&self) -> Result<(), String> {
        let Ok(file) = File::open(&self.path) else { return Ok(()) };
        let (mut checked, allowed) = (self.checked.lock().unwrap(), self.allowed.lock().unwrap());
        let (mut reader, mut bytes, mut found) = (BufReader::new(file), Vec::new(), String::new());
        reader.seek(SeekFrom::Start(*checked)).unwrap();
        // A line that is still being written is left for the next check.
        while reader.read_until(b'\n', &mut bytes).unwrap() > 0 && bytes.ends_with(b"\n") {
            let line = String::from_utf8_lossy(&bytes);
            if is_alarming(&line) && !allowed.iter().any(|text| line.contains(text)) {
                found += &line;
            }
            *checked += bytes.len() as u64;
            bytes.clear();
        }
        if found.is_empty() {
            return Ok(());
        }
        Err(format!("{} shows a crash or an internal error:\n{found}", self.path.display()))
    }
}

/// Whether a line reports a PANIC, an internal error, or a crash that the harness did not cause.
fn is_alarming(line: &str) -> bool {
    // A line that begins with a tab continues a message or a statement, and may say anything.
    let entry = line.split_once("] ").filter(|_| !line.starts_with('\t'));
    let Some((label, message)) = entry.and_then(|(_, entry)| entry.split_once(":  ")) else {
        return false;
    };
    match label.split_once(' ') {
        Some((_, "PANIC") | ("XX000", "WARNING" | "ERROR" | "FATAL")) => true,
        Some((_, "LOG")) => is_unprovoked_crash(message).unwrap_or(false),
        _ => false,
    }
}

/// Reads the postmaster's report that a process ended. `None` for any other message.
fn is_unprovoked_crash(message: &str) -> Option<bool> {
    let (pid, ending) = message.split_once("(PID ")?.1.split_once(") ")?;
    let number_after =
        |words| ending.strip_prefix(words)?.split([':', '\n']).next()?.parse::<i32>().ok();
    match number_after("was terminated by signal ") {
        Some(signal) => Some(!was_sent(pid.parse().ok()?, signal)),
        // A FATAL error exits with 1.
        None => Some(number_after("exited with exit code ")? > 1),
    }
}
