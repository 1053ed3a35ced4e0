//! The servers: two that stand alone, and a hub with three members.

use std::sync::Mutex;

use chrono::Utc;
use segid_tests::hub::Hub;
use segid_tests::{Cluster, ClusterBuilder, Database, concurrently};

use crate::kinds::{self, Kind, Source};

pub const HUB: &str = "hub";

/// A role that every server has, with no rights of its own.
pub const ORDINARY_ROLE: &str = "ordinary";

/// The databases of a server that stands alone. Each has its own catalog, and both one clock.
pub const DATABASES: [&str; 2] = ["db1", "db2"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Alone,
    Hub,
    Member,
}

/// A server, or the standby that has taken its place.
pub struct Site {
    pub name: &'static str,
    pub role: Role,
    /// Only some have one, since it makes every look at the clock slow.
    pub fake_clock: Option<Mutex<Offset>>,
    cluster: Mutex<Cluster>,
}

/// Seconds ahead of the real clock.
#[derive(Default)]
pub struct Offset {
    pub now: f64,
    pub highest: f64,
}

impl Site {
    fn start(node: usize, name: &'static str, role: Role, has_fake_clock: bool) -> Self {
        let cluster = builder(has_fake_clock)
            .setting("segid.node_id", node)
            .setting("segid.max_counters", 128)
            .setting("max_prepared_transactions", 2)
            .setting("shared_buffers", "16MB")
            // Clients turn it on for themselves. The refill worker must see to its own.
            .setting("synchronous_commit", if has_fake_clock { "off" } else { "on" })
            .setting("wal_level", if role == Role::Alone { "logical" } else { "replica" })
            .start();
        cluster.connect().run(&format!("CREATE ROLE {ORDINARY_ROLE} LOGIN"));
        let fake_clock = has_fake_clock.then(Mutex::default);
        let site = Self { name, role, fake_clock, cluster: Mutex::new(cluster) };
        for _ in site.databases() {
            let mut session = site.cluster().create_database().connect();
            session.run("CREATE TABLE receipts ()");
            match role {
                Role::Alone => session.run(&kinds::definitions("")),
                Role::Hub => session.run(&kinds::definitions("{node:2}")),
                Role::Member => continue,
            }
            session.run(kinds::GAPLESS_TABLES);
        }
        site
    }

    pub fn cluster(&self) -> Cluster {
        self.cluster.lock().unwrap().clone()
    }

    /// What the server's clock shows, in milliseconds since 1970.
    pub fn clock(&self) -> i64 {
        let offset = self.fake_clock.as_ref().map_or(0.0, |offset| offset.lock().unwrap().now);
        Utc::now().timestamp_millis() + (offset * 1000.0) as i64
    }

    /// Returns the former server.
    pub fn replace(&self, cluster: Cluster) -> Cluster {
        std::mem::replace(&mut self.cluster.lock().unwrap(), cluster)
    }

    /// Makes set-up durable, on a server that commits asynchronously.
    pub fn flush(&self) {
        self.cluster().connect().run("CHECKPOINT");
    }

    /// The beginning of a standby like this server.
    pub fn standby_builder(&self) -> ClusterBuilder {
        builder(self.fake_clock.is_some())
    }

    pub fn databases(&self) -> &'static [&'static str] {
        if self.role == Role::Alone { &DATABASES } else { &DATABASES[..1] }
    }

    /// The database that most clients use, and that faults aim at.
    pub fn database(&self) -> Database {
        self.cluster().database(DATABASES[0])
    }

    pub fn kinds(&self) -> Vec<&'static Kind> {
        let allowed = |kind: &&Kind| self.role != Role::Member || kind.source != Source::Gapless;
        kinds::KINDS.iter().filter(allowed).collect()
    }

    /// Names the IDs that begin with `head` and must all differ, on whichever server drawn.
    pub fn series(&self, database: &str, kind: &Kind, head: &str) -> String {
        match (kind.source, self.role) {
            (Source::Clock, _) => kind.generator.into(),
            (_, Role::Alone) => format!("{}/{database}/{}/{head}", self.name, kind.generator),
            _ => format!("{HUB}/{}/{head}", kind.generator),
        }
    }
}

fn builder(has_fake_clock: bool) -> ClusterBuilder {
    if has_fake_clock { Cluster::builder().fake_clock() } else { Cluster::builder() }
}

pub fn start() -> Vec<Site> {
    let plan = [
        (HUB, Role::Hub, false),
        ("member-a", Role::Member, false),
        ("member-b", Role::Member, false),
        ("member-c", Role::Member, true),
        ("single", Role::Alone, false),
        ("skewed", Role::Alone, true),
    ];
    let sites = concurrently(plan.into_iter().enumerate(), |(node, (name, role, fake_clock))| {
        Site::start(node, name, role, fake_clock)
    });
    let hub = Hub::open(&sites[0].database());
    members(&sites).for_each(|member| hub.admit(&member.database()));
    sites.iter().for_each(Site::flush);
    sites
}

pub fn members(sites: &[Site]) -> impl Iterator<Item = &Site> {
    sites.iter().filter(|site| site.role == Role::Member)
}
