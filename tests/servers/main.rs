//! The servers tests.
