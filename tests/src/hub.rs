//! A hub and its members, linked by `postgres_fdw` over the clusters' own sockets.

use crate::{Cluster, ClusterBuilder, Database};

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
