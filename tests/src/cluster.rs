//! One throwaway server: its life, and ways to reach it.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::{CommandExt as _, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fs, thread};

use tempfile::TempDir;

use crate::installation::shield;
use crate::log::{LINE_PREFIX, Log};
use crate::process::{children, is_alive, status, title, was_sent};
use crate::scratch::PID_FILE;
use crate::{
    Clock, ClusterBuilder, Database, Installation, Session, Signal, as_server_user, kill, signal,
    wait_until,
};

/// A handle to a server. When the last clone and the last [`Database`] of it are dropped, the
/// server stops and its files go. The superuser is `postgres`, and no role needs a password.
#[derive(Clone)]
pub struct Cluster(Arc<Server>);

struct Server {
    installation: Arc<Installation>,
    dir: TempDir,
    log: Log,
    clock: Option<Clock>,
    postmaster: Mutex<Option<Child>>,
    databases: AtomicU32,
    loopback_port: OnceLock<u16>,
    reported_to: Mutex<Option<thread::ThreadId>>,
}

impl Cluster {
    /// Only names the socket, which is in a directory of the cluster's own.
    pub const PORT: u16 = 5432;

    /// Begins a cluster with options.
    pub fn builder() -> ClusterBuilder {
        ClusterBuilder::default()
    }

    /// Starts a cluster with no options.
    #[expect(clippy::new_without_default, reason = "starting a server is no default value")]
    pub fn new() -> Self {
        Self::builder().start()
    }

