//! The refill worker: one for a database, for as long as there are jobs.
//!
//! A segment is shared only once its bump is committed and flushed. In a caller's transaction, a
//! rollback could undo the bump after others had drawn from the segment.

use std::cell::Cell;

use super::jobs::Ticket;
use super::refill::HUB_PATIENCE;
use super::shared::{self, Shared, Signal};
use super::task::{Outcome, Task};
use crate::catalog::hub::{self, Reply};
use crate::catalog::{Catalog, generators, horizons};
use crate::error::Result;
use crate::format::calendar::MILLISECOND;
use crate::pg::standby::{self, LogPosition};
use crate::pg::worker::{self, export_worker};
use crate::pg::{Local, Oid, clock, transaction};
use crate::segment::buffer::Span;

/// While the worker is connected, its database can be neither dropped nor copied.
const LINGER: i64 = 20 * MILLISECOND;

/// Known before the worker has connected, and also if it never does.
static DATABASE: Local<Cell<Oid>> = Local(Cell::new(Oid::INVALID));

export_worker!(main);

fn main(database: Oid) {
    // With another version of the library there is nothing to do. Callers get that error too.
    let Ok(shared) = shared::get() else { return };
    DATABASE.0.set(database);
    worker::on_exit(resign);
    if !shared.with(|s| s.jobs.enlist(database, worker::pid())) {
        return;
    }
    worker::connect(database);
    loop {
        shared.wait(Signal::Queued, LINGER, |s| s.jobs.has_queued(database).then_some(()));
        let batch = shared.with(|s| {
            let batch = s.jobs.take_batch(database);
            if batch.is_empty() {
                s.jobs.resign(database, worker::pid());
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

fn resign() {
    if let Ok(shared) = shared::get() {
        shared.with(|s| s.jobs.resign(DATABASE.0.get(), worker::pid()));
        shared.send(Signal::Ended);
    }
}

#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant)] // Few exist at a time.
enum Yield {
    Won(Span),
    /// The slot's epoch has passed: its counter was moved, dropped or evicted.
    Unwanted,
    Other(Outcome),
}

fn serve(shared: &Shared, batch: &[(Ticket, Task)]) {
    worker::prepare();
    let committed = transaction::run(|| {
        // An unwanted bump is undone, or it could bring back a counter that was just dropped.
        let is_kept = |result: &Yield| !matches!(result, Yield::Unwanted);
        let attempt = |task| transaction::attempt(|| perform(shared, task), is_kept);
        let results: Vec<_> = batch
            .iter()
            .map(|(_, task)| attempt(task).unwrap_or_else(|e| Yield::Other(e.into())))
            .collect();
        transaction::check_for_interrupts();
        Ok((results, standby::is_commit_awaited()))
    });
    let for_all = |outcome| vec![Yield::Other(outcome); batch.len()];
    let results = match committed {
        Err(report) => for_all(report.into()),
        // The wait for the synchronous standbys was cancelled, so a failover could lose the bumps.
        Ok((_, true)) if !LogPosition::of_last_commit().is_replicated() => for_all(Outcome::Lost),
        Ok((results, _)) => results,
    };

    let now = clock::now();
    shared.with(|s| {
        for ((ticket, task), result) in batch.iter().zip(results) {
            if let (&Task::Refill { slot, epoch, step, .. }, Yield::Won(won)) = (task, result) {
                let (slot, gate) = s.slot(slot);
                slot.counter.publish(gate, epoch, won, step, now);
            }
            s.jobs.finish(
                *ticket,
                if let Yield::Other(outcome) = result { outcome } else { Outcome::Done },
            );
        }
    });
    shared.send(Signal::Ended);
}

fn perform(shared: &Shared, task: &Task) -> Result<Yield> {
    Ok(match task {
        Task::Refill { request, slot, epoch, .. } => {
            let is_wanted = || shared.with(|s| s.gates[*slot].epoch() == *epoch);
            match is_wanted().then(|| request.fulfil()).transpose()? {
                Some(Reply::Stale) => Yield::Other(Outcome::Stale),
                Some(Reply::Bumped(won)) if is_wanted() => {
                    won.map_or(Yield::Other(Outcome::Exhausted), Yield::Won)
                }
                _ => Yield::Unwanted,
            }
        }
        Task::Define { name, zone, may_create, is_for_hub } => {
            Catalog::get()?.generators.lock()?;
            let catalog = Catalog::get()?;
            let is_new = match catalog.is_member() {
                is_member if is_member != *is_for_hub => return Ok(Yield::Other(Outcome::Stale)),
                true => hub::fetch_definition(&catalog, name, *may_create)?,
                false => generators::insert_prefix(&catalog, name, zone)?,
            };
            Yield::Other(if is_new { Outcome::Created } else { Outcome::Done })
        }
        Task::Mirror(kind, instant) => {
            horizons::mirror(*kind, *instant).map(|()| Yield::Other(Outcome::Done))?
        }
    })
}
