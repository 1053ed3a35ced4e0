//! Changing generators, scopes and counters.

pub mod alteration;
pub mod copies;
pub mod counters;
pub mod generators;
pub mod options;
pub mod rewind;
pub mod scopes;
