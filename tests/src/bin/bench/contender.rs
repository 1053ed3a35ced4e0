//! The ways of making an ID that are compared.

use segid_tests::{Session, wait_until};

/// Creates what the contenders draw from. Generators have default options.
pub const SET_UP: &str = "
    CREATE SEQUENCE plain;
    CREATE SEQUENCE cached CACHE 10000;
    CREATE SEQUENCE six_digits MAXVALUE 999999 CYCLE;
    SELECT segid.create_generator('plain', '{seq}');
    SELECT segid.create_generator('BL');
    SELECT segid.create_generator('daily', 'ORD-{YYYYMMDD}-{seq:9}{luhn}',
                                  reset => 'day', scramble => true);
    SELECT segid.create_generator('picture', 'K-{seq:@@-????-###}{check:mod37_36}');
    SELECT segid.create_generator('reference', 'RF{check:rf}{seq:@@########}');";

/// An SQL expression that makes an ID.
#[derive(Clone, Copy, PartialEq)]
pub struct Contender {
    /// Its name in a table, as Markdown.
    pub label: &'static str,
    pub sql: &'static str,
    pub sql_type: &'static str,
    /// For IDs that can run ahead of the clock: draws one and gives the time in it.
    stamp: Option<&'static str>,
    /// For IDs that a trigger fills in: the statements that have it do so for the table `ids`.
    set_up: &'static str,
}

pub const CONSTANT: Contender = Contender::new("a constant", "1", "bigint");
pub const NEXTVAL: Contender = Contender::new("`nextval`", "nextval('plain')", "bigint");
pub const CACHED_NEXTVAL: Contender =
    Contender::new("`nextval`, `CACHE 10000`", "nextval('cached')", "bigint");
pub const NEXT_ID: Contender =
    Contender::new("`segid.next_id`", "segid.next_id('plain')", "bigint");
pub const SNOWFLAKE: Contender = Contender::new("`snowflake_id`", "snowflake_id()", "bigint")
    .stamped("segid.snowflake_time(snowflake_id())");

pub const RECIPE: Contender = Contender::new(
    "the `to_char`/`lpad` recipe",
    "'BL' || to_char(clock_timestamp(), 'YYYYMMDDHH24MISS') \
          || lpad(nextval('six_digits')::text, 6, '0')",
    "text",
);
pub const BUSINESS_ID: Contender =
    Contender::new("`next_business_id`", "next_business_id('BL')", "text")
        .stamped("(SELECT issued_at FROM segid.parse('BL', next_business_id('BL')))");
pub const DAILY: Contender =
    Contender::new("daily, scrambled, check digit", "next_business_id('daily')", "text");
pub const PICTURE: Contender =
    Contender::new("a picture and `mod37_36`", "next_business_id('picture')", "text");
pub const REFERENCE: Contender =
    Contender::new("a picture and `rf`", "next_business_id('reference')", "text");

pub const RANDOM_UUID: Contender = Contender::new("`gen_random_uuid`", "gen_random_uuid()", "uuid");
pub const BUILT_IN_UUIDV7: Contender =
    Contender::new("built-in `uuidv7`", "pg_catalog.uuidv7()", "uuid");
pub const UUIDV7: Contender = Contender::new("`segid.uuidv7`", "segid.uuidv7()", "uuid").stamped(
    "to_timestamp(('x' || replace(segid.uuidv7()::text, '-', ''))::bit(48)::bigint / 1000.0)",
);
pub const ULID: Contender = Contender::new("`segid.ulid`", "segid.ulid()", "text")
    .stamped("segid.uuid_time(segid.uuidv7())");
pub const TYPEID: Contender = Contender::new("`segid.typeid`", "segid.typeid('user')", "text")
    .stamped("segid.uuid_time(segid.uuidv7())");

impl Contender {
    pub const fn new(label: &'static str, sql: &'static str, sql_type: &'static str) -> Self {
        Self { label, sql, sql_type, stamp: None, set_up: "" }
    }

    pub const fn set_up_by(label: &'static str, set_up: &'static str) -> Self {
        Self { set_up, ..Self::new(label, "NULL", "bigint") }
    }

    const fn stamped(self, stamp: &'static str) -> Self {
        Self { stamp: Some(stamp), ..self }
    }

    /// How many seconds the next ID is ahead of the clock.
    pub fn drift(&self, session: &mut Session) -> f64 {
        self.stamp.map_or(0.0, |stamp| {
            session.one(&format!("SELECT date_part('epoch', {stamp} - clock_timestamp())"))
        })
    }

    /// Waits for the clock to catch up with earlier bursts, so that the next one is not paced.
    pub fn drain(&self, session: &mut Session) {
        wait_until("the clock catches up with the IDs", || self.drift(session) <= 0.0);
    }

    /// Creates a table keyed by this expression, and leaves the server just after a checkpoint.
    pub fn create_table(&self, session: &mut Session, name: &str) {
        let Self { sql, sql_type, .. } = self;
        session.run(&format!("CREATE TABLE {name} (id {sql_type} PRIMARY KEY DEFAULT {sql})"));
        session.run(&self.set_up.replace("ids", name));
        session.run("CHECKPOINT");
        self.drain(session);
    }

    /// Runs `work` on such a table, named `ids`.
    pub fn with_table<T>(&self, session: &mut Session, work: impl FnOnce(&mut Session) -> T) -> T {
        self.create_table(session, "ids");
        let result = work(session);
        session.run("DROP TABLE ids");
        result
    }
}

/// A query that evaluates `sql` so many times, and does little else.
pub fn draws(sql: &str, count: u64) -> String {
    format!("SELECT count({sql}) FROM (SELECT generate_series(1, {count})) s")
}