    /// The cluster that all tests of a process share. Never stop it or change its settings.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> =
            LazyLock::new(|| Cluster::builder().setting("max_connections", 400).start());
        &SHARED
    }

    pub(crate) fn stopped(
        installation: Arc<Installation>,
        dir: TempDir,
        clock: Option<Clock>,
    ) -> Self {
        let (postmaster, databases, loopback_port, reported_to) = Default::default();
        let log = Log::new(dir.path().join("log"));
        Self(Arc::new(Server {
            installation,
            dir,
            log,
            clock,
            postmaster,
            databases,
            loopback_port,
            reported_to,
        }))
    }

    /// Adds a line to `postgresql.conf`, for the next start or reload.
    pub fn set(&self, name: &str, value: impl ToString) {
        let line = format!("{name} = '{}'\n", value.to_string().replace('\'', "''"));
        let conf = fs::File::options().append(true).open(self.data_dir().join("postgresql.conf"));
        conf.unwrap().write_all(line.as_bytes()).unwrap();
    }

    /// Starts a stopped or crashed server, and waits until it takes connections.
    pub fn start(&self) {
        if let Err(log) = self.try_start() {
            panic!("the server did not start:\n{log}");
        }
    }

    /// Like [`Self::start`], but returns the log if the server exits instead.
    pub fn try_start(&self) -> Result<(), String> {
        let address = self.0.loopback_port.get().map_or("", |_| "127.0.0.1");
        let mut command = self.installation().command("postgres");
        as_server_user(&mut command)
            .args([Path::new("-D"), &self.data_dir(), Path::new("-k"), self.dir()])
            .args(["-p", &self.port().to_string(), "-c", &format!("listen_addresses={address}")])
            .args(["-c", &format!("log_line_prefix={LINE_PREFIX}")])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(self.0.log.open_for_server())
            // Out of reach of Ctrl-C, which a psql on the same terminal needs for itself.
            .process_group(0);
        if let Some(clock) = &self.0.clock {
            clock.apply_to(&mut command);
        }
        assert!(self.0.postmaster().is_none(), "the server is already running");
        *self.0.postmaster() = Some(command.spawn().expect("postgres runs"));
        let pid = self.pid();
        fs::write(self.dir().join(PID_FILE), format!("{pid}\n")).unwrap();

        wait_until("the server starts", || !is_alive(pid) || self.is_ready());
        if is_alive(pid) {
            return Ok(());
        }
        self.0.end(Signal::SIGQUIT);
        Err(self.log())
    }

    /// Restarts the server on a free TCP port of the loopback address, and returns that.
    pub fn listen_on_loopback(&self) -> u16 {
        self.stop();
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        self.0.loopback_port.set(free.port()).expect("it listens on no port yet");
        self.start();
        free.port()
    }

    pub(crate) fn port(&self) -> u16 {
        self.0.loopback_port.get().copied().unwrap_or(Self::PORT)
    }

    /// Halts every process of the server while `meanwhile` runs. Its connections stay open.
    pub fn while_frozen<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let all = [vec![self.pid()], self.halt_postmaster()].concat();
        all.iter().for_each(|&pid| _ = signal(pid, Signal::SIGSTOP));
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
        all.iter().for_each(|&pid| _ = signal(pid, Signal::SIGCONT));
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Returns its children. A halted postmaster forks no child that we would miss.
    fn halt_postmaster(&self) -> Vec<i32> {
        let postmaster = self.pid();
        signal(postmaster, Signal::SIGSTOP);
        wait_until("the postmaster halts", || matches!(status(postmaster), Some(('T' | 'Z', _))));
        children(postmaster)
    }

    /// The process IDs of segid's keepers, which `pg_stat_activity` shows only while they serve.
    pub fn keepers(&self) -> Vec<i32> {
        children(self.pid())
            .into_iter()
            .filter(|&pid| title(pid).contains("segid keeper"))
            .collect()
    }

    /// Shuts down cleanly, in fast mode.
    pub fn stop(&self) {
        self.0.end(Signal::SIGINT);
    }

    /// Shuts down with no checkpoint, so that the next start recovers.
    pub fn stop_immediately(&self) {
        self.0.end(Signal::SIGQUIT);
    }

    /// Stops cleanly and starts again.
    pub fn restart(&self) {
        self.stop();
        self.start();
    }

    /// Sends SIGKILL to every process of the server. Follow with [`Self::start`].
    pub fn crash(&self) {
        let children = self.halt_postmaster();
        for &child in &children {
            kill(child);
        }
        self.0.end(Signal::SIGKILL);
        wait_until("the server's processes end", || !children.iter().any(|&pid| is_alive(pid)));
    }

    /// Sends SIGKILL to one backend or worker, and waits for the restart that follows.
    pub fn kill_and_recover(&self, pid: i32) {
        let restarts = || self.log().matches("all server processes terminated").count();
        let before = restarts();
        assert!(kill(pid), "process {pid} had already gone");
        wait_until("the postmaster reinitializes", || restarts() > before);
        self.wait_until_ready();
    }

    /// Whether the server takes connections.
    pub fn is_ready(&self) -> bool {
        self.database("postgres").try_connect().is_ok()
    }

    /// Waits until the server takes connections.
    pub fn wait_until_ready(&self) {
        wait_until("the server takes connections", || self.is_ready());
    }

    /// Starts a streaming standby. See also [`ClusterBuilder::standby_of`].
    pub fn standby(&self) -> Self {
        Self::builder().standby_of(self)
    }

    /// Waits until this standby has replayed all that `primary` has flushed.
    pub fn catch_up_with(&self, primary: &Self) {
        let lsn: String = primary.connect().one("SELECT pg_current_wal_flush_lsn()::text");
        self.connect().wait_for(&format!("SELECT pg_last_wal_replay_lsn() >= '{lsn}'"));
    }

    /// Makes this standby a primary.
    pub fn promote(&self) {
        assert!(self.connect().one::<bool>("SELECT pg_promote()"), "promotion timed out");
    }

    /// Creates a database with the extension in it.
    pub fn create_database(&self) -> Database {
        let database = self.create_empty_database();
        database.connect().run("CREATE EXTENSION segid");
        database
    }

    /// Creates a database without the extension. They are named `db1`, `db2` and so on.
    pub fn create_empty_database(&self) -> Database {
        self.create_empty_database_with("")
    }

    /// Creates a database without the extension, with options such as `ENCODING 'LATIN1'`.
    pub fn create_empty_database_with(&self, options: &str) -> Database {
        let name = format!("db{}", self.0.databases.fetch_add(1, Ordering::Relaxed) + 1);
        self.connect().run(&format!("CREATE DATABASE {name} TEMPLATE template0 {options}"));
        self.database(&name)
    }

    /// A database that exists already, as on a standby.
    pub fn database(&self, name: &str) -> Database {
        Database::on(self.clone(), name)
    }

    /// Connects to the database `postgres`.
    #[track_caller]
    pub fn connect(&self) -> Session {
        self.database("postgres").connect()
    }

    /// One of PostgreSQL's programs, aimed at the database `postgres`. Those that work on a data
    /// directory also need [`as_server_user`].
    pub fn command(&self, program: &str) -> Command {
        self.database("postgres").command(program)
    }

    /// Aims any program that uses libpq at this server.
    pub fn aim<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        shield(command);
        command.env("PGHOST", self.dir()).env("PGPORT", self.port().to_string());
        command.env("PGUSER", "postgres")
    }

    /// The server's wall clock. Needs [`ClusterBuilder::fake_clock`].
    pub fn clock(&self) -> &Clock {
        self.0.clock.as_ref().expect("the cluster was built with fake_clock()")
    }

    /// All that the server has logged, over every start.
    pub fn log(&self) -> String {
        self.0.log.text()
    }

    /// Fails if the log has gained a PANIC, an XX000 error, or the crash of a process that the
    /// harness did not signal. Tests need not call it: it runs, and panics, whenever a
    /// [`Session`], a [`Database`] or the server is dropped.
    pub fn check_log(&self) -> Result<(), String> {
        self.0.log.check()
    }

    /// Has [`Self::check_log`] pass over lines with `text`, which the test causes on purpose.
    pub fn allow_in_log(&self, text: &str) {
        self.0.log.allow(text);
    }

    /// The process ID of the postmaster.
    pub fn pid(&self) -> i32 {
        self.0.postmaster().as_ref().expect("the server is running").id() as i32
    }

    /// The directory of the socket (libpq's `host`), and a place for files the server must reach.
    pub fn dir(&self) -> &Path {
        self.0.dir.path()
    }

    /// The data directory.
    pub fn data_dir(&self) -> PathBuf {
        self.dir().join("data")
    }

    /// The major version, such as 15.
    pub fn major(&self) -> u32 {
        self.installation().major()
    }

    /// The PostgreSQL that runs this cluster.
    pub fn installation(&self) -> &Arc<Installation> {
        &self.0.installation
    }

    /// The shared cluster is never dropped, so its log is checked as each test lets go of it.
    pub(crate) fn check_on_drop(&self) {
        self.0.check_on_drop();
    }
}

