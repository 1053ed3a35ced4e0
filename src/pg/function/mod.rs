//! What a `#[pg_extern]` function needs and pgrx lacks.
//!
//! ```text
//! #[pg_extern(sql = false)]
//! fn drop_generator(name: Option<Text>, if_exists: Option<bool>) -> Reply<bool> {
//!     reply(|| …)
//! }
//! ```
//!
//! - pgrx takes all text for UTF-8. [`Text`] converts from the database's encoding.
//! - pgrx neither converts an error's text, nor keeps all its fields. [`reply`] does both.
//! - [`Call`] gives a function the trigger that called it, a set of rows that can spill to disk,
//!   and a [`CallSite`] that remembers something from row to row.
//!
//! The declarations are in `sql/`, since pgrx can write neither OUT arguments nor overloads. A test
//! compares them with the Rust functions. Triggers are `#[pg_extern]` too, since `#[pg_trigger]`
//! turns every error into XX000.

mod arguments;
mod call;
mod call_site;
mod results;

pub use self::arguments::{Names, Scope, Text, Texts, required};
pub use self::call::{AnyArguments, Call};
pub use self::call_site::CallSite;
pub use self::results::{Record, Reply, Returned, Rows, TextResult, reply};
