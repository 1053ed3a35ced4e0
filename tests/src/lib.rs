//! Throwaway PostgreSQL clusters with segid in them.
//!
//! Clusters run on a private copy of the PostgreSQL that `PG_CONFIG` names (default `pg_config`),
//! with the extension that `make stage` left in `target/stage` (or in `SEGID_STAGE`). They listen
//! on Unix sockets only, unless a test asks, and are gone when the process ends, however it ends.
//!
//! Everything panics on failure, except the methods named `try_…`. A test also fails if a server's
//! log shows a crash or an internal error: see [`Cluster::check_log`].
//!
//! ```text
//! // Most tests: a fresh database, extension created, on the cluster that the process shares.
//! let db = Database::new();
//! let mut session = db.connect();
//! let id: i64 = session.one("SELECT snowflake_id()");
//! assert_eq!(session.error("SELECT segid.next_id('nope')").code, "42704");
//!
//! // Tests that need settings, a clock or a crash: a cluster of their own.
//! let cluster = Cluster::builder().setting("wal_level", "logical").fake_clock().start();
//! let db = cluster.create_database();
//! cluster.clock().shift(-60.0);
//! cluster.crash();
//! cluster.start();
//! ```

mod builder;
mod clock;
mod cluster;
mod database;
pub mod hub;
mod installation;
mod log;
mod parallel;
mod process;
mod scratch;
mod session;
mod support;

pub use builder::ClusterBuilder;
pub use clock::Clock;
pub use cluster::Cluster;
pub use database::Database;
pub use installation::{Installation, repository};
pub use nix::sys::signal::Signal;
pub use parallel::while_slots_are_taken;
pub use process::{CommandExt, anonymous_memory_kb, kill, signal};
pub use scratch::{PID_FILE, as_server_user, scratch_dir};
pub use session::{Error, Session};
pub use support::{assert_no_duplicates, concurrently, wait_until};
