//! Performing a refill. The worker, the fallback and a hub all do it here.

use crate::catalog::generators::{self, Definition, Origin};
use crate::catalog::segments::{self, BumpResult};
use crate::catalog::{Catalog, hub};
use crate::error::Result;
use crate::pg::lock::Mode;
use crate::runtime::shared::refill::Refill;

/// Makes the bump in the current transaction, unless the definition has changed.
///
/// The locks are taken before the checks. They keep out a drop, an alteration, a join and a leave
/// until the bump has committed. Each of those then raises the counter's revision, so a segment
/// that has not yet reached the counter is thrown away.
pub fn perform(refill: &Refill) -> Result<BumpResult> {
    let (catalog, name) = (Catalog::get()?, &*refill.key.name);
    if refill.is_for_hub {
        catalog.generators.lock()?;
    } else {
        catalog.segments.lock()?;
        catalog.generator_lock(name).take(Mode::Shared);
    }
    let catalog = Catalog::get()?;
    if !refill.key.is_in(&catalog) || catalog.is_member() != refill.is_for_hub {
        return Ok(BumpResult::Stale);
    }
    if refill.is_for_hub {
        let reply = hub::bump(&catalog, refill.key.address(), refill.fingerprint, refill.bump)?;
        if matches!(reply, BumpResult::Stale) {
            hub::fetch_definition(&catalog, name, false)?;
        }
        return Ok(reply);
    }
    let is_same = |latest: Definition| {
        latest.origin == Origin::Local && latest.generator.spec.fingerprint() == refill.fingerprint
    };
    if !refill.is_own_definition && !generators::read(&catalog, name)?.is_some_and(is_same) {
        return Ok(BumpResult::Stale);
    }
    segments::bump(&catalog, refill.key.address(), refill.bump)
}
