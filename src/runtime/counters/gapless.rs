//! The one thing that a gapless counter needs of shared memory.

use std::rc::Rc;

use crate::catalog::Catalog;
use crate::catalog::gapless::{self, Counter};
use crate::catalog::segments::Address;
use crate::error::Result;
use crate::generator::Generator;
use crate::runtime::shared;

/// [`gapless::hold`], unless the server has run a library with another label, whose locks may differ.
pub fn hold_gapless(
    catalog: &Catalog,
    generation: u64,
    generator: &Generator,
    at: Address,
) -> Result<Option<Rc<Counter>>> {
    shared::get()?;
    gapless::hold(catalog, generation, generator, at)
}
