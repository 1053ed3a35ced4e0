//! Which worker serves which database, and whose turn it is when there are too few.
//!
//! Each worker has an entry, from its launch until it exits. The first entry is the keeper's. A
//! database *waits* if it has queued jobs and no worker.

use super::job::Outcome;
use super::key::InlineText;
use super::queue::{Header, Queue};
use crate::pg::Oid;
use crate::time::{Duration, Steady};

const ENTRIES: usize = 128;
/// If more databases than this use segid at once, the keeper stays until the server stops.
const USERS: usize = 256;
/// A worker that has not taken its entry within this time could not be forked.
const START_TIME: Duration = Duration::seconds(2);
/// How long a database waits for another worker's entry before the keeper serves it.
const KEEPER_DELAY: Duration = Duration::millis(250);
/// Once the keeper has run, PostgreSQL is sure to start it again, unless the library is replaced.
const RESTART_TIME: Duration = Duration::seconds(60);
/// A worker that has waited this long for a hub is stopped for a database that is at its limit.
const HUB_ALLOWANCE: Duration = Duration::millis(500);
/// That limit. It leaves time to start a worker within a second.
const LONGEST_WAIT: Duration = Duration::millis(800);

#[derive(Clone, Copy)]
struct Entry {
    /// This is `None` while the worker starts.
    pid: Option<i32>,
    launched_at: Steady,
    /// This is `None` for a keeper that is free, and for a worker that is leaving.
    database: Option<Oid>,
    asks_hub_since: Option<Steady>,
}

impl Entry {
    fn starting(database: Option<Oid>, steady: Steady) -> Self {
        Self { pid: None, launched_at: steady, database, asks_hub_since: None }
    }
}

/// The path of a file that a database has for as long as it has segid.
pub type UserFile = InlineText<64>;

pub struct WorkerTable {
    entries: [Option<Entry>; ENTRIES],
    /// Whether the keeper has run. PostgreSQL then starts it again in its slot whenever it exits.
    has_keeper: bool,
    no_worker_since: Option<Steady>,
    /// The databases that have asked for a worker, and may still have segid.
    users: [Option<UserFile>; USERS],
    has_unlisted_users: bool,
    /// Whether the keeper has left, because the last of those has gone.
    is_keeper_dismissed: bool,
}

