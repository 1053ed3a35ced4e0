//! `segid.reset_clock`: the way back from a clock that was wrongly far ahead.
//!
//! Whatever is beyond the furthest that borrowing reaches is lowered to just that. So nothing that
//! was drawn on a right clock is forgotten, even if it is being drawn meanwhile.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::horizon::{furthest, is_set_back, mirror};
use super::horizon_file::HorizonFile;
use super::tick::{Family, State};
use crate::catalog::horizons::{Kind, Sequence};
use crate::catalog::{Catalog, generators};
use crate::counter::shared;
use crate::error::{Error, Result};
use crate::pg::lock::{Lock, Mode};
use crate::pg::{self, clock, wal};
use crate::time::zone::Zone;
use crate::time::{Instant, MILLISECOND};

/// Brings the horizons back to the clock, if they are far ahead of it. Returns whether they were.
pub fn run() -> Result<bool> {
    let sequences = [Sequence::open(Kind::Snowflake)?, Sequence::open(Kind::Stamp)?];
    let highest = (shared::get()?.atomics.snowflakes.iter().zip(Family::ALL))
        .map(|(last, family)| family.start_of(State(last.load(Acquire)).tick()))
        .chain(sequences.map(Sequence::read))
        .fold(HorizonFile::read()?.instants[Kind::Snowflake as usize], Instant::max);
    if !is_set_back(highest, clock::now()) {
        return Ok(false);
    }
    refuse_a_repeated_hour()?;
    Lock::server().during(Mode::Exclusive, || lower(sequences)).map(|()| true)
}

/// Stamps that are borrowed during a repeated hour lie beyond its end, so they are far ahead of a
/// clock that is right.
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
    let bound = furthest(clock::now()).round_down(MILLISECOND);
    // Shared memory is lowered first. If a write fails, it must not claim more than is recorded.
    shared.with(|s| {
        s.horizons.lower(database, bound);
        for (slot, gate) in s.slots.iter().filter(|(slot, _)| slot.key.database == database) {
            slot.counter.reset_clock(gate, bound);
        }
    });
    // `resets` is raised before the words are lowered, so that whoever sees a lowered word also
    // sees that its copy of the horizon is out of date. It is raised again afterwards, so that
    // whoever read a word before it was lowered does not record that word.
    shared.atomics.resets.fetch_add(1, AcqRel);
    for (last, family) in shared.atomics.snowflakes.iter().zip(Family::ALL) {
        last.fetch_min(family.spent_through(bound).0, AcqRel);
    }
    shared.atomics.resets.fetch_add(1, AcqRel);

    sequences.iter().for_each(|sequence| sequence.set(sequence.read().min(bound)));
    wal::flush();
    let file = HorizonFile::read()?;
    let instants = file.instants.map(|instant| instant.min(bound));
    HorizonFile { instants, clock: clock::now(), ..file }.write(true)?;
    Kind::ALL.into_iter().try_for_each(|kind| mirror(kind, bound))
}
