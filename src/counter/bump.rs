//! The bump that gives a counter a segment. The worker, the fallback and a hub all do it here.
//!
//! The locks are taken before the checks. They keep out a drop, an alteration, a join and a leave
//! until the bump has committed. Each of those then discards the counter's values, so a segment
//! that has not yet reached the counter is thrown away.

use std::rc::Rc;

use super::shared::refill::Refill;
use crate::catalog::generators::{Definition, Origin};
use crate::catalog::segments::{self, Address, Bump, BumpResult, Grant};
use crate::catalog::{Catalog, reservations, scopes};
use crate::error::Result;
use crate::generator::Generator;
use crate::pg::lock::Mode;

/// Makes the bump in the current transaction, unless the definition has changed.
pub fn perform(refill: &Refill) -> Result<BumpResult> {
    let (catalog, name) = (Catalog::get()?, &*refill.key.name);
    catalog.segments.lock()?;
    catalog.generator_lock(name).take(Mode::Shared);
    let catalog = Catalog::get()?;
    if !refill.key.is_in(&catalog) || catalog.is_member() || refill.is_for_hub {
        return Ok(BumpResult::Stale);
    }
    let is_same = |latest: &Rc<Definition>| {
        latest.origin == Origin::Local && latest.generator.hash == refill.definition_hash
    };
    let at = refill.key.address();
    scopes::while_unchanged(&catalog, name, at.scope, |_| {
        let latest = scopes::read_definition(&catalog, name, at.scope);
        let latest = if refill.is_own_definition { latest.ok().flatten() } else { latest? };
        match latest {
            Some(latest) if refill.is_own_definition || is_same(&latest) => {
                bump_beyond_reservations(&catalog, &latest.generator, at, refill.bump)
            }
            None if refill.is_own_definition => segments::bump(&catalog, at, refill.bump),
            _ => Ok(BumpResult::Stale),
        }
    })
}

/// While the bump waits for the row, its holder may use values and be rolled back. The row then
/// looks untouched, so the reservations are read again once it is locked.
fn bump_beyond_reservations(
    catalog: &Catalog,
    generator: &Generator,
    at: Address,
    mut bump: Bump,
) -> Result<BumpResult> {
    let mut floor = reservations::floor(catalog, generator, at)?;
    loop {
        if let Some(floor) = floor {
            (bump.after, bump.confirms) = (bump.after.max(floor), None);
        }
        let result = segments::bump(catalog, at, bump)?;
        let BumpResult::Won(won) = result else { return Ok(result) };
        let earlier = std::mem::replace(&mut floor, reservations::floor(catalog, generator, at)?);
        if floor.is_none() {
            return Ok(result);
        } else if floor <= earlier {
            reservations::delete_covered(catalog, generator, at, won.segment.last)?;
            // The row's hash no longer shows that saved positions are unused.
            return Ok(BumpResult::Won(Grant { found: None, ..won }));
        }
    }
}