impl Default for WorkerTable {
    fn default() -> Self {
        // A constant has no unset bytes, which Valgrind would report after others have set them.
        const {
            Self {
                entries: [None; ENTRIES],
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
    /// An entry has been reserved for a worker of this database, or else for the keeper.
    Launch(Option<Oid>),
    /// A database waits, and no other worker may be launched.
    Entry,
}

/// The side of those who queue jobs.
impl WorkerTable {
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

    /// Reserves an entry for the keeper if it has none, unless no database needs a keeper.
    pub fn need_of_keeper(&mut self, queue: &mut Queue, steady: Steady) -> Option<Need> {
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let allowed = if index == 0 && self.has_keeper { RESTART_TIME } else { START_TIME };
            let is_late =
                |entry: &mut Entry| entry.pid.is_none() && steady - entry.launched_at > allowed;
            if let Some(database) = entry.take_if(is_late).and_then(|entry| entry.database) {
                queue.abandon(database, Outcome::Lost);
            }
        }
        (self.entries[0].is_none() && !self.is_keeper_dismissed).then(|| {
            (self.entries[0], self.has_keeper) = (Some(Entry::starting(None, steady)), false);
            Need::Launch(None)
        })
    }

    /// Reserves an entry for the next database that waits, if fewer than `most` are taken.
    pub fn need_of_worker(&mut self, queue: &Queue, most: usize, steady: Steady) -> Option<Need> {
        let database = Some(self.next_waiting(queue, steady)?.database);
        let free = self.entries.iter_mut().take(most).skip(1).find(|entry| entry.is_none());
        let Some(free) = free else { return Some(Need::Entry) };
        *free = Some(Entry::starting(database, steady));
        Some(Need::Launch(database))
    }

    /// Frees the entry of a worker for which PostgreSQL has no room.
    pub fn cancel_launch(&mut self, database: Option<Oid>) {
        if let Some(index) = self.starting_entry(database) {
            self.entries[index] = None;
        }
    }

    /// Deals with the databases that can get no worker. Without a keeper, their jobs end. Otherwise
    /// this may return a worker that is to be stopped, because it holds up the others.
    pub fn make_room(&mut self, queue: &mut Queue, steady: Steady) -> Option<i32> {
        while self.entries[0].is_none() {
            let database = self.next_waiting(queue, steady)?.database;
            queue.abandon(database, Outcome::NoWorker(*self.no_worker_since.get_or_insert(steady)));
        }
        self.waiting(queue).find(|job| steady - job.queued_at >= LONGEST_WAIT)?;
        let is_long = |since: &mut Steady| steady - *since >= HUB_ALLOWANCE;
        self.entries
            .iter_mut()
            .flatten()
            .find_map(|entry| entry.asks_hub_since.take_if(is_long).and(entry.pid))
    }

    fn waiting<'a>(&'a self, queue: &'a Queue) -> impl Iterator<Item = &'a Header> {
        let is_served =
            |database| self.entries.iter().flatten().any(|entry| entry.database == Some(database));
        queue.queued().filter(move |job| !is_served(job.database))
    }

    /// The oldest job that waits. One that needs no hub goes first once it is overdue, since those
    /// before it may each keep a worker waiting.
    fn next_waiting(&self, queue: &Queue, steady: Steady) -> Option<Header> {
        let can_wait = |job: &Header| job.is_for_hub || steady - job.queued_at < KEEPER_DELAY;
        self.waiting(queue).min_by_key(|job| (can_wait(job), job.queued_at)).copied()
    }

    /// The entry reserved for a worker of this database, or else for the keeper.
    fn starting_entry(&self, database: Option<Oid>) -> Option<usize> {
        let is_kept = |entry: Entry| entry.pid.is_none() && entry.database == database;
        self.entries.iter().position(|entry| entry.is_some_and(is_kept))
    }
}

/// The workers' side.
impl WorkerTable {
    /// Gives a new worker the entry that was reserved for it, if there still is one. After a crash,
    /// the keeper starts by itself and finds its entry empty.
    pub fn register(&mut self, database: Option<Oid>, pid: i32, steady: Steady) -> bool {
        let own_empty = (database.is_none() && self.entries[0].is_none()).then_some(0);
        let Some(index) = self.starting_entry(database).or(own_empty) else { return false };
        self.entries[index] = Some(Entry { pid: Some(pid), ..Entry::starting(database, steady) });
        self.has_keeper |= index == 0;
        self.no_worker_since = None;
        true
    }

    /// Whether a worker is to give up its slot, to another database or to a missing keeper.
    pub fn is_slot_wanted(&self, queue: &Queue) -> bool {
        self.entries[0].is_none() || self.waiting(queue).next().is_some()
    }

    /// Gives the keeper a database that no other worker will serve soon.
    pub fn assign_keeper(&mut self, queue: &Queue, steady: Steady) -> Option<Oid> {
        let is_alone = self.entries[1..].iter().all(Option::is_none);
        let job = self.next_waiting(queue, steady)?;
        let keeper = self.entries[0].as_mut()?;
        keeper.database =
            (is_alone || steady - job.queued_at >= KEEPER_DELAY).then_some(job.database);
        keeper.database
    }

    pub fn users(&self) -> Vec<UserFile> {
        self.users.iter().flatten().copied().collect()
    }

    /// Forgets a database that no longer has segid. If it was the last, this frees the keeper's entry
    /// and returns true.
    pub fn remove_user(&mut self, file: UserFile) -> bool {
        self.users.iter_mut().for_each(|user| _ = user.take_if(|user| *user == file));
        self.is_keeper_dismissed =
            self.users.iter().all(Option::is_none) && !self.has_unlisted_users;
        if self.is_keeper_dismissed {
            (self.entries[0], self.has_keeper) = (None, false);
        }
        self.is_keeper_dismissed
    }

    pub fn note_hub_request(&mut self, pid: i32, since: Option<Steady>) {
        self.entry_of(pid).into_iter().for_each(|entry| entry.asks_hub_since = since);
    }

    /// Leaves the queued jobs of this worker's database to another.
    pub fn hand_over(&mut self, pid: i32) {
        self.entry_of(pid).into_iter().for_each(|entry| entry.database = None);
    }

    /// Frees the entry of a worker that exits. Any jobs that it has not handed over are lost.
    /// Returns whether it was the last worker that ran.
    pub fn leave(&mut self, queue: &mut Queue, pid: i32, steady: Steady) -> bool {
        for (index, place) in self.entries.iter_mut().enumerate() {
            if let Some(entry) = place.take_if(|entry| entry.pid == Some(pid)) {
                entry
                    .database
                    .into_iter()
                    .for_each(|database| queue.abandon(database, Outcome::Lost));
                *place = (index == 0).then(|| Entry::starting(None, steady));
            }
        }
        self.entries.iter().flatten().all(|entry| entry.pid.is_none())
    }

    fn entry_of(&mut self, pid: i32) -> Option<&mut Entry> {
        self.entries.iter_mut().flatten().find(|entry| entry.pid == Some(pid))
    }
}
