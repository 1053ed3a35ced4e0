//! The horizon: an instant is recorded before any ID shows it.
//!
//! - A *horizon* is an upper bound on the instants that IDs have shown. Each database has two, one
//!   for snowflakes and one for stamps, and keeps each in a sequence.
//! - A horizon *covers* an instant if an ID may show that instant now.
//! - An instant is *spent* if an earlier run of this server, or another server, may have used it.
//! - The *horizon file* holds the highest horizons of all this server's databases.
//! - The *server's lock* is held by whoever writes a sequence or the file.
//! - The *mirror* is a copy of the horizons in a table, where logical replication carries it.
//!
//! The record is a `setval`, so no rollback undoes it. It is logged ahead of every row that uses
//! the instant, so any server that has the row has the horizon too. An ID that is never committed
//! needs more care:
//!
//! - If its instant is not ahead of the clock, the next start-up is later than it.
//! - If it is ahead, the log is flushed, so that a crash does not lose the record.
//! - A failover can still lose the record. So a promoted standby begins [`UNREPLICATED_LEAD`] ahead
//!   of its clock, and an instant that is further ahead waits until the synchronous standbys have
//!   it.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::horizon_file::HorizonFile;
use super::tick::Family;
use crate::catalog::horizons::{Kind, Sequence};
use crate::counter::shared::job::Job;
use crate::counter::shared::{self, log};
use crate::counter::wrap::Horizon;
use crate::error::{Error, Result};
use crate::pg::cache::Cache;
use crate::pg::lock::{Lock, Mode};
use crate::pg::standby::LogPosition;
use crate::pg::{self, clock, invalidation, settings, wal};
use crate::time::{DAY, Duration, HOUR, Instant, MILLISECOND, MINUTE, SECOND};
use crate::worker::submit;

/// How far beyond an instant the record goes. After a restart, IDs may begin that far ahead.
const MARGIN: Duration = Duration::millis(999);
/// How long before its end a horizon is renewed, so that no draw has to wait for that.
pub const RENEW_BEFORE: Duration = Duration::millis(250);

/// How far ahead of the clock a horizon may be used before the synchronous standbys have it: the
/// default `segid.max_drift`, and room for [`MARGIN`]. It is fixed, so that a standby knows it
/// whatever its primary's settings were.
const UNREPLICATED_LEAD: Duration = Duration::seconds(7);

/// How far ahead of its clock a promoted standby begins. The former primary may have borrowed
/// this much, without the standby's knowledge or in another of its databases.
fn lead_after_promotion() -> Duration {
    UNREPLICATED_LEAD.max(settings::max_drift() + 2 * SECOND)
}

/// An instant that no ID reaches while the clock is right, not even after a promotion.
pub(super) fn furthest(now: Instant) -> Instant {
    now + lead_after_promotion() + SECOND
}

/// How far ahead of the clock the IDs in a table may take a cycling generator.
pub const TAKEOVER_LEAD: Duration = MINUTE;

/// A takeover's lead does not count, or `reset_clock` would bring back the IDs that it has passed.
pub(super) fn is_set_back(instant: Instant, now: Instant) -> bool {
    instant > furthest(now) + TAKEOVER_LEAD
}

/// Writes to the server's log if `instant` is so far ahead that the clock must have been set back.
pub fn log_if_set_back(instant: Instant, now: Instant) -> Result<()> {
    if is_set_back(instant, now) { log::set_back(instant - now) } else { Ok(()) }
}

/// The clock, as it was read before choosing an instant for an ID.
#[derive(Clone, Copy)]
pub struct ClockReading {
    pub now: Instant,
    /// How often `reset_clock` had run. If it runs again, the instant may be from the wrong clock.
    pub resets: u64,
}

impl ClockReading {
    pub fn take() -> Result<Self> {
        Ok(Self { resets: shared::get()?.atomics.resets.load(Acquire), now: clock::now() })
    }
}

/// Makes this database's horizon cover the present, and loads it if this backend has not yet.
pub fn cover_now(kind: Kind, reading: ClockReading) -> Result<Horizon> {
    cover(kind, Instant::EPOCH, reading)
}

