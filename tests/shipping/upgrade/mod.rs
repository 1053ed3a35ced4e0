//! The upgrade from each earlier release, tested from the [`fixtures`] that it wrote.
//!
//! It has two steps: the server restarts with the new library, and then each database runs
//! `ALTER EXTENSION segid UPDATE`. Between the two, calls fail and change nothing.

pub mod data;
pub mod fixtures;
pub mod formats;
pub mod functions;
mod owners;
pub mod schema;

use segid_tests::{Cluster, Session};

/// The first step.
pub fn install_new_library(cluster: &Cluster) {
    cluster.stop();
    cluster.installation().install_staged();
    cluster.start();
}

/// The second step.
pub fn update_extension(session: &mut Session) {
    let is_current = "SELECT installed_version = default_version FROM pg_available_extensions
                      WHERE name = 'segid'";
    assert!(!session.one::<bool>(is_current));
    session.run("ALTER EXTENSION segid UPDATE");
    assert!(session.one::<bool>(is_current));
}
