//! A generator's definition, and the rules that say which definitions can never repeat an ID.
//!
//! This is pure Rust. [`Options`] are what a caller passes, a [`Spec`] is what the catalog stores,
//! and a [`Generator`] is a spec that has passed the rules.

mod alter;
#[cfg(test)]
mod alter_tests;
mod carry;
mod compiled;
pub mod cycle;
mod history;
mod options;
mod reservation;
mod rules;
mod scope;
mod series;
mod settings;
mod spec;
pub mod step;
mod stored;
#[cfg(test)]
mod tests;
mod typed;

pub use alter::{Change, Circumstances};
pub use carry::Counts;
pub use compiled::{
    Generator, MAX_NAME_BYTES, MAX_SCOPE_BYTES, clean_name, looks_like_prefix, looks_like_uuid,
};
pub use options::Servers;
pub use reservation::{Look, Reservation};
pub use series::Series;
pub use settings::{SCOPE_OPTIONS, Settings};
pub use spec::{Options, PUBLIC, Spec};
pub use stored::{Cell, Overflow, keyword};
pub use typed::{Meaning, Spelling};
