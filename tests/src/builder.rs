//! The choices made before a cluster first starts.

use std::path::Path;
use std::sync::Arc;

use crate::process::copy_dir;
use crate::{Clock, Cluster, CommandExt, Installation, as_server_user, scratch_dir};

/// Settings are PostgreSQL's defaults but for `fsync = off`, which a killed process cannot tell
/// from `on`. The encoding is UTF8, the locale C and the time zone UTC.
#[derive(Clone, Default)]
#[must_use]
pub struct ClusterBuilder {
    installation: Option<Arc<Installation>>,
    encoding: Option<String>,
    settings: Vec<(String, String)>,
    fake_clock: bool,
    start_time: Option<String>,
}

impl ClusterBuilder {
    /// Adds a line to `postgresql.conf`.
    pub fn setting(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.push((name.into(), value.to_string()));
        self
    }

    /// Chooses the server encoding, such as `LATIN1`.
    pub fn encoding(mut self, encoding: &str) -> Self {
        self.encoding = Some(encoding.into());
        self
    }

    /// Gives the server a clock of its own: see [`Cluster::clock`]. Reading the clock becomes slow.
    pub fn fake_clock(mut self) -> Self {
        self.fake_clock = true;
        self
    }

    /// Like [`Self::fake_clock`], starting from a UTC time such as `2030-12-31 23:59:58`.
    pub fn clock_at(mut self, time: &str) -> Self {
        self.start_time = Some(time.into());
        self.fake_clock()
    }

    /// Uses another PostgreSQL than [`Installation::shared`].
    pub fn installation(mut self, installation: Arc<Installation>) -> Self {
        self.installation = Some(installation);
        self
    }

    /// Makes a new cluster and starts it.
    pub fn start(self) -> Cluster {
        let cluster = self.create();
        cluster.start();
        cluster
    }

    /// Makes a new cluster and leaves it stopped. It is a copy of one made by initdb, so all such
    /// clusters share a system identifier.
    pub fn create(mut self) -> Cluster {
        let encoding = self.encoding.clone().unwrap_or_else(|| "UTF8".into());
        let installation = self.installation.clone().unwrap_or_else(Installation::shared);
        let template = installation.template(&encoding);
        self.settings.insert(0, ("fsync".into(), "off".into()));
        self.assemble(installation, |data| copy_dir(&template, data))
    }

    /// Starts a streaming standby of `primary`, with its settings and then these.
    pub fn standby_of(self, primary: &Cluster) -> Cluster {
        let standby = self.base_backup(primary, &["--write-recovery-conf"]);
        standby.start();
        standby
    }

    /// Takes a base backup of `source`, with its settings and then these, and leaves it stopped.
    pub fn backup_of(self, source: &Cluster) -> Cluster {
        self.base_backup(source, &[])
    }

    fn base_backup(self, source: &Cluster, options: &[&str]) -> Cluster {
        self.assemble(source.installation().clone(), |data| {
            as_server_user(&mut source.command("pg_basebackup"))
                .args(["--checkpoint=fast", "--no-sync", "--pgdata"])
                .arg(data)
                .args(options)
                .run();
        })
    }

    fn assemble(self, installation: Arc<Installation>, fill: impl FnOnce(&Path)) -> Cluster {
        let dir = scratch_dir();
        fill(&dir.path().join("data"));
        let clock = self.fake_clock.then(|| Clock::new(dir.path()));
        if let (Some(clock), Some(time)) = (&clock, &self.start_time) {
            clock.set(time);
        }
        let cluster = Cluster::stopped(installation, dir, clock);
        for (name, value) in &self.settings {
            cluster.set(name, value);
        }
        cluster
    }
}
