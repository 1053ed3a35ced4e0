//! A synchronous standby takes a server's place.

use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use segid_tests::hub::{self, Hub};
use segid_tests::{Cluster, Signal, signal};

use super::Target;
use crate::client::{Client, Plan};
use crate::history::Event;
use crate::kinds;
use crate::sites::{self, DATABASES, Role};

/// Long enough for draws to pass the last horizon that the standby received.
const STANDBY_LAG: Duration = Duration::from_millis(2500);

/// Seconds by which a clock leaps: well past the lead of a promoted standby, but short of
/// `wal_sender_timeout`.
const LEAP: f64 = 20.0;

impl Target<'_> {
    /// A clean shutdown sends a standby everything, so nothing may be lost.
    pub fn switch_over(&mut self) -> bool {
        self.hand_over(Cluster::stop)
    }

    pub fn fail_over(&mut self) -> bool {
        self.hand_over(Cluster::crash)
    }

    /// An open transaction borrows time that the standby never hears of.
    pub fn fail_over_with_borrowed_time(&mut self) -> bool {
        let standby = self.start_standby();
        let draws = |statements| Plan { statements, ..Plan::committing(kinds::named("narrow")) };
        let mut client = self.client();
        // The counter needs a segment first, since no refill can commit during the pause.
        client.run_during_fault(&draws(1));
        self.pause_wal_sender();
        thread::scope(|scope| {
            scope.spawn(|| client.run_during_fault(&draws(u32::MAX)));
            sleep(STANDBY_LAG);
            self.during(Event::WentDown, || self.site.cluster().crash());
        });
        let _former_primary = self.promote(standby);
        self.client().run_during_fault(&draws(10));
        true
    }

    /// One database draws during a brief leap of the clock, and the other draws first afterwards.
    pub fn fail_over_with_one_database_ahead(&mut self) -> bool {
        let (standby, mut client) = (self.start_standby(), self.client());
        let draw = Plan::committing(kinds::named("twitter"));
        client.run_during_fault(&draw);
        self.move_clock_forward(LEAP);
        client.run_during_fault(&draw);
        self.move_clock_back(LEAP);
        // This commit takes the horizons of the leap to the standby.
        client.run_during_fault(&draw);
        self.during(Event::WentDown, || self.site.cluster().crash());
        let _former_primary = self.promote(standby);
        Client::new(self.world, self.site, DATABASES[1], self.rng.fork()).run_during_fault(&draw);
        true
    }

    /// The hub commits segments that its standby lacks. No member may use them.
    pub fn fail_over_after_cancelled_waits(&mut self) -> bool {
        let (standby, mut session) = (self.start_standby(), self.connect());
        let cancel = format!(
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity
             WHERE usename = '{}' AND wait_event = 'SyncRep'",
            Hub::ROLE
        );
        self.pause_wal_sender();
        let (paused, mut has_cancelled) = (Instant::now(), false);
        while paused.elapsed() < STANDBY_LAG {
            has_cancelled |= session.column(&cancel).contains(&true);
            self.pause(20);
        }
        self.during(Event::WentDown, || self.site.cluster().crash());
        self.promote(standby);
        has_cancelled
    }

    /// The members' connections are told not to wait for the standby. They must wait all the same.
    pub fn fail_over_with_local_commits(&mut self) -> bool {
        self.alter_mapped_role("SET synchronous_commit = local");
        let standby = self.start_standby();
        self.pause_wal_sender();
        self.pause(1500);
        self.during(Event::WentDown, || self.site.cluster().crash());
        self.promote(standby);
        self.alter_mapped_role("RESET synchronous_commit");
        true
    }

    fn hand_over(&mut self, end: fn(&Cluster)) -> bool {
        let standby = self.start_standby();
        self.pause(400);
        self.during(Event::WentDown, || end(&self.site.cluster()));
        self.promote(standby);
        true
    }

    fn start_standby(&self) -> Cluster {
        hub::synchronous_standby(self.site.standby_builder(), &self.site.cluster())
    }

    /// It stays paused until the server is killed.
    fn pause_wal_sender(&self) {
        let query = "SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'";
        assert!(signal(self.connect().one(query), Signal::SIGSTOP));
    }

    /// Returns the former primary. Dropping it removes its files, which takes a while.
    fn promote(&self, standby: Cluster) -> Cluster {
        if let Some(offset) = &self.site.fake_clock {
            standby.clock().set_offset(offset.lock().unwrap().now);
        }
        let clock = self.site.clock();
        standby.promote();
        // Only a fake clock can be far behind the snowflakes. The manual then asks for one draw in
        // each database before clients connect.
        if self.site.fake_clock.is_some() && self.world.ledger.allows_limits {
            let query = "SELECT setting::bigint FROM pg_settings WHERE name = 'segid.max_drift'";
            let mut session = standby.connect();
            session.run("LOAD 'segid'");
            let max_drift = session.one(query);
            self.during(Event::PromotedWithoutDraws { clock, max_drift }, || ());
        } else if self.site.fake_clock.is_some() {
            for database in self.site.databases() {
                standby.database(database).connect().run("SELECT snowflake_id()");
            }
        }
        let former_primary = self.site.replace(standby.clone());
        if self.site.role == Role::Hub {
            for member in sites::members(&self.world.sites) {
                hub::repoint(&member.database(), &standby);
                member.flush();
            }
        }
        former_primary
    }
}
