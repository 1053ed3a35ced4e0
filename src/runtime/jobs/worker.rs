//! The worker. A database has one for as long as it has jobs.
//!
//! A segment is shared only once its bump is committed and flushed. If the bump were made in a
//! caller's transaction, a rollback could undo it after others had drawn from the segment.

use std::cell::Cell;

use super::refill;
use crate::catalog::segments::BumpResult;
use crate::catalog::{Catalog, generators, horizons, hub};
use crate::error::Result;
use crate::pg::standby::{self, LogPosition};
use crate::pg::worker::{self, export_worker};
use crate::pg::{Local, Oid, clock, transaction};
use crate::runtime::shared::job::{Job, Outcome};
use crate::runtime::shared::queue::JobId;
use crate::runtime::shared::{self, Shared, Signal};
use crate::segment::buffer::Span;
use crate::time::Duration;

/// No deadlock detector spans servers, so a wait for a lock on the hub must end.
pub const HUB_PATIENCE: Duration = Duration::seconds(10);
/// How long the worker waits for another job. It is short, because a database can be neither
/// dropped nor copied while the worker is connected to it.
const LINGER: Duration = Duration::millis(20);

/// The worker's database. It is kept here for the exit of a worker that could not connect.
static DATABASE: Local<Cell<Oid>> = Local(Cell::new(Oid::INVALID));

export_worker!(main);

fn main(database: Oid) {
    // With another version of the library there is nothing to do. Callers get that error too.
    let Ok(shared) = shared::get() else { return };
    DATABASE.0.set(database);
    worker::on_exit(unregister_worker);
    if !shared.with(|s| s.queue.register_worker(database, worker::pid())) {
        return;
    }
    worker::connect(database);
    loop {
        shared.wait(Signal::Queued, LINGER, |s| s.queue.has_queued(database).then_some(()));
        let batch = shared.with(|s| {
            let batch = s.queue.take_batch(database);
            if batch.is_empty() {
                s.queue.unregister_worker(database, worker::pid());
            }
            batch
        });
        if batch.is_empty() {
            return;
        }
        if batch[0].1.is_for_hub() {
            // A hub that has fallen silent must not hold up the other jobs, or a leave, for good.
            worker::with_deadline(HUB_PATIENCE, || serve(shared, &batch));
        } else {
            serve(shared, &batch);
        }
    }
}

fn unregister_worker() {
    if let Ok(shared) = shared::get() {
        shared.with(|s| s.queue.unregister_worker(DATABASE.0.get(), worker::pid()));
        shared.send(Signal::Ended);
    }
}

/// What a job has produced, before the worker's transaction commits.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant)] // Few exist at a time.
enum Uncommitted {
    Won(Span),
    /// The counter was moved, dropped or evicted after the job was queued.
    Unwanted,
    Other(Outcome),
}

/// Does a batch of jobs in one transaction, each in a subtransaction, and then reports them.
fn serve(shared: &Shared, batch: &[(JobId, Job)]) {
    worker::prepare();
    let committed = worker::in_transaction(|| {
        // An unwanted bump is undone, or it could bring back a counter that was just dropped.
        let is_kept = |result: &Uncommitted| !matches!(result, Uncommitted::Unwanted);
        let attempt = |job| transaction::attempt(|| perform(shared, job), is_kept);
        let results: Vec<_> = batch
            .iter()
            .map(|(_, job)| attempt(job).unwrap_or_else(|e| Uncommitted::Other(e.into())))
            .collect();
        transaction::check_for_interrupts();
        Ok((results, standby::is_commit_awaited()))
    });
    let for_all = |outcome| vec![Uncommitted::Other(outcome); batch.len()];
    let results = match committed {
        Err(report) => for_all(report.into()),
        Ok((results, is_awaited)) => {
            // A commit returns without its synchronous standbys if its wait is cancelled, or if
            // they have only just been named. A failover could then lose the bumps.
            if is_awaited {
                LogPosition::of_last_commit().wait_until_replicated();
            }
            results
        }
    };

    let now = clock::now();
    shared.with(|s| {
        for ((id, job), result) in batch.iter().zip(results) {
            if let (&Job::Refill { slot, revision, step, .. }, Uncommitted::Won(won)) =
                (job, result)
            {
                let (slot, gate) = s.slots.get(slot);
                slot.counter.publish(gate, revision, won, step, now);
            }
            s.queue.finish(
                *id,
                if let Uncommitted::Other(outcome) = result { outcome } else { Outcome::Done },
            );
        }
    });
    shared.send(Signal::Ended);
}

fn perform(shared: &Shared, job: &Job) -> Result<Uncommitted> {
    Ok(match job {
        Job::Refill { refill, slot, revision, .. } => {
            let is_wanted = || shared.with(|s| s.slots.get(*slot).1.revision() == *revision);
            match is_wanted().then(|| refill::perform(refill)).transpose()? {
                Some(BumpResult::Stale) => Uncommitted::Other(Outcome::Stale),
                Some(BumpResult::Won(won)) if is_wanted() => Uncommitted::Won(won),
                Some(BumpResult::Exhausted) if is_wanted() => {
                    Uncommitted::Other(Outcome::Exhausted)
                }
                _ => Uncommitted::Unwanted,
            }
        }
        Job::Define { name, zone, may_create, is_for_hub } => {
            Catalog::get()?.generators.lock()?;
            let catalog = Catalog::get()?;
            let is_new = match catalog.is_member() {
                is_member if is_member != *is_for_hub => {
                    return Ok(Uncommitted::Other(Outcome::Stale));
                }
                true => hub::fetch_definition(&catalog, name, *may_create)?,
                false => generators::insert_prefix(&catalog, name, zone)?,
            };
            Uncommitted::Other(if is_new { Outcome::Created } else { Outcome::Done })
        }
        Job::Mirror(kind, instant) => {
            horizons::mirror(*kind, *instant).map(|()| Uncommitted::Other(Outcome::Done))?
        }
    })
}
