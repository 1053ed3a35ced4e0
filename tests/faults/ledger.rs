//! A table with every kind of ID in it, and a record of what a client saw that outlives the server.

use std::collections::{HashMap, HashSet};

use segid_tests::Session;

/// What a migration would create.
pub const SCHEMA: &str = "
    SELECT segid.create_generator('plain', '{seq}'),
           segid.create_generator('cached', '{seq}', cache => 10),
           segid.create_generator('narrow', '{YYYYMMDDHH24MISS}{seq:2}'),
           segid.create_generator('daily', '{YYYYMMDD}-{seq:4}', reset => 'day'),
           segid.create_generator('ticket', '{scope}-{seq:9}'),
           segid.create_generator('secret', '{seq:6}', scramble => true),
           segid.create_generator('invoice', '{seq}', gapless => true);
    CREATE TABLE ids (
        plain     bigint PRIMARY KEY DEFAULT segid.next_id('plain'),
        cached    bigint UNIQUE DEFAULT segid.next_id('cached'),
        prefix    text   UNIQUE DEFAULT next_business_id('BL'),
        narrow    text   UNIQUE DEFAULT next_business_id('narrow'),
        daily     text   UNIQUE DEFAULT next_business_id('daily'),
        scoped    text   UNIQUE DEFAULT next_business_id('ticket', 'acme'),
        scrambled text   UNIQUE DEFAULT next_business_id('secret'),
        twitter   bigint UNIQUE DEFAULT snowflake_id(),
        js        bigint UNIQUE DEFAULT snowflake_id('js@2020-01-01'),
        sonyflake bigint UNIQUE DEFAULT snowflake_id('sonyflake'),
        uuid      uuid   UNIQUE DEFAULT segid.uuidv7()
    );
    CREATE TABLE invoices (no bigint PRIMARY KEY DEFAULT segid.next_id('invoice'))";

/// The columns whose IDs must rise whatever happens.
const ORDERED: [&str; 7] = ["plain", "prefix", "narrow", "scoped", "twitter", "js", "sonyflake"];
const UNORDERED: [&str; 4] = ["cached", "daily", "scrambled", "uuid"];

/// More than a first segment, and two draws make `narrow` wrap.
const ROWS: usize = 60;

#[derive(Clone, Default)]
pub struct Ledger {
    seen: HashSet<(&'static str, String)>,
    highest: HashMap<&'static str, String>,
}

impl Ledger {
    /// Creates [`SCHEMA`] and commits the first rows.
    #[track_caller]
    pub fn open(session: &mut Session) -> Self {
        session.run(SCHEMA);
        let mut ledger = Self::default();
        ledger.commit(session);
        ledger
    }

    /// Inserts rows in whatever transaction is open. Panics if an ID repeats or is out of order.
    #[track_caller]
    pub fn draw(&mut self, session: &mut Session) {
        let kinds = || ORDERED.into_iter().chain(UNORDERED);
        let columns: Vec<_> = kinds().map(|kind| format!("lpad({kind}::text, 36)")).collect();
        let rows = session.rows(&format!(
            "INSERT INTO ids SELECT FROM generate_series(1, {ROWS}) RETURNING {}",
            columns.join(", ")
        ));
        assert_eq!(rows.len(), ROWS);
        for row in rows {
            for (column, kind) in kinds().enumerate() {
                let id: String = row.get(column);
                assert!(self.seen.insert((kind, id.clone())), "{kind} repeated {}", id.trim());
                if ORDERED.contains(&kind)
                    && let Some(before) = self.highest.insert(kind, id.clone())
                {
                    assert!(id > before, "{kind} gave {} after {}", id.trim(), before.trim());
                }
            }
        }
    }

    /// [`Self::draw`], and gapless numbers too, which must leave exactly 1…n in their table.
    #[track_caller]
    pub fn commit(&mut self, session: &mut Session) {
        self.draw(session);
        session.run("INSERT INTO invoices SELECT FROM generate_series(1, 3)");
        let has_no_gap = "SELECT min(no) = 1 AND max(no) = count(*) FROM invoices";
        assert!(session.one::<bool>(has_no_gap), "{}", session.text("TABLE invoices"));
    }

    /// [`Self::draw`] in a transaction that is rolled back.
    #[track_caller]
    pub fn roll_back(&mut self, session: &mut Session) {
        session.run("BEGIN");
        self.draw(session);
        session.run("ROLLBACK");
    }
}
