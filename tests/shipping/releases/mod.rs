//! The earlier releases themselves, which `make test-releases` builds from git history.

mod fixtures;
mod hub;

use segid_tests::{Cluster, ClusterBuilder, Installation};

use crate::upgrade::data::{OLD_TIME, Released, create_roles, database_with, readings, server};
use crate::upgrade::fixtures::{RELEASES, Release, V0_1_0};
use crate::upgrade::update_extension;
use crate::{installcheck, pinned, restart};

/// Gives `builder` an installation with the release, which no other server uses.
fn with_release(release: Release, builder: ClusterBuilder) -> ClusterBuilder {
    println!("on {}", release.version);
    builder.installation(Installation::with_released_segid(release.version))
}

/// Starts a server with the release, and has that fill a database.
fn fill(release: Release) -> Released {
    let cluster = with_release(release, server(OLD_TIME)).start();
    create_roles(&cluster);
    let script: String = release.parts().iter().map(|part| part.fill).collect();
    let database = database_with(&cluster, &script);
    Released { release, readings: readings(release, &database), database }
}

#[test]
#[ignore = "needs the earlier releases: make test-releases"]
fn the_data_directory_of_each_release_upgrades_in_place() {
    for release in RELEASES {
        fill(release).assert_upgrades_in_place();
    }
}

#[test]
#[ignore = "needs the earlier releases: make test-releases"]
fn each_release_produces_the_pinned_values() {
    for release in RELEASES {
        let builder = with_release(release, Cluster::builder());
        pinned::CHECKS.iter().for_each(|check| check(builder.clone()));
    }
}

#[test]
#[ignore = "needs the earlier releases: make test-releases"]
fn the_library_refuses_to_draw_beside_that_of_a_release_until_a_restart() {
    for release in RELEASES {
        let database = restart::start(Installation::with_released_segid(release.version));
        let ids = database.connect().column(restart::DRAW);
        database.cluster().installation().install_staged();
        update_extension(&mut database.connect());
        restart::assert_needs_restart(&database, ids);
    }
}

#[test]
#[ignore = "needs the earlier releases: make test-releases"]
fn installcheck_fails_on_0_1_0() {
    installcheck::assert_fails(&with_release(V0_1_0, Cluster::builder()).start());
}
