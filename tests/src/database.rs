//! One database of a cluster.

use std::process::Command;

use crate::{Cluster, CommandExt, Error, Session, concurrently};

/// A handle to a database, which keeps its cluster running.
#[derive(Clone)]
pub struct Database {
    cluster: Cluster,
    name: String,
}

impl Database {
    /// A fresh database on the shared cluster, with the extension. Roles belong to the cluster,
    /// so a test puts [`Self::name`] in the names of those it creates.
    #[expect(clippy::new_without_default, reason = "creating a database is no default value")]
    pub fn new() -> Self {
        Cluster::shared().create_database()
    }

    /// A fresh database on the shared cluster, without the extension.
    pub fn empty() -> Self {
        Cluster::shared().create_empty_database()
    }

    pub(crate) fn on(cluster: Cluster, name: &str) -> Self {
        Self { cluster, name: name.into() }
    }

    /// The name of the database.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cluster that holds it.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// A libpq connection string for the superuser, with no quotes in it.
    pub fn conninfo(&self) -> String {
        let host = self.cluster.dir().display();
        format!("host={host} port={} user=postgres dbname={}", self.cluster.port(), self.name)
    }

    /// Connects as the superuser.
    #[track_caller]
    pub fn connect(&self) -> Session {
        self.try_connect().expect("the server takes the connection")
    }

    /// Connects as a role that has LOGIN.
    #[track_caller]
    pub fn connect_as(&self, role: &str) -> Session {
        self.try_connect_with(role, "").expect("the server takes the connection")
    }

    /// Connects with start-up options, such as `-c segid.node_id=3`.
    #[track_caller]
    pub fn connect_with(&self, options: &str) -> Session {
        self.try_connect_with("postgres", options).expect("the server takes the connection")
    }

    /// Connects as the superuser, if the server lets us.
    pub fn try_connect(&self) -> Result<Session, Error> {
        self.try_connect_with("postgres", "")
    }

    /// Connects as `role` with start-up options, if the server lets us.
    pub fn try_connect_with(&self, role: &str, options: &str) -> Result<Session, Error> {
        let mut config: postgres::Config = self.conninfo().parse()?;
        config.user(role).options(options);
        Session::open(config, self.cluster.clone())
    }

    /// Opens `count` sessions, then runs `work(index, session)` in all of them at once.
    pub fn concurrently<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize, &mut Session) -> T + Sync,
    ) -> Vec<T> {
        let sessions: Vec<_> = (0..count).map(|_| self.connect()).enumerate().collect();
        concurrently(sessions, |(index, mut session)| work(index, &mut session))
    }

    /// One of PostgreSQL's programs (psql, pg_dump, pgbench…), aimed at this database.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.cluster.installation().command(program);
        self.cluster.aim(&mut command).env("PGDATABASE", &self.name);
        command
    }

    /// Runs a script through psql, stopping at the first error, and returns the bare rows.
    #[track_caller]
    pub fn psql(&self, script: &str) -> String {
        self.command("psql").args(["-qAt", "-v", "ON_ERROR_STOP=1", "-f-"]).input(script).run()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.cluster.check_on_drop();
    }
}
