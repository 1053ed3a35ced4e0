//! What can be done to a server while its clients draw.

mod busy;
mod catalog;
mod failover;
mod misuse;
mod server;

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use segid_tests::Session;

use crate::World;
use crate::client::Client;
use crate::history::Event;
use crate::sites::{DATABASES, Role, Site};

pub struct Fault {
    pub name: &'static str,
    /// Whether it brings about a documented limit, and so is dealt only on request.
    pub provokes_limit: bool,
    suits: fn(&Site) -> bool,
    /// Returns whether it found something to hit.
    strike: fn(&mut Target) -> bool,
}

pub const FAULTS: &[Fault] = {
    const fn fault(
        name: &'static str,
        suits: fn(&Site) -> bool,
        strike: fn(&mut Target) -> bool,
    ) -> Fault {
        Fault { name, provokes_limit: false, suits, strike }
    }
    const BACKENDS: &str = "backend_type = 'client backend' AND pid <> pg_backend_pid()";
    const WORKERS: &str = "backend_type = 'segid refill worker'";
    let any = |_: &Site| true;
    let is_hub = |site: &Site| site.role == Role::Hub;
    let is_alone = |site: &Site| site.role == Role::Alone;
    let owns_catalog = |site: &Site| site.role != Role::Member;
    let has_fake_clock = |site: &Site| site.fake_clock.is_some();
    let is_member = |site: &Site| site.role == Role::Member;
    let is_alone_on_time = |site: &Site| site.role == Role::Alone && site.fake_clock.is_none();
    let is_alone_and_skewed = |site: &Site| site.role == Role::Alone && site.fake_clock.is_some();
    &[
        fault("SIGKILL of a backend", any, |t| t.kill_one(BACKENDS)),
        fault("SIGKILL of the worker", any, |t| t.kill_one(WORKERS)),
        fault("SIGKILL of the server", any, |t| t.crash(|_| true)),
        fault("SIGKILL of the hub", is_hub, |t| t.crash(|t| t.pause(1000))),
        fault("fast restart", any, |t| t.restart()),
        fault("restart with a stale saved file", owns_catalog, |t| t.restart_with_stale_file()),
        fault("restart with no saved file", owns_catalog, |t| t.restart_without_file()),
        fault("SIGKILL of the keeper", any, |t| t.kill_keeper()),
        fault("SIGTERM of the keeper", any, |t| t.end_keeper()),
        fault("slots taken by parallel queries", any, |t| t.take_slots()),
        fault("frozen hub", is_hub, |t| t.freeze()),
        fault("heavy eviction", owns_catalog, |t| t.evict_everything()),
        fault("clock set back", has_fake_clock, |t| t.set_clock_back()),
        fault("clock set forward", has_fake_clock, |t| t.set_clock_forward()),
        fault("crash with the clock set back", has_fake_clock, |t| {
            t.crash(|t| t.set_clock_back_after_crash())
        })
        .provoking_limit(),
        fault("restart with the clock set back", has_fake_clock, |t| {
            t.set_clock_back() && t.restart()
        }),
        fault("cancel", any, |t| t.interrupt("pg_cancel_backend", BACKENDS)),
        fault("SIGTERM of backends", any, |t| t.interrupt("pg_terminate_backend", BACKENDS)),
        fault("SIGTERM of the worker", any, |t| t.interrupt("pg_terminate_backend", WORKERS)),
        fault("no worker slots", is_alone, |t| t.starve()),
        fault("switchover", any, |t| t.switch_over()),
        fault("failover", any, |t| t.fail_over()),
        fault("failover with borrowed time", is_alone_on_time, |t| {
            t.fail_over_with_borrowed_time()
        }),
        fault("failover with one database far ahead", is_alone_and_skewed, |t| {
            t.fail_over_with_one_database_ahead()
        }),
        fault("hub failover after cancelled waits", is_hub, |t| {
            t.fail_over_after_cancelled_waits()
        }),
        fault("hub failover with local commits", is_hub, |t| t.fail_over_with_local_commits()),
        fault("catalog lock", owns_catalog, |t| t.lock_catalog()),
        fault("draws under their own lock", is_alone, |t| t.draw_under_own_lock()),
        fault("crash after draws under their own lock", is_alone, |t| {
            t.draw_under_own_lock() && t.crash(|_| true)
        }),
        fault("VACUUM FULL", any, |t| t.vacuum_full()),
        fault("advance", owns_catalog, |t| t.advance()),
        fault("alter", owns_catalog, |t| t.alter()),
        fault("outside writer", owns_catalog, |t| t.bump_from_outside()),
        fault("hub in replica mode", is_hub, |t| t.silence_hub()),
        fault("foreign server given away", is_member, |t| t.give_away_foreign_server()),
        fault("database in replica mode", is_alone_on_time, |t| t.default_to_replica_mode()),
        fault("horizon pushed by an owner", is_alone_and_skewed, |t| t.push_horizon_as_owner()),
        fault("leave with a far horizon", is_hub, |t| t.leave_with_far_horizon()),
        fault("restart after a refused reserve", owns_catalog, |t| {
            t.restart_after_refused_reserve()
        }),
    ]
};

impl Fault {
    const fn provoking_limit(self) -> Self {
        Self { provokes_limit: true, ..self }
    }

    /// Strikes a server that it suits, and returns once that server is whole again. Returns
    /// whether it found something to hit.
    pub fn inject(&self, world: &World, mut rng: Rng) -> bool {
        let suited: Vec<_> = world.sites.iter().filter(|site| (self.suits)(site)).collect();
        let mut target = Target { world, site: rng.choice(suited).unwrap(), rng };
        let (site, event) = (target.site.name, Event::Fault(self.name));
        let has_hit = world.ledger.history.during(site, event, || (self.strike)(&mut target));
        world.totals.faults.add(self.name, has_hit.into());
        target.pause(400);
        has_hit
    }
}

struct Target<'a> {
    world: &'a World,
    site: &'a Site,
    rng: Rng,
}

impl<'a> Target<'a> {
    fn client(&mut self) -> Client<'a> {
        Client::new(self.world, self.site, DATABASES[0], self.rng.fork())
    }

    fn connect(&self) -> Session {
        self.site.database().connect_with("-c synchronous_commit=on")
    }

    fn during<T>(&self, event: Event, work: impl FnOnce() -> T) -> T {
        self.world.ledger.history.during(self.site.name, event, work)
    }

    /// Leaves the clients to it for up to `most` milliseconds.
    fn pause(&mut self, most: u64) -> bool {
        sleep(Duration::from_millis(self.rng.u64(most / 4..=most)));
        true
    }
}
