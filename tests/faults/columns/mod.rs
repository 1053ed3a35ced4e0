//! Attached columns under concurrent use, and in copies of their database.

mod books;
mod copies;
mod history;
mod mixes;
mod oracle;
mod rewinding;
mod statements;
mod steps;