/// Makes this database's horizon cover `instant`, and returns it. If `reset_clock` has run since
/// `reading`, the result may not cover it, and the caller must choose another instant.
pub fn cover(kind: Kind, instant: Instant, reading: ClockReading) -> Result<Horizon> {
    /// A restore moves the sequence along with the catalog, so each catalog version reads it anew.
    static IS_READ: Cache<u8, ()> = Cache::new(invalidation::catalog_version, Kind::ALL.len());
    let (shared, database) = (shared::get()?, pg::database());
    IS_READ.get(kind as u8, |_| {
        let (oid, stored) = Sequence::look_at(kind)?;
        let known = shared.with(|s| s.horizons.of_sequence(database, kind, oid));
        if known.is_none_or(|known| known.recorded != stored) {
            let sequence = Sequence::open(kind)?;
            Lock::server().during(Mode::Exclusive, || record(kind, sequence, Instant::EPOCH))?;
        }
        Ok(())
    })?;

    let known = || {
        shared
            .with(|s| s.horizons.usable(database, kind))
            .filter(|h| h.covers(instant, reading.now))
    };
    let known = known().or_else(|| Lock::server().wait().then(known).flatten());
    if let Some(known) = known.filter(|&known| !is_due(known, instant, reading.now)) {
        return Ok(known);
    }
    let sequence = Sequence::open(kind)?;
    let raise = || {
        let was_reset = ClockReading::take()?.resets != reading.resets;
        record(kind, sequence, if was_reset { Instant::EPOCH } else { instant })
    };
    let (horizon, unreplicated) = match known {
        // All backends get here at once. One renews it, and the rest draw on.
        Some(known) => Lock::server().if_free(raise).unwrap_or(Ok((known, None)))?,
        None => Lock::server().during(Mode::Exclusive, raise)?,
    };
    // The wait comes after the server's lock is released, so that it holds up no other database.
    let Some(position) = unreplicated else { return Ok(horizon) };
    position.wait_until_replicated();
    Ok(shared.with(|s| {
        if let Some(own) = s.horizons.get(database, kind) {
            own.durable = own.durable.max(horizon.recorded.min(own.recorded));
        }
        s.horizons.usable(database, kind).unwrap_or(horizon)
    }))
}

/// Whether a horizon must be raised, because it does not cover `instant` or is about to run out.
fn is_due(horizon: Horizon, instant: Instant, now: Instant) -> bool {
    !horizon.covers(instant, now) || instant.max(now) + RENEW_BEFORE > horizon.recorded
}

/// Raises a sequence to what another server has reached, and returns where it stands.
pub fn follow(kind: Kind, instant: Instant) -> Result<Instant> {
    let sequence = Sequence::open(kind)?;
    Lock::server().during(Mode::Exclusive, || {
        let stored = sequence.read();
        if instant > stored {
            sequence.set(instant);
            // An error here would stop replication. The next draw will raise it.
            record(kind, sequence, Instant::EPOCH).ok();
        }
        Ok(stored.max(instant))
    })
}

