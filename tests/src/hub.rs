//! A hub and its members, linked by `postgres_fdw` over the clusters' own sockets.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

use crate::{Cluster, ClusterBuilder, Database, scratch_dir};

/// A database whose catalog other servers share.
#[derive(Clone)]
pub struct Hub {
    database: Database,
}

impl Hub {
    /// The role on the hub that members are mapped to.
    pub const ROLE: &str = "segid_member";

    /// Starts a cluster and makes a hub in it. Its node is 0 unless `builder` says otherwise.
    pub fn start(builder: ClusterBuilder) -> Self {
        Self::open(&builder.start().create_database())
    }

    /// Gives [`Self::ROLE`] the least rights that a member needs in `database`.
    pub fn open(database: &Database) -> Self {
        let (role, mut session) = (Self::ROLE, database.connect());
        if session.one(&format!("SELECT to_regrole('{role}') IS NULL")) {
            session.run(&format!("CREATE ROLE {role} LOGIN"));
        }
        session.run(&format!("GRANT SELECT, INSERT ON segid.hub_requests TO {role}"));
        Self { database: database.clone() }
    }

    /// The hub's database.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// The hub's cluster.
    pub fn cluster(&self) -> &Cluster {
        self.database.cluster()
    }

    /// Starts a cluster with this node ID, and returns a database in it that has joined.
    pub fn start_member(&self, builder: ClusterBuilder, node: u32) -> Database {
        let member = builder.setting("segid.node_id", node).start().create_database();
        self.admit(&member);
        member
    }

    /// Links `member` to the hub and has it join.
    pub fn admit(&self, member: &Database) {
        self.link(member);
        member.connect().run("SELECT segid.join_hub('hub')");
    }

    /// Gives `member` a foreign server named `hub`, without joining.
    pub fn link(&self, member: &Database) {
        let (host, name) = (self.cluster().dir().display(), self.database.name());
        let (port, role) = (Cluster::PORT, Self::ROLE);
        member.connect().run(&format!(
            "CREATE EXTENSION postgres_fdw;
             CREATE SERVER hub FOREIGN DATA WRAPPER postgres_fdw
                 OPTIONS (host '{host}', port '{port}', dbname '{name}');
             CREATE USER MAPPING FOR postgres SERVER hub OPTIONS (user '{role}')"
        ));
    }
}

/// Points a member's foreign server at another cluster, as after a failover of the hub.
pub fn repoint(member: &Database, hub: &Cluster) {
    let host = hub.dir().display();
    member.connect().run(&format!("ALTER SERVER hub OPTIONS (SET host '{host}')"));
}

/// Puts a relay between `member` and its hub, which adds this much to each round trip. The relay
/// lasts as long as the process, and has its socket in the directory that is returned.
#[must_use]
pub fn move_away(member: &Database, hub: &Cluster, round_trip: Duration) -> TempDir {
    let (dir, name) = (scratch_dir(), format!(".s.PGSQL.{}", Cluster::PORT));
    let (near, far) = (dir.path().join(&name), hub.dir().join(name));
    let listener = UnixListener::bind(&near).unwrap();
    fs::set_permissions(near, fs::Permissions::from_mode(0o777)).unwrap();
    thread::spawn(move || {
        for member in listener.incoming().flatten() {
            let Ok(hub) = UnixStream::connect(&far) else { continue };
            relay(member.try_clone().unwrap(), hub.try_clone().unwrap(), round_trip / 2);
            relay(hub, member, round_trip / 2);
        }
    });
    member
        .connect()
        .run(&format!("ALTER SERVER hub OPTIONS (SET host '{}')", dir.path().display()));
    dir
}

/// Each side of these connections waits for the other's answer, so no message waits behind another.
fn relay(mut from: UnixStream, mut to: UnixStream, delay: Duration) {
    thread::spawn(move || {
        let mut bytes = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut bytes) {
            thread::sleep(delay);
            _ = to.write_all(&bytes[..count]);
        }
        _ = to.shutdown(Shutdown::Both);
    });
}

/// Starts a standby that has all that `primary` has committed, and that every later commit awaits.
pub fn synchronous_standby(builder: ClusterBuilder, primary: &Cluster) -> Cluster {
    // It would inherit the list of a primary that had one, and wait for a standby of its own.
    let standby = builder.setting("synchronous_standby_names", "").standby_of(primary);
    let mut session = primary.connect();
    primary.set("synchronous_standby_names", "*");
    session.run("SELECT pg_reload_conf()");
    session.wait_for("SELECT sync_state = 'sync' FROM pg_stat_replication");
    // Commits wait only once the checkpointer has read the setting.
    session.run("CHECKPOINT");
    standby.catch_up_with(primary);
    standby
}

/// Names a synchronous standby that never connects, or with `""` none.
pub fn name_standby(cluster: &Cluster, name: &str) {
    cluster.set("synchronous_standby_names", name);
    let mut session = cluster.connect();
    session.run("SELECT pg_reload_conf()");
    session.wait_for(&format!("SELECT current_setting('synchronous_standby_names') = '{name}'"));
    // Commits wait only once the checkpointer has read the setting.
    session.run("CHECKPOINT");
}
