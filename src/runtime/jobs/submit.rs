//! Queueing a job, and getting a worker to do it.

use crate::error::Result;
use crate::pg::{self, clock, worker};
use crate::runtime::shared::job::Job;
use crate::runtime::shared::{self, Signal};

/// Queues a job that nobody waits for, if there is room.
pub fn in_background(job: Job) -> Result<()> {
    shared::get()?.with(|s| s.queue.submit(pg::database(), job));
    wake_worker()
}

/// Wakes this database's worker, or launches one. If that is impossible, the queued jobs end.
pub fn wake_worker() -> Result<()> {
    let (shared, database) = (shared::get()?, pg::database());
    if !shared.with(|s| s.queue.needs_launch(database, clock::steady())) {
        shared.send(Signal::Queued);
    } else if !worker::launch() {
        shared.with(|s| s.queue.note_no_worker(database, clock::steady()));
        shared.send(Signal::Ended);
    }
    Ok(())
}
