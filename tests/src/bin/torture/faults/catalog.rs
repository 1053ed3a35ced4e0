//! Locks on the catalog, and changes to it, under running statements.

use std::time::Instant;

use super::Target;
use crate::client::Plan;
use crate::history::Origin;
use crate::kinds;

const LOCKS: [&str; 4] = [
    "BEGIN; LOCK segid.segments",
    "BEGIN; LOCK segid.segments IN SHARE ROW EXCLUSIVE MODE",
    "BEGIN; LOCK segid.generators",
    "BEGIN; SELECT FROM segid.segments
     WHERE name NOT IN ('gapless', 'attached', 'at_commit') FOR UPDATE",
];

impl Target<'_> {
    pub fn lock_catalog(&mut self) -> bool {
        let mut session = self.connect();
        session.run(self.rng.choice(LOCKS).unwrap());
        let is_prepared = self.rng.bool();
        if is_prepared {
            session.run("PREPARE TRANSACTION 'lock'");
        }
        self.pause(800);
        session.run(if is_prepared { "COMMIT PREPARED 'lock'" } else { "COMMIT" });
        true
    }

    pub fn draw_under_own_lock(&mut self) -> bool {
        let mut client = self.client();
        for name in ["prefix", "narrow", "plain", "stepwise", "daily", "tenant", "scrambled"] {
            let plan = Plan::random(kinds::named(name), &mut self.rng);
            let plan = Plan { begin: self.rng.choice(&LOCKS[..2]).unwrap(), locks: true, ..plan };
            client.run_during_fault(&plan);
        }
        true
    }

    pub fn vacuum_full(&mut self) -> bool {
        self.connect().run("VACUUM FULL segid.segments, segid.generators, segid.reservations");
        true
    }

    /// Goes to just past the next value, which may lie in the buffers, or far beyond them.
    pub fn advance(&mut self) -> bool {
        let mut session = self.connect();
        let name = self.rng.choice(["plain", "stepwise"]).unwrap();
        let distance = self.rng.choice([10, 10_000, 10_000_000]).unwrap();
        let past = session.one::<i64>(&format!("SELECT segid.next_id('{name}')")) + distance;
        session.run(&format!("SELECT segid.advance('{name}', {past})"));
        let origin = Origin::committed(self.site.name, kinds::named(name), Instant::now());
        self.world.ledger.expect_past(&self.series(name), origin, past as u128);
        true
    }

    /// One change leaves the buffers as they are, and one discards them.
    pub fn alter(&mut self) -> bool {
        let (step, width) = (self.rng.choice([1, 32, 5000]).unwrap(), self.rng.u32(9..15));
        let ending = self.rng.choice(["COMMIT", "COMMIT", "ROLLBACK"]).unwrap();
        let mut session = self.connect();
        session.run(&format!(
            "BEGIN;
             SELECT segid.alter_generator('daily', step => {step});
             SELECT segid.alter_generator('padded', 'P-{{seq:{width}}}')"
        ));
        self.pause(200);
        session.run(ending);
        true
    }

    /// Wins a segment by the version bump, as another program would. segid must never issue it.
    pub fn bump_from_outside(&mut self) -> bool {
        let (mut session, began) = (self.connect(), Instant::now());
        let won = session.column::<i64>(
            "UPDATE segid.segments SET max_id = max_id + 1000, version = version + 1
             WHERE name = 'stepwise'
               AND version = (SELECT version FROM segid.segments WHERE name = 'stepwise')
             RETURNING max_id",
        );
        let ids = won.iter().flat_map(|&max_id| max_id as u128 - 999..=max_id as u128).collect();
        let origin = Origin::committed(self.site.name, kinds::named("stepwise"), began);
        let verdict = self.world.ledger.check_unique(&self.series("stepwise"), origin, &ids);
        verdict.unwrap_or_else(|what| panic!("{what}"));
        !won.is_empty()
    }

    fn series(&self, name: &str) -> String {
        self.site.series(self.site.database().name(), kinds::named(name), "")
    }
}
