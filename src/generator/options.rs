//! Applying the options that a caller gives, and the defaults that depend on other options.

use super::compiled::Generator;
use super::rules;
use super::spec::{Options, Spec};
use super::stored::Overflow;
use crate::error::Result;
use crate::format::template::{Field, Template};
use crate::hash::Digest;

/// Which servers issue a generator's IDs. That decides its default format.
#[derive(Clone, Copy)]
pub enum Servers {
    /// One that has no node ID.
    One,
    /// A hub and its members.
    Hub,
    /// One that has a node ID, and so may have others beside it.
    Shard,
}

impl Options {
    pub fn create(self, name: &str, nonce: i64, zone: &str, servers: Servers) -> Result<Generator> {
        let format = String::from(match servers {
            Servers::One => "{name}{YYYYMMDDHH24MISS}{seq:6}",
            Servers::Hub => "{name}{YYYYMMDDHH24MISS}{node:2}{seq:4}",
            Servers::Shard => "{name}{YYYYMMDDHH24MISS}{node:4}{seq:6}",
        });
        let mut spec = Spec { format, time_zone: zone.into(), ..Spec::new(name, nonce) };
        let template = self.apply(&mut spec)?;
        spec.overflow = self.overflow.unwrap_or_else(|| default_overflow(&spec, &template));
        if self.step.is_none() && rules::cycles_by_stamp(&spec, &template) {
            spec.step = 10_000;
        }
        Generator::compile(spec)
    }

    /// Writes the given options over `spec`, and returns its compiled format.
    pub(super) fn apply(&self, spec: &mut Spec) -> Result<Template> {
        self.write_over(spec);
        if let Some(format) = &self.format {
            spec.format = format.trim().into();
        }
        // An empty name stands for no role.
        spec.usage_role.take_if(|role| role.is_empty());
        spec.manage_role.take_if(|role| role.is_empty());
        let template = Template::compile(&spec.format, &spec.name)?;
        spec.scoped |= self.scoped.is_none() && template.has(&Field::Scope);
        Ok(template)
    }
}

impl Generator {
    /// The generator that a prefix gets on first use.
    ///
    /// Its nonce is not random: if the fallback created it and a rollback took it away, the next
    /// use must meet the same counter in shared memory, which knows the last timestamp.
    pub fn for_prefix(name: &str, zone: &str, servers: Servers) -> Result<Self> {
        let nonce = Digest(servers as u64).text(zone).0 as i64;
        Options::default().create(name, nonce, zone, servers)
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
