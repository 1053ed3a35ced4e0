//! Finding a counter a slot, and adding memory for the counter that it evicts.

use super::area::Shared;
use super::chunks::NewChunk;
use super::key::CounterKey;
use super::locked::{Locked, NoRoom};
use super::log;
use crate::error::{Error, Result};
use crate::pg::clock;
use crate::time::Duration;

/// How long after a failure more memory is next asked for.
const RETRY_AFTER: Duration = Duration::seconds(5);

impl Shared {
    /// Runs `work` under the lock, with the index of the counter's slot.
    pub fn with_slot<T>(
        &self,
        key: &CounterKey,
        mut work: impl FnMut(&mut Locked, usize) -> T,
    ) -> Result<T> {
        with_room(self, |s| s.load(key).map(|index| work(s, index)))
    }
}

/// Runs `work` under the lock, and again after adding a chunk if it asks for one.
pub(super) fn with_room<T>(
    shared: &Shared,
    mut work: impl FnMut(&mut Locked) -> Result<T, NoRoom>,
) -> Result<T> {
    loop {
        let (result, has_met_limit) =
            shared.with(|s| (work(s), std::mem::take(&mut s.eviction.has_met_limit)));
        if has_met_limit {
            log::no_room_for_evicted("segid.max_resting_counters is reached")?;
        }
        match result {
            Ok(value) => return Ok(value),
            Err(NoRoom::OutOfMemory) => return Err(Error::NoRoomForCounter.into()),
            Err(NoRoom::NeedsChunk) => match NewChunk::allocate() {
                Ok(chunk) => shared.with(|s| s.chunks.add(chunk)),
                Err(why) => {
                    shared.with(|s| s.chunks.retry_at = clock::steady() + RETRY_AFTER);
                    log::no_room_for_evicted(&why)?;
                }
            },
        }
    }
}
