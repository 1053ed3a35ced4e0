//! Starting and stopping background workers.

use pgrx::bgworkers::BackgroundWorkerBuilder;
use pgrx::pg_sys::{self, Oid};

/// How many background workers the server has room for.
pub fn slots() -> usize {
    // SAFETY: it is set once, when the server starts.
    unsafe { pg_sys::max_worker_processes as usize }
}

/// Asks for a worker for a database, or else for the keeper. Returns false if every slot is taken.
pub fn worker(database: Option<Oid>) -> bool {
    let kind = "segid refill worker";
    let builder = BackgroundWorkerBuilder::new(database.map_or("segid keeper", |_| kind))
        .set_type(kind)
        .set_library("$libdir/segid")
        .set_function("segid_worker")
        .set_argument(Some(database.unwrap_or(Oid::INVALID).into()))
        .set_restart_time(database.is_none().then_some(std::time::Duration::ZERO))
        .enable_spi_access();
    // pgrx's `load_dynamic` allocates a handle, which the keeper would never free.
    let mut worker = pg_sys::BackgroundWorker::from(&builder);
    // SAFETY: PostgreSQL copies the description.
    unsafe { pg_sys::RegisterDynamicBackgroundWorker(&mut worker, std::ptr::null_mut()) }
}

/// Tells a worker to end, as `pg_terminate_backend` does.
pub fn stop(pid: i32) {
    // SAFETY: it only sends a signal.
    unsafe { libc::kill(pid, libc::SIGTERM) };
}
