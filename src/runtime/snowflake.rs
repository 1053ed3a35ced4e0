//! Drawing snowflakes and UUIDs: one compare-and-swap on a word that the whole server shares.

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicI64, AtomicU64};

use super::horizon::{self, LEAD, Look};
use super::log;
use super::shared::{self, Atomics};
use crate::catalog::Catalog;
use crate::catalog::horizons::Kind;
use crate::error::Result;
use crate::pg::clock::{self, Wait};
use crate::pg::{Local, invalidation, random, settings, transaction};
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

/// The step from a family's last ID to its next.
#[derive(Clone, Copy)]
struct Step {
    last: State,
    next: State,
    instant: i64,
    /// Whether it borrows a tick beyond the drift allowed.
    is_early: bool,
}

impl Step {
    #[inline(always)]
    fn new(family: Family, last: State, now: i64) -> Self {
        let next = family.next(last, now / family.tick(), random::next);
        let instant = next.tick() * family.tick();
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
        let now =
            if last.tick() * family.tick() > coarse + clock::LAG { coarse } else { clock::now() };
        let step = Step::new(family, last, now);
        let is_permitted = permit.horizon.covers(step.instant, now)
            && permit.atomics.resets.load(Acquire) == permit.resets;
        if step.is_early || !is_permitted {
            break;
        }
        if step.take(word) {
            return Ok((step.next, permit.node));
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
        let look @ Look { now, resets } = Look::take()?;
        let step = Step::new(family, State(word.load(Acquire)), now);
        let horizon = horizon::cover(Kind::Snowflake, step.instant, look)?;
        // The permit ends early, in time to renew the horizon, unless another is just doing that.
        let early = Horizon {
            recorded: horizon.recorded - LEAD,
            durable: horizon.durable - LEAD,
            ..horizon
        };
        let permitted = if early.covers(step.instant, now) { early } else { horizon };
        PERMIT.0.set(Some(Permit { generation, node, atomics, resets, horizon: permitted }));
        log::if_set_back(step.instant, now)?;

        if step.is_early && *turn.get_or_insert_with(|| book(last_turn, family)) > clock::steady() {
            log::pacing(&format!("layout '{}'", family.name()), step.instant - now)?;
            clock::sleep(family.tick(), Wait::Pacing);
        } else if horizon.covers(step.instant, now)
            && atomics.resets.load(Acquire) == resets
            && step.take(word)
        {
            if turn.is_some() && !step.is_early {
                // Another's tick had room, so this turn is free again.
                last_turn.fetch_sub(family.tick(), Relaxed);
            }
            return Ok((step.next, node));
        }
    }
}

/// When the caller may borrow a tick, on the steady clock. Turns are a tick apart and first come,
/// first served, so a bulk load cannot starve a single draw.
fn book(last_turn: &AtomicI64, family: Family) -> i64 {
    let steady = clock::steady();
    let after = |last: i64| last.max(steady) + family.tick();
    after(last_turn.update(Relaxed, Relaxed, after))
}
