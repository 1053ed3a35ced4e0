//! Jobs and workers: what a backend needs committed, whatever becomes of its own transaction.
//!
//! - A *worker* is a background process. Each database has at most one, and only while it has jobs.
//! - The *keeper* is the one worker that stays. It serves a database when no other can be had.
//! - A *job* is one piece of work for a worker, and its *outcome* says how it ended. A *batch* is
//!   the jobs that share a transaction.
//! - A *refill* gets a counter its next segment, by a *bump* of the counter's row in the catalog.
//!   On a member, it does so by a *request* to the hub.
//! - The *fallback* is a backend doing a job in its own transaction, because no worker can.

pub mod attempts;
pub mod batch;
pub mod process;
pub mod submit;
