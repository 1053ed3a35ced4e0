//! A private copy of a PostgreSQL installation.
//!
//! PostgreSQL finds its libraries and extensions relative to its own executable, so a copy of the
//! programs beside links to everything else can take segid without touching the original.

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs};

use crate::{CommandExt, as_server_user, scratch_dir};

/// The root of the source tree.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A relocated PostgreSQL, which lasts as long as the process.
pub struct Installation {
    root: PathBuf,
    bin: PathBuf,
    lib: PathBuf,
    extensions: PathBuf,
    major: u32,
    /// A data directory straight from initdb for each encoding, to be copied.
    templates: Mutex<HashMap<String, PathBuf>>,
}

impl Installation {
    /// The program that `PG_CONFIG` names.
    pub fn default_pg_config() -> String {
        env::var("PG_CONFIG").unwrap_or_else(|_| "pg_config".into())
    }

    /// The installation that clusters use unless told otherwise.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Installation>> =
            LazyLock::new(|| Installation::with_segid(&Installation::default_pg_config()));
        SHARED.clone()
    }

    /// A new copy of the PostgreSQL that `pg_config` names, with the staged extension.
    pub fn with_segid(pg_config: &str) -> Arc<Self> {
        let copy = Self::without_segid(pg_config);
        copy.install_staged();
        copy
    }

    /// A new copy of the default PostgreSQL, with an earlier release of the extension.
    pub fn with_released_segid(version: &str) -> Arc<Self> {
        let copy = Self::without_segid(&Self::default_pg_config());
        copy.install(&repository().join(format!("target/stage-{version}")), "make stage-released");
        copy
    }

    /// Replaces the extension's files with the staged ones, as upgrading a package does.
    pub fn install_staged(&self) {
        let stages = env::var_os("SEGID_STAGE");
        let stages = stages.map_or_else(|| repository().join("target/stage"), PathBuf::from);
        self.install(&stages, "make stage");
    }

    fn install(&self, stages: &Path, build_command: &str) {
        let stage = stages.join(format!("pg{}", self.major));
        assert!(stage.is_dir(), "{} is missing; run `{build_command}`", stage.display());
        for dir in [&self.lib, &self.extensions] {
            for file in fs::read_dir(dir).unwrap().map(Result::unwrap).filter(is_segids) {
                fs::remove_file(file.path()).unwrap();
            }
        }
        for file in fs::read_dir(stage).unwrap().map(Result::unwrap) {
            let dir = if file.file_name() == "segid.so" { &self.lib } else { &self.extensions };
            fs::copy(file.path(), dir.join(file.file_name())).unwrap();
        }
    }

    /// A new copy of the PostgreSQL that `pg_config` names, with no segid in it.
    pub fn without_segid(pg_config: &str) -> Arc<Self> {
        let ask = |option: &str| Command::new(pg_config).arg(option).run().trim().to_owned();
        let root = scratch_dir().keep();
        let relocated = |original: &str| root.join(original.trim_start_matches('/'));
        let [bin, lib, share] = ["--bindir", "--pkglibdir", "--sharedir"].map(ask);

        fs::create_dir_all(relocated(&bin).parent().unwrap()).unwrap();
        Command::new("cp").args(["-RL", &bin]).arg(relocated(&bin)).run();
        let extensions = format!("{share}/extension");
        for dir in [&extensions, &share, &lib] {
            link_entries(Path::new(dir), &relocated(dir));
        }
        let found = Command::new(relocated(&bin).join("pg_config")).arg("--sharedir").run();
        if !Path::new(&found).starts_with(&root) {
            rewrite_paths(&relocated(&bin).join("postgres"), &lib, &share, &root);
        }
        if let Ok(wrapper) = env::var("SEGID_SERVER_WRAPPER") {
            wrap_server(&relocated(&bin).join("postgres"), &wrapper);
        }

        let version = ask("--version");
        let major = version.split(|c: char| !c.is_ascii_digit()).find(|part| !part.is_empty());
        Arc::new(Self {
            bin: relocated(&bin),
            lib: relocated(&lib),
            extensions: relocated(&extensions),
            major: major.expect("pg_config prints a version").parse().unwrap(),
            templates: Mutex::default(),
            root,
        })
    }

    /// The major version, such as 15.
    pub fn major(&self) -> u32 {
        self.major
    }

    /// The directory that stands for `/` in the original's paths, as `DESTDIR` does.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The directory of the programs.
    pub fn bin_dir(&self) -> &Path {
        &self.bin
    }

    /// The directory of loadable libraries.
    pub fn library_dir(&self) -> &Path {
        &self.lib
    }

    /// The directory of control files and install scripts.
    pub fn extension_dir(&self) -> &Path {
        &self.extensions
    }

    /// One of PostgreSQL's programs, shielded from the caller's `PG…` variables and `.psqlrc`.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin.join(program));
        shield(&mut command);
        command
    }

    pub(crate) fn template(&self, encoding: &str) -> PathBuf {
        let initdb = || {
            let data = scratch_dir().keep().join("data");
            as_server_user(&mut self.command("initdb"))
                .args(["--no-sync", "--auth=trust", "--username=postgres", "--locale=C"])
                .args(["--encoding", encoding])
                // pg_upgrade needs both sides alike, and the default changed in 18.
                .arg("--data-checksums")
                .arg(&data)
                .env("TZ", "UTC")
                .run();
            data
        };
        self.templates.lock().unwrap().entry(encoding.into()).or_insert_with(initdb).clone()
    }
}

/// Keeps the caller's environment from aiming `command` at some other server.
pub(crate) fn shield(command: &mut Command) {
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
        command.env_remove(name);
    }
    command.env_remove("RUST_BACKTRACE").env("PSQLRC", "/dev/null");
}

/// Conda's builds do not look beside their executable. Conda writes their paths into padded strings
/// as it installs them, and we do the same to our copy, putting `root` in front.
fn rewrite_paths(program: &Path, lib: &str, share: &str, root: &Path) {
    const EDIT: &str = r"
        $room = length $ENV{ROOT};
        s/(?<=\0)((?:\Q$ENV{LIB}\E|\Q$ENV{SHARE}\E)\0)\0{$room}/$ENV{ROOT}$1/g
            or die 'this PostgreSQL cannot be relocated'";
    let mut perl = Command::new("perl");
    perl.args(["-0777", "-pi", "-e", EDIT]).arg(program);
    perl.env("ROOT", root).env("LIB", lib).env("SHARE", share).run();
}

/// Makes servers start under `wrapper`, a shell command such as `valgrind --quiet`. Only a server's
/// first argument is `-D`, so initdb's own runs of `program` stay fast.
fn wrap_server(program: &Path, wrapper: &str) {
    fs::rename(program, program.with_extension("real")).unwrap();
    let script = format!(
        r#"#!/bin/sh
        if [ "$1" = -D ]; then exec {wrapper} "$0.real" "$@"; else exec "$0.real" "$@"; fi"#
    );
    // Through a child, because a file that this process has open for writing cannot be executed.
    Command::new("install").args(["-m", "755", "/dev/stdin"]).arg(program).input(&script).run();
}

/// Links into `to` what `from` holds, but for segid's files and what `to` has already.
fn link_entries(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let link = to.join(entry.file_name());
        if !is_segids(&entry) && !link.exists() {
            symlink(entry.path(), link).unwrap();
        }
    }
}

fn is_segids(file: &fs::DirEntry) -> bool {
    file.file_name().as_encoded_bytes().starts_with(b"segid")
}
