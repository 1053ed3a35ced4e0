//! `segid.reset_clock`: the way back from a clock that was wrongly far ahead.
//!
//! Whatever is beyond the furthest that borrowing reaches is lowered to just that. So nothing that
//! was drawn on a right clock is forgotten, even if it is being drawn meanwhile.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::file::HorizonFile;
use super::{furthest, is_set_back, mirror};
use crate::catalog::horizons::{Kind, Sequence};
use crate::catalog::{Catalog, generators};
use crate::error::{Error, Result};
use crate::pg::lock::{Lock, Mode};
use crate::pg::{self, clock, wal};
use crate::runtime::shared;
use crate::snowflake::tick::{Family, State};
use crate::time::calendar::MILLISECOND;
use crate::time::zone::Zone;

/// Brings the horizons back to the clock, if they are far ahead of it. Returns whether they were.
pub fn run() -> Result<bool> {
    let sequences = [Sequence::open(Kind::Snowflake)?, Sequence::open(Kind::Stamp)?];
    let highest = (shared::get()?.atomics.snowflakes.iter().zip(Family::ALL))
        .map(|(last, family)| State(last.load(Acquire)).tick() * family.tick_length())
        .chain(sequences.map(Sequence::read))
        .fold(HorizonFile::read()?.instants[Kind::Snowflake as usize], i64::max);
    if !is_set_back(highest, clock::now()) {
        return Ok(false);
    }
    refuse_a_repeated_hour()?;
    Lock::server().during(Mode::Exclusive, || lower(sequences)).map(|()| true)
}

/// Stamps that are borrowed during it are rightly far ahead: they lie beyond its end.
fn refuse_a_repeated_hour() -> Result<()> {
    let now = clock::now();
    let all = generators::all(&*Catalog::get()?)?;
    let mut cycling = all.iter().filter(|definition| definition.generator.cycle().is_some());
    match cycling.find(|d| d.zone.high_water(now) != d.zone.local(now)) {
        Some(definition) => Err(Error::RepeatedHour(definition.zone.name()).into()),
        None => Ok(()),
    }
}

fn lower(sequences: [Sequence; 2]) -> Result<()> {
    let (shared, database) = (shared::get()?, pg::database());
    let bound = furthest(clock::now()) / MILLISECOND * MILLISECOND;
    // Memory first: if a write fails, it must not claim more than is recorded.
    shared.with(|s| {
        s.horizons.lower(database, bound);
        for (slot, gate) in s.slots.iter().filter(|(slot, _)| slot.key.database == database) {
            slot.counter.reset_clock(gate, bound);
        }
    });
    // Before, so that whoever sees a lowered word sees that its permit has ended. After, so that
    // whoever saw a word before it was lowered does not record it.
    shared.atomics.resets.fetch_add(1, AcqRel);
    for (last, family) in shared.atomics.snowflakes.iter().zip(Family::ALL) {
        last.fetch_min(family.spent_through(bound).0, AcqRel);
    }
    shared.atomics.resets.fetch_add(1, AcqRel);

    sequences.iter().for_each(|sequence| sequence.set(sequence.read().min(bound)));
    wal::flush();
    let reached = HorizonFile::read()?;
    let instants = reached.instants.map(|instant| instant.min(bound));
    HorizonFile { instants, clock: clock::now(), ..reached }.write(true)?;
    Kind::ALL.into_iter().try_for_each(|kind| mirror(kind, bound))
}
