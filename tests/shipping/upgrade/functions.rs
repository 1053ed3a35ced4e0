//! The functions of 0.1.0 answer as they did.

use segid_tests::Cluster;

use super::{install_new_library, start_released, update_extension};

const CALLS: &str = include_str!("functions.sql");

#[test]
fn every_released_function_answers_alike_before_and_after_the_update() {
    let cluster = start_released(Cluster::builder());
    let [released, not_updated, updated] = [(); 3].map(|()| cluster.create_database());
    let answers = released.psql(CALLS);

    // The new code meets the old catalog and the old argument lists.
    install_new_library(&cluster);
    assert_eq!(not_updated.psql(CALLS), answers);

    update_extension(&mut updated.connect());
    assert_eq!(updated.psql(CALLS), answers);
}
