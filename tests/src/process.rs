//! Running programs and signalling processes.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use nix::errno::Errno;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

/// Runs a command to its end.
pub trait CommandExt {
    /// Returns standard output, or all output as the error if the command fails.
    fn try_run(&mut self) -> Result<String, String>;

    /// Returns standard output, and panics if the command fails.
    #[track_caller]
    fn run(&mut self) -> String {
        match self.try_run() {
            Ok(output) => output,
            Err(failure) => panic!("{failure}"),
        }
    }

    /// Gives the command `text` as its standard input.
    fn input(&mut self, text: &str) -> &mut Self;
}

impl CommandExt for Command {
    fn try_run(&mut self) -> Result<String, String> {
        let name = format!("{:?} {:?}", self.get_program(), self.get_args().collect::<Vec<_>>());
        let output = self.output().map_err(|error| format!("{name}: {error}"))?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            return Ok(stdout);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        Err(format!("{name}: {}\n{stdout}{stderr}", output.status))
    }

    fn input(&mut self, text: &str) -> &mut Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.rewind().unwrap();
        self.stdin(file)
    }
}

/// Every process that [`signal`] was called for, with the number of the signal.
static SENT: Mutex<Vec<(i32, i32)>> = Mutex::new(Vec::new());

/// Signals a process of one of our clusters. Returns false if it had already gone.
pub fn signal(pid: i32, signal: Signal) -> bool {
    assert!(pid > 1, "{pid} is not the ID of a server process");
    SENT.lock().unwrap().push((pid, signal as i32));
    match nix::sys::signal::kill(Pid::from_raw(pid), signal) {
        Ok(()) => true,
        Err(Errno::ESRCH) => false,
        Err(error) => panic!("cannot signal {pid}: {error}"),
    }
}

/// Whether the harness sent that signal to that process.
pub(crate) fn was_sent(pid: i32, signal: i32) -> bool {
    SENT.lock().unwrap().contains(&(pid, signal))
}

/// Sends SIGKILL. See also [`crate::Cluster::kill_and_recover`].
pub fn kill(pid: i32) -> bool {
    signal(pid, Signal::SIGKILL)
}

/// The private memory of a process (`RssAnon`), in kilobytes.
pub fn anonymous_memory_kb(pid: i32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    size.trim_end_matches("kB").trim().parse().unwrap()
}

/// The state letter and the parent of a process.
pub(crate) fn status(pid: i32) -> Option<(char, i32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

/// What `ps` shows for a process.
pub(crate) fn title(pid: i32) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default()).into()
}

pub(crate) fn is_alive(pid: i32) -> bool {
    status(pid).is_some_and(|(state, _)| state != 'Z')
}

pub(crate) fn children(parent: i32) -> Vec<i32> {
    let pids = fs::read_dir("/proc").unwrap();
    pids.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&pid| status(pid).is_some_and(|(_, its_parent)| its_parent == parent))
        .collect()
}

/// Copies a directory with its owners and modes. `to` must not exist.
pub(crate) fn copy_dir(from: &Path, to: &Path) {
    Command::new("cp").arg("-a").args([from, to]).run();
}
