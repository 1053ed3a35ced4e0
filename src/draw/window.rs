//! Drawing from the shared counters. Each function takes the shared lock once.

use super::refill::{Empty, prefetch};
use crate::catalog::generators::Definition;
use crate::catalog::horizons::Kind;
use crate::clock::horizon;
use crate::counter::buffer::Run;
use crate::counter::local_window::LocalWindow;
use crate::counter::shared::key::CounterKey;
use crate::counter::shared::saved::restored;
use crate::counter::state::NoValue;
use crate::counter::wrap::{Delay, TimeContext};
use crate::error::Result;
use crate::number::{Span, Value};
use crate::pg::transaction::{Owner, is_mine};
use crate::pg::{clock, settings};
use crate::time::Instant;
use crate::worker::submit;

/// The result of one try at a draw. Without a local window, the caller must act and try again.
pub enum Drawn {
    LocalWindow((Value, LocalWindow<'static>)),
    Empty(Empty),
    Delay(Delay),
}

pub fn draw(definition: &Definition, key: &CounterKey, now: Instant) -> Result<Drawn> {
    let generator = &definition.generator;
    let (drawn, instant, prefetches) = restored()?.with_slot(key, |s, index| {
        let horizon = s.horizons.usable(key.database, Kind::Stamp);
        let times = match (generator.cycle(), horizon) {
            (None, _) => None,
            (Some(_), None) => {
                return (Drawn::Delay(Delay::RaiseHorizon(Instant::EPOCH)), now, false);
            }
            (Some(cycle), Some(horizon)) => {
                let (steady, max_drift) = (clock::steady(), settings::max_drift());
                Some(TimeContext { cycle, zone: &definition.zone, now, steady, max_drift, horizon })
            }
        };
        let (slot, gate) = s.slots.get(index);
        let drawn = match slot.counter.draw(gate, generator.spec.cache, times.as_ref(), is_mine) {
            Ok((cached, window)) => Drawn::LocalWindow(LocalWindow::begin(cached, window, gate)),
            Err(NoValue::Empty) => Drawn::Empty(Empty(slot.counter.refills)),
            Err(NoValue::Delay(delay)) => Drawn::Delay(delay),
        };
        // The lead is measured between stamps. A second that is borrowed during a repeated hour is
        // an hour away as an instant, though the clock is right.
        let instant = times.map_or(now, |times| now + (slot.counter.stamp() - times.stamp()));
        (drawn, instant, prefetch(s, index, definition))
    })?;
    if prefetches {
        submit::wake_workers()?;
    }
    horizon::log_if_set_back(instant, now).map(|()| drawn)
}

/// Takes a run of consecutive values. Also returns the transaction that won them by the fallback.
pub fn reserve(
    definition: &Definition,
    key: &CounterKey,
    wanted: Run,
) -> Result<Result<(Span, Option<Owner>), Empty>> {
    let (run, owner, prefetches) = restored()?.with_slot(key, |s, index| {
        let (slot, gate) = s.slots.get(index);
        let run = slot.counter.reserve(gate, wanted, is_mine).ok_or(Empty(slot.counter.refills));
        (run, slot.counter.owner(), prefetch(s, index, definition))
    })?;
    if prefetches {
        submit::wake_workers()?;
    }
    Ok(run.map(|run| (run, owner)))
}
