//! Lets a long loop in the pure Rust be cancelled, although it knows nothing of PostgreSQL.

use std::sync::OnceLock;

/// Set when PostgreSQL loads the library.
pub static CHECK: OnceLock<fn()> = OnceLock::new();

/// Unwinds with an error if the statement was cancelled, or if memory is running out.
pub fn check() {
    CHECK.get().inspect(|check| check());
}
