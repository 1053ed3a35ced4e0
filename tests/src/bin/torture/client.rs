//! A connection that draws in transactions and reports all that it sees to the ledger.

use std::error::Error as StdError;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use fastrand::Rng;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{FromSql, Type};
use segid_tests::{Error, Session};

use crate::World;
use crate::history::{Event, Origin};
use crate::kinds::{self, Kind, Numbering, Source};
use crate::ledger::{Runs, Verdict};
use crate::sites::{HUB, Role, Site};

/// How long after a fault on the hub a member may still report it.
const HUB_ERRORS_LINGER: Duration = Duration::from_secs(3);

/// How far ahead of a correct clock a snowflake may be, in milliseconds. Borrowing and a promotion
/// account for 8 s, and each restart in quick succession for one more.
const MOST_AHEAD: i64 = 20_000;

/// One transaction.
pub struct Plan {
    pub kind: &'static Kind,
    pub begin: &'static str,
    /// Whether `begin` locks the catalog.
    pub locks: bool,
    /// Whether to draw in a savepoint first, and roll that back.
    pub stumbles: bool,
    pub statements: u32,
    pub commits: bool,
}

impl Plan {
    /// One statement, which commits.
    pub fn committing(kind: &'static Kind) -> Self {
        Self { kind, begin: "BEGIN", locks: false, stumbles: false, statements: 1, commits: true }
    }

    pub fn random(kind: &'static Kind, rng: &mut Rng) -> Self {
        // An upsert that meets a row newer than its snapshot fails, with or without segid.
        let is_strict = kind.numbering == Numbering::Call && rng.u32(..4) == 0;
        let begin = if is_strict { "BEGIN ISOLATION LEVEL REPEATABLE READ" } else { "BEGIN" };
        let (stumbles, statements, commits) = (rng.u32(..5) == 0, rng.u32(1..=3), rng.u32(..3) > 0);
        Self { kind, begin, locks: false, stumbles, statements, commits }
    }
}

/// Why a transaction ended early.
pub enum Stop {
    /// The server took no connection.
    Refused,
    /// Something that a fault may cause.
    Interrupted(Error),
    Violation(String),
}

/// IDs in the order drawn, in groups that begin with the same text.
type Seen = Vec<(String, Runs)>;

/// What holds for a server from one start to the next.
#[derive(Clone, Copy)]
struct Life {
    /// Its process ID tells one life from the next.
    checkpointer: i32,
    has_worker_slots: bool,
}

pub struct Client<'a> {
    world: &'a World,
    site: &'a Site,
    database: &'static str,
    session: Option<(Session, Life)>,
    rng: Rng,
}

impl<'a> Client<'a> {
    pub fn new(world: &'a World, site: &'a Site, database: &'static str, rng: Rng) -> Self {
        Self { world, site, database, session: None, rng }
    }

    pub fn disconnect(&mut self) {
        self.session = None;
    }

    /// Runs a transaction for a fault, which may well interrupt it. Panics on a violation.
    pub fn run_during_fault(&mut self, plan: &Plan) {
        if let Err(Stop::Violation(what)) = self.run(plan) {
            panic!("{what}");
        }
    }

    pub fn run(&mut self, plan: &Plan) -> Result<(), Stop> {
        let (mut session, life) = match self.session.take() {
            Some(connected) => connected,
            None => self.connect().ok_or(Stop::Refused)?,
        };
        let mut origin = Origin {
            database: self.database,
            life: life.checkpointer,
            committed: false,
            must_fall_back: plan.locks || !life.has_worker_slots,
            ..Origin::committed(self.site.name, plan.kind, Instant::now())
        };
        let (mut undone, mut kept) = (Seen::new(), Seen::new());
        let (mut undone_until, mut kept_from) = (None, origin.began);
        let mut transact = || {
            session.try_run(plan.begin)?;
            // A fault makes replica mode the database's default, and no attachment fires in it.
            if plan.kind.numbering != Numbering::Call {
                session.try_run("SET LOCAL session_replication_role = origin")?;
            }
            // One scope for the whole transaction, so that gapless callers cannot deadlock.
            let pick = self.rng.u32(..1000);
            if plan.stumbles {
                session.try_run("SAVEPOINT s")?;
                draw(&mut session, &self.statement(plan.kind, pick), &mut undone)?;
                undone_until = Some(Instant::now());
                session.try_run("ROLLBACK TO s")?;
                kept_from = Instant::now();
            }
            for _ in 0..plan.statements {
                draw(&mut session, &self.statement(plan.kind, pick), &mut kept)?;
            }
            // Only a transaction that wrote something is made durable.
            let commit = "INSERT INTO receipts DEFAULT VALUES; COMMIT";
            if !plan.commits || plan.kind.numbering != Numbering::AtCommit {
                return session.try_run(if plan.commits { commit } else { "ROLLBACK" });
            }
            let writer: String = session.try_one("SELECT pg_current_xact_id()::text")?;
            session.try_run(commit)?;
            draw(&mut session, &plan.kind.given_at_commit(&writer), &mut kept)
        };
        let outcome = transact();
        origin.ended = Instant::now();

        let ended = undone_until.unwrap_or(origin.ended);
        self.report(plan.kind, Origin { ended, ..origin }, undone).map_err(Stop::Violation)?;
        let (began, committed) = (kept_from, plan.commits && outcome.is_ok());
        self.report(plan.kind, Origin { began, committed, ..origin }, kept)
            .map_err(Stop::Violation)?;

        if outcome.is_ok() || session.try_run("ROLLBACK").is_ok() {
            self.session = Some((session, life));
        }
        outcome.map_err(|error| match self.is_expected(&error, &origin) {
            true => Stop::Interrupted(error),
            false => Stop::Violation(format!("{} failed: {error}\n  {origin:?}", plan.kind.name)),
        })
    }

