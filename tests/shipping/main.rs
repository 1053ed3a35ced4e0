//! What a release consists of, and the clients that it must work with.

mod clients;
mod containers;
mod harness;
mod installcheck;
mod interface;
mod manual;
mod packages;
mod pg_upgrade;
mod pgbouncer;
mod pinned;
mod preload;
mod recipes;
mod releases;
mod restart;
mod stdnum;
mod upgrade;
