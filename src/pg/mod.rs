//! PostgreSQL, behind safe wrappers.
//!
//! The `SAFETY` notes here rely on three things.
//!
//! - A process has one thread. A test checks that the library cannot start another.
//! - pgrx turns an error in any `pg_sys` function into a panic, which unwinds to the entry point
//!   and is raised again there. The rollback that follows releases whatever was open, so nothing
//!   here has a `Drop` that can raise an error. Only `worker::in_transaction` and
//!   `transaction::attempt` may stop such a panic, because they roll back too.
//! - Catalogs, tables and locks are used only while a transaction is in progress. A function that
//!   could be called at another time checks this with `transaction::assert_open`.

pub mod cache;
pub mod class;
pub mod clock;
pub mod column;
pub mod datum;
pub mod ddl;
pub mod deadline;
pub mod declaration;
pub mod frozen;
pub mod function;
pub mod hooks;
pub mod invalidation;
pub mod launch;
mod load;
mod local;
pub mod lock;
mod memory;
pub mod random;
pub mod report;
pub mod rights;
pub mod row;
pub mod row_local;
pub mod row_version;
pub mod settings;
pub mod sort;
pub mod spi;
pub mod standby;
pub mod statement_timeout;
pub mod table;
pub mod text;
pub mod transaction;
pub mod trigger;
pub mod trigger_list;
pub mod undo;
pub mod update;
pub mod user_table;
pub mod wal;
pub mod worker;
pub mod zone;

use std::os::unix::fs::MetadataExt;

pub use local::Local;
pub use pgrx::pg_sys::Oid;

use crate::error::{Error, Result};

pub fn database() -> Oid {
    // SAFETY: set once, when the process connects.
    unsafe { pgrx::pg_sys::MyDatabaseId }
}

/// Differs from that of any earlier database with the same OID. It is the time at which PostgreSQL
/// wrote the file `PG_VERSION` in the database's directory, so a move to another tablespace changes
/// it too.
pub fn database_birth() -> Result<i64> {
    transaction::assert_open();
    // SAFETY: the path is set once, when the process connects.
    let path = unsafe { text::from_c(pgrx::pg_sys::DatabasePath) } + "/PG_VERSION";
    let file = std::fs::metadata(&path).map_err(|cause| Error::File { path, cause })?;
    Ok(file.mtime().wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec()))
}
