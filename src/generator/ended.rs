//! The entries of [`Spec::history`]. A stored format.

use super::spec::Spec;
use crate::error::{Error, Result};
use crate::format::overlap::Ids;
use crate::format::template::Template;

/// Each entry is one of these words, a colon, and a format. That of the last has a `reset` instead.
pub const WIDENING: &str = "widening";
pub const FIXED: &str = "fixed";
pub const SCRAMBLED: &str = "scrambled";
pub const RESET: &str = "reset";

/// A format of a series that has ended.
#[derive(Debug)]
pub struct Ended {
    pub format: String,
    pub template: Template,
    pub widens: bool,
    pub is_scrambled: bool,
}

impl Ended {
    pub fn ids(&self) -> Ids<'_> {
        Ids { template: &self.template, widens: self.widens }
    }
}

pub fn ended_series(spec: &Spec) -> Result<Vec<Ended>> {
    let ended = |entry: &String| match entry.split_once(':') {
        Some((RESET, _)) => None,
        Some((kind @ (WIDENING | FIXED | SCRAMBLED), format)) => {
            Some(Template::compile(format, &spec.name).map(|template| Ended {
                format: format.into(),
                template,
                widens: kind == WIDENING,
                is_scrambled: kind == SCRAMBLED,
            }))
        }
        _ => Some(Err(Error::option("history", entry, "Restore the row from a dump."))),
    };
    spec.history.iter().filter_map(ended).collect()
}
