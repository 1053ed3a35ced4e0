//! A generator's options, as the catalog stores them.

use crate::error::{Error, Result};
use crate::hash::Digest;
use crate::number::Value;
use crate::time::Duration;
use crate::time::calendar::{Calendar, Reset};

/// Finds the choice that `given` names, whatever its letter case and outer spaces.
pub fn keyword<T: Copy>(
    option: &'static str,
    given: &str,
    choices: &[T],
    name: fn(T) -> &'static str,
) -> Result<T> {
    let word = given.trim().replace([' ', '-'], "_");
    choices.iter().copied().find(|&c| name(c).eq_ignore_ascii_case(&word)).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&c| format!("'{}'", name(c))).collect();
        Error::option(option, given, format!("Use one of {}.", names.join(", ")))
    })
}

/// What happens when a counter outgrows its padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Cycle,
    Widen,
    Error,
}

impl Overflow {
    pub const ALL: [Self; 3] = [Self::Cycle, Self::Widen, Self::Error];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cycle => "cycle",
            Self::Widen => "widen",
            Self::Error => "error",
        }
    }
}

/// A row of `segid.generators`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub name: String,
    /// Tells this generator from an earlier one of the same name.
    pub nonce: i64,
    pub format: String,
    /// Formats that IDs in users' tables may still have.
    pub former_formats: Vec<String>,
    pub reset: Reset,
    pub fiscal_start_month: i64,
    pub time_zone: String,
    pub start: Value,
    pub overflow: Overflow,
    pub max_length: Option<i64>,
    pub step: i64,
    pub cache: i64,
    pub scoped: bool,
    pub gapless: bool,
    pub scramble_key: Option<i64>,
    pub usage_role: Option<String>,
    pub max_value: Option<Value>,
    pub day_starts: Duration,
    pub fiscal_start_day: i64,
    pub allow_repeats: bool,
    pub manage_role: Option<String>,
    /// What alterations have left behind, in the words of [`super::ended`].
    pub history: Vec<String>,
}

impl Spec {
    /// The options must have passed the rules.
    pub fn calendar(&self) -> Calendar {
        let fiscal_start = (self.fiscal_start_month as u32, self.fiscal_start_day as u32);
        Calendar { fiscal_start, day_starts: self.day_starts }
    }

    /// A hash that differs between any two versions of a definition, and agrees across servers.
    pub fn fingerprint(&self) -> i64 {
        // A fingerprint is always compared under one name, and neither former formats nor
        // `manage_role` affect a draw.
        let Self {
            name: _,
            former_formats: _,
            manage_role: _,
            history,
            nonce,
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
        } = self;
        let texts = [format, time_zone].into_iter().chain(usage_role);
        let numbers = [
            *reset as i64,
            *fiscal_start_month,
            start.0,
            *overflow as i64,
            max_length.unwrap_or(0),
            *step,
            *cache,
            i64::from(*scoped),
            i64::from(*gapless),
            scramble_key.unwrap_or(0),
            max_value.map_or(0, |value| value.0),
            day_starts.micros(),
            *fiscal_start_day,
            i64::from(*allow_repeats),
            history.len() as i64,
        ];
        let digest = texts.fold(Digest(*nonce as u64), |digest, text| digest.text(text));
        numbers.into_iter().fold(digest, Digest::number).0 as i64
    }
}
