//! A refill: the bump that gives one counter its next segment, and the definition that it is for.

use super::key::CounterKey;
use crate::catalog::generators::{Definition, Origin};
use crate::catalog::segments::{Bump, RowHash};
use crate::number::Position;

/// A refill carries all that its bump needs. So the worker can serve a generator that is not yet
/// committed, and that it cannot see.
#[derive(Clone, Copy)]
pub struct Refill {
    pub key: CounterKey,
    pub bump: Bump,
    /// The hash of the definition that the caller drew under.
    pub definition_hash: i64,
    /// Whether the caller's transaction wrote that definition. If so, nobody else can see it or
    /// change it, and its hash is not checked.
    pub is_own_definition: bool,
    pub is_for_hub: bool,
}

impl Refill {
    /// Asks for `count` positions beyond `granted`.
    pub fn new(definition: &Definition, key: &CounterKey, granted: Position, count: i64) -> Self {
        let generator = &definition.generator;
        Self {
            key: *key,
            bump: Bump {
                after: granted.max(generator.before_start()),
                count,
                limit: generator.limit().position(),
                latest_start: Position::MAX,
                confirms: None,
            },
            definition_hash: generator.hash,
            is_own_definition: definition.was_mine,
            is_for_hub: definition.origin == Origin::Hub,
        }
    }

    /// Asks only to confirm saved positions, if the row still has their hash.
    pub fn confirming(self, confirms: Option<RowHash>) -> Self {
        Self { bump: Bump { confirms, ..self.bump }, ..self }
    }

    /// Asks for nothing unless the segment can begin by this position.
    pub fn starting_by(self, latest_start: Option<Position>) -> Self {
        let latest_start = latest_start.unwrap_or(Position::MAX);
        Self { bump: Bump { latest_start, ..self.bump }, ..self }
    }
}
