//! `make installcheck`, against servers that are already running.

use segid_tests::{Cluster, CommandExt, scratch_dir};

use crate::packages::{database_on_bare_postgres, make};

fn installcheck(cluster: &Cluster) -> Result<String, String> {
    let output = scratch_dir();
    let mut make = make();
    cluster.aim(&mut make).arg("installcheck");
    make.arg(format!("ARGS=--outputdir={}", output.path().display())).try_run()
}

#[test]
fn installcheck_passes_again_and_again_where_segid_is_installed() {
    let cluster = Cluster::new();
    for _ in 0..2 {
        let report = installcheck(&cluster).unwrap();
        assert!(report.contains("All 1 tests passed"), "{report}");
    }
}

#[track_caller]
pub fn assert_fails(cluster: &Cluster) {
    let report = installcheck(cluster).unwrap_err();
    assert!(report.contains("1 of 1 tests failed"), "{report}");
}

#[test]
fn installcheck_fails_where_segid_is_missing_or_has_no_worker() {
    assert_fails(database_on_bare_postgres().cluster());
    assert_fails(&Cluster::builder().setting("max_worker_processes", 0).start());
}
