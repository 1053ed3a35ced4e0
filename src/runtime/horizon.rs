//! The horizon: an instant is recorded before any ID shows it.
//!
//! The record is a `setval`, so no rollback undoes it, and it is logged ahead of every row that
//! uses the instant: whatever has the row has the horizon. An ID that never commits needs more. If
//! its instant is not ahead of the clock, the next start-up is later. If it is, the log is flushed.

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::horizon_file::Reached;
use super::jobs::Task;
use super::{refill, shared};
use crate::catalog::horizons::{Kind, Sequence};
use crate::error::{Error, Result};
use crate::format::calendar::{DAY, MILLISECOND, SECOND};
use crate::pg::clock::{self, Wait};
use crate::pg::lock::{Lock, Mode};
use crate::pg::{self, Local, invalidation, settings, wal};
use crate::segment::wrap::Horizon;
use crate::snowflake::tick::{Family, State};

/// How far beyond an instant the record goes: one write a second, and no stamp lost to a restart.
const MARGIN: i64 = 999 * MILLISECOND;
/// A horizon from elsewhere that is further ahead than this is taken for a mistake.
const TRUSTED: i64 = 366 * DAY;

/// Whether no amount of borrowing explains an instant this far ahead.
pub fn is_set_back(instant: i64, now: i64) -> bool {
    instant - now > settings::max_drift() + 3 * SECOND
}

/// Makes this database's horizon cover `instant`. With 0, it only reads it.
pub fn cover(kind: Kind, instant: i64, now: i64) -> Result<Horizon> {
    /// A restore moves the sequence along with the catalog, so each generation reads it anew.
    static READ_IN: Local<[Cell<u64>; 2]> = Local([const { Cell::new(0) }; 2]);
    let (read_in, generation) = (&READ_IN.0[kind as usize], invalidation::generation());
    if read_in.get() == generation
        && let Some(known) = shared::get()?.with(|s| s.horizons.get(pg::database(), kind).copied())
        && known.covers(instant, now)
    {
        return Ok(known);
    }
    let sequence = Sequence::open(kind)?;
    let horizon = Lock::server().during(Mode::Exclusive, || record(kind, sequence, instant))?;
    read_in.set(generation);
    Ok(horizon)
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

/// Needs the server's lock, since `setval` overwrites.
fn record(kind: Kind, sequence: Sequence, instant: i64) -> Result<Horizon> {
    let (shared, database) = (shared::get()?, pg::database());
    let (now, stored, mut reached) = (clock::now(), sequence.read(), Reached::read()?);
    let at_start_up = start_up_floors(reached, now);
    let (known, start_up) = shared.with(|s| {
        let start_up = s.horizons.start_up.get_or_insert(at_start_up)[kind as usize];
        (s.horizons.of_sequence(database, kind, sequence.oid()), start_up)
    });
    let mut horizon = known.unwrap_or_default();

    // What this run has not written itself, an earlier run or another server may have used.
    let mut floor = if known.is_none() { start_up } else { 0 };
    if stored > horizon.recorded {
        if stored > (now + TRUSTED).max(reached.instants[kind as usize]) {
            return Err(
                Error::HorizonTooFar { sequence: kind.name(), days: (stored - now) / DAY }.into()
            );
        }
        (floor, horizon.recorded) = (floor.max(stored), stored);
    }
    if kind == Kind::Snowflake {
        for (last, family) in shared.atomics.snowflakes.iter().zip(Family::ALL) {
            last.fetch_max(family.spent_through(floor).0, AcqRel);
        }
    }

    let was_lowered = stored < horizon.recorded;
    if was_lowered || !horizon.covers(instant, now) {
        if instant > horizon.recorded {
            horizon.recorded = instant + MARGIN;
        }
        let must_last = instant > now || was_lowered;
        sequence.set(horizon.recorded);
        let highest = &mut reached.instants[kind as usize];
        (*highest, reached.timeline) = (horizon.recorded.max(*highest), wal::timeline());
        reached.write(must_last && kind == Kind::Snowflake)?;
        if must_last {
            wal::flush();
            horizon.durable = horizon.recorded;
        }
        mirror(kind, horizon.recorded)?;
    }

    shared.with(|s| {
        // An eviction may have raised the floor meanwhile.
        horizon.floor =
            s.horizons.get(database, kind).map_or(horizon.floor, |h| h.floor).max(floor);
        s.horizons.set(database, kind, sequence.oid(), horizon);
    });
    Ok(horizon)
}

fn start_up_floors(reached: Reached, now: i64) -> [i64; 2] {
    let start_up = wal::after_start_up().min(now);
    // The former primary may have borrowed this much, in a database that has not drawn here yet.
    let borrowed = if reached.timeline == wal::timeline() { 0 } else { settings::max_drift() };
    [(start_up + borrowed).max(reached.instants[Kind::Snowflake as usize]), start_up]
}

/// Has the worker copy a horizon into a table. The copy commits a moment after the horizon is in
/// use, so it runs a little ahead.
fn mirror(kind: Kind, recorded: i64) -> Result<()> {
    if wal::is_logical() {
        refill::in_background(Task::Mirror(kind, recorded + SECOND))
    } else {
        Ok(())
    }
}

/// Brings the horizons back to the clock, if they are far ahead of it. Returns whether they were.
pub fn reset() -> Result<bool> {
    let (shared, database) = (shared::get()?, pg::database());
    let sequences = [Sequence::open(Kind::Snowflake)?, Sequence::open(Kind::Stamp)?];
    let snowflakes = || shared.atomics.snowflakes.iter().zip(Family::ALL);
    let highest = snowflakes()
        .map(|(last, family)| State(last.load(Acquire)).tick() * family.tick())
        .chain(sequences.map(Sequence::read))
        .fold(Reached::read()?.instants[Kind::Snowflake as usize], i64::max);
    if !is_set_back(highest, clock::now()) {
        return Ok(false);
    }
    // IDs from before the clock went wrong may have borrowed this much.
    clock::sleep(settings::max_drift() + MARGIN, Wait::Pacing);

    Lock::server().during(Mode::Exclusive, || {
        let now = clock::now() / MILLISECOND * MILLISECOND;
        sequences.iter().for_each(|sequence| sequence.set(now));
        wal::flush();
        Reached { timeline: wal::timeline(), instants: [now; 2] }.write(true)?;
        shared.with(|s| {
            s.horizons.start_up = Some([now; 2]);
            for (kind, sequence) in Kind::ALL.into_iter().zip(sequences) {
                s.horizons.set(
                    database,
                    kind,
                    sequence.oid(),
                    Horizon { floor: now, recorded: now, durable: now },
                );
            }
            for (slot, gate) in s.each_slot().filter(|(slot, _)| slot.key.database == database) {
                slot.counter.reset_clock(gate);
            }
        });
        snowflakes().for_each(|(last, family)| last.store(family.spent_through(now).0, Release));
        Kind::ALL.into_iter().try_for_each(|kind| mirror(kind, now))
    })?;
    Ok(true)
}
