//! The caller's side of a job: waiting for the worker, and deciding to do without it.
//!
//! The deadlock detector cannot see a wait for the worker, so the worker never waits long for a
//! lock. It reports that it was blocked. The caller then waits for the lock's holder itself, where
//! the detector can see it, and asks again.

use std::cell::Cell;

use super::submit::wake_worker;
use super::worker::HUB_PATIENCE;
use crate::catalog::{Catalog, generators};
use crate::error::{Error, Result};
use crate::pg::clock::{self, Wait};
use crate::pg::lock::Lock;
use crate::pg::table::{self, Holder};
use crate::pg::{self, Local, Oid, invalidation, report, settings};
use crate::runtime::shared::job::{Job, Outcome};
use crate::runtime::shared::key::InlineText;
use crate::runtime::shared::queue::JobId;
use crate::runtime::shared::{self, Signal, log};
use crate::time::{Duration, SECOND, Steady};

/// How often a job may fail in a row, with no lock to blame, before the caller does it itself.
const MAX_FAILURES: u32 = 5;
/// How long a caller waits when PostgreSQL has no room for a worker. It is long enough for another
/// database's idle worker to leave.
const LAUNCH_PATIENCE: Duration = Duration::millis(100);
/// A member has no fallback, so it tries for longer.
const MEMBER_LAUNCH_PATIENCE: Duration = Duration::seconds(2);
const NAP: Duration = Duration::millis(5);

/// The locks that a job needs: the catalog's tables, the generator's lock, and one row of `table`.
pub struct JobLocks<'a> {
    pub catalog: &'a Catalog,
    pub name: &'a str,
    pub table: Oid,
    pub row: &'a [table::Key<'a>],
}

impl JobLocks<'_> {
    fn heavyweight(&self) -> [Lock; 3] {
        let Catalog { generators, segments, .. } = self.catalog;
        [
            Lock::table(generators.oid),
            Lock::table(segments.oid),
            self.catalog.generator_lock(self.name),
        ]
    }

    /// True if this transaction holds a lock that the worker needs, as during CREATE EXTENSION.
    fn are_mine(&self) -> Result<bool> {
        Ok(self.heavyweight().into_iter().any(Lock::is_mine)
            || table::holders(self.table, self.row)?.into_iter().any(Holder::is_me))
    }

    /// Waits for whoever holds any of the locks. Returns whether someone did.
    fn wait(&self) -> Result<bool> {
        let waited = self.heavyweight().map(Lock::wait).contains(&true);
        let holder =
            table::holders(self.table, self.row)?.into_iter().find(|holder| !holder.is_me());
        Ok(holder.map(Holder::wait).is_some() || waited)
    }
}

/// What has happened to the jobs of one call so far. The caller loops: after each attempt it checks
/// whether it now has what it needs.
#[derive(Default)]
pub struct Attempts {
    failures: u32,
    has_no_worker: bool,
    /// When the first of the attempts that have failed in a row began.
    failing_since: Option<Steady>,
    has_waited: bool,
}

impl Attempts {
    /// Tries to create a prefix, or on a member to fetch a definition. Returns whether that is
    /// done.
    pub fn define(&mut self, catalog: &Catalog, name: &str, may_create: bool) -> Result<bool> {
        let locks = JobLocks {
            catalog,
            name,
            table: catalog.generators.oid,
            row: &[table::Key::Text(name)],
        };
        let zone = settings::time_zone()?.name();
        let outcome = if self.must_fall_back(&locks)? {
            if generators::insert_prefix(catalog, name, &zone)? {
                Outcome::Created
            } else {
                Outcome::Done
            }
        } else {
            let job = Job::Define {
                name: InlineText::new(name),
                zone: InlineText::new(&zone),
                may_create,
                is_for_hub: catalog.is_member(),
            };
            let id = shared::get()?.with(|s| s.queue.submit(pg::database(), job));
            self.wait_for_job(id, true, &locks)?
        };
        reload_if_stale(&outcome, name)?;
        if matches!(outcome, Outcome::Created) {
            let hint = "For another format, call segid.create_generator before the first use.";
            report::notice(format!("created generator \"{name}\" with the default format"), hint);
            if let Some(created) = generators::read(catalog, name)? {
                created.zone.warn_if_doubtful();
            }
        }
        Ok(matches!(outcome, Outcome::Created | Outcome::Done))
    }