impl Server {
    fn postmaster(&self) -> MutexGuard<'_, Option<Child>> {
        self.postmaster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn end(&self, how: Signal) {
        let Some(pid) = self.postmaster().as_ref().map(|child| child.id() as i32) else { return };
        signal(pid, how);
        signal(pid, Signal::SIGCONT);
        wait_until("the server stops", || !is_alive(pid));
        let Some(mut postmaster) = self.postmaster().take() else { return };
        fs::remove_file(self.dir.path().join(PID_FILE)).unwrap();
        // No process is left to log the postmaster's own crash.
        let ending = postmaster.wait().unwrap();
        let is_provoked = ending.signal().is_none_or(|signal| was_sent(pid, signal));
        assert!(is_provoked || thread::panicking(), "the postmaster ended with {ending}");
    }

    /// Fails the test if the log is alarming. A test that fails gets the end of the log.
    fn check_on_drop(&self) {
        if thread::panicking() {
            self.print_end_of_log();
        } else if let Err(complaint) = self.log.check() {
            self.print_end_of_log();
            panic!("{complaint}");
        }
    }

    /// Prints it once for each thread.
    fn print_end_of_log(&self) {
        let me = thread::current().id();
        if self.reported_to.lock().unwrap().replace(me) != Some(me) {
            let log = self.log.text();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(30)..].join("\n");
            eprintln!("--- end of the log in {} ---\n{tail}", self.dir.path().display());
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.end(Signal::SIGQUIT);
        self.check_on_drop();
    }
}
