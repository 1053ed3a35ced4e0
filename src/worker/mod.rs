//! Background workers, which commit what a backend needs whatever becomes of its own transaction.
//!
//! Each database has at most one worker, and only while it has jobs. The *keeper* is the one worker
//! that stays, and it serves a database when no other can be had. Most jobs are *refills*, which get
//! a counter its next segment. If no worker can do a job, the backend does it in its own transaction,
//! which is called the *fallback*.

pub mod attempts;
pub mod batch;
pub mod process;
pub mod submit;
