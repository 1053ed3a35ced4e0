//! The SQL functions: their arguments, their privileges and their results.
//!
//! `sql/` declares each of them, with the same names and types. `pg/function/` has the types that
//! they take and return.

mod arguments;
mod clock;
mod columns;
mod draw;
mod inspect;
mod internal;
mod manage;
