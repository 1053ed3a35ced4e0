//! segid's promises under faults, on real servers. `docs/guarantees.md` maps each promise to its
//! tests.

mod backup;
mod clock;
mod columns;
mod crashes;
mod deadlocks;
mod eviction;
mod failover;
mod fallback;
mod independence;
mod ledger;
mod locks;
mod management;
mod observability;
mod owner;
mod prepared;
mod privileges;
mod refills;
mod replication;
mod reset_clock;
mod restarts;
mod settings;
mod support;
mod tenants;
mod waits;
mod workers;
