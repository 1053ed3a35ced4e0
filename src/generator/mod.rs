//! A generator's definition, and the rules that say which definitions can never repeat an ID.
//!
//! Pure Rust.

mod alter;
mod compiled;
mod options;
mod rules;
mod spec;
#[cfg(test)]
mod tests;

pub use alter::Change;
pub use compiled::{Generator, MAX_NAME_BYTES, MAX_SCOPE_BYTES, clean_name, looks_like_prefix};
pub use options::{Options, keyword};
pub use spec::{Overflow, Spec};
