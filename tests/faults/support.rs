//! Ways to hold a draw at an awkward moment, and the checks that several topics share.

use std::fmt::Debug;
use std::thread::{self, JoinHandle};

use segid_tests::{Database, Error, Session, wait_until};

/// The rows of `pg_stat_activity` for this database's refill worker.
pub const WORKER: &str =
    "pg_stat_activity WHERE backend_type = 'segid refill worker' AND datname = current_database()";

/// Creates the plain generator `n`.
pub const CREATE_N: &str = "SELECT segid.create_generator('n', '{seq}')";

/// Creates `n` as a gapless generator.
pub const CREATE_GAPLESS_N: &str = "SELECT segid.create_generator('n', '{seq}', gapless => true)";

/// Draws from `n`.
pub const NEXT: &str = "SELECT segid.next_id('n')";

/// Locks the catalog rows of `n`, which exist once it has been drawn from.
pub const LOCK_ROW: &str = "SELECT FROM segid.segments WHERE name = 'n' FOR UPDATE";

/// Locks the table of counters.
pub const LOCK_TABLE: &str = "LOCK segid.segments";

/// Far more values than the first segments of `n` hold, so that drawing them needs a refill.
pub const MANY: usize = 5000;

/// A query that evaluates `expression` for `count` rows.
pub fn repeat(expression: &str, count: usize) -> String {
    format!("SELECT {expression} FROM generate_series(1, {count})")
}

/// A query that draws `count` values from `n`.
pub fn draws(count: usize) -> String {
    repeat("segid.next_id('n')", count)
}

/// Creates `n` and returns its first value, with no refill left under way.
pub fn start_counter(db: &Database) -> i64 {
    let mut session = db.connect();
    session.run(CREATE_N);
    let first = session.one(NEXT);
    wait_for_worker_to_leave(&mut session);
    first
}

/// Ends the worker once it is idle, so as not to wait while it lingers.
pub fn wait_for_worker_to_leave(session: &mut Session) {
    wait_until("the worker has left", || {
        session.run("SELECT pg_sleep(0.02), pg_stat_clear_snapshot()");
        let end_if_idle =
            "CASE wait_event_type WHEN 'Extension' THEN pg_terminate_backend(pid) END";
        session.rows(&format!("SELECT {end_if_idle} FROM {WORKER}")).is_empty()
    });
}

/// Connects with a `statement_timeout` that only a draw that is stuck will reach.
pub fn impatient(db: &Database) -> Session {
    db.connect_with("-c statement_timeout=60s")
}

/// Creates a role that can log in, with a name that no other test uses.
pub fn create_role(db: &Database, purpose: &str) -> String {
    let role = format!("{}_{purpose}", db.name());
    db.connect().run(&format!("CREATE ROLE {role} LOGIN"));
    role
}

/// Gives the database to a new role that is no superuser, and returns its name.
pub fn create_owner(db: &Database) -> String {
    let owner = create_role(db, "owner");
    db.connect().run(&format!("ALTER DATABASE {} OWNER TO {owner}", db.name()));
    owner
}

/// An empty database whose owner, no superuser, has installed the extension.
pub fn owned_database() -> (Database, String) {
    let db = Database::empty();
    let owner = create_owner(&db);
    db.connect_as(&owner).run("CREATE EXTENSION segid");
    (db, owner)
}

/// Strictly rising, which also rules out a repeat.
#[track_caller]
pub fn assert_rising<T: PartialOrd + Debug>(ids: &[T]) {
    assert!(ids.len() > 1, "there are too few IDs to compare");
    if let Some(pair) = ids.windows(2).find(|pair| pair[0] >= pair[1]) {
        panic!("{:?} was drawn after {:?}", pair[1], pair[0]);
    }
}

/// A query of `bigint`s that runs on a connection and a thread of its own.
pub struct Pending {
    pub pid: i32,
    observer: Session,
    thread: JoinHandle<(Session, Result<Vec<i64>, Error>)>,
}

impl Pending {
    pub fn start(db: &Database, sql: &str) -> Self {
        Self::start_in(db, impatient(db), sql)
    }

    pub fn start_in(db: &Database, mut session: Session, sql: &str) -> Self {
        let (pid, observer, sql) = (session.pid(), db.connect(), sql.to_owned());
        let thread = thread::spawn(move || {
            let result = session.try_column(&sql);
            (session, result)
        });
        Self { pid, observer, thread }
    }

    /// Waits until the query shows this `wait_event_type`, and returns the `wait_event`.
    #[track_caller]
    pub fn waits_on(&mut self, kind: &str) -> String {
        let sql = format!(
            "SELECT wait_event FROM pg_stat_activity WHERE pid = {} AND wait_event_type = '{kind}'",
            self.pid
        );
        let mut event = None;
        wait_until(&sql, || {
            event = self.observer.column(&sql).pop();
            event.is_some() || self.thread.is_finished()
        });
        event.unwrap_or_else(|| panic!("the query ended with no wait of type {kind}"))
    }

    pub fn finish(self) -> (Session, Result<Vec<i64>, Error>) {
        self.thread.join().unwrap()
    }

    #[track_caller]
    pub fn ids(self) -> Vec<i64> {
        self.finish().1.expect("the query succeeds")
    }
}

/// Holds the worker between its bump of a counter and the commit, until this is dropped or the
/// server goes down. The worker polls, so no `lock_timeout` of its own can free it.
pub struct Stall(Session);

impl Stall {
    pub fn begin(db: &Database) -> Self {
        let mut session = db.connect();
        session.run(
            "CREATE OR REPLACE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql AS $$
             BEGIN
                 WHILE NOT pg_try_advisory_xact_lock_shared(1) LOOP
                     PERFORM pg_sleep(0.01);
                 END LOOP;
                 RETURN NULL;
             END $$;
             CREATE OR REPLACE TRIGGER stall AFTER INSERT OR UPDATE ON segid.segments
                 FOR EACH ROW EXECUTE FUNCTION public.stall();
             SELECT pg_advisory_lock(1)",
        );
        Self(session)
    }

    /// Waits until a worker is held, and returns its process ID.
    #[track_caller]
    pub fn worker(&mut self) -> i32 {
        let sql = format!("SELECT pid FROM {WORKER} AND wait_event = 'PgSleep'");
        let mut pid = None;
        wait_until(&sql, || {
            pid = self.0.column(&sql).pop();
            pid.is_some()
        });
        pid.unwrap()
    }
}

/// A statement that stops between two draws. It waits on an advisory lock, which brings it no news
/// of catalog changes.
pub struct Paused {
    gate: Session,
    statement: Pending,
}

impl Paused {
    /// Evaluates `draw` for `half` rows, and for as many again once resumed.
    pub fn halfway(db: &Database, draw: &str, half: usize) -> Self {
        let mut gate = db.connect();
        gate.run("SELECT pg_advisory_lock(2)");
        let sql = format!(
            "SELECT {draw}, CASE i WHEN {half} THEN pg_advisory_xact_lock(2)::text END
             FROM generate_series(1, 2 * {half}) i"
        );
        let mut statement = Pending::start(db, &sql);
        assert_eq!(statement.waits_on("Lock"), "advisory");
        Self { gate, statement }
    }

    pub fn resume(self) -> Result<Vec<i64>, Error> {
        drop(self.gate);
        self.statement.finish().1
    }
}
