//! segid: business IDs and snowflakes for PostgreSQL column defaults.
//!
//! `docs/architecture.md` has the map. Each group of modules below uses only the groups before it,
//! and `layers.rs` tests that.

// The rules: pure Rust, with time as an argument.
mod error;
mod format;
mod generator;
mod hash;
mod interrupt;
mod number;
mod time;

// PostgreSQL, behind safe wrappers.
#[allow(unsafe_code)]
mod pg;

// The tables.
mod catalog;

// The features. `layers.rs` has their order.
mod clock;
mod columns;
mod counter;
mod draw;
mod gapless;
mod hub;
mod manage;
mod worker;

// The SQL functions.
mod api;

/// The one release whose catalog, shared memory and hubs this library works with.
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[cfg(test)]
mod layers;

// Their declarations in `sql/`, for cargo-pgrx. `build.rs` writes this file.
#[cfg(not(feature = "no-embedded-sql"))]
include!(concat!(env!("OUT_DIR"), "/install_script.rs"));
