//! Drawing snowflakes and UUIDs: one compare-and-swap on a word that the whole server shares.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::horizon::{self, ClockReading, RENEW_BEFORE};
use super::tick::{Family, State};
use crate::catalog::Catalog;
use crate::catalog::horizons::Kind;
use crate::counter::shared::atomics::{AtomicSteady, Atomics};
use crate::counter::shared::{self, log};
use crate::counter::wrap::Horizon;
use crate::error::Result;
use crate::pg::clock::{self, Wait};
use crate::pg::{Local, invalidation, random, settings, transaction};
use crate::time::{Instant, Steady};

/// This backend's copy of the node and the horizon. While it holds, a draw needs no lock.
#[derive(Clone, Copy)]
struct KnownHorizon {
    catalog_version: u64,
    node: i64,
    atomics: &'static Atomics,
    /// `reset_clock` lowers the horizon, and so makes every backend's copy of it out of date.
    resets: u64,
    horizon: Horizon,
}

static KNOWN: Local<Cell<Option<KnownHorizon>>> = Local(Cell::new(None));

/// The ID that follows a family's last one, if no other backend takes it first.
#[derive(Clone, Copy)]
struct Candidate {
    last: State,
    next: State,
    instant: Instant,
    /// Whether it borrows a tick beyond the drift allowed.
    is_early: bool,
}

impl Candidate {
    #[inline(always)]
    fn new(family: Family, last: State, now: Instant) -> Self {
        let next = family.next(last, family.tick_at(now), random::next);
        let instant = family.start_of(next.tick());
        let is_early = next.tick() != last.tick() && instant - now > settings::max_drift();
        Self { last, next, instant, is_early }
    }

    #[inline(always)]
    fn take(self, word: &AtomicU64) -> bool {
        word.compare_exchange(self.last.0, self.next.0, AcqRel, Acquire).is_ok()
    }
}

/// The next ID of a family, and this server's node.
#[inline(always)]
pub fn next(family: Family) -> Result<(State, i64)> {
    while let Some(known) = KNOWN.0.get()
        && known.catalog_version == invalidation::catalog_version()
    {
        let word = &known.atomics.snowflakes[family as usize];
        let (coarse, last) = (clock::coarse(), State(word.load(Acquire)));
        // When the last ID is well ahead of the clock, an exact reading would change nothing.
        let now =
            if family.start_of(last.tick()) > coarse + clock::LAG { coarse } else { clock::now() };
        let candidate = Candidate::new(family, last, now);
        let is_permitted = known.horizon.covers(candidate.instant, now)
            && known.atomics.resets.load(Acquire) == known.resets;
        if candidate.is_early || !is_permitted {
            break;
        }
        if candidate.take(word) {
            return Ok((candidate.next, known.node));
        }
    }
    next_slowly(family)
}

#[cold]
fn next_slowly(family: Family) -> Result<(State, i64)> {
    transaction::refuse_parallel_mode()?;
    let atomics = shared::get()?.atomics;
    let (word, last_turn) =
        (&atomics.snowflakes[family as usize], &atomics.last_turns[family as usize]);
    let mut turn = None;
    loop {
        transaction::check_for_interrupts();
        invalidation::accept();
        let (catalog_version, node) = (invalidation::catalog_version(), Catalog::get()?.node()?);
        let reading @ ClockReading { now, resets } = ClockReading::take()?;
        let candidate = Candidate::new(family, State(word.load(Acquire)), now);
        let horizon = horizon::cover(Kind::Snowflake, candidate.instant, reading)?;
        // This backend's copy ends a little before the horizon, so that this backend comes back in
        // time to renew it. If that time has come already, another backend is renewing it.
        let early = Horizon {
            recorded: horizon.recorded - RENEW_BEFORE,
            durable: horizon.durable - RENEW_BEFORE,
            ..horizon
        };
        let permitted = if early.covers(candidate.instant, now) { early } else { horizon };
        KNOWN.0.set(Some(KnownHorizon {
            catalog_version,
            node,
            atomics,
            resets,
            horizon: permitted,
        }));
        horizon::log_if_set_back(candidate.instant, now)?;

        if candidate.is_early
            && *turn.get_or_insert_with(|| book_turn(last_turn, family)) > clock::steady()
        {
            log::pacing(&format!("layout '{}'", family.name()), candidate.instant - now)?;
            clock::sleep(family.tick_length(), Wait::Pacing);
        } else if horizon.covers(candidate.instant, now)
            && atomics.resets.load(Acquire) == resets
            && candidate.take(word)
        {
            if turn.is_some() && !candidate.is_early {
                // The ID fitted in a tick that another backend borrowed, so this turn is given
                // back.
                last_turn.update(|last| last - family.tick_length());
            }
            return Ok((candidate.next, node));
        }
    }
}

/// Returns the time at which the caller may borrow a tick. Turns are a tick apart and are given in
/// order of asking, so a bulk load cannot starve a single draw.
fn book_turn(last_turn: &AtomicSteady, family: Family) -> Steady {
    let steady = clock::steady();
    let after = |last: Steady| last.max(steady) + family.tick_length();
    after(last_turn.update(after))
}