    fn connect(&self) -> Option<(Session, Life)> {
        let database = self.site.cluster().database(self.database);
        let mut session = database.try_connect_with("postgres", "-c synchronous_commit=on").ok()?;
        let query = "SELECT pid, current_setting('max_worker_processes') <> '0'
                     FROM pg_stat_activity WHERE backend_type = 'checkpointer'";
        let row = session.try_rows(query).ok()?.pop()?;
        Some((session, Life { checkpointer: row.get(0), has_worker_slots: row.get(1) }))
    }

    /// Half of the statements draw a few IDs, to race, and half draw many.
    fn statement(&mut self, kind: &Kind, pick: u32) -> String {
        let is_slow = self.site.fake_clock.is_some()
            || self.site.role != Role::Alone && kind.source == Source::Cycle;
        let most = if is_slow && kind.most > 400 { kind.most / 10 } else { kind.most };
        let most = if self.rng.bool() { most } else { most.min(5) };
        kind.statement(self.rng.u32(1..=most), pick)
    }

    fn report(&self, kind: &Kind, origin: Origin, seen: Seen) -> Verdict {
        if kind.source == Source::Gapless && !origin.committed {
            return Ok(());
        }
        let World { ledger, totals, .. } = self.world;
        for (head, ids) in seen {
            let series = self.site.series(self.database, kind, &head);
            ledger.check_unique(&series, origin, &ids)?;
            if kind.is_ordered {
                ledger.check_order(&series, origin, &ids)?;
            }
            if kind.source == Source::Clock && self.site.fake_clock.is_none() {
                self.check_near_clock(kind, &ids)?;
            }
            totals.ids.add(kind.name, ids.count());
            if !origin.committed {
                totals.uncommitted_ids.fetch_add(ids.count(), Relaxed);
            }
        }
        Ok(())
    }

    fn check_near_clock(&self, kind: &Kind, ids: &Runs) -> Verdict {
        let instant = ids.last().and_then(|id| kind.instant(id)).expect("a snowflake has a time");
        match instant - self.site.clock() {
            ..=MOST_AHEAD => Ok(()),
            ahead => Err(format!("runaway: {kind:?} on {} is {ahead} ms ahead", self.site.name)),
        }
    }

    fn is_expected(&self, error: &Error, origin: &Origin) -> bool {
        let history = &self.world.ledger.history;
        match error.code.as_str() {
            // The connection was lost, the server went down, or the statement was cancelled.
            "" | "57P01" | "57P02" | "57014" => true,
            // The fallback holds locks, so it can deadlock, or meet a row newer than its snapshot.
            "40P01" | "40001" => origin.must_fall_back,
            code if code.starts_with("08") && self.site.role == Role::Member => {
                let is_fault = |event| matches!(event, Event::Fault(_));
                history.saw(HUB, origin.began - HUB_ERRORS_LINGER, origin.ended, is_fault)
            }
            code if self.site.role == Role::Member => [HUB, origin.site].iter().any(|site| {
                let is_meant = |event| matches!(event, Event::Refusal(meant) if meant == code);
                history.saw(site, origin.began - HUB_ERRORS_LINGER, origin.ended, is_meant)
            }),
            _ => false,
        }
    }
}

/// Reads rows as they come, so that those before an error or a crash count as seen.
fn draw(session: &mut Session, statement: &str, seen: &mut Seen) -> Result<(), Error> {
    let mut rows = session.client.query_raw(statement, [0_i32; 0])?;
    while let Some(row) = rows.next()? {
        let Id(head, number) = row.get(0);
        match seen.last_mut() {
            Some((last_head, ids)) if last_head == head => ids.push(number),
            _ => seen.push((head.into(), Runs::from_iter([number]))),
        }
    }
    Ok(())
}

/// A `text`, `bigint` or `uuid` ID as the text that it begins with and a number.
struct Id<'a>(&'a str, u128);

impl<'a> FromSql<'a> for Id<'a> {
    fn from_sql(ty: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn StdError + Sync + Send>> {
        Ok(match *ty {
            Type::INT8 => Self("", i64::from_sql(ty, raw)?.try_into()?),
            Type::UUID => Self("", u128::from_be_bytes(raw.try_into()?)),
            _ => {
                let (head, number) = kinds::split(str::from_utf8(raw)?).ok_or("no digits")?;
                Self(head, number)
            }
        })
    }

    fn accepts(ty: &Type) -> bool {
        [Type::INT8, Type::UUID, Type::TEXT].contains(ty)
    }
}
