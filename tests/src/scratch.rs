//! The one temporary directory of this process, and the user that servers run as.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use nix::unistd::{Uid, User};
use tempfile::TempDir;

/// A file of this name in a scratch directory holds the ID of a process to end with this one.
pub const PID_FILE: &str = "server.pid";

/// Statics are never dropped and a killed process runs no code, so a child does the cleaning up.
/// Its `read` returns when this process is gone and the pipe closes.
const WATCHDOG: &str = r#"
    read -r _
    pids=$(cat "$1"/*/"$2")
    kill -QUIT $pids
    kill -CONT $pids
    for pid in $pids; do timeout 10 tail --pid="$pid" -s 0.05 -f /dev/null; done
    rm -rf "$1"
"#;

/// PostgreSQL refuses to run as root.
static SERVER_USER: LazyLock<Option<User>> = LazyLock::new(|| {
    let postgres = || User::from_name("postgres").unwrap().expect("user postgres exists");
    Uid::effective().is_root().then(postgres)
});

static ROOT: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
    let root = private_dir(&std::env::temp_dir(), "segid-").keep();
    let watchdog = Command::new("sh")
        .args(["-c", WATCHDOG, "segid-watchdog"])
        .args([&root, Path::new(PID_FILE)])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn();
    (root, watchdog.expect("the watchdog starts"))
});

fn private_dir(parent: &Path, prefix: &str) -> TempDir {
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let dir = tempfile::Builder::new().prefix(prefix).permissions(mode).tempdir_in(parent).unwrap();
    if let Some(user) = &*SERVER_USER {
        chown(dir.path(), Some(user.uid.as_raw()), Some(user.gid.as_raw())).unwrap();
    }
    dir
}

/// A new directory that servers can write to. It goes when dropped or when the process ends.
pub fn scratch_dir() -> TempDir {
    private_dir(&ROOT.0, "")
}

/// Makes `command` run as the user that owns the clusters: `postgres` if we are root, else us.
pub fn as_server_user(command: &mut Command) -> &mut Command {
    if let Some(user) = &*SERVER_USER {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command.current_dir(&ROOT.0).env("HOME", &ROOT.0)
}
