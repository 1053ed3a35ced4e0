//! Servers for the tests, and the draws that most of them make.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use segid_tests::hub::Hub;
use segid_tests::{Cluster, Database, Session, assert_no_duplicates, concurrently, wait_until};

/// Nodes 0 to 3, shared by the tests that harm no server. Hubs are on node 0.
static SERVERS: LazyLock<Vec<Cluster>> = LazyLock::new(|| {
    let servers = concurrently(0..4, |node| {
        let builder = Cluster::builder().setting("max_worker_processes", 64);
        builder.setting("segid.node_id", node).start()
    });
    servers[0].connect().run(&format!("CREATE ROLE {} LOGIN", Hub::ROLE));
    servers
});

/// A fresh database on the shared server that has this node ID.
pub fn database_on(node: usize) -> Database {
    SERVERS[node].create_database()
}

/// A fresh hub on a shared server, with the generators of [`define`].
pub fn hub() -> Hub {
    define(Hub::open(&database_on(0)))
}

/// A hub with the generators of [`define`], on a server that the test may harm.
pub fn own_hub() -> Hub {
    define(Hub::start(Cluster::builder()))
}

/// A fresh database on a shared server that is linked to `hub`, and has not joined.
pub fn applicant(hub: &Hub, node: usize) -> Database {
    let database = database_on(node);
    hub.link(&database);
    database
}

/// A fresh member on a shared server.
pub fn member(hub: &Hub, node: usize) -> Database {
    let database = database_on(node);
    hub.admit(&database);
    database
}

pub const JOIN: &str = "SELECT segid.join_hub('hub')";
pub const LEAVE: &str = "SELECT segid.leave_hub()";
pub const NEXT: &str = "SELECT segid.next_id('plain')";
pub const CREATE_PLAIN: &str = "SELECT segid.create_generator('plain', '{seq}', step => 10000)";

fn define(hub: Hub) -> Hub {
    let mut session = hub.database().connect();
    session.run(CREATE_PLAIN);
    session.run(
        "SELECT segid.create_generator('daily', 'D{YYYYMMDD}-{seq:7}', reset => 'day');
         SELECT segid.create_generator('scrambled', 'S{seq:7}', scramble => true);
         SELECT segid.create_generator('cycling', 'C{YYYYMMDDHH24MISS}{node:2}{seq:3}');
         SELECT segid.create_generator('tenant', 'T{scope}-{seq}')",
    );
    hub
}

/// The next `count` values of the generator `plain`.
pub fn plain(session: &mut Session, count: u32) -> Vec<i64> {
    session.column(&format!("{NEXT} FROM generate_series(1, {count})"))
}

/// How far the hub has granted the generator `plain`.
pub fn granted(hub: &Hub) -> i64 {
    hub.database().connect().one("SELECT max_id FROM segid.segments WHERE name = 'plain'")
}

/// One ID of each kind of generator in each row, all as text.
fn every_kind(rows: u32) -> String {
    format!(
        "SELECT unnest(ARRAY[
             next_business_id('plain'), next_business_id('daily'), next_business_id('scrambled'),
             next_business_id('cycling'), next_business_id('tenant', g % 3),
             next_business_id('BL'), 'twitter' || snowflake_id(), 'js' || snowflake_id('js')])
         FROM generate_series(1, {rows}) g"
    )
}

/// IDs that clients saw, which must all differ.
#[derive(Default)]
pub struct Seen(Vec<String>);

impl Seen {
    /// Draws every kind from two connections to each database at once. One of the two rolls back.
    pub fn draw(&mut self, databases: &[Database], rows: u32) {
        let sessions = databases.iter().flat_map(|db| ["COMMIT", "ROLLBACK"].map(|end| (db, end)));
        let drawn = concurrently(sessions, |(database, end)| {
            let mut session = database.connect();
            session.run("BEGIN");
            let ids = session.column::<String>(&every_kind(rows));
            session.run(end);
            ids
        });
        self.0.extend(drawn.concat());
        assert_no_duplicates(&self.0);
    }

    /// Runs `fault` while a client of each database draws, and lets each succeed again after it.
    pub fn draw_through(&mut self, databases: &[Database], fault: impl FnOnce()) {
        let (started, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
        let client = |database: &Database| {
            let (mut ids, mut successes_after) = (Vec::new(), 0);
            wait_until("the client draws again", || {
                let was_over = is_over.load(SeqCst);
                let drawn = database.try_connect().and_then(|mut s| s.try_column(&every_kind(50)));
                if let Ok(drawn) = drawn {
                    started.fetch_add(ids.is_empty().into(), SeqCst);
                    successes_after += u32::from(was_over);
                    ids.extend::<Vec<String>>(drawn);
                }
                successes_after == 3
            });
            ids
        };
        std::thread::scope(|scope| {
            let clients = scope.spawn(|| concurrently(databases, client));
            wait_until("every client draws", || started.load(SeqCst) == databases.len());
            fault();
            is_over.store(true, SeqCst);
            self.0.extend(clients.join().unwrap().concat());
        });
        assert_no_duplicates(&self.0);
    }
}
