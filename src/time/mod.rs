//! Dates and time zones.

pub mod calendar;
pub mod zone;
