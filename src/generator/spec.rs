//! A generator's options, as the catalog stores them.

use crate::hash::Digest;
use crate::number::Value;
use crate::time::calendar::Reset;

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
}

impl Spec {
    /// Differs between any two versions of a definition, and agrees across servers.
    pub fn fingerprint(&self) -> i64 {
        let texts = [&self.format, &self.time_zone].into_iter().chain(&self.usage_role);
        let numbers = [
            self.reset as i64,
            self.fiscal_start_month,
            self.start.0,
            self.overflow as i64,
            self.max_length.unwrap_or(0),
            self.step,
            self.cache,
            self.scoped.into(),
            self.gapless.into(),
            self.scramble_key.unwrap_or(0),
        ];
        let digest = texts.fold(Digest(self.nonce as u64), |digest, text| digest.text(text));
        numbers.into_iter().fold(digest, Digest::number).0 as i64
    }
}
