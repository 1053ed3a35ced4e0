//! Several servers: a hub and its members as real clusters, and servers that need no hub.

mod columns;
mod drawing;
mod fleet;
mod formats;
mod frozen;
mod joining;
mod leaving;
mod link;
mod management;
mod network;
mod no_hub;
mod outages;
mod protocol;
mod replication;
mod rights;
mod tenants;
mod waiting;
