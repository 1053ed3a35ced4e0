//! What a release consists of, and the clients it must work with.

mod harness;
