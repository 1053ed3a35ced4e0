//! The SQL functions: their arguments, their privileges and their results.
//!
//! `sql/` declares each of them, with the same names and types. `pg/function/` says which types a
//! `#[sql_function]` may take and return.

pub mod arguments;
pub mod draw;
pub mod internal;
pub mod snowflake;
pub mod uuid;
