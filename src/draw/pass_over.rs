//! Moving a counter past a value that a client has supplied.
//!
//! `segid.advance` moves the row in its caller's transaction, which keeps the counter's refills
//! waiting until that ends. Here the worker moves it, by an ordinary refill, so no draw waits.

use super::refill::{Empty, prefetch, refill};
use crate::catalog::generators::Definition;
use crate::catalog::horizons::Kind;
use crate::catalog::{Catalog, segments};
use crate::clock::horizon::{self, ClockReading, TAKEOVER_LEAD};
use crate::counter::adjust::{discard, follow_row};
use crate::counter::buffer::Run;
use crate::counter::inspect::state;
use crate::counter::shared::key::CounterKey;
use crate::counter::shared::saved::restored;
use crate::error::{Error, Result};
use crate::number::Position;
use crate::pg::clock::{self, Wait};
use crate::pg::transaction::is_mine;
use crate::time::MILLISECOND;
use crate::time::calendar::Moment;
use crate::time::zone::Zone;
use crate::worker::attempts::Attempts;
use crate::worker::submit;

/// Makes one attempt to have every later draw exceed `past`. Returns whether that now holds.
pub fn pass_over(
    attempts: &mut Attempts,
    definition: &Definition,
    key: &CounterKey,
    past: Position,
) -> Result<bool> {
    let Some(empty) = give_up_through(definition, key, past, false)? else { return Ok(true) };
    match refill(attempts, definition, key, empty, Some(Run::reaching(past))) {
        // The row is at its end, which is no lower than `past`.
        Err(error) if matches!(*error, Error::Exhausted { .. }) => {
            // A shutdown may have saved `past` under the row's present hash.
            if state(key)?.has_saved() {
                let [found, left] = segments::raise_version(&*Catalog::get()?, key.address())?;
                follow_row(key, found, left)?;
            }
            give_up_through(definition, key, past, true).map(|_| true)
        }
        result => result.map(|()| false),
    }
}

/// Has every later ID of a cycling counter show a later time than `moment`. Returns false, and does
/// nothing, if that is over a minute ahead of the clock and the counter has not been there itself.
///
/// Only the horizon outlasts a restart, so the database's other cycling generators pass it too.
pub fn pass_stamp(definition: &Definition, key: &CounterKey, moment: Moment) -> Result<bool> {
    let (zone, reading) = (definition.zone, ClockReading::take()?);
    let (stamp, instant) = (moment.local(), zone.first_reaches(moment.local()));
    if stamp - zone.high_water(reading.now) <= TAKEOVER_LEAD {
        horizon::cover(Kind::Stamp, instant, reading)?;
    } else if instant > horizon::cover_now(Kind::Stamp, reading)?.spent && stamp > state(key)?.stamp
    {
        return Ok(false);
    }
    restored()?.with(|s| s.horizons.spend(key.database, instant));
    // A window that is open would go on with its stamp.
    discard(&*Catalog::get()?, &key.name).map(|()| true)
}

/// A hub cannot move its members' stamps, so it waits until the clock has passed `moment`. Returns
/// false if that is over a minute away.
pub fn wait_for_stamp(definition: &Definition, moment: Moment) -> bool {
    let tick = definition.generator.template.tick();
    let end = definition.zone.first_reaches(moment.local() + tick);
    while clock::now() < end {
        if end - clock::now() > TAKEOVER_LEAD + tick {
            return false;
        }
        clock::sleep(100 * MILLISECOND, Wait::Pacing);
    }
    true
}

/// Returns `None` if the catalog's row is known to have reached `past`.
fn give_up_through(
    definition: &Definition,
    key: &CounterKey,
    past: Position,
    is_reserved: bool,
) -> Result<Option<Empty>> {
    let (empty, prefetches) = restored()?.with_slot(key, |s, index| {
        let (slot, gate) = s.slots.get(index);
        if !is_reserved && !slot.counter.has_reserved(past, is_mine) {
            return (Some(Empty(slot.counter.refills)), false);
        }
        // Values in a backend's cache can be taken back only all together.
        if is_reserved || definition.generator.spec.cache > 1 {
            slot.counter.skip_through(gate, past);
        } else {
            slot.counter.pass_over(gate, past);
        }
        (None, prefetch(s, index, definition))
    })?;
    if prefetches {
        submit::wake_workers()?;
    }
    Ok(empty)
}
