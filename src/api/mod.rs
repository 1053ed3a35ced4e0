//! The SQL functions: their arguments, their privileges and their results.
//!
//! `sql/` declares each of them, with the same names and types. `pg/function/` says which types a
//! `#[sql_function]` may take and return.

mod arguments;
mod clock;
mod columns;
mod draw;
mod inspect;
mod internal;
mod manage;
