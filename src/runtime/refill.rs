//! A caller's side of a job: asking the worker, waiting for it, and doing without it.
//!
//! The deadlock detector cannot see a wait for the worker. So the worker never waits for a lock.
//! It reports back, and the caller waits for the lock's holder itself, and asks again.

use std::cell::Cell;

use super::counters::{self, Dry};
use super::jobs::Ticket;
use super::key::{Key, Text};
use super::log;
use super::shared::{self, Signal};
use super::task::{Outcome, Task};
use crate::catalog::Catalog;
use crate::catalog::generators::{self, Definition};
use crate::catalog::hub::Reply;
use crate::error::{Error, Result};
use crate::format::calendar::{MILLISECOND, SECOND};
use crate::pg::clock::{self, Wait};
use crate::pg::lock::Lock;
use crate::pg::table::{self, Holder};
use crate::pg::{self, Local, Oid, invalidation, report, settings, worker};
use crate::segment::buffer::Run;

/// How often a job may fail in a row, with no lock to blame, before the caller does it itself.
const STRIKES: u32 = 5;
/// Long enough for another database's idle worker to give up its slot.
const SLOT_PATIENCE: i64 = 100 * MILLISECOND;
/// A member has no fallback, so it tries for longer.
const MEMBER_SLOT_PATIENCE: i64 = 2 * SECOND;
/// No deadlock detector spans servers, so a wait for a lock on the hub must end.
pub const HUB_PATIENCE: i64 = 10 * SECOND;
const NAP: i64 = 5 * MILLISECOND;

/// Queues a job that nobody waits for, if there is room.
pub fn in_background(task: Task) -> Result<()> {
    shared::get()?.with(|s| s.jobs.submit(pg::database(), task));
    summon()
}

/// Sees to it that the queued jobs get a worker, or end.
pub fn summon() -> Result<()> {
    let (shared, database) = (shared::get()?, pg::database());
    if !shared.with(|s| s.jobs.needs_launch(database, clock::steady())) {
        shared.send(Signal::Queued);
    } else if !worker::launch() {
        shared.with(|s| s.jobs.starve(database, clock::steady()));
        shared.send(Signal::Ended);
    }
    Ok(())
}

/// What a job needs, and others may hold.
struct Needs<'a> {
    catalog: &'a Catalog,
    name: &'a str,
    table: Oid,
    row: &'a [table::Key<'a>],
}

impl Needs<'_> {
    fn locks(&self) -> [Lock; 3] {
        let Catalog { generators, segments, .. } = self.catalog;
        [
            Lock::table(generators.oid),
            Lock::table(segments.oid),
            self.catalog.generator_lock(self.name),
        ]
    }

    /// So it is in the transaction that creates the extension.
    fn are_mine(&self) -> Result<bool> {
        Ok(self.locks().into_iter().any(Lock::is_mine)
            || table::holders(self.table, self.row)?.into_iter().any(Holder::is_me))
    }

    /// Waits for whoever holds any. Returns whether someone did.
    fn wait(&self) -> Result<bool> {
        let waited = self.locks().map(Lock::wait).contains(&true);
        let holder =
            table::holders(self.table, self.row)?.into_iter().find(|holder| !holder.is_me());
        Ok(holder.map(Holder::wait).is_some() || waited)
    }
}

/// One call's attempts to get something done. After each, the caller looks again.
#[derive(Default)]
pub struct Attempts {
    strikes: u32,
    is_starved: bool,
    /// When the first of those that failed in a row was made, on the steady clock.
    refused_at: Option<i64>,
    has_waited: bool,
}

impl Attempts {
    /// Tries to get a counter a segment with room for `run`, if one is wanted.
    pub fn refill(
        &mut self,
        definition: &Definition,
        key: &Key,
        dry: Dry,
        run: Option<Run>,
    ) -> Result<()> {
        let (catalog, address) = (Catalog::get()?, key.address());
        let needs =
            Needs { catalog: &catalog, name: address.name, table: key.table, row: &address.key() };
        let outcome = if self.must_fall_back(&needs)? {
            fall_back(definition, key, run)?
        } else {
            let Some((ticket, is_own)) = counters::ask(definition, key, dry, run)? else {
                return Ok(());
            };
            self.see_through(ticket, is_own, &needs)?
        };
        notice_staleness(&outcome, address.name)?;
        match outcome {
            Outcome::Exhausted => Err(Error::Exhausted {
                name: address.name.into(),
                limit: definition.generator.limit(),
            }
            .into()),

            _ => Ok(()),
        }
    }

