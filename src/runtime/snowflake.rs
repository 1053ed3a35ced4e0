//! Drawing snowflakes and UUIDs: one compare-and-swap on a word that the whole server shares.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::{horizon, log, shared};
use crate::catalog::Catalog;
use crate::catalog::horizons::Kind;
use crate::error::Result;
use crate::pg::clock::{self, Wait};
use crate::pg::{Local, invalidation, settings, transaction};
use crate::segment::wrap::Horizon;
use crate::snowflake::tick::{Family, State};

/// What this backend may draw without asking anyone.
#[derive(Clone, Copy)]
struct Permit {
    generation: u64,
    node: i64,
    words: &'static [AtomicU64; Family::ALL.len()],
    /// An earlier instant means that `reset_clock` has lowered the horizon.
    from: i64,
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
        let next = family.next(last, now / family.tick());
        let instant = next.tick() * family.tick();
        Self {
            last,
            next,
            instant,
            is_early: next.tick() != last.tick() && instant - now > settings::max_drift(),
        }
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
        let word = &permit.words[family as usize];
        let (coarse, last) = (clock::coarse(), State(word.load(Acquire)));
        // Well ahead of the clock, its exact reading changes nothing.
        let now =
            if last.tick() * family.tick() > coarse + clock::LAG { coarse } else { clock::now() };
        let step = Step::new(family, last, now);
        if step.is_early || step.instant < permit.from || !permit.horizon.covers(step.instant, now)
        {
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
    let mut paid_for = None;
    loop {
        transaction::check_for_interrupts();
        invalidation::accept();
        let (generation, node) = (invalidation::generation(), Catalog::get()?.node()?);
        let words = &shared::get()?.atomics.snowflakes;
        let (word, now) = (&words[family as usize], clock::now());
        let step = Step::new(family, State(word.load(Acquire)), now);
        let horizon = horizon::cover(Kind::Snowflake, step.instant, now)?;
        PERMIT.0.set(Some(Permit {
            generation,
            node,
            words,
            from: step.instant.min(now),
            horizon,
        }));
        log::if_set_back(step.instant, now)?;

        // Nobody can aim at a tick until the one before it is in use, so this paces all together.
        if step.is_early && paid_for.replace(step.instant) != Some(step.instant) {
            log::pacing(&format!("layout '{}'", family.name()), step.instant - now)?;
            clock::sleep(family.tick(), Wait::Pacing);
        } else if horizon.covers(step.instant, now) && step.take(word) {
            return Ok((step.next, node));
        }
    }
}
