//! The horizon: an instant is recorded before any ID shows it.
//!
//! The record is a `setval`, so no rollback undoes it, and it is logged ahead of every row that
//! uses the instant: whatever has the row has the horizon. An ID that never commits needs more:
//!
//! - If its instant is not ahead of the clock, the next start-up is later.
//! - If it is ahead, the log is flushed, so that a crash does not lose the record.
//! - A failover can still lose it. So a promoted standby begins [`UNREPLICATED_LEAD`] ahead of its
//!   clock, and an instant further ahead than that waits until the synchronous standbys have it.

mod file;
pub mod reset;

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::jobs::submit;
use super::shared::job::Job;
use super::shared::{self, log};
use crate::catalog::horizons::{Kind, Sequence};
use crate::error::{Error, Result};
use crate::pg::lock::{Lock, Mode};
use crate::pg::standby::LogPosition;
use crate::pg::{self, Local, clock, invalidation, settings, wal};
use crate::segment::wrap::Horizon;
use crate::snowflake::tick::Family;
use crate::time::calendar::{DAY, MILLISECOND, SECOND};
use file::HorizonFile;

/// How far beyond an instant the record goes. After a restart, IDs may begin that far ahead.
const MARGIN: i64 = 999 * MILLISECOND;
/// How long before its end a horizon is renewed, so that no draw has to wait for that.
pub const RENEW_BEFORE: i64 = 250 * MILLISECOND;
const HOUR: i64 = 3600 * SECOND;

/// How far ahead of the clock a horizon may be used before the synchronous standbys have it: the
/// default `segid.max_drift`, and room for [`MARGIN`]. It is fixed, so that a standby knows it
/// whatever its primary's settings were.
const UNREPLICATED_LEAD: i64 = 7 * SECOND;

/// How far ahead of its clock a promoted standby begins. The former primary may have borrowed
/// this much, without the standby's knowledge or in another of its databases.
fn lead_after_promotion() -> i64 {
    UNREPLICATED_LEAD.max(settings::max_drift() + 2 * SECOND)
}

/// An instant that no ID reaches while the clock is right, not even after a promotion.
fn furthest(now: i64) -> i64 {
    now + lead_after_promotion() + SECOND
}

fn is_set_back(instant: i64, now: i64) -> bool {
    instant > furthest(now) + 2 * SECOND
}

/// Tells the server's log if an ID's instant is so far ahead that the clock must have been set back.
pub fn log_if_set_back(instant: i64, now: i64) -> Result<()> {
    if is_set_back(instant, now) { log::set_back(instant - now) } else { Ok(()) }
}

/// The clock, as read before an instant is chosen.
#[derive(Clone, Copy)]
pub struct ClockReading {
    pub now: i64,
    /// How often `reset_clock` had run.
    pub resets: u64,
}

impl ClockReading {
    pub fn take() -> Result<Self> {
        Ok(Self { resets: shared::get()?.atomics.resets.load(Acquire), now: clock::now() })
    }
}

