//! `segid.reset_clock`: the way back from a clock that was wrongly far ahead.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::file::Reached;
use super::{MARGIN, is_set_back, mirror};
use crate::catalog::horizons::{Kind, Sequence};
use crate::catalog::{Catalog, generators};
use crate::error::{Error, Result};
use crate::format::calendar::MILLISECOND;
use crate::format::zone::Zone;
use crate::pg::clock::{self, Wait};
use crate::pg::lock::{Lock, Mode};
use crate::pg::{self, settings, wal};
use crate::runtime::shared;
use crate::segment::wrap::Horizon;
use crate::snowflake::tick::{Family, State};

/// Brings the horizons back to the clock, if they are far ahead of it. Returns whether they were.
pub fn run() -> Result<bool> {
    let sequences = [Sequence::open(Kind::Snowflake)?, Sequence::open(Kind::Stamp)?];
    let highest = (shared::get()?.atomics.snowflakes.iter().zip(Family::ALL))
        .map(|(last, family)| State(last.load(Acquire)).tick() * family.tick())
        .chain(sequences.map(Sequence::read))
        .fold(Reached::read()?.instants[Kind::Snowflake as usize], i64::max);
    if !is_set_back(highest, clock::now()) {
        return Ok(false);
    }
    refuse_a_repeated_hour()?;
    // IDs from before the clock went wrong may have borrowed this much.
    clock::sleep(settings::max_drift() + MARGIN, Wait::Pacing);
    refuse_a_repeated_hour()?;
    Lock::server().during(Mode::Exclusive, || lower(sequences)).map(|()| true)
}

/// Stamps that are borrowed during it are rightly far ahead: they lie beyond its end.
fn refuse_a_repeated_hour() -> Result<()> {
    let now = clock::now();
    let mut cycling =
        generators::all(&*Catalog::get()?)?.into_iter().filter(|d| d.generator.cycle().is_some());
    match cycling.find(|d| d.zone.high_water(now) != d.zone.local(now)) {
        Some(definition) => Err(Error::RepeatedHour(definition.zone.name()).into()),
        None => Ok(()),
    }
}

fn lower(sequences: [Sequence; 2]) -> Result<()> {
    let (shared, database) = (shared::get()?, pg::database());
    let now = clock::now() / MILLISECOND * MILLISECOND;
    let horizon = Horizon { floor: now, recorded: now, durable: now };
    // Memory first: if a write fails, it must not claim more than is recorded.
    shared.with(|s| {
        (s.horizons.start_up, s.horizons.in_file) = (Some([now; 2]), [Horizon::default(); 2]);
        for (kind, sequence) in Kind::ALL.into_iter().zip(sequences) {
            s.horizons.set(database, kind, sequence.oid(), horizon);
        }
        for (slot, gate) in s.each_slot().filter(|(slot, _)| slot.key.database == database) {
            slot.counter.reset_clock(gate);
        }
    });
    // Whoever sees a lowered word must see that its permit has ended.
    shared.atomics.resets.fetch_add(1, AcqRel);
    for (last, family) in shared.atomics.snowflakes.iter().zip(Family::ALL) {
        last.store(family.spent_through(now).0, Release);
    }
    sequences.iter().for_each(|sequence| sequence.set(now));
    wal::flush();
    Reached { timeline: wal::timeline(), instants: [now; 2] }.write(true)?;
    Kind::ALL.into_iter().try_for_each(|kind| mirror(kind, now))
}
