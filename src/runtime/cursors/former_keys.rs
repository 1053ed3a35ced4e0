//! Keeping the IDs that a transaction draws after an alteration from coming back if it rolls back.
//!
//! An alteration can give counters other keys in shared memory, and keep their format. Its
//! transaction then draws by the fallback, and only the counter of the new key knows how far it got.
//! After a rollback the former key is in use again. So the counter of that key is told too.

use std::cell::RefCell;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::catalog::generators::Definition;
use crate::error::Result;
use crate::pg::datum::Day;
use crate::pg::{Local, transaction};
use crate::runtime::counters;
use crate::runtime::shared::key::CounterKey;
use crate::segment::counter::Owner;
use crate::time::calendar::Date;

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

/// Call this after a refill of the counter `key`, for a draw on `date`.
pub(super) fn tell(
    catalog: &Catalog,
    key: &CounterKey,
    date: impl Fn() -> Result<Date>,
) -> Result<()> {
    forget_ended();
    let applies = |former: &&Former| {
        *former.definition.generator.name() == *key.name
            && former.scope.as_deref().is_none_or(|scope| *scope == *key.scope)
    };
    let all: Vec<_> =
        FORMER.0.borrow().iter().filter(applies).map(|former| former.definition.clone()).collect();
    for Definition { generator, .. } in all.iter().map(|definition| &**definition) {
        let scope = if generator.spec.scoped { &*key.scope } else { "" };
        let former = CounterKey::new(catalog, generator, scope, Day::of(generator.period(date()?)));
        if let Some(position) = counters::state(key)?.unsettled.filter(|_| former != *key) {
            counters::remember(&former, position)?;
        }
    }
    Ok(())
}

fn forget_ended() {
    let mut all = FORMER.0.borrow_mut();
    while all.pop_if(|former| !transaction::is_mine(former.owner)).is_some() {}
}
