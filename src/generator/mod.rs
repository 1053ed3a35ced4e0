//! A generator's definition, and the rules that say which definitions can never repeat an ID.
//!
//! This is pure Rust. [`Options`] are what a caller passes, a [`Spec`] is what the catalog stores,
//! and a [`Generator`] is a spec that has passed the rules.
//!
//! Whatever must handle every option takes [`Spec`] apart without `..`. So a new option does not
//! compile until each of those places has decided what it means.

mod alter;
#[cfg(test)]
mod alter_tests;
mod carry;
mod compiled;
mod ended;
mod history;
mod options;
mod reservation;
mod rules;
mod scope;
mod settings;
mod spec;
pub mod step;
#[cfg(test)]
mod tests;
mod typed;

pub use alter::{Change, Circumstances};
pub use carry::Counts;
pub use compiled::{
    Generator, MAX_NAME_BYTES, MAX_SCOPE_BYTES, clean_name, looks_like_prefix, looks_like_uuid,
};
pub use options::Options;
pub use reservation::{Look, Reservation};
pub use settings::{Overrides, Settings};
pub use spec::{Overflow, Spec, keyword};
