//! Which worker serves which database, and whose turn it is when there are too few.
//!
//! Each worker has a *seat*, from its launch until it exits. The first seat is the keeper's. A
//! database *waits* if it has queued jobs and no worker.

use super::job::Outcome;
use super::key::InlineText;
use super::queue::{Header, Queue};
use crate::pg::Oid;
use crate::time::{Duration, Steady};

const SEATS: usize = 128;
/// If more databases than this use segid at once, the keeper stays until the server stops.
const USERS: usize = 256;
/// A worker that has not taken its seat within this time could not be forked.
const START_TIME: Duration = Duration::seconds(2);
/// How long a database waits for another worker's seat before the keeper serves it.
const KEEPER_DELAY: Duration = Duration::millis(250);
/// Once the keeper has run, PostgreSQL is sure to start it again, unless the library is replaced.
const RESTART_TIME: Duration = Duration::seconds(60);
/// A worker that has waited this long for a hub is stopped for a database that is at its limit.
const HUB_ALLOWANCE: Duration = Duration::millis(500);
/// That limit. It leaves time to start a worker within a second.
const LONGEST_WAIT: Duration = Duration::millis(800);

#[derive(Clone, Copy)]
struct Seat {
    /// This is `None` while the worker starts.
    pid: Option<i32>,
    launched_at: Steady,
    /// This is `None` for a keeper that is free, and for a worker that is leaving.
    database: Option<Oid>,
    asks_hub_since: Option<Steady>,
}

impl Seat {
    fn starting(database: Option<Oid>, steady: Steady) -> Self {
        Self { pid: None, launched_at: steady, database, asks_hub_since: None }
    }
}

/// The path of a file that a database has for as long as it has segid.
pub type UserFile = InlineText<64>;

pub struct Roster {
    seats: [Option<Seat>; SEATS],
    /// Whether the keeper has run. PostgreSQL then starts it again in its slot whenever it exits.
    has_keeper: bool,
    no_worker_since: Option<Steady>,
    /// The databases that have asked for a worker, and may still have segid.
    users: [Option<UserFile>; USERS],
    has_unlisted_users: bool,
    /// Whether the keeper has left, because the last of those has gone.
    is_keeper_dismissed: bool,
}

impl Default for Roster {
    fn default() -> Self {
        // A constant has no unset bytes, which Valgrind would report after others have set them.
        const {
            Self {
                seats: [None; SEATS],
                has_keeper: false,
                no_worker_since: None,
                users: [None; USERS],
                has_unlisted_users: false,
                is_keeper_dismissed: false,
            }
        }
    }
}

/// What is to be done so that every database is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A seat has been kept for a worker of this database, or else for the keeper.
    Launch(Option<Oid>),
    /// A database waits, and no other worker may be launched.
    Seat,
}

/// The side of those who queue jobs.
impl Roster {
    pub fn has_keeper(&self) -> bool {
        self.has_keeper
    }

    /// Has the keeper stay for as long as this file exists.
    pub fn add_user(&mut self, file: Option<UserFile>) {
        self.is_keeper_dismissed = false;
        if !self.users.contains(&file) {
            match self.users.iter_mut().find(|user| user.is_none()) {
                Some(free) => *free = file,
                None => self.has_unlisted_users = true,
            }
        }
    }

    /// Keeps the keeper's seat if it is empty, unless no database needs a keeper.
    pub fn need_of_keeper(&mut self, queue: &mut Queue, steady: Steady) -> Option<Need> {
        for (index, seat) in self.seats.iter_mut().enumerate() {
            let allowed = if index == 0 && self.has_keeper { RESTART_TIME } else { START_TIME };
            let is_late =
                |seat: &mut Seat| seat.pid.is_none() && steady - seat.launched_at > allowed;
            if let Some(database) = seat.take_if(is_late).and_then(|seat| seat.database) {
                queue.abandon(database, Outcome::Lost);
            }
        }
        (self.seats[0].is_none() && !self.is_keeper_dismissed).then(|| {
            (self.seats[0], self.has_keeper) = (Some(Seat::starting(None, steady)), false);
            Need::Launch(None)
        })
    }

    /// Keeps a seat for the next database that waits, if fewer than `most` are taken.
    pub fn need_of_worker(&mut self, queue: &Queue, most: usize, steady: Steady) -> Option<Need> {
        let database = Some(self.next_waiting(queue, steady)?.database);
        let free = self.seats.iter_mut().take(most).skip(1).find(|seat| seat.is_none());
        let Some(free) = free else { return Some(Need::Seat) };
        *free = Some(Seat::starting(database, steady));
        Some(Need::Launch(database))
    }

    /// Frees the seat of a worker for which PostgreSQL has no room.
    pub fn cancel_launch(&mut self, database: Option<Oid>) {
        if let Some(index) = self.starting_seat(database) {
            self.seats[index] = None;
        }
    }

