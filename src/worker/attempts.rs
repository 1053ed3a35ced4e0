//! The caller's side of a job: waiting for the worker, and deciding to do without it.
//!
//! The deadlock detector cannot see a wait for the worker, so the worker never waits long for a
//! lock. It reports that it was blocked. The caller then waits for the lock's holder itself, where
//! the detector can see it, and asks again.

use std::cell::Cell;

use super::submit::wake_workers;
use crate::catalog::{Catalog, default_zone, generators, scopes};
use crate::counter::shared::job::{Job, Outcome};
use crate::counter::shared::key::InlineText;
use crate::counter::shared::log;
use crate::counter::shared::queue::{HUB_PATIENCE, JobId};
use crate::counter::shared::{self, Signal};
use crate::error::{Error, Result};
use crate::pg::clock::{self, Wait};
use crate::pg::lock::{self, Lock};
use crate::pg::table::{self, Holder};
use crate::pg::{self, Local, Oid, invalidation, report, settings, transaction};
use crate::time::{Duration, Steady};

/// How often a job may fail in a row, with no lock to blame, before the caller looks for a reason
/// to do it itself.
const MAX_FAILURES: u32 = 5;
/// How long such failures may go on before the caller gets an error.
const PATIENCE: Duration = HUB_PATIENCE;
/// How long a caller waits when there is no keeper, and PostgreSQL has no room for a worker.
const LAUNCH_PATIENCE: Duration = Duration::millis(100);
/// A member has no fallback, so it tries for longer.
const MEMBER_LAUNCH_PATIENCE: Duration = Duration::seconds(2);
const NAP: Duration = Duration::millis(5);
/// How often a waiting caller makes sure that its job has a worker.
const CHECK_EVERY: Duration = Duration::millis(50);
/// A wait for the hub that lasts this long is logged.
const LOG_AFTER: Duration = Duration::seconds(2);

/// The locks that a job needs: the database, the catalog's tables, the generator's lock, and one
/// row of `table`. A change of the scope's settings keeps it out too.
pub struct JobLocks<'a> {
    pub catalog: &'a Catalog,
    pub name: &'a str,
    /// Empty for none.
    pub scope: &'a str,
    pub table: Oid,
    pub row: &'a [table::Key<'a>],
}

impl JobLocks<'_> {
    fn heavyweight(&self) -> [Lock; 5] {
        let Catalog { generators, segments, reservations, .. } = self.catalog;
        [
            Lock::database(pg::database()),
            Lock::table(generators.oid),
            Lock::table(segments.oid),
            Lock::table(reservations.oid),
            self.catalog.generator_lock(self.name),
        ]
    }

    fn row_holders(&self) -> Result<Vec<Holder>> {
        let writers = scopes::writers(self.catalog, self.name, self.scope)?;
        Ok([writers, table::holders(self.table, self.row)?].concat())
    }

    /// True if this transaction holds a lock that the worker needs, as during CREATE EXTENSION.
    fn are_mine(&self) -> Result<bool> {
        Ok(self.heavyweight().into_iter().any(Lock::is_mine)
            || transaction::has_id() && self.row_holders()?.into_iter().any(Holder::is_me))
    }

    /// Waits for whoever holds any of the locks. Returns whether someone did.
    fn wait(&self) -> Result<bool> {
        let waited = self.heavyweight().map(Lock::wait).contains(&true);
        let holder = self.row_holders()?.into_iter().find(|holder| !holder.is_me());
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
            scope: "",
            table: catalog.generators.oid,
            row: &[table::Key::Text(name)],
        };
        let zone = if may_create { default_zone::name(catalog)? } else { String::new() };
        let has_node_id = settings::has_node_id();
        let outcome = if self.must_fall_back(&locks)? {
            if generators::insert_prefix(catalog, name, &zone, has_node_id)? {
                Outcome::Created
            } else {
                Outcome::Done
            }
        } else {
            let job = Job::Define {
                name: InlineText::new(name),
                zone: InlineText::new(&zone),
                has_node_id,
                may_create,
                is_for_hub: catalog.is_member(),
            };
            let id = shared::get()?.with(|s| s.queue.submit(pg::database(), job, clock::steady()));
            self.wait_for_job(id, true, &locks)?
        };
        reload_if_stale(&outcome, name)?;
        if matches!(outcome, Outcome::Created)
            && let Some(created) = generators::read(catalog, name)?
        {
            let zone = created.zone.name();
            report::notice(
                format!(
                    "created generator \"{name}\" with the default format, in time zone \"{zone}\""
                ),
                "For another format, call segid.create_generator.",
            );
            created.zone.warn_if_doubtful();
        }
        Ok(matches!(outcome, Outcome::Created | Outcome::Done))
    }

    /// Whether the caller must do the job itself. A member cannot, and gets an error instead.
    pub fn must_fall_back(&self, locks: &JobLocks) -> Result<bool> {
        let (is_member, name) = (locks.catalog.is_member(), locks.name.into());
        let is_failing = self.failures >= MAX_FAILURES;
        let why = if locks.are_mine()? || is_failing && lock::blocks_a_catalog() {
            if is_member {
                return Err(Error::CatalogLockedOnMember { name }.into());
            }
            "this transaction has locked or changed a catalog"
        } else if self.has_no_worker {
            "max_worker_processes leaves no slot for a worker"
        } else if is_failing && !is_member && !shared::get()?.with(|s| s.workers.has_keeper()) {
            "the worker could not start"
        } else if self.failing_since.is_none_or(|then| clock::steady() - then <= PATIENCE) {
            return Ok(false);
        } else if is_member {
            "it does not answer, or keeps the counter locked"
        } else {
            return Err(Error::WorkerUnavailable { name }.into());
        };
        if is_member {
            return Err(Error::HubUnavailable { name, why }.into());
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
        let (on_hub, asked_at) = (locks.catalog.is_member(), clock::steady());
        let outcome = loop {
            wake_workers()?;
            let waited = clock::steady() - self.failing_since.unwrap_or(asked_at);
            if on_hub && waited > LOG_AFTER {
                log::silent_hub(locks.name)?;
            }
            let Some(id) = id.filter(|_| !on_hub || waited <= PATIENCE) else {
                // A queue may stay full for as long as a standby lags, but not for a hub.
                self.failing_since = self.failing_since.or(Some(asked_at)).filter(|_| on_hub);
                clock::sleep(NAP, Wait::Refill);
                return Ok(Outcome::Lost);
            };
            if let Some(outcome) =
                shared::get()?.wait(Signal::Ended, CHECK_EVERY, |s| s.queue.outcome(id))
            {
                break outcome;
            }
        };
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
                // A job that is lost after a long wait for a standby has only now begun to fail.
                self.failing_since.get_or_insert(if on_hub { asked_at } else { clock::steady() });
                if matches!(outcome, Outcome::Lost) {
                    clock::sleep(i64::from(self.failures.min(20)) * NAP, Wait::Refill);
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
