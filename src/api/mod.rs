//! The SQL functions: their arguments, their privileges and their results.
//!
//! `sql/` declares each of them, with the same names and types. `pg/function/` says which types a
//! `#[sql_function]` may take and return.

mod alteration;
mod arguments;
mod columns;
mod copies;
mod counters;
mod draw;
mod generators;
mod internal;
mod options;
mod parse;
mod scopes;
mod snowflake;
mod status;
mod uuid;
