//! The queue of jobs.
//!
//! If a caller vanishes, its job is done all the same. If a worker vanishes, its jobs are marked as
//! lost, and whoever waits for one of them asks again.

use super::job::{Job, Outcome};
use crate::pg::Oid;
use crate::time::{Duration, Steady};

/// No deadlock detector spans servers, and a hub may fall silent. So every wait for it ends.
pub const HUB_PATIENCE: Duration = Duration::seconds(10);

const JOBS: usize = 512;
/// The most jobs in one transaction. It stays within the subtransactions that a backend caches.
const BATCH: usize = 32;

/// Names a job. No two are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct JobId(u64);

impl JobId {
    fn index(self) -> usize {
        self.0 as usize % JOBS
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Queued,
    Running,
    Ended,
}

#[derive(Clone, Copy)]
pub struct Header {
    id: JobId,
    stage: Stage,
    pub database: Oid,
    pub is_for_hub: bool,
    pub queued_at: Steady,
}

pub struct Queue {
    issued: u64,
    /// The headers are kept apart from the large jobs and outcomes, because they are scanned.
    headers: [Header; JOBS],
    jobs: [Option<Job>; JOBS],
    outcomes: [Outcome; JOBS],
}

impl Default for Queue {
    fn default() -> Self {
        let header = Header {
            id: JobId(0),
            stage: Stage::Ended,
            database: Oid::INVALID,
            is_for_hub: false,
            queued_at: Steady::default(),
        };
        Self {
            issued: 0,
            headers: [header; JOBS],
            jobs: [None; JOBS],
            outcomes: [Outcome::Lost; JOBS],
        }
    }
}

impl Queue {
    /// Queues a job, unless its database already has as many places as are free. So a database
    /// whose jobs do not end leaves room for the others.
    pub fn submit(&mut self, database: Oid, job: Job, steady: Steady) -> Option<JobId> {
        let taken = self.headers.iter().filter(|header| header.stage != Stage::Ended);
        let (all, own) = taken
            .fold((0, 0), |(all, own), h| (all + 1, own + usize::from(h.database == database)));
        if own >= JOBS - all {
            return None;
        }
        let id = self.next_ids().find(|id| self.headers[id.index()].stage == Stage::Ended)?;
        self.issued = id.0;
        let (stage, is_for_hub) = (Stage::Queued, job.is_for_hub());
        self.headers[id.index()] = Header { id, stage, database, is_for_hub, queued_at: steady };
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

    /// The jobs that no worker has begun.
    pub fn queued(&self) -> impl Iterator<Item = &Header> {
        self.headers.iter().filter(|header| header.stage == Stage::Queued)
    }

    /// Marks a database's oldest job as running, with those that can share its transaction, and
    /// returns them. A job that has waited for the hub for longer than any caller does is lost.
    pub fn take_batch(&mut self, database: Oid, steady: Steady) -> Vec<(JobId, Job)> {
        let mut queued: Vec<Header> =
            self.queued().filter(|h| h.database == database).copied().collect();
        queued.sort_unstable_by_key(|header| header.id.0);
        let mut batch: Vec<(JobId, Job)> = vec![];
        for Header { id, is_for_hub, queued_at, .. } in queued {
            let job = self.jobs[id.index()].expect("a queued job is stored");
            if is_for_hub && steady - queued_at > HUB_PATIENCE {
                self.finish(id, Outcome::Lost);
            } else if batch.len() < BATCH
                && batch.first().is_none_or(|(_, first)| first.goes_with(&job))
            {
                self.headers[id.index()].stage = Stage::Running;
                batch.push((id, job));
            }
        }
        batch
    }

    pub fn finish(&mut self, id: JobId, outcome: Outcome) {
        if self.pending(Some(id)).is_some() {
            (self.headers[id.index()].stage, self.outcomes[id.index()]) = (Stage::Ended, outcome);
        }
    }

    /// Ends all of a database's unfinished jobs with `outcome`.
    pub(super) fn abandon(&mut self, database: Oid, outcome: Outcome) {
        for (header, place) in self.headers.iter_mut().zip(&mut self.outcomes) {
            if header.database == database && header.stage != Stage::Ended {
                (header.stage, *place) = (Stage::Ended, outcome);
            }
        }
    }

    /// The next unused ID for each place in the queue, beginning with the place used longest ago.
    fn next_ids(&self) -> impl Iterator<Item = JobId> + use<> {
        (self.issued + 1..=self.issued + JOBS as u64).map(JobId)
    }
}
