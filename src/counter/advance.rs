//! Moving a counter past a value, in the caller's transaction.

use std::ops::RangeInclusive;

use super::shared::key::CounterKey;
use super::{adjust, inspect};
use crate::catalog::journal::Entry;
use crate::catalog::{Catalog, reservations, scopes, segments};
use crate::error::{Error, Result};
use crate::gapless;
use crate::generator::Generator;
use crate::number::{Position, Value};

/// Locks a counter's row, and returns the value that a draw would give next, unless there is none.
pub fn first_unissued(
    catalog: &Catalog,
    generator: &Generator,
    key: &CounterKey,
) -> Result<Option<Value>> {
    gapless::write(catalog, key.address())?;
    under(catalog, generator, key, || {
        segments::advance(catalog, key.address(), generator.before_start())
    })?;
    let reserved = segments::max_id(catalog, key.address())?.ok_or(Error::NoCatalog)?;
    let row_hash = segments::row_hash(catalog, key.address())?;
    let buffered = inspect::state(key)?.next(row_hash).filter(|_| !generator.spec.gapless);
    Ok(buffered.or((reserved < Position::MAX).then(|| reserved + 1)).map(Position::value))
}

/// Has an entry record that a gapless counter jumps over these numbers, so that it can be rewound.
/// If it is past them already, no rewind of an earlier jump may free them.
pub fn note_jump(
    catalog: &Catalog,
    generator: &Generator,
    key: &CounterKey,
    numbers: RangeInclusive<Value>,
    entry: &mut Entry,
) -> Result<()> {
    if generator.spec.gapless && !numbers.is_empty() {
        // Numbers that a transaction drew before it was rolled back must never be freed.
        let drawn = reservations::floor(catalog, generator, key.address())?;
        let stood = *numbers.start() - 1;
        entry.jump(drawn.map_or(stood, |drawn| drawn.value().max(stood)), *numbers.end());
    } else if generator.spec.gapless && *numbers.end() < *numbers.start() - 1 {
        entry.passed(*numbers.end());
    }
    Ok(())
}

/// Returns whether the row has moved. [`first_unissued`] has locked it, so no bump from before
/// can be published after the skip.
pub fn move_past(catalog: &Catalog, key: &CounterKey, past: Value) -> Result<bool> {
    let has_moved = segments::advance(catalog, key.address(), past.position())?;
    if !has_moved {
        let [found, left] = segments::raise_version(catalog, key.address())?;
        adjust::follow_row(key, found, left)?;
    }
    adjust::skip_through(key, past.position())?;
    Ok(has_moved)
}

/// Runs `lock_row`, unless the scope has been altered since `generator` was read.
pub fn under<T>(
    catalog: &Catalog,
    generator: &Generator,
    key: &CounterKey,
    lock_row: impl FnMut() -> Result<T>,
) -> Result<T> {
    let changed =
        || Error::ScopeChanged { name: key.name.to_string(), scope: key.scope.to_string() };
    Ok(scopes::while_as_in(catalog, generator, &key.scope, lock_row)?.ok_or_else(changed)?)
}
