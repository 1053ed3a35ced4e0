//! Open generators outlive their call sites, so that a `cache` lasts from one statement to the next.

use std::rc::Rc;

use super::open_generator::OpenGenerator;
use super::usable;
use crate::catalog::generators::Definition;
use crate::error::Result;
use crate::pg::cache::Cache;
use crate::pg::invalidation;
use crate::time::calendar::Date;

/// By name, scope and date.
static OPEN: Cache<(String, String, Option<Date>), Rc<OpenGenerator>> =
    Cache::new(invalidation::catalog_version, 4096);

impl OpenGenerator {
    pub fn open(name: &str, scope: Option<&str>, on_date: Option<Date>) -> Result<Rc<Self>> {
        Self::open_by(usable::for_drawing, name, scope, on_date)
    }

    /// As [`Self::open`], but no prefix is created.
    pub fn for_column(name: &str, scope: Option<&str>, on_date: Option<Date>) -> Result<Rc<Self>> {
        Self::open_by(usable::for_column, name, scope, on_date)
    }

    fn open_by(
        find: fn(&str) -> Result<Rc<Definition>>,
        name: &str,
        scope: Option<&str>,
        on_date: Option<Date>,
    ) -> Result<Rc<Self>> {
        invalidation::accept();
        let arguments = (name.to_owned(), scope.unwrap_or_default().trim().to_owned(), on_date);
        OPEN.get(arguments, |arguments| {
            let open = Self::new(|| find(name), scope, on_date)?;
            OPEN.last(arguments).into_iter().for_each(|earlier| open.succeed(&earlier));
            Ok(Rc::new(open))
        })
    }

    /// The open generator that draws with the same arguments, if it is open and draws under the
    /// same terms.
    pub(super) fn kept(&self) -> Option<Rc<Self>> {
        let arguments = (self.generator().name().to_owned(), self.scope.clone(), self.on_date);
        OPEN.last(&arguments).filter(|kept| kept.generator().hash == self.generator().hash)
    }
}
