//! The queue of jobs, and the list of the databases that have a worker.
//!
//! If a caller vanishes, its job is done all the same. If a worker vanishes, its jobs are marked as
//! lost, and whoever waits for one of them asks again.

use super::job::{Job, Outcome};
use crate::pg::Oid;
use crate::shareable::Shareable;
use crate::time::{Duration, Steady};

const JOBS: usize = 512;
const WORKERS: usize = 128;
/// The most jobs in one transaction. It stays within the subtransactions that a backend caches.
const BATCH: usize = 32;
/// A worker that has not registered within this time could not be forked.
const START_TIME: Duration = Duration::seconds(2);

/// Names a job. No two are the same.
#[derive(Clone, Copy, PartialEq, Eq, Shareable)]
pub struct JobId(u64);

impl JobId {
    fn index(self) -> usize {
        self.0 as usize % JOBS
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Shareable)]
enum Stage {
    Queued,
    Running,
    Ended,
}

#[derive(Clone, Copy, Shareable)]
struct Header {
    id: JobId,
    database: Oid,
    stage: Stage,
}

#[derive(Clone, Copy, Shareable)]
struct Worker {
    database: Oid,
    /// This is `None` while the worker starts.
    pid: Option<i32>,
    launched_at: Steady,
}

#[derive(Shareable)]
pub struct Queue {
    issued: u64,
    /// The headers are kept apart from the large jobs and outcomes, because they are scanned.
    headers: [Header; JOBS],
    jobs: [Option<Job>; JOBS],
    outcomes: [Outcome; JOBS],
    workers: [Option<Worker>; WORKERS],
    no_worker_since: Option<Steady>,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            issued: 0,
            headers: [Header { id: JobId(0), database: Oid::INVALID, stage: Stage::Ended }; JOBS],
            jobs: [None; JOBS],
            outcomes: [Outcome::Lost; JOBS],
            workers: [None; WORKERS],
            no_worker_since: None,
        }
    }
}

/// The callers' side.
impl Queue {
    /// Queues a job. Returns `None` if the queue is full.
    pub fn submit(&mut self, database: Oid, job: Job) -> Option<JobId> {
        let id = self.next_ids().find(|id| self.headers[id.index()].stage == Stage::Ended)?;
        self.issued = id.0;
        self.headers[id.index()] = Header { id, database, stage: Stage::Queued };
        self.jobs[id.index()] = Some(job);
        Some(id)
    }

    /// Returns `id` if its job has not ended.
    pub fn pending(&self, id: Option<JobId>) -> Option<JobId> {
        id.filter(|&id| {
            let header = self.headers[id.index()];
            header.id == id && header.stage != Stage::Ended
        })
    }

    /// Returns how a job ended, or `None` if it has not ended yet.
    pub fn outcome(&self, id: JobId) -> Option<Outcome> {
        let header = self.headers[id.index()];
        if header.id != id {
            return Some(Outcome::Lost);
        }
        (header.stage == Stage::Ended).then(|| self.outcomes[id.index()])
    }

    /// Whether the caller is to launch a worker. If so, others are told that one is coming.
    pub fn needs_launch(&mut self, database: Oid, steady: Steady) -> bool {
        let worker = *self.worker(database);
        match worker {
            Some(worker) if worker.database != database => self.note_no_worker(database, steady),
            Some(Worker { pid: None, launched_at, .. }) if steady - launched_at > START_TIME => {
                self.abandon(database, Outcome::Lost);
            }
            None if self.has_queued(database) => {
                *self.worker(database) = Some(Worker { database, pid: None, launched_at: steady });
                return true;
            }
            _ => {}
        }
        false
    }

    /// Ends a database's jobs, because no worker could be launched for them.
    pub fn note_no_worker(&mut self, database: Oid, steady: Steady) {
        if self.pid(database).is_none() {
            let since = *self.no_worker_since.get_or_insert(steady);
            self.abandon(database, Outcome::NoWorker(since));
        }
    }

    /// The next unused ID for each place in the queue, beginning with the place used longest ago.
    fn next_ids(&self) -> impl Iterator<Item = JobId> + use<> {
        (self.issued + 1..=self.issued + JOBS as u64).map(JobId)
    }

    /// The entry of a database's worker, or else a free entry. If all are taken, this returns
    /// that of another database.
    fn worker(&mut self, database: Oid) -> &mut Option<Worker> {
        let own =
            self.workers.iter().position(|worker| worker.is_some_and(|w| w.database == database));
        &mut self.workers
            [own.or_else(|| self.workers.iter().position(Option::is_none)).unwrap_or(0)]
    }

    fn pid(&mut self, database: Oid) -> Option<i32> {
        self.worker(database).filter(|worker| worker.database == database)?.pid
    }

    /// Forgets a database's worker, and ends all its unfinished jobs with `outcome`.
    fn abandon(&mut self, database: Oid, outcome: Outcome) {
        self.worker(database).take_if(|worker| worker.database == database);
        for (header, place) in self.headers.iter_mut().zip(&mut self.outcomes) {
            if header.database == database && header.stage != Stage::Ended {
                (header.stage, *place) = (Stage::Ended, outcome);
            }
        }
    }
}

/// The worker's side.
impl Queue {
    /// Makes `pid` the database's one worker, unless there is another.
    pub fn register_worker(&mut self, database: Oid, pid: i32) -> bool {
        self.no_worker_since = None;
        let place = self.worker(database);
        let is_free =
            place.is_none_or(|worker| worker.database == database && worker.pid.is_none());
        if is_free {
            *place = Some(Worker { database, pid: Some(pid), launched_at: Steady::default() });
        }
        is_free
    }

    pub fn has_queued(&self, database: Oid) -> bool {
        self.headers
            .iter()
            .any(|header| header.database == database && header.stage == Stage::Queued)
    }

    /// Marks the oldest jobs as running, and returns them. A job for the hub goes alone, because
    /// its failure would undo the others there.
    pub fn take_batch(&mut self, database: Oid) -> Vec<(JobId, Job)> {
        let mut batch: Vec<(JobId, Job)> = vec![];
        for index in self.next_ids().map(JobId::index) {
            let header = &mut self.headers[index];
            if header.database != database || header.stage != Stage::Queued {
                continue;
            }
            let job = self.jobs[index].expect("a queued job is stored");
            if batch.len() == BATCH
                || batch.first().is_some_and(|(_, first)| first.is_for_hub() || job.is_for_hub())
            {
                break;
            }
            header.stage = Stage::Running;
            batch.push((header.id, job));
        }
        batch
    }

    pub fn finish(&mut self, id: JobId, outcome: Outcome) {
        if self.pending(Some(id)).is_some() {
            (self.headers[id.index()].stage, self.outcomes[id.index()]) = (Stage::Ended, outcome);
        }
    }

    /// Removes the worker `pid` from the list. Any jobs that it leaves behind are lost.
    pub fn unregister_worker(&mut self, database: Oid, pid: i32) {
        if self.pid(database) == Some(pid) {
            self.abandon(database, Outcome::Lost);
        }
    }
}
