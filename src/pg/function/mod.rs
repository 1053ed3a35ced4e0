//! SQL functions, written as Rust functions with typed, named arguments.
//!
//! ```text
//! #[sql_function]
//! fn drop_generator(name: String, if_exists: Option<bool>) -> Result<bool>
//! ```
//!
//! This exports the C function `segid_drop_generator`, which a file in `sql/` declares. Before the
//! first call, the names and types of that declaration are compared with those of the Rust
//! function (`signature.rs`). A mismatch is an error.
//!
//! | A parameter of type | Is |
//! |---|---|
//! | `T`, for a type that `datum.rs` can read | An argument. NULL is an error |
//! | `Option<T>` | An argument that may be NULL, or that an older catalog does not pass |
//! | `Option<`[`Scope`]`>` | An argument that is overloaded as `text`, `bigint` and `uuid` |
//! | [`Lazy`]`<…>` | One of those, read only on demand |
//! | [`CallSite`]`<T>` | No argument: what this place in a query remembers from row to row |
//! | `Option<Trigger>` | No argument: the trigger that made the call (`trigger.rs`) |
//! | [`Rows`]`<R>` | No argument: where a set-returning function puts its rows |
//! | [`ResultMemory`] | No argument: where a function builds a [`Text`] without a copy |
//!
//! The function returns a `Result` of a type that `datum.rs` can write, of [`Out`] with a struct
//! that derives [`Record`], of a `TriggerResult`, or of `()` if it takes [`Rows`].
//!
//! # Why not `#[pg_extern]`
//!
//! `#[pg_extern]` is sound because cargo-pgrx writes the SQL declaration from the Rust types. Here
//! the declaration comes from `sql/`, which `make` installs without cargo-pgrx, or from the catalog
//! of an older release, which the library serves until `ALTER EXTENSION segid UPDATE` has run. So
//! every function needs a check of its declaration, and pgrx 0.18 has none. It reads each argument
//! as its Rust type, whatever was declared, and panics if fewer arguments are passed.
//!
//! Most functions also need some of the following, which `#[pg_extern]` lacks as well.
//!
//! - The symbol that a released script names. pgrx always exports `<name>_wrapper`.
//! - Text in a database that is not UTF-8. pgrx panics on an argument that it cannot take for
//!   UTF-8, and converts neither results nor error messages.
//! - All the fields of an error in a user's code, such as the name of a violated constraint. pgrx
//!   raises it again with only its code, message, detail, hint and place in the source.

mod arguments;
mod call;
mod call_site;
mod entry;
mod results;
mod signature;

pub use segid_macros::{Record, sql_function};

pub use self::arguments::{Lazy, Scope};
pub use self::call_site::CallSite;
pub use self::results::{Out, Record, ResultMemory, Rows, Text};

/// What the code that `#[sql_function]` writes refers to, and what a new kind of parameter or
/// result implements.
pub mod expansion {
    pub use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

    pub use super::arguments::Parameter;
    pub use super::call::Call;
    pub use super::entry::enter;
    pub use super::results::Returned;
    pub use super::signature::{Role, Shape, Signature};
}
