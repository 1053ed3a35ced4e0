//! The arguments of `create_generator` and `alter_generator`, and their defaults.

use super::compiled::Generator;
use super::rules;
use super::spec::{Overflow, Spec};
use crate::error::Result;
use crate::format::template::{Field, Template};
use crate::hash::Digest;
use crate::number::Value;
use crate::time::Duration;
use crate::time::calendar::Reset;

const DEFAULT_FORMAT: &str = "{name}{YYYYMMDDHH24MISS}{seq:6}";
const SHARED_DEFAULT_FORMAT: &str = "{name}{YYYYMMDDHH24MISS}{node:2}{seq:4}";

/// `None` takes the default on creation, and leaves the value as it is on alteration.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub format: Option<String>,
    pub reset: Option<Reset>,
    pub fiscal_start_month: Option<i64>,
    pub time_zone: Option<String>,
    pub start: Option<Value>,
    pub overflow: Option<Overflow>,
    pub max_length: Option<i64>,
    pub step: Option<i64>,
    pub cache: Option<i64>,
    pub scoped: Option<bool>,
    pub gapless: Option<bool>,
    /// `Some(None)` turns scrambling off.
    pub scramble_key: Option<Option<i64>>,
    /// Empty for no role.
    pub usage_role: Option<String>,
    pub max_value: Option<Value>,
    pub day_starts: Option<Duration>,
    pub fiscal_start_day: Option<i64>,
    pub allow_repeats: Option<bool>,
    /// Empty for no role.
    pub manage_role: Option<String>,
}

impl Options {
    /// `shared` says that several servers use the catalog.
    pub fn create(self, name: &str, nonce: i64, zone: &str, shared: bool) -> Result<Generator> {
        let mut spec = Spec {
            name: name.into(),
            nonce,
            format: if shared { SHARED_DEFAULT_FORMAT } else { DEFAULT_FORMAT }.into(),
            former_formats: vec![],
            reset: Reset::Never,
            fiscal_start_month: 1,
            time_zone: zone.into(),
            start: Value(1),
            overflow: Overflow::Widen,
            max_length: None,
            step: 32,
            cache: 1,
            scoped: false,
            gapless: false,
            scramble_key: None,
            usage_role: None,
            max_value: None,
            day_starts: Duration::ZERO,
            fiscal_start_day: 1,
            allow_repeats: false,
            manage_role: None,
            history: vec![],
        };
        let template = self.apply(&mut spec)?;
        spec.overflow = self.overflow.unwrap_or_else(|| default_overflow(&spec, &template));
        if self.step.is_none() && rules::cycles_by_stamp(&spec, &template) {
            spec.step = 10_000;
        }
        Generator::compile(spec)
    }

    /// Writes the given options over `spec`, and returns its compiled format.
    pub(super) fn apply(&self, spec: &mut Spec) -> Result<Template> {
        let Self {
            format,
            reset,
            fiscal_start_month,
            time_zone,
            start,
            overflow,
            max_length,
            step,
            cache,
            scoped,
            gapless,
            scramble_key,
            usage_role,
            max_value,
            day_starts,
            fiscal_start_day,
            allow_repeats,
            manage_role,
        } = self;
        if let Some(format) = format {
            spec.format = format.trim().into();
        }
        if let Some(zone) = time_zone {
            spec.time_zone = zone.clone();
        }
        if let Some(role) = usage_role {
            spec.usage_role = Some(role.clone()).filter(|role| !role.is_empty());
        }
        if let Some(role) = manage_role {
            spec.manage_role = Some(role.clone()).filter(|role| !role.is_empty());
        }
        let template = Template::compile(&spec.format, &spec.name)?;
        spec.reset = reset.unwrap_or(spec.reset);
        spec.fiscal_start_month = fiscal_start_month.unwrap_or(spec.fiscal_start_month);
        spec.start = start.unwrap_or(spec.start);
        spec.overflow = overflow.unwrap_or(spec.overflow);
        spec.max_length = max_length.or(spec.max_length);
        spec.step = step.unwrap_or(spec.step);
        spec.cache = cache.unwrap_or(spec.cache);
        spec.scoped = scoped.unwrap_or(spec.scoped || template.has(&Field::Scope));
        spec.gapless = gapless.unwrap_or(spec.gapless);
        spec.scramble_key = scramble_key.unwrap_or(spec.scramble_key);
        spec.max_value = max_value.or(spec.max_value);
        spec.day_starts = day_starts.unwrap_or(spec.day_starts);
        spec.fiscal_start_day = fiscal_start_day.unwrap_or(spec.fiscal_start_day);
        spec.allow_repeats = allow_repeats.unwrap_or(spec.allow_repeats);
        Ok(template)
    }
}

impl Generator {
    /// The generator that a prefix gets on first use.
    ///
    /// Its nonce is not random: if the fallback created it and a rollback took it away, the next
    /// use must meet the same counter in shared memory, which knows the last timestamp.
    pub fn for_prefix(name: &str, zone: &str, shared: bool) -> Result<Self> {
        let nonce = Digest(shared.into()).text(zone).0 as i64;
        Options::default().create(name, nonce, zone, shared)
    }
}

pub(super) fn default_overflow(spec: &Spec, template: &Template) -> Overflow {
    let has_check = template.fields.iter().any(|field| matches!(field, Field::Check(_)));
    if rules::can_cycle_by_stamp(spec, template) {
        Overflow::Cycle
    } else if has_check || template.picture.is_some() || spec.scramble_key.is_some() {
        Overflow::Error
    } else {
        Overflow::Widen
    }
}
