//! The life of a worker, and of the keeper.
//!
//! A process can connect to only one database. So databases take turns by ending workers, and the
//! keeper is started again, in the same slot, after each database that it serves.

use super::{batch, submit};
use crate::counter::shared::job::Job;
use crate::counter::shared::queue::{HUB_PATIENCE, JobId};
use crate::counter::shared::worker_table::UserFile;
use crate::counter::shared::{self, Locked, Shared, Signal, saved};
use crate::pg::clock::{self, Wait};
use crate::pg::worker::{self, export_worker};
use crate::pg::{Oid, deadline, wal};
use crate::time::Duration;

/// How long a worker waits for another job, unless its slot or its database is wanted.
const LINGER: Duration = Duration::seconds(3);
/// How often an idle worker looks whether its database is to be dropped, renamed or copied.
const LOOK_EVERY: Duration = Duration::millis(50);
/// How long a busy worker carries on while another database waits.
const TURN: Duration = Duration::millis(50);
/// How often the keeper tries to launch a worker for a database that waits.
const RETRY_EVERY: Duration = Duration::millis(5);
/// How often the keeper looks whether any database still has segid.
const USERS_EVERY: Duration = Duration::seconds(1);
/// The longest pause between two requests to a hub.
const LONGEST_PAUSE: Duration = Duration::millis(5);

export_worker!(main);

/// The keeper has no `database`.
fn main(database: Option<Oid>) {
    // With another version of the library there is nothing to do. Callers get that error too.
    let Ok(shared) = shared::get() else { return };
    if !shared.with(|s| s.workers.register(database, worker::pid(), clock::steady())) {
        return;
    }
    worker::on_exit(leave);
    worker::handle_signals();
    let Some(served) = database.or_else(|| wait_as_keeper(shared)) else { return };
    serve(shared, served);
    if database.is_none() {
        worker::restart();
    }
}

/// Returns the database that the keeper is to serve, or `None` if it is to give up its slot.
fn wait_as_keeper(shared: &Shared) -> Option<Oid> {
    loop {
        let is_wanted = |s: &mut Locked| s.workers.is_slot_wanted(s.queue).then_some(());
        while shared.wait(Signal::Unserved, USERS_EVERY, is_wanted).is_none() {
            if has_last_user_gone(shared) {
                return None;
            }
        }
        submit::launch_missing(shared);
        match shared.with(|s| s.workers.assign_keeper(s.queue, clock::steady())) {
            Some(database) => return Some(database),
            None => clock::sleep(RETRY_EVERY, Wait::Idle),
        }
    }
}

/// When a drop commits, PostgreSQL empties the relation's file. It removes the file later.
fn has_last_user_gone(shared: &Shared) -> bool {
    let is_gone = |file: &UserFile| match std::fs::metadata(&**file) {
        Ok(found) => found.len() == 0,
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    };
    let mut gone = shared.with(|s| s.workers.users()).into_iter().filter(is_gone);
    gone.any(|file| shared.with(|s| s.workers.remove_user(file)))
}

fn serve(shared: &Shared, database: Oid) {
    if !worker::connect(database) {
        return;
    }
    // A subscriber must learn of the reservations that a crash has left.
    if wal::is_logical() {
        submit::in_background(Job::MergeReservations).ok();
    }
    let (turn_ends, mut is_turn_over) = (clock::steady() + TURN, false);
    while let Some(batch) = next_batch(shared, database, is_turn_over) {
        if batch[0].1.is_for_hub() {
            ask_hub(shared, &batch);
        } else {
            batch::perform(shared, &batch);
        }
        is_turn_over = clock::steady() >= turn_ends;
    }
}

/// Waits for jobs. Returns `None` when the worker is to leave.
fn next_batch(shared: &Shared, database: Oid, is_turn_over: bool) -> Option<Vec<(JobId, Job)>> {
    let (idle_until, mut may_leave) = (clock::steady() + LINGER, false);
    loop {
        let found = shared.wait(Signal::Queued, LOOK_EVERY, |s| {
            let is_wanted = s.workers.is_slot_wanted(s.queue);
            let batch = (!is_wanted || !is_turn_over)
                .then(|| s.queue.take_batch(database, clock::steady()));
            match batch.filter(|batch| !batch.is_empty()) {
                None if is_wanted || may_leave => {
                    s.workers.hand_over(worker::pid());
                    Some(None)
                }
                batch => batch.map(Some),
            }
        });
        match found {
            Some(batch) => return batch,
            None => may_leave = clock::steady() >= idle_until || worker::is_database_wanted(),
        }
    }
}

fn ask_hub(shared: &Shared, batch: &[(JobId, Job)]) {
    let began = clock::steady();
    shared.with(|s| s.workers.note_hub_request(worker::pid(), Some(began)));
    deadline::during(HUB_PATIENCE, || batch::perform(shared, batch));
    shared.with(|s| s.workers.note_hub_request(worker::pid(), None));
    // The callers that were just served may ask again at once. The next request then carries their
    // jobs too, where they would otherwise wait for the one after it.
    let pause = Duration::millis((clock::steady() - began) / Duration::millis(10));
    clock::sleep(pause.min(LONGEST_PAUSE), Wait::Idle);
}

/// At a shutdown the last worker saves the counters, since no refill can follow.
fn leave() {
    let Ok(shared) = shared::get() else { return };
    let is_last = shared.with(|s| s.workers.leave(s.queue, worker::pid(), clock::steady()));
    shared.send(Signal::Ended);
    if !worker::is_server_stopping() {
        submit::launch_missing(shared);
    } else if is_last {
        saved::save(shared);
    }
}