/// Makes this database's horizon cover `instant`, unless `reset_clock` has ruled that out since
/// `reading`. With 0, it only reads it.
pub fn cover(kind: Kind, instant: i64, reading: ClockReading) -> Result<Horizon> {
    /// A restore moves the sequence along with the catalog, so each generation reads it anew.
    static READ_IN: Local<[Cell<u64>; 2]> = Local([const { Cell::new(0) }; 2]);
    let (read_in, generation) = (&READ_IN.0[kind as usize], invalidation::generation());
    let (shared, database) = (shared::get()?, pg::database());
    if read_in.get() != generation {
        let sequence = Sequence::open(kind)?;
        let (stored, known) = (
            sequence.read(),
            shared.with(|s| s.horizons.of_sequence(database, kind, sequence.oid())),
        );
        if known.is_none_or(|known| known.recorded != stored) {
            Lock::server().during(Mode::Exclusive, || record(kind, sequence, 0))?;
        }
        read_in.set(generation);
    }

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
        record(
            kind,
            sequence,
            if ClockReading::take()?.resets == reading.resets { instant } else { 0 },
        )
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

/// Whether it is time to raise a horizon, or past time.
fn is_due(horizon: Horizon, instant: i64, now: i64) -> bool {
    !horizon.covers(instant, now) || instant.max(now) + RENEW_BEFORE > horizon.recorded
}

/// Raises a sequence to what another server has reached, and returns where it stands.
pub fn follow(kind: Kind, instant: i64) -> Result<i64> {
    let sequence = Sequence::open(kind)?;
    Lock::server().during(Mode::Exclusive, || {
        let stored = sequence.read();
        if instant > stored {
            sequence.set(instant);
            // An error here would stop replication. It is for the next draw to raise.
            record(kind, sequence, 0).ok();
        }
        Ok(stored.max(instant))
    })
}

/// JobLocks the server's lock, since `setval` overwrites. If the new horizon is not durable until the
/// synchronous standbys have it, this also returns the position that they must reach.
fn record(kind: Kind, sequence: Sequence, instant: i64) -> Result<(Horizon, Option<LogPosition>)> {
    let (shared, database) = (shared::get()?, pg::database());
    let (now, stored, reached) = (clock::now(), sequence.read(), HorizonFile::read()?);
    let at_start_up = spent_at_start_up(reached, now);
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
    let mut spent = if known.is_none() { start_up[kind as usize] } else { 0 };
    if stored > horizon.recorded {
        check_trust(kind, stored, reached, start_up, now)?;
        (spent, horizon.recorded) = (spent.max(stored), stored);
    }
    if kind == Kind::Snowflake {
        for (last, family) in shared.atomics.snowflakes.iter().zip(Family::ALL) {
            last.fetch_max(family.spent_through(spent).0, AcqRel);
        }
    }

    // The file first. If it failed after the `setval`, each retry would take that value for another
    // run's, and go beyond it.
    if is_due(in_file, instant, now) {
        extend(&mut in_file, instant.max(now), instant > now);
        // Until the clock has passed the lead after a promotion, the file keeps the old timeline,
        // so that a restart allows for that lead again.
        let is_lead_over = now >= start_up[Kind::Stamp as usize];
        let timeline = if is_lead_over { wal::timeline() } else { reached.timeline };
        HorizonFile { timeline, ..reached.raised(kind, in_file.recorded, now) }
            .write(instant > now && kind == Kind::Snowflake)?;
    }
    let (was_lowered, mut unreplicated) = (stored < horizon.recorded, None);
    if was_lowered || is_due(horizon, instant, now) {
        extend(&mut horizon, instant.max(now), false);
        sequence.set(horizon.recorded);
        if instant > now || was_lowered {
            wal::flush();
            let position = LogPosition::of_this_transaction();
            if horizon.recorded <= now + UNREPLICATED_LEAD || position.is_replicated() {
                horizon.durable = horizon.recorded;
            } else {
                unreplicated = Some(position);
            }
        }
        mirror(kind, horizon.recorded)?;
    }

    Ok(shared.with(|s| {
        // An eviction may have raised the spent meanwhile.
        horizon.spent =
            s.horizons.get(database, kind).map_or(horizon.spent, |h| h.spent).max(spent);
        s.horizons.set(database, kind, sequence.oid(), horizon);
        s.horizons.in_file[kind as usize] = in_file;
        (s.horizons.usable(database, kind).expect("just set"), unreplicated)
    }))
}

fn extend(horizon: &mut Horizon, instant: i64, is_flushed: bool) {
    horizon.recorded = horizon.recorded.max(instant / MILLISECOND * MILLISECOND + MARGIN);
    if is_flushed {
        horizon.durable = horizon.recorded;
    }
}

/// Refuses a horizon that is far ahead, unless this server has been there itself.
///
/// A database's owner can set the sequences, as a restore must. Stamps are that database's own
/// affair, but snowflakes are the whole server's: they may be moved by no more than a wrong zone.
/// Their bound rests on nothing that a draw raises, or an owner could push it on in small steps.
fn check_trust(
    kind: Kind,
    stored: i64,
    reached: HorizonFile,
    start_up: [i64; 2],
    now: i64,
) -> Result<()> {
    let (trusted, own) = match kind {
        Kind::Snowflake => (26 * HOUR, start_up[kind as usize]),
        Kind::Stamp => (366 * DAY, reached.instants[kind as usize]),
    };
    if stored <= (now.max(reached.clock) + settings::max_drift() + trusted).max(own + MARGIN) {
        return Ok(());
    }
    Err(Error::HorizonTooFar { sequence: kind.name(), hours: (stored - now) / HOUR }.into())
}

fn spent_at_start_up(reached: HorizonFile, now: i64) -> [i64; 2] {
    let was_promoted = reached.timeline != wal::timeline();
    let lead = if was_promoted { lead_after_promotion() } else { 0 };
    let spent = wal::after_start_up().min(now) + lead;
    [spent.max(reached.instants[Kind::Snowflake as usize]), spent]
}

/// Has the worker copy a horizon into a table. The copy commits a moment after the horizon is in
/// use, so it runs a little ahead.
fn mirror(kind: Kind, recorded: i64) -> Result<()> {
    if wal::is_logical() {
        submit::in_background(Job::Mirror(kind, recorded + SECOND))
    } else {
        Ok(())
    }
}
