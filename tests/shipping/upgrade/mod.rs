//! The upgrade from release 0.1.0, which `make stage-released` builds.
//!
//! It has two steps: the server restarts with the new library, and then each database runs
//! `ALTER EXTENSION segid UPDATE`. Everything must also work between the two.

mod columns;
mod formats;
mod functions;
mod hub;
mod orders;
pub mod schema;

use segid_tests::{Cluster, ClusterBuilder, Installation, Session};

/// Starts a server with 0.1.0, on an installation that no other server uses.
fn start_released(builder: ClusterBuilder) -> Cluster {
    let cluster = builder.installation(Installation::with_released_segid()).start();
    let offered = "SELECT default_version FROM pg_available_extensions WHERE name = 'segid'";
    assert_eq!(cluster.connect().text(offered), "0.1.0");
    cluster
}

/// The first step.
fn install_new_library(cluster: &Cluster) {
    cluster.stop();
    cluster.installation().install_staged();
    cluster.start();
}

/// The second step.
fn update_extension(session: &mut Session) {
    let version = "SELECT extversion FROM pg_extension WHERE extname = 'segid'";
    assert_eq!(session.text(version), "0.1.0");
    session.run("ALTER EXTENSION segid UPDATE");
    assert_ne!(session.text(version), "0.1.0");
}
