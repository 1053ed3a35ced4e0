//! Doing a batch of jobs in the worker's transaction.
//!
//! A segment is shared only once its bump is committed and flushed. If the bump were made in a
//! caller's transaction, a rollback could undo it after others had drawn from the segment.

use crate::catalog::segments::{BumpResult, Grant};
use crate::catalog::{Catalog, generators, horizons, reservations};
use crate::counter::bump;
use crate::counter::shared::job::{Job, Outcome};
use crate::counter::shared::queue::JobId;
use crate::counter::shared::{Shared, Signal};
use crate::error::Result;
use crate::hub::member;
use crate::pg::standby::{self, LogPosition};
use crate::pg::{clock, deadline, transaction, worker};

/// What a job has produced, before the worker's transaction commits.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant)] // Few exist at a time.
enum Uncommitted {
    Won(Grant),
    /// The counter was moved, dropped or evicted after the job was queued.
    Unwanted,
    Other(Outcome),
}

/// Does the jobs, commits, and then reports them.
pub fn perform(shared: &Shared, batch: &[(JobId, Job)]) {
    worker::prepare();
    let jobs: Vec<&Job> = batch.iter().map(|(_, job)| job).collect();
    let committed = worker::in_transaction(|| {
        let results = match jobs[0] {
            Job::Refill { refill, .. } if refill.is_for_hub => refill_from_hub(shared, &jobs)?,
            _ => jobs.iter().map(|job| attempt(shared, job)).collect(),
        };
        transaction::check_for_interrupts();
        Ok((results, standby::is_commit_awaited()))
    });
    let results = match committed {
        Err(report) => vec![failure(report.into()); batch.len()],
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
            if let (&Job::Refill { slot, discards, step, .. }, Uncommitted::Won(won)) =
                (job, result)
            {
                let (slot, gate) = s.slots.get(slot);
                slot.counter.publish(gate, discards, won, step, now);
            }
            s.queue.finish(
                *id,
                if let Uncommitted::Other(outcome) = result { outcome } else { Outcome::Done },
            );
        }
    });
    shared.send(Signal::Ended);
}

/// After the deadline, an error says only that the connection to the hub was cut.
fn failure(outcome: Outcome) -> Uncommitted {
    Uncommitted::Other(if deadline::has_passed() { Outcome::Lost } else { outcome })
}

/// Does one job in a subtransaction.
fn attempt(shared: &Shared, job: &Job) -> Uncommitted {
    // An unwanted bump is undone, or it could bring back a counter that was just dropped.
    let is_kept = |result: &Uncommitted| !matches!(result, Uncommitted::Unwanted);
    transaction::attempt(|| perform_one(shared, job), is_kept).unwrap_or_else(|e| failure(e.into()))
}

fn perform_one(shared: &Shared, job: &Job) -> Result<Uncommitted> {
    Ok(match job {
        Job::Refill { .. } if !is_wanted(shared, job) => Uncommitted::Unwanted,
        Job::Refill { refill, .. } => judge(shared, job, bump::perform(refill)?),
        Job::Define { name, zone, has_node_id, may_create, is_for_hub } => {
            Catalog::get()?.generators.lock()?;
            let catalog = Catalog::get()?;
            let is_new = match catalog.is_member() {
                is_member if is_member != *is_for_hub => {
                    return Ok(Uncommitted::Other(Outcome::Stale));
                }
                true => member::fetch_definition(&catalog, name, *may_create)?,
                false => generators::insert_prefix(&catalog, name, zone, *has_node_id)?,
            };
            Uncommitted::Other(if is_new { Outcome::Created } else { Outcome::Done })
        }
        Job::MergeReservations => {
            reservations::merge(&*Catalog::get()?).map(|()| Uncommitted::Other(Outcome::Done))?
        }
        Job::Mirror(kind, instant) => {
            horizons::mirror(*kind, *instant).map(|()| Uncommitted::Other(Outcome::Done))?
        }
    })
}

/// Sends all the refills in one request. A savepoint would cost two more round trips.
fn refill_from_hub(shared: &Shared, jobs: &[&Job]) -> Result<Vec<Uncommitted>> {
    let refills = jobs.iter().map(|job| match job {
        Job::Refill { refill, .. } => refill,
        _ => unreachable!("only refills go with a refill for the hub"),
    });
    let mut replies = member::refill(&refills.collect::<Vec<_>>())?.into_iter();
    let result = |job: &&Job| match replies.next() {
        Some(Ok(bump)) => judge(shared, job, bump),
        Some(Err(report)) => failure(report.into()),
        None => Uncommitted::Other(Outcome::Lost),
    };
    Ok(jobs.iter().map(result).collect())
}

fn judge(shared: &Shared, job: &Job, bump: BumpResult) -> Uncommitted {
    match bump {
        BumpResult::Stale => Uncommitted::Other(Outcome::Stale),
        _ if !is_wanted(shared, job) => Uncommitted::Unwanted,
        BumpResult::Won(won) => Uncommitted::Won(won),
        BumpResult::Exhausted => Uncommitted::Other(Outcome::Exhausted),
    }
}

/// Whether the counter of a refill is as it was when that was queued.
fn is_wanted(shared: &Shared, job: &Job) -> bool {
    let &Job::Refill { slot, discards, .. } = job else { return true };
    shared.with(|s| s.slots.get(slot).1.discards() == discards)
}
