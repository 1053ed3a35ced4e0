//! A request for a segment, and its fulfilment by the worker, by the fallback, or on a hub.

use super::key::Key;
use crate::catalog::Catalog;
use crate::catalog::generators::{self, Definition, Origin};
use crate::catalog::hub::{self, Reply};
use crate::catalog::segments::{self, Order};
use crate::error::Result;
use crate::pg::lock::Mode;
use crate::shareable::Shareable;

/// All that a bump needs, so that a generator need not be committed to be drawn from.
#[derive(Clone, Copy, Shareable)]
pub struct Request {
    pub key: Key,
    order: Order,
    /// Of the definition that the request was made under.
    fingerprint: i64,
    /// The requester has written that definition. Nobody else can see it, or change it.
    is_vouched_for: bool,
    pub is_for_hub: bool,
}

impl Request {
    /// Asks for `count` positions beyond `granted`.
    pub fn new(definition: &Definition, key: &Key, granted: i64, count: i64) -> Self {
        let generator = &definition.generator;
        Self {
            key: *key,
            order: Order {
                floor: granted.max(generator.spec.start - 1),
                count,
                limit: generator.limit(),
                latest_start: i64::MAX,
            },
            fingerprint: generator.spec.fingerprint(),
            is_vouched_for: definition.was_mine,
            is_for_hub: definition.origin == Origin::Hub,
        }
    }

    /// Asks for nothing unless the segment can begin by this position.
    pub fn starting_by(self, latest_start: Option<i64>) -> Self {
        let latest_start = latest_start.unwrap_or(i64::MAX);
        Self { order: Order { latest_start, ..self.order }, ..self }
    }

    /// Makes the bump in the current transaction, unless the definition has changed.
    ///
    /// The locks come before the checks, and keep out a drop, an alteration, a join and a leave
    /// until the bump has committed. Those then raise the epoch, if it is not yet published.
    pub fn fulfil(&self) -> Result<Reply> {
        let (catalog, name) = (Catalog::get()?, &*self.key.name);
        if self.is_for_hub {
            catalog.generators.lock()?;
        } else {
            catalog.segments.lock()?;
            catalog.generator_lock(name).take(Mode::Shared);
        }
        let catalog = Catalog::get()?;
        if !self.key.is_in(&catalog) || catalog.is_member() != self.is_for_hub {
            return Ok(Reply::Stale);
        }
        if self.is_for_hub {
            let reply = hub::bump(&catalog, self.key.address(), self.fingerprint, self.order)?;
            if matches!(reply, Reply::Stale) {
                hub::fetch_definition(&catalog, name, false)?;
            }
            return Ok(reply);
        }
        let is_same = |latest: Definition| {
            latest.origin == Origin::Local
                && latest.generator.spec.fingerprint() == self.fingerprint
        };
        if !self.is_vouched_for && !generators::read(&catalog, name)?.is_some_and(is_same) {
            return Ok(Reply::Stale);
        }
        segments::bump(&catalog, self.key.address(), self.order).map(Reply::Bumped)
    }
}
