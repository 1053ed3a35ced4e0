//! What each earlier release wrote, in `tests/shipping/fixtures/<version>/`.
//!
//! tests/README.md lists the files. `make test-releases` checks them against the releases.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use segid_tests::{Cluster, ClusterBuilder, CommandExt, Database, Installation, repository};

use super::data::{ORDERS, Part, TENANTS};

#[derive(Clone, Copy, PartialEq)]
pub struct Release {
    pub version: &'static str,
}

pub const V0_1_0: Release = Release { version: "0.1.0" };
pub const V0_2_0: Release = Release { version: "0.2.0" };
pub const RELEASES: [Release; 2] = [V0_1_0, V0_2_0];

impl Release {
    /// What its database holds.
    pub fn parts(self) -> &'static [Part] {
        if self == V0_1_0 { &[ORDERS] } else { &[ORDERS, TENANTS] }
    }

    pub fn path(self, file: &str) -> PathBuf {
        repository().join("tests/shipping/fixtures").join(self.version).join(file)
    }

    pub fn read(self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// Starts a server on which `CREATE EXTENSION segid` makes this release's catalog, and its dump
    /// loads. PostgreSQL checks each C symbol of the script, so `stand_in.c` provides them.
    pub fn start_stand_in(self, builder: ClusterBuilder) -> Cluster {
        let Self { version } = self;
        println!("from {version}");
        let pg_config = Installation::default_pg_config();
        let postgres = Installation::without_segid(&pg_config);
        let script = self.read("install.sql");
        let control = format!(
            "default_version = '{version}'\nmodule_pathname = '$libdir/segid'\ntrusted = true\n\
             comment = 'business IDs and snowflakes for column defaults'\n"
        );
        fs::write(postgres.extension_dir().join("segid.control"), control).unwrap();
        fs::write(postgres.extension_dir().join(format!("segid--{version}.sql")), &script).unwrap();

        let headers = Command::new(pg_config).arg("--includedir-server").run();
        Command::new("cc")
            .args(["-shared", "-fPIC", "-I", headers.trim(), "-x", "c", "-", "-o"])
            .arg(postgres.library_dir().join("segid.so"))
            .input(&stand_in_source(&script))
            .run();
        builder.installation(postgres).start()
    }
}

fn stand_in_source(script: &str) -> String {
    let immutable = Database::new().connect().rows(
        "SELECT 'segid_' || proname, prosrc FROM pg_proc
         WHERE probin = '$libdir/segid' AND provolatile = 'i'",
    );
    let successors: HashMap<String, String> =
        immutable.iter().map(|row| (row.get(0), row.get(1))).collect();
    let library = Installation::shared().library_dir().join("segid.so");

    let mentions = script.split("'MODULE_PATHNAME', '").skip(1);
    let symbols: BTreeSet<_> = mentions.map(|rest| rest.split_once('\'').unwrap().0).collect();
    let lines = symbols.into_iter().map(|symbol| match successors.get(symbol) {
        Some(successor) => format!("FORWARD({symbol}, {library:?}, {successor:?})\n"),
        None => format!("IDLE({symbol})\n"),
    });
    include_str!("stand_in.c").to_owned() + &lines.collect::<String>()
}
