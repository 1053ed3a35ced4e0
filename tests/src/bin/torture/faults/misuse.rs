//! Settings and requests that segid must refuse or withstand. Each fault checks the answer itself.

use segid_tests::Cluster;
use segid_tests::hub::Hub;

use super::Target;
use crate::history::Event;
use crate::kinds;
use crate::sites::ORDINARY_ROLE;

const HOUR_IN_MILLISECONDS: i64 = 3_600_000;
/// How far ahead an owner may move snowflakes: 26 hours, the drift, and the horizon's margins.
const OWNERS_REACH: i64 = 26 * HOUR_IN_MILLISECONDS + 10_000;

impl Target<'_> {
    /// In replica mode the hub's trigger does not fire. Its silence must not pass for consent.
    pub fn silence_hub(&mut self) -> bool {
        let taken: i64 = self.connect().one("SELECT min(node) FROM segid.members");
        let newcomer = Cluster::builder().setting("segid.node_id", taken).start().create_database();
        Hub::open(&self.site.database()).link(&newcomer);
        self.world.ledger.history.during(self.site.name, Event::Refusal("55000"), || {
            self.alter_mapped_role("SET session_replication_role = replica");
            let error = newcomer.connect().error("SELECT segid.join_hub('hub')");
            assert_eq!(error.code, "55000", "{error}");
            self.pause(600);
            self.alter_mapped_role("RESET session_replication_role");
        });
        true
    }

    pub fn give_away_foreign_server(&mut self) -> bool {
        let mut session = self.connect();
        // A new scope has no segment, so the draw needs the hub.
        let draw = format!("SELECT next_business_id('tenant', {})", self.rng.i64(1000..));
        self.world.ledger.history.during(self.site.name, Event::Refusal("42501"), || {
            session.run(&format!("ALTER SERVER hub OWNER TO {ORDINARY_ROLE}"));
            self.pause(600);
            let error = session.error(&draw);
            assert_eq!(error.code, "42501", "{error}");
            session.run("ALTER SERVER hub OWNER TO postgres");
        });
        true
    }

    /// The worker must not take its own copy of the horizon for a publisher's. If it does, the
    /// clients find their snowflakes running away from the clock.
    pub fn default_to_replica_mode(&mut self) -> bool {
        let (mut session, database) = (self.connect(), self.site.database());
        let alter = format!("ALTER DATABASE {}", database.name());
        session.run(&format!("{alter} SET session_replication_role = replica"));
        for _ in 0..25 {
            self.connect().run("SELECT snowflake_id()");
            self.pause(120);
        }
        session.run(&format!("{alter} RESET session_replication_role"));
        true
    }

    /// The owner of another database moves its horizon as far as allowed, then on in small steps.
    pub fn push_horizon_as_owner(&mut self) -> bool {
        // The bound counts from the latest time that the clock has shown.
        self.set_clock_forward();
        let (cluster, mut session) = (self.site.cluster(), self.connect());
        session.run(&format!("CREATE DATABASE owned OWNER {ORDINARY_ROLE}"));
        cluster.database("owned").connect().run("CREATE EXTENSION segid");
        let mut horizon = self.site.clock() + 26 * HOUR_IN_MILLISECONDS;
        for _ in 0..60 {
            let mut owner = cluster.database("owned").connect_as(ORDINARY_ROLE);
            owner.run(&format!("SELECT setval('segid.snowflake_horizon', {horizon})"));
            if let Err(error) = owner.try_run("SELECT snowflake_id()") {
                assert_eq!(error.code, "55000", "{error}");
                break;
            }
            horizon = owner.one("SELECT last_value + 900 FROM segid.snowflake_horizon");
        }
        let id: i64 = session.one("SELECT snowflake_id()");
        let ahead = kinds::named("twitter").instant(id as u128).unwrap() - self.site.clock();
        assert!(ahead <= OWNERS_REACH, "an owner moved snowflakes {ahead} ms ahead");
        session.run("DROP DATABASE owned WITH (FORCE)");
        self.move_clock_forward(OWNERS_REACH as f64 / 1000.0)
    }

    /// The members' role claims a free node by hand, and tries to leave it years ahead.
    pub fn leave_with_far_horizon(&mut self) -> bool {
        let mut session = self.site.database().connect_as(Hub::ROLE);
        let protocol: i64 = self.connect().one("SELECT segid.protocol()");
        let mut ask = |action: &str, horizon: i64| {
            session.try_run(&format!(
                "INSERT INTO segid.hub_requests (request) VALUES (jsonb_build_object(
                     'action', '{action}', 'node', 99, 'token', md5(''), 'horizon', {horizon},
                     'protocol', {protocol}))"
            ))
        };
        let now = self.site.clock();
        ask("join", 0).unwrap();
        let error = ask("leave", now + 20_000 * HOUR_IN_MILLISECONDS).expect_err("a refusal");
        assert_eq!(error.code, "55000", "{error}");
        for (action, horizon) in [("leave", now), ("join", 0), ("leave", 0)] {
            ask(action, horizon).unwrap();
        }
        let kept: i64 = self.connect().one("SELECT horizon FROM segid.members WHERE node = 99");
        assert_eq!(kept, now, "the horizon of the node");
        true
    }

    /// A run that is longer than the rest of the counter must not use the counter up.
    pub fn restart_after_refused_reserve(&mut self) -> bool {
        let (mut session, name) = (self.connect(), format!("short{}", self.rng.u64(..)));
        let draw = format!("SELECT segid.next_id('{name}')");
        session.run(&format!(
            "SELECT segid.create_generator(
                 '{name}', '{{seq:6}}', start => 100000, overflow => 'error')"
        ));
        let before: i64 = session.one(&draw);
        let error = session.error(&format!("SELECT segid.reserve('{name}', 1000000)"));
        assert_eq!(error.code, "2200H", "{error}");
        self.restart();
        let after: i64 = self.connect().one(&draw);
        assert!(after > before, "{name} issued {after} after {before}");
        true
    }

    /// Changes the defaults of the members' connections to the hub, and ends those that are open.
    pub(super) fn alter_mapped_role(&self, change: &str) {
        let (mut session, role) = (self.connect(), Hub::ROLE);
        session.run(&format!("ALTER ROLE {role} {change}"));
        session.run(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'"
        ));
    }
}
