//! The one thing that a gapless counter needs of shared memory.

use std::rc::Rc;

use crate::catalog::Catalog;
use crate::counter::shared;
use crate::error::Result;
use crate::gapless::{Counter, Turn};
use crate::generator::Generator;

/// [`Counter::hold`], unless the server has run another version of the library, whose locks may differ.
pub fn hold_gapless(
    counter: &Rc<Counter>,
    catalog: &Catalog,
    generation: u64,
    generator: &Generator,
) -> Result<Option<Turn>> {
    shared::get()?;
    counter.hold(catalog, generation, generator)
}