    /// Deals with the databases that can get no worker. Without a keeper, their jobs end. Otherwise
    /// this may return a worker that is to be stopped, because it holds up the others.
    pub fn make_room(&mut self, queue: &mut Queue, steady: Steady) -> Option<i32> {
        while self.seats[0].is_none() {
            let database = self.next_waiting(queue, steady)?.database;
            queue.abandon(database, Outcome::NoWorker(*self.no_worker_since.get_or_insert(steady)));
        }
        self.waiting(queue).find(|job| steady - job.queued_at >= LONGEST_WAIT)?;
        let is_long = |since: &mut Steady| steady - *since >= HUB_ALLOWANCE;
        self.seats
            .iter_mut()
            .flatten()
            .find_map(|seat| seat.asks_hub_since.take_if(is_long).and(seat.pid))
    }

    fn waiting<'a>(&'a self, queue: &'a Queue) -> impl Iterator<Item = &'a Header> {
        let is_served =
            |database| self.seats.iter().flatten().any(|seat| seat.database == Some(database));
        queue.queued().filter(move |job| !is_served(job.database))
    }

    /// The oldest job that waits. One that needs no hub goes first once it is overdue, since those
    /// before it may each keep a worker waiting.
    fn next_waiting(&self, queue: &Queue, steady: Steady) -> Option<Header> {
        let can_wait = |job: &Header| job.is_for_hub || steady - job.queued_at < KEEPER_DELAY;
        self.waiting(queue).min_by_key(|job| (can_wait(job), job.queued_at)).copied()
    }

    /// The seat kept for a worker of this database, or else for the keeper.
    fn starting_seat(&self, database: Option<Oid>) -> Option<usize> {
        let is_kept = |seat: Seat| seat.pid.is_none() && seat.database == database;
        self.seats.iter().position(|seat| seat.is_some_and(is_kept))
    }
}

/// The workers' side.
impl Roster {
    /// Gives a new worker the seat that was kept for it, if there still is one. After a crash, the
    /// keeper starts by itself and finds its seat empty.
    pub fn sit(&mut self, database: Option<Oid>, pid: i32, steady: Steady) -> bool {
        let own_empty = (database.is_none() && self.seats[0].is_none()).then_some(0);
        let Some(index) = self.starting_seat(database).or(own_empty) else { return false };
        self.seats[index] = Some(Seat { pid: Some(pid), ..Seat::starting(database, steady) });
        self.has_keeper |= index == 0;
        self.no_worker_since = None;
        true
    }

    /// Whether a worker is to give up its slot, to another database or to a missing keeper.
    pub fn is_slot_wanted(&self, queue: &Queue) -> bool {
        self.seats[0].is_none() || self.waiting(queue).next().is_some()
    }

    /// Gives the keeper a database that no other worker will serve soon.
    pub fn assign_keeper(&mut self, queue: &Queue, steady: Steady) -> Option<Oid> {
        let is_alone = self.seats[1..].iter().all(Option::is_none);
        let job = self.next_waiting(queue, steady)?;
        let keeper = self.seats[0].as_mut()?;
        keeper.database =
            (is_alone || steady - job.queued_at >= KEEPER_DELAY).then_some(job.database);
        keeper.database
    }

    pub fn first_user(&self) -> Option<UserFile> {
        self.users.iter().flatten().next().copied()
    }

    /// Forgets a database that no longer has segid. If it was the last, this frees the keeper's seat
    /// and returns true.
    pub fn remove_user(&mut self, file: UserFile) -> bool {
        self.users.iter_mut().for_each(|user| _ = user.take_if(|user| *user == file));
        self.is_keeper_dismissed = self.first_user().is_none() && !self.has_unlisted_users;
        if self.is_keeper_dismissed {
            (self.seats[0], self.has_keeper) = (None, false);
        }
        self.is_keeper_dismissed
    }

    pub fn note_hub_request(&mut self, pid: i32, since: Option<Steady>) {
        self.seat_of(pid).into_iter().for_each(|seat| seat.asks_hub_since = since);
    }

    /// Leaves the queued jobs of this worker's database to another.
    pub fn hand_over(&mut self, pid: i32) {
        self.seat_of(pid).into_iter().for_each(|seat| seat.database = None);
    }

    /// Frees the seat of a worker that exits. Any jobs that it has not handed over are lost.
    /// Returns whether it was the last worker that ran.
    pub fn leave(&mut self, queue: &mut Queue, pid: i32, steady: Steady) -> bool {
        for (index, place) in self.seats.iter_mut().enumerate() {
            if let Some(seat) = place.take_if(|seat| seat.pid == Some(pid)) {
                seat.database
                    .into_iter()
                    .for_each(|database| queue.abandon(database, Outcome::Lost));
                *place = (index == 0).then(|| Seat::starting(None, steady));
            }
        }
        self.seats.iter().flatten().all(|seat| seat.pid.is_none())
    }

    fn seat_of(&mut self, pid: i32) -> Option<&mut Seat> {
        self.seats.iter_mut().flatten().find(|seat| seat.pid == Some(pid))
    }
}