    /// Whether the caller must do the job itself. A member cannot, and gets an error instead.
    pub fn must_fall_back(&self, locks: &JobLocks) -> Result<bool> {
        let is_member = locks.catalog.is_member();
        let why = if locks.are_mine()? {
            if is_member {
                return Err(Error::CatalogLockedOnMember { name: locks.name.into() }.into());
            }
            "this transaction has locked or changed segid's catalog"
        } else if self.has_no_worker {
            "max_worker_processes leaves no slot for a worker"
        } else if !is_member && self.failures >= MAX_FAILURES {
            "the worker could not start, or could not get its locks"
        } else if is_member
            && self.failing_since.is_some_and(|then| clock::steady() - then > HUB_PATIENCE)
        {
            "it does not answer, or keeps the counter locked"
        } else {
            return Ok(false);
        };
        if is_member {
            return Err(Error::HubUnavailable { name: locks.name.into(), why }.into());
        }
        log::fallback(locks.name, why).map(|()| true)
    }

    /// Waits for a job to end and, if a lock made it fail, for that lock.
    ///
    /// `id` is `None` if the queue was full. `is_own` is false if another caller queued the job.
    pub fn wait_for_job(
        &mut self,
        id: Option<JobId>,
        is_own: bool,
        locks: &JobLocks,
    ) -> Result<Outcome> {
        let Some(id) = id else {
            wake_worker()?;
            clock::sleep(NAP, Wait::Refill);
            return Ok(Outcome::Lost);
        };
        let asked_at = clock::steady();
        let outcome = loop {
            wake_worker()?;
            if let Some(outcome) =
                shared::get()?.wait(Signal::Ended, SECOND, |s| s.queue.outcome(id))
            {
                break outcome;
            }
            // postgres_fdw can block while it gives up on a hub that has frozen.
            if locks.catalog.is_member() && clock::steady() - asked_at > HUB_PATIENCE {
                break Outcome::Lost;
            }
        };
        let on_hub = locks.catalog.is_member();
        let is_recent = std::mem::replace(&mut self.has_waited, true) || is_own;
        match outcome {
            // A job that began before this call may have met a fault that is over.
            Outcome::Failed { code, message, hint } if is_recent => {
                let [code, message, hint] = [&*code, &*message, &*hint].map(String::from);
                return Err(Error::Worker { on_hub, code, message, hint }.into());
            }
            // Another caller's job may have asked for a longer run than this one needs.
            Outcome::Exhausted if !is_own => return Ok(Outcome::Done),
            Outcome::NoWorker(since) => {
                self.has_no_worker = clock::steady() - since
                    > if on_hub { MEMBER_LAUNCH_PATIENCE } else { LAUNCH_PATIENCE };
                if !self.has_no_worker {
                    clock::sleep(NAP, Wait::Refill);
                }
            }
            Outcome::Blocked | Outcome::Lost if !locks.wait()? => {
                self.failures += 1;
                self.failing_since.get_or_insert(asked_at);
                if matches!(outcome, Outcome::Lost) {
                    clock::sleep(NAP, Wait::Refill);
                }
            }
            _ => (self.failures, self.failing_since) = (0, None),
        }
        Ok(outcome)
    }
}

/// Reloads the definition after the worker reports it stale. Fails after 100 stale outcomes in a
/// row. Reloading ends the caller's [`Attempts`], so the count is kept here.
pub fn reload_if_stale(outcome: &Outcome, name: &str) -> Result<()> {
    static IN_A_ROW: Local<Cell<u32>> = Local(Cell::new(0));
    let count = IN_A_ROW.0.take() + 1;
    if matches!(outcome, Outcome::Stale) {
        invalidation::forget();
        if count == 100 {
            return Err(Error::AlwaysStale(name.into()).into());
        }
        IN_A_ROW.0.set(count);
    }
    Ok(())
}
