//! The options that one scope can set for itself.

use super::spec::{Spec, keyword};
use crate::error::{Error, Result};
use crate::number::Value;
use crate::time::calendar::Reset;

/// The options that a scope has set. It takes each that is `None` from its generator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    pub format: Option<String>,
    pub reset: Option<Reset>,
    pub time_zone: Option<String>,
    pub start: Option<Value>,
    /// 0 is no limit, whatever the generator has.
    pub max_value: Option<Value>,
    pub fiscal_start_month: Option<i64>,
}

impl Overrides {
    /// These overrides with the `given` ones, and without those that `inherit` names.
    pub fn changed_by(&self, given: &Self, inherit: &[String]) -> Result<Self> {
        const NAMES: [&str; 6] =
            ["format", "reset", "time_zone", "start", "max_value", "fiscal_start_month"];
        let inherit = inherit.iter().map(|word| keyword("inherit", word, &NAMES, |name| name));
        let inherit = inherit.collect::<Result<Vec<_>>>()?;
        fn pick<T: Clone>(
            inherit: &[&str],
            name: &str,
            given: &Option<T>,
            own: &Option<T>,
        ) -> Result<Option<T>> {
            match (inherit.contains(&name), given) {
                (true, Some(_)) => {
                    Err(Error::option("inherit", name, "Either set an option or inherit it."))
                }
                (true, None) => Ok(None),
                (false, _) => Ok(given.clone().or_else(|| own.clone())),
            }
        }
        Ok(Self {
            format: pick(&inherit, NAMES[0], &given.format, &self.format)?,
            reset: pick(&inherit, NAMES[1], &given.reset, &self.reset)?,
            time_zone: pick(&inherit, NAMES[2], &given.time_zone, &self.time_zone)?,
            start: pick(&inherit, NAMES[3], &given.start, &self.start)?,
            max_value: pick(&inherit, NAMES[4], &given.max_value, &self.max_value)?,
            fiscal_start_month: pick(
                &inherit,
                NAMES[5],
                &given.fiscal_start_month,
                &self.fiscal_start_month,
            )?,
        })
    }
}

/// A row of `segid.scopes`. A scope that has one also has a past of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub own: Overrides,
    pub former_formats: Vec<String>,
    pub history: Vec<String>,
}

impl Settings {
    /// These overrides, with the past that `spec` has.
    pub fn new(own: Overrides, spec: &Spec) -> Self {
        Self { own, former_formats: spec.former_formats.clone(), history: spec.history.clone() }
    }
}
