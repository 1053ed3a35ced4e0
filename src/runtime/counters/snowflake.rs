//! Drawing snowflakes and UUIDs: one compare-and-swap on a word that the whole server shares.

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicI64, AtomicU64};

use crate::catalog::Catalog;
use crate::catalog::horizons::Kind;
use crate::error::Result;
use crate::pg::clock::{self, Wait};
use crate::pg::{Local, invalidation, random, settings, transaction};
use crate::runtime::horizon::{self, ClockReading, RENEW_BEFORE};
use crate::runtime::shared::atomics::Atomics;
use crate::runtime::shared::{self, log};
use crate::segment::wrap::Horizon;
use crate::snowflake::tick::{Family, State};

/// What this backend may draw without asking anyone.
#[derive(Clone, Copy)]
struct Permit {
    generation: u64,
    node: i64,
    atomics: &'static Atomics,
    /// `reset_clock` lowers the horizon, and so ends every permit.
    resets: u64,
    horizon: Horizon,
}

static PERMIT: Local<Cell<Option<Permit>>> = Local(Cell::new(None));

/// The candidate from a family's last ID to its next.
#[derive(Clone, Copy)]
struct Candidate {
    last: State,
    next: State,
    instant: i64,
    /// Whether it borrows a tick beyond the drift allowed.
    is_early: bool,
}

impl Candidate {
    #[inline(always)]
    fn new(family: Family, last: State, now: i64) -> Self {
        let next = family.next(last, now / family.tick_length(), random::next);
        let instant = next.tick() * family.tick_length();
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
    while let Some(permit) = PERMIT.0.get()
        && permit.generation == invalidation::generation()
    {
        let word = &permit.atomics.snowflakes[family as usize];
        let (coarse, last) = (clock::coarse(), State(word.load(Acquire)));
        // Well ahead of the clock, its exact reading changes nothing.
        let now = if last.tick() * family.tick_length() > coarse + clock::LAG {
            coarse
        } else {
            clock::now()
        };
        let candidate = Candidate::new(family, last, now);
        let is_permitted = permit.horizon.covers(candidate.instant, now)
            && permit.atomics.resets.load(Acquire) == permit.resets;
        if candidate.is_early || !is_permitted {
            break;
        }
        if candidate.take(word) {
            return Ok((candidate.next, permit.node));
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
        let (generation, node) = (invalidation::generation(), Catalog::get()?.node()?);
        let reading @ ClockReading { now, resets } = ClockReading::take()?;
        let candidate = Candidate::new(family, State(word.load(Acquire)), now);
        let horizon = horizon::cover(Kind::Snowflake, candidate.instant, reading)?;
        // The permit ends early, in time to renew the horizon, unless another is just doing that.
        let early = Horizon {
            recorded: horizon.recorded - RENEW_BEFORE,
            durable: horizon.durable - RENEW_BEFORE,
            ..horizon
        };
        let permitted = if early.covers(candidate.instant, now) { early } else { horizon };
        PERMIT.0.set(Some(Permit { generation, node, atomics, resets, horizon: permitted }));
        horizon::log_if_set_back(candidate.instant, now)?;

        if candidate.is_early
            && *turn.get_or_insert_with(|| book(last_turn, family)) > clock::steady()
        {
            log::pacing(&format!("layout '{}'", family.name()), candidate.instant - now)?;
            clock::sleep(family.tick_length(), Wait::Pacing);
        } else if horizon.covers(candidate.instant, now)
            && atomics.resets.load(Acquire) == resets
            && candidate.take(word)
        {
            if turn.is_some() && !candidate.is_early {
                // Another's tick had room, so this turn is free again.
                last_turn.fetch_sub(family.tick_length(), Relaxed);
            }
            return Ok((candidate.next, node));
        }
    }
}

/// When the caller may borrow a tick, on the steady clock. Turns are a tick apart and first come,
/// first served, so a bulk load cannot note_no_worker a single draw.
fn book(last_turn: &AtomicI64, family: Family) -> i64 {
    let steady = clock::steady();
    let after = |last: i64| last.max(steady) + family.tick_length();
    after(last_turn.update(Relaxed, Relaxed, after))
}
