//! Keeping the IDs that a transaction draws after an alteration from coming back if it rolls back.
//!
//! An alteration can give counters other keys in shared memory, and keep their format. Its
//! transaction then draws by the fallback, and only the counter of the new key knows how far it got.
//! After a rollback the former key is in use again. So the counter of that key is told too.

use std::cell::RefCell;
use std::sync::Arc;

use super::Cursor;
use crate::catalog::Catalog;
use crate::catalog::generators::Definition;
use crate::error::Result;
use crate::pg::datum::Day;
use crate::pg::{Local, clock, transaction};
use crate::runtime::counters;
use crate::runtime::shared::key::CounterKey;
use crate::segment::counter::Owner;
use crate::time::MINUTE;

/// A definition that a rollback of `owner` would bring back.
struct Former {
    owner: Owner,
    definition: Arc<Definition>,
    /// `None` for all scopes.
    scope: Option<String>,
}

/// In the order of the alterations. Those that have been committed or rolled back come last.
static FORMER: Local<RefCell<Vec<Former>>> = Local(RefCell::new(vec![]));

/// Notes that this transaction has replaced `definition` by one whose counters may have other keys.
pub fn note(definition: Arc<Definition>, scope: Option<&str>) {
    forget_ended();
    let (owner, scope) = (transaction::owner(), scope.map(String::from));
    FORMER.0.borrow_mut().push(Former { owner, definition, scope });
}

impl Cursor {
    /// Call this after each draw that needed the lock, as all of the fallback's do.
    pub(super) fn tell_former_keys(&self, catalog: &Catalog) -> Result<()> {
        forget_ended();
        let applies = |former: &&Former| {
            former.definition.generator.name() == self.generator().name()
                && former.scope.as_ref().is_none_or(|scope| *scope == self.scope)
        };
        let all: Vec<_> = FORMER
            .0
            .borrow()
            .iter()
            .filter(applies)
            .map(|former| (former.owner, former.definition.clone()))
            .collect();
        for (owner, definition) in all {
            let (generator, key) = (&definition.generator, self.key(catalog));
            // The clock may have moved on since the draw.
            let now = clock::now();
            for instant in [self.state.borrow().dated.from.clamp(now - MINUTE, now), now] {
                let date = self.on_date.map_or_else(|| self.definition.today(instant), Ok)?;
                let scope = if generator.spec.scoped { &*self.scope } else { "" };
                let former =
                    CounterKey::new(catalog, generator, scope, Day::of(generator.period(date)));
                if let Some(position) = counters::state(&key)?.unsettled.filter(|_| former != key) {
                    counters::remember_until_commit(&former, position, owner)?;
                }
            }
        }
        Ok(())
    }
}

fn forget_ended() {
    let mut all = FORMER.0.borrow_mut();
    while all.pop_if(|former| !transaction::is_mine(former.owner)).is_some() {}
}
