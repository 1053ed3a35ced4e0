//! Jobs and the worker.

pub mod attempts;
pub mod refill;
pub mod submit;
mod worker;