    /// Tries to create a prefix, or on a member to fetch a definition. Returns whether that is
    /// done.
    pub fn define(&mut self, catalog: &Catalog, name: &str, may_create: bool) -> Result<bool> {
        let needs =
            Needs { catalog, name, table: catalog.generators.oid, row: &[table::Key::Text(name)] };
        let zone = settings::time_zone()?.name();
        let outcome = if self.must_fall_back(&needs)? {
            if generators::insert_prefix(catalog, name, &zone)? {
                Outcome::Created
            } else {
                Outcome::Done
            }
        } else {
            let task = Task::Define {
                name: Text::new(name),
                zone: Text::new(&zone),
                may_create,
                is_for_hub: catalog.is_member(),
            };
            let ticket = shared::get()?.with(|s| s.jobs.submit(pg::database(), task));
            self.see_through(ticket, true, &needs)?
        };
        notice_staleness(&outcome, name)?;
        if matches!(outcome, Outcome::Created) {
            let hint = "For another format, call segid.create_generator before the first use.";
            report::notice(format!("created generator \"{name}\" with the default format"), hint);
        }
        Ok(matches!(outcome, Outcome::Created | Outcome::Done))
    }

    fn must_fall_back(&self, needs: &Needs) -> Result<bool> {
        let is_member = needs.catalog.is_member();
        let why = if needs.are_mine()? {
            "this transaction has locked or changed segid's catalog"
        } else if self.is_starved {
            "max_worker_processes leaves no slot for a worker"
        } else if !is_member && self.strikes >= STRIKES {
            "the worker could not start, or could not get its locks"
        } else if is_member
            && self.refused_at.is_some_and(|then| clock::steady() - then > HUB_PATIENCE)
        {
            "it does not answer, or keeps the counter locked"
        } else {
            return Ok(false);
        };
        if is_member {
            return Err(Error::HubUnavailable { name: needs.name.into(), why }.into());
        }
        log::fallback(needs.name, why).map(|()| true)
    }

    /// Waits for a job, and then for whatever made it fail. With no ticket, the queue was full.
    fn see_through(
        &mut self,
        ticket: Option<Ticket>,
        is_own: bool,
        needs: &Needs,
    ) -> Result<Outcome> {
        let Some(ticket) = ticket else {
            summon()?;
            clock::sleep(NAP, Wait::Refill);
            return Ok(Outcome::Lost);
        };
        let asked_at = clock::steady();
        let outcome = loop {
            summon()?;
            if let Some(outcome) =
                shared::get()?.wait(Signal::Ended, SECOND, |s| s.jobs.outcome(ticket))
            {
                break outcome;
            }
            // postgres_fdw can block while it gives up on a hub that has frozen.
            if needs.catalog.is_member() && clock::steady() - asked_at > HUB_PATIENCE {
                break Outcome::Lost;
            }
        };
        let on_hub = needs.catalog.is_member();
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
                self.is_starved = clock::steady() - since
                    > if on_hub { MEMBER_SLOT_PATIENCE } else { SLOT_PATIENCE };
                if !self.is_starved {
                    clock::sleep(NAP, Wait::Refill);
                }
            }
            Outcome::Blocked | Outcome::Lost if !needs.wait()? => {
                self.strikes += 1;
                self.refused_at.get_or_insert(asked_at);
                if matches!(outcome, Outcome::Lost) {
                    clock::sleep(NAP, Wait::Refill);
                }
            }
            _ => (self.strikes, self.refused_at) = (0, None),
        }
        Ok(outcome)
    }
}

/// Has a stale definition read again, unless that has long been in vain. Doing so ends the
/// caller's [`Attempts`], so the count is kept here.
fn notice_staleness(outcome: &Outcome, name: &str) -> Result<()> {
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

/// Makes the bump in the caller's transaction, whose alone the values then are.
fn fall_back(definition: &Definition, key: &Key, run: Option<Run>) -> Result<Outcome> {
    let (request, step) = counters::private_request(definition, key, run)?;
    Ok(match request.fulfil()? {
        Reply::Stale => Outcome::Stale,
        Reply::Bumped(None) => Outcome::Exhausted,
        Reply::Bumped(Some(won)) => {
            counters::grant_private(key, won, step).map(|()| Outcome::Done)?
        }
    })
}