/// Brings shared memory, the file and the sequence into agreement, and raises them to cover
/// `instant` and the present. The caller must hold the server's lock, since `setval` overwrites.
///
/// If the new horizon is not durable until the synchronous standbys have it, this also returns the
/// place in the log that they must reach.
fn record(
    kind: Kind,
    sequence: Sequence,
    instant: Instant,
) -> Result<(Horizon, Option<LogPosition>)> {
    let (shared, database) = (shared::get()?, pg::database());
    let (now, stored, file) = (clock::now(), sequence.read(), HorizonFile::read()?);
    let at_start_up = spent_at_start_up(file, now);
    let (known, start_up, mut in_file) = shared.with(|s| {
        let start_up = *s.horizons.start_up.get_or_insert(at_start_up);
        (
            s.horizons.of_sequence(database, kind, sequence.oid()),
            start_up,
            s.horizons.in_file[kind as usize],
        )
    });
    let mut horizon = known.unwrap_or_default();

    // What this run has not written itself, an earlier run or another server may have used.
    let mut spent = if known.is_none() { start_up[kind as usize] } else { Instant::EPOCH };
    if stored > horizon.recorded {
        check_trust(kind, stored, file, start_up, now)?;
        (spent, horizon.recorded) = (spent.max(stored), stored);
    }
    if kind == Kind::Snowflake {
        for (last, family) in shared.atomics.snowflakes.iter().zip(Family::ALL) {
            last.fetch_max(family.spent_through(spent).0, AcqRel);
        }
    }

    // The file is written first. If that failed after the `setval`, each retry would take the new
    // value for another run's, and go beyond it.
    if is_due(in_file, instant, now) {
        extend(&mut in_file, instant.max(now), instant > now);
        // Until the clock has passed the lead after a promotion, the file keeps the old timeline,
        // so that a restart allows for that lead again.
        let is_lead_over = now >= start_up[Kind::Stamp as usize];
        let timeline = if is_lead_over { wal::timeline() } else { file.timeline };
        HorizonFile { timeline, ..file.raised(kind, in_file.recorded, now) }
            .write(instant > now && kind == Kind::Snowflake)?;
    }
    let (was_lowered, mut unreplicated) = (stored < horizon.recorded, None);
    if was_lowered || is_due(horizon, instant, now) {
        extend(&mut horizon, instant.max(now), false);
        sequence.set(horizon.recorded);
        if instant > now || was_lowered {
            wal::flush();
            if horizon.recorded <= now + UNREPLICATED_LEAD {
                horizon.durable = horizon.recorded;
            } else {
                unreplicated = Some(LogPosition::of_this_transaction());
            }
        }
        mirror(kind, horizon.recorded)?;
    }

    Ok(shared.with(|s| {
        // An eviction may have raised `spent` meanwhile.
        horizon.spent =
            s.horizons.get(database, kind).map_or(horizon.spent, |h| h.spent).max(spent);
        s.horizons.set(database, kind, sequence.oid(), horizon);
        s.horizons.in_file[kind as usize] = in_file;
        (s.horizons.usable(database, kind).expect("just set"), unreplicated)
    }))
}

fn extend(horizon: &mut Horizon, instant: Instant, is_durable: bool) {
    horizon.recorded = horizon.recorded.max(instant.round_down(MILLISECOND) + MARGIN);
    if is_durable {
        horizon.durable = horizon.recorded;
    }
}

/// Refuses a horizon that is far ahead, unless this server has been there itself.
///
/// A database's owner can set the sequences, as a restore must. Stamps concern only that
/// database. Snowflakes concern the whole server, so an owner may move them by no more than a wrong
/// time zone would. Their bound must not rest on anything that a draw raises, or an owner could
/// push it on in small steps.
fn check_trust(
    kind: Kind,
    stored: Instant,
    file: HorizonFile,
    start_up: [Instant; 2],
    now: Instant,
) -> Result<()> {
    let (trusted, own) = match kind {
        Kind::Snowflake => (26 * HOUR, start_up[kind as usize]),
        Kind::Stamp => (366 * DAY, file.instants[kind as usize]),
    };
    if stored <= (now.max(file.clock) + settings::max_drift() + trusted).max(own + MARGIN) {
        return Ok(());
    }
    Err(Error::HorizonTooFar { sequence: kind.name(), hours: (stored - now) / HOUR }.into())
}

/// For each kind of horizon, the latest instant that may have been used without a record of it in
/// the sequence.
fn spent_at_start_up(file: HorizonFile, now: Instant) -> [Instant; 2] {
    let was_promoted = file.timeline != wal::timeline();
    let lead = if was_promoted { lead_after_promotion() } else { Duration::ZERO };
    let spent = wal::after_start_up().min(now) + lead;
    [spent.max(file.instants[Kind::Snowflake as usize]), spent]
}

/// Has the worker copy a horizon into a table. The copy commits a moment after the horizon is in
/// use, so it runs a little ahead.
pub(super) fn mirror(kind: Kind, recorded: Instant) -> Result<()> {
    if wal::is_logical() {
        submit::in_background(Job::Mirror(kind, recorded + SECOND))
    } else {
        Ok(())
    }
}
