//! A refill: the bump that gives one counter its next segment, and the definition that it is for.

use super::key::CounterKey;
use crate::catalog::generators::{Definition, Origin};
use crate::catalog::segments::Bump;
use crate::shareable::Shareable;

/// All that a bump needs, so that a generator need not be committed to be drawn from.
#[derive(Clone, Copy, Shareable)]
pub struct Refill {
    pub key: CounterKey,
    pub bump: Bump,
    /// Of the definition that the request was made under.
    pub fingerprint: i64,
    /// The requester has written that definition. Nobody else can see it, or change it.
    pub is_own_definition: bool,
    pub is_for_hub: bool,
}

impl Refill {
    /// Asks for `count` positions beyond `granted`.
    pub fn new(definition: &Definition, key: &CounterKey, granted: i64, count: i64) -> Self {
        let generator = &definition.generator;
        Self {
            key: *key,
            bump: Bump {
                after: granted.max(generator.spec.start - 1),
                count,
                limit: generator.limit(),
                latest_start: i64::MAX,
            },
            fingerprint: generator.spec.fingerprint(),
            is_own_definition: definition.was_mine,
            is_for_hub: definition.origin == Origin::Hub,
        }
    }

    /// Asks for nothing unless the segment can begin by this position.
    pub fn starting_by(self, latest_start: Option<i64>) -> Self {
        let latest_start = latest_start.unwrap_or(i64::MAX);
        Self { bump: Bump { latest_start, ..self.bump }, ..self }
    }
}
