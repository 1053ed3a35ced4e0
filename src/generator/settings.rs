//! The options that one scope can set for itself.

use super::spec::{Options, Spec};
use super::stored::keyword;
use crate::error::{Error, Result};

/// Each is a column of `segid.scopes`, and an argument of `alter_scope`. A `max_value` of 0 is no
/// limit, whatever the generator has.
pub const SCOPE_OPTIONS: [&str; 6] =
    ["format", "reset", "time_zone", "start", "max_value", "fiscal_start_month"];

impl Options {
    /// A scope's options with the `given` ones, and without those that `inherit` names.
    pub fn changed_by(&self, given: &Self, inherit: &[String]) -> Result<Self> {
        let inherit = inherit.iter().map(|word| keyword("inherit", word, &SCOPE_OPTIONS, |n| n));
        let inherit = inherit.collect::<Result<Vec<_>>>()?;
        if let Some(option) = inherit.iter().find(|option| !given.cell(option).is_null()) {
            return Err(Error::option("inherit", option, "Either set an option or inherit it."));
        }
        Self::read(|option, null| match given.cell(option) {
            _ if inherit.contains(&option) => null,
            cell if cell.is_null() => self.cell(option),
            cell => cell,
        })
    }
}

/// A row of `segid.scopes`. A scope that has one also has a past of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// It takes all other options from its generator.
    pub own: Options,
    pub former_formats: Vec<String>,
    pub history: Vec<String>,
}

impl Settings {
    /// These options, with the past that `spec` has.
    pub fn new(own: Options, spec: &Spec) -> Self {
        Self { own, former_formats: spec.former_formats.clone(), history: spec.history.clone() }
    }
}
