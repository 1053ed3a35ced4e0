//! Queueing a job, and getting a worker to do it.

use crate::counter::shared::job::Job;
use crate::counter::shared::worker_table::{Need, UserFile};
use crate::counter::shared::{self, Shared, Signal};
use crate::error::Result;
use crate::pg::{self, class, clock, launch, transaction};

/// Queues a job that nobody waits for, if there is room.
pub fn in_background(job: Job) -> Result<()> {
    shared::get()?.with(|s| s.queue.submit(pg::database(), job, clock::steady()));
    wake_workers()
}

/// Launches the keeper, unless it runs, and has it stay for as long as this database has segid.
pub fn ensure_keeper() -> Result<()> {
    let shared = shared::get()?;
    // A rollback cannot read a catalog. It only follows up a draw that has been here.
    if transaction::is_open() {
        // Nor can the keeper, so it watches a file. Unlike a table's, that of a sequence is never
        // empty, and no VACUUM or TRUNCATE replaces it.
        let file = class::named(c"stamp_horizon").and_then(class::file).map(|f| UserFile::new(&f));
        shared.with(|s| s.workers.add_user(file));
    }
    launch_keeper(shared);
    Ok(())
}

fn launch_keeper(shared: &Shared) {
    if let Some(need) = shared.with(|s| s.workers.need_of_keeper(s.queue, clock::steady())) {
        meet(shared, need);
    }
}

/// [`ensure_keeper`], and then [`launch_missing`].
pub fn wake_workers() -> Result<()> {
    ensure_keeper()?;
    shared::get().map(launch_missing)
}

/// Wakes the workers, and launches the keeper and any worker that a database waits for.
pub(super) fn launch_missing(shared: &Shared) {
    launch_keeper(shared);
    let steady = clock::steady();
    // The other half of the slots is left to parallel queries and to other extensions.
    let most = launch::slots() / 2;
    while let Some(need) = shared.with(|s| s.workers.need_of_worker(s.queue, most, steady)) {
        if !meet(shared, need) {
            let (holding_up, has_keeper) =
                shared.with(|s| (s.workers.make_room(s.queue, steady), s.workers.has_keeper()));
            holding_up.into_iter().for_each(launch::stop);
            shared.send(if has_keeper { Signal::Unserved } else { Signal::Ended });
            break;
        }
    }
    shared.send(Signal::Queued);
}

/// Returns whether a worker was launched.
fn meet(shared: &Shared, need: Need) -> bool {
    let Need::Launch(database) = need else { return false };
    let is_launched = launch::worker(database);
    if !is_launched {
        shared.with(|s| s.workers.cancel_launch(database));
    }
    is_launched
}
