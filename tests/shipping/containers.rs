//! `make image` and the Dockerfile, as far as they go without a container engine.

use std::fs;
use std::path::Path;
use std::process::Command;

use segid_tests::{CommandExt, Installation, repository, scratch_dir, wait_until};

use crate::manual::run_first_example;
use crate::packages::{database_on_bare_postgres, make, run_first_example_from, script};

#[test]
#[ignore = "needs PostgreSQL 18: make test-image"]
fn the_image_volume_runs_the_first_example_with_a_worker_and_the_keeper() {
    let dir = scratch_dir();
    let archive = script("image.sh").arg(dir.path()).run();
    Command::new("tar").args(["-xf", archive.trim()]).current_dir(&dir).run();
    let umoci = |args: &[&str]| Command::new("umoci").args(args).current_dir(&dir).run();
    let image = format!(".:{}", umoci(&["list", "--layout", "."]).trim());
    umoci(&["raw", "unpack", "--rootless", "--image", &image, "volume"]);
    let volume = dir.path().join("volume");

    // umoci forgives a layer that is cut short, and tar does not. The layer is the largest blob.
    let blobs = fs::read_dir(dir.path().join("blobs/sha256")).unwrap().map(Result::unwrap);
    let layer = blobs.max_by_key(|blob| blob.metadata().unwrap().len()).unwrap();
    let listing = Command::new("tar").arg("-tf").arg(layer.path()).run();
    let is_listed = |name: &&str| !name.ends_with('/') && !name.ends_with(".sql");
    assert_eq!(
        Vec::from_iter(listing.lines().filter(is_listed)),
        ["lib/segid.so", "licenses/segid/LICENSE", "share/extension/segid.control"]
    );
    // In a pod, the server's user owns none of the files.
    let mut unreadable = Command::new("find");
    unreadable.arg(&volume).args(["-mindepth", "1", "!", "-perm", "-o=r"]);
    assert_eq!(unreadable.run(), "");

    // CloudNativePG appends to these two settings.
    let db = database_on_bare_postgres();
    let cluster = db.cluster();
    cluster.set("extension_control_path", format!("$system:{}/share", volume.display()));
    cluster.set("dynamic_library_path", format!("$libdir:{}/lib", volume.display()));
    cluster.restart();
    run_first_example(&db);

    let runs_from_volume = |pid: i32| {
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap_or_default();
        maps.contains(volume.join("lib/segid.so").to_str().unwrap())
    };
    wait_until("the keeper runs", || cluster.keepers().into_iter().any(runs_from_volume));
    // A new prefix needs a worker, which stays for some seconds afterwards.
    let mut session = db.connect();
    session.run("SELECT next_business_id('NEW')");
    let workers = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'segid refill worker'";
    let worker = session.one(workers);
    assert!(runs_from_volume(worker) && !cluster.keepers().contains(&worker));
    assert!(!cluster.log().contains("segid: no refill worker"));
}

#[test]
fn the_dockerfile_copies_all_that_the_first_example_needs() {
    let dockerfile = fs::read_to_string(repository().join("Dockerfile")).unwrap();
    let after = |start: &str| dockerfile.lines().find_map(|line| line.strip_prefix(start)).unwrap();
    let workdir = scratch_dir();
    let mut copy = Command::new("cp");
    copy.args(["-R", "Makefile", "scripts"]).arg(workdir.path()).current_dir(repository()).run();

    // The staged build saves compiling another.
    let mut install = make();
    install.current_dir(&workdir).args(after("RUN make ").split(' ')).arg("--old-file=stage");
    let stage = std::env::var_os("SEGID_STAGE").unwrap_or("target/stage".into());
    install.env("SEGID_STAGE", repository().join(stage)).run();

    let copied = after("COPY --from=build ").strip_suffix(" /").unwrap();
    let root = workdir.path().join(Path::new(copied).strip_prefix(after("WORKDIR ")).unwrap());
    let installed = |option| {
        let dir = Command::new(Installation::default_pg_config()).arg(option).run();
        root.join(dir.trim().trim_start_matches('/'))
    };
    run_first_example_from(&installed("--pkglibdir"), &installed("--sharedir").join("extension"));
}
