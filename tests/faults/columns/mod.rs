//! Attached columns under concurrent use, and in copies of their database.

mod history;
mod mixes;
mod statements;
