//! Performing a refill. The worker, the fallback and a hub all do it here.
//!
//! The locks are taken before the checks. They keep out a drop, an alteration, a join and a leave
//! until the bump has committed. Each of those then raises the counter's revision, so a segment
//! that has not yet reached the counter is thrown away.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::generators::{Definition, Origin};
use crate::catalog::segments::{self, BumpResult};
use crate::catalog::{Catalog, hub, scopes};
use crate::error::{Report, Result};
use crate::pg::lock::Mode;
use crate::runtime::shared::refill::Refill;

/// Makes the bump in the current transaction, unless the definition has changed.
pub fn perform(refill: &Refill) -> Result<BumpResult> {
    let (catalog, name) = (Catalog::get()?, &*refill.key.name);
    catalog.segments.lock()?;
    catalog.generator_lock(name).take(Mode::Shared);
    let catalog = Catalog::get()?;
    if !refill.key.is_in(&catalog) || catalog.is_member() || refill.is_for_hub {
        return Ok(BumpResult::Stale);
    }
    let is_same = |latest: Arc<Definition>| {
        latest.origin == Origin::Local && latest.generator.spec.fingerprint() == refill.fingerprint
    };
    let at = refill.key.address();
    scopes::while_unchanged(&catalog, name, at.scope, |_| {
        let is_current = refill.is_own_definition
            || scopes::read_definition(&catalog, name, at.scope)?.is_some_and(is_same);
        if is_current { segments::bump(&catalog, at, refill.bump) } else { Ok(BumpResult::Stale) }
    })
}

/// Has the hub make the bumps, and fetches the definitions that it calls stale.
pub fn request(refills: &[&Refill]) -> Result<Vec<Result<BumpResult, Report>>> {
    Catalog::get()?.generators.lock()?;
    let catalog = Catalog::get()?;
    // The hub may agree with a definition that this member's catalog no longer has. The segment
    // would then be drawn under another.
    let is_current = |refill: &&Refill| {
        let own = scopes::read_definition(&catalog, &refill.key.name, &refill.key.scope);
        refill.key.is_in(&catalog)
            && own.is_ok_and(|own| {
                own.is_some_and(|own| own.generator.spec.fingerprint() == refill.fingerprint)
            })
    };
    if !catalog.is_member() || !refills.iter().all(is_current) {
        return Ok(refills.iter().map(|_| Ok(BumpResult::Stale)).collect());
    }
    let bumps =
        refills.iter().map(|refill| (refill.key.address(), refill.fingerprint, refill.bump));
    let replies = hub::bump(&catalog, &bumps.collect::<Vec<_>>())?;
    let stale =
        refills.iter().zip(&replies).filter(|(_, reply)| matches!(reply, Ok(BumpResult::Stale)));
    for (name, scope) in
        stale.map(|(refill, _)| (&*refill.key.name, &*refill.key.scope)).collect::<BTreeSet<_>>()
    {
        hub::fetch_scope(&catalog, name, scope)?;
    }
    Ok(replies)
}
