//! Cursors outlive their call sites, so that a `cache` lasts from one statement to the next.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use super::cursor::Cursor;
use super::definitions;
use crate::catalog::generators::Definition;
use crate::error::Result;
use crate::pg::{Local, invalidation};
use crate::time::calendar::Date;

const CAPACITY: usize = 4096;
const RECENT_CAPACITY: usize = 8;

/// A name, a scope and a date.
type Arguments = (String, String, Option<Date>);

static OPEN: Local<RefCell<BTreeMap<Arguments, Rc<Cursor>>>> = Local(RefCell::new(BTreeMap::new()));
/// The last few cursors that were opened with a name alone.
static RECENT: Local<RefCell<VecDeque<Rc<Cursor>>>> = Local(RefCell::new(VecDeque::new()));

impl Cursor {
    pub fn open(name: &str, scope: Option<&str>, on_date: Option<Date>) -> Result<Rc<Self>> {
        Self::open_by(definitions::for_drawing, name, scope, on_date)
    }

    /// As [`Self::open`], but no prefix is created.
    pub fn for_column(name: &str, scope: Option<&str>, on_date: Option<Date>) -> Result<Rc<Self>> {
        Self::open_by(definitions::for_column, name, scope, on_date)
    }

    fn open_by(
        find: fn(&str) -> Result<Arc<Definition>>,
        name: &str,
        scope: Option<&str>,
        on_date: Option<Date>,
    ) -> Result<Rc<Self>> {
        invalidation::accept();
        let arguments = (name.to_owned(), scope.unwrap_or_default().trim().to_owned(), on_date);
        let kept = OPEN.0.borrow().get(&arguments).cloned();
        let cursor = match kept {
            Some(cursor) if cursor.is_current() => cursor,
            earlier => {
                let cursor = Rc::new(Self::new(|| find(name), scope, on_date)?);
                earlier.into_iter().for_each(|earlier| cursor.succeed(&earlier));
                let mut open = OPEN.0.borrow_mut();
                if open.len() >= CAPACITY {
                    open.clear();
                }
                open.insert(arguments, cursor.clone());
                cursor
            }
        };
        if scope.is_none() && on_date.is_none() {
            let mut recent = RECENT.0.borrow_mut();
            recent.retain(|other| other.generator().name() != name);
            recent.truncate(RECENT_CAPACITY - 1);
            recent.push_front(cursor.clone());
        }
        Ok(cursor)
    }

    /// The cursor that draws with the same arguments, if it is open and draws under the same terms.
    pub(super) fn kept(&self) -> Option<Rc<Self>> {
        let arguments = (self.generator().name().to_owned(), self.scope.clone(), self.on_date);
        let fingerprint = |cursor: &Self| cursor.generator().spec.fingerprint();
        OPEN.0
            .borrow()
            .get(&arguments)
            .filter(|kept| fingerprint(kept) == fingerprint(self))
            .cloned()
    }

    /// The cursor that was lately opened with this name alone, if any. It may not be current.
    pub fn recent(name: &[u8]) -> Option<Rc<Self>> {
        invalidation::accept();
        RECENT
            .0
            .borrow()
            .iter()
            .find(|cursor| cursor.generator().name().as_bytes() == name)
            .cloned()
    }
}
