//! Gapless numbers beside what they replace: a counter table, and `nextval` where gaps are borne.

use segid_tests::Session;

use crate::contender::{Contender, NEXTVAL, draws};
use crate::report::{self, Entry};
use crate::rounds::{interleave, seconds};
use crate::{Bench, pgbench};

const SET_UP: &str = "
    SELECT segid.create_generator('gapless', '{seq}', gapless => true);
    CREATE TABLE counters (name text PRIMARY KEY, value bigint NOT NULL);
    INSERT INTO counters VALUES ('gapless', 0);
    CREATE FUNCTION next_number(counter text) RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
        drawn bigint;
    BEGIN
        UPDATE counters SET value = value + 1 WHERE name = counter RETURNING value INTO drawn;
        RETURN drawn;
    END $$;
    CREATE FUNCTION number_row() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        UPDATE counters SET value = value + 1 WHERE name = 'gapless' RETURNING value INTO NEW.id;
        RETURN NEW;
    END $$;
    SELECT segid.create_generator('invoice', 'INV-{YYYY}-{seq:7}', reset => 'year', gapless => true);
    CREATE TABLE years (year int PRIMARY KEY, value bigint NOT NULL);
    CREATE FUNCTION number_invoice() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO years VALUES (extract(year FROM now()), 1)
        ON CONFLICT (year) DO UPDATE SET value = years.value + 1
        RETURNING 'INV-' || year || '-' || lpad(value::text, 7, '0') INTO NEW.id;
        RETURN NEW;
    END $$;
    SELECT segid.create_generator('shop', '{seq}', gapless => true, scoped => true);
    CREATE TABLE shops (tenant int PRIMARY KEY, value bigint NOT NULL);
    CREATE FUNCTION number_for_tenant() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO shops VALUES (NEW.tenant, 1)
        ON CONFLICT (tenant) DO UPDATE SET value = shops.value + 1 RETURNING value INTO NEW.id;
        RETURN NEW;
    END $$;";

const COUNTER_TABLE: Contender =
    Contender::new("PL/pgSQL `UPDATE … RETURNING`", "next_number('gapless')", "bigint");
const GAPLESS: Contender =
    Contender::new("gapless `segid.next_id`", "segid.next_id('gapless')", "bigint");
const TRIGGER: Contender = Contender::set_up_by(
    "PL/pgSQL trigger",
    "CREATE TRIGGER number BEFORE INSERT ON ids FOR EACH ROW EXECUTE FUNCTION number_row()",
);
const ATTACHED: Contender =
    Contender::set_up_by("attached", "SELECT segid.attach('gapless', 'ids', 'id')");
const INVOICE_TRIGGER: Contender = Contender::set_up_by(
    "PL/pgSQL trigger, yearly text",
    "ALTER TABLE ids ALTER id TYPE text;
     CREATE TRIGGER number BEFORE INSERT ON ids FOR EACH ROW EXECUTE FUNCTION number_invoice()",
);
const ATTACHED_INVOICE: Contender = Contender::set_up_by(
    "attached, yearly text",
    "ALTER TABLE ids ALTER id TYPE text, ALTER id DROP DEFAULT;
     SELECT segid.attach('invoice', 'ids', 'id')",
);
const TENANT_TRIGGER: Contender = Contender::set_up_by(
    "PL/pgSQL trigger, for a tenant",
    "ALTER TABLE ids ADD tenant int DEFAULT 7;
     CREATE TRIGGER number BEFORE INSERT ON ids FOR EACH ROW EXECUTE FUNCTION number_for_tenant()",
);
const ATTACHED_TENANT: Contender = Contender::set_up_by(
    "attached, for a tenant",
    "ALTER TABLE ids ADD tenant int DEFAULT 7;
     SELECT segid.attach('shop', 'ids', 'id', scope_cols => '{tenant}')",
);
const AT_COMMIT: Contender = Contender::set_up_by(
    "attached, `at_commit`",
    "ALTER TABLE ids DROP CONSTRAINT ids_pkey, ALTER id DROP NOT NULL, ADD UNIQUE (id);
     SELECT segid.attach('gapless', 'ids', 'id', at_commit => true)",
);

const ROWS: u64 = 200_000;

pub fn run(bench: &Bench) {
    let mut session = bench.db.connect();
    session.run(SET_UP);
    report::heading("Gapless");
    in_query(bench, &mut session);
    bulk(bench, &mut session);

    let by_default =
        [Entry::of(COUNTER_TABLE), Entry::of(GAPLESS).beside(COUNTER_TABLE).at_least(1.0)];
    let by_trigger = [Entry::of(TRIGGER), Entry::of(ATTACHED).beside(TRIGGER).at_least(0.9)];
    let as_text = [
        Entry::of(INVOICE_TRIGGER),
        Entry::of(ATTACHED_INVOICE).beside(INVOICE_TRIGGER).at_least(0.9),
    ];
    let scoped = [
        Entry::of(TENANT_TRIGGER),
        Entry::of(ATTACHED_TENANT).beside(TENANT_TRIGGER).at_least(0.9),
    ];
    for clients in [1, 8] {
        pgbench::compare(bench, &[by_default, by_trigger, as_text, scoped].concat(), clients);
    }
    pgbench::compare_slow(
        bench,
        &[
            Entry::of(COUNTER_TABLE),
            Entry::of(AT_COMMIT).beside(COUNTER_TABLE).at_least(30.0),
            Entry::of(NEXTVAL),
        ],
    );
}

fn in_query(bench: &Bench, session: &mut Session) {
    // A counter table keeps a row version for each draw until the commit, so it slows with more.
    const DRAWS: u64 = 1000;
    const STATEMENTS: u64 = 5;
    let entries =
        [Entry::of(COUNTER_TABLE), Entry::of(GAPLESS).beside(COUNTER_TABLE).at_least(1.0)];
    let mut microseconds = |contender: Contender| {
        session.run("VACUUM counters, segid.segments");
        let query = draws(contender.sql, DRAWS);
        let total: f64 = (0..STATEMENTS).map(|_| seconds(session, &query)).sum();
        total * 1e6 / (STATEMENTS * DRAWS) as f64
    };
    // Untimed: loads the libraries and plans the statements.
    interleave(1, &entries, &mut microseconds);
    let results = interleave(bench.rounds, &entries, microseconds);
    let caption = format!("`{}`, in {STATEMENTS} transactions.", draws("f", DRAWS));
    report::times(&caption, "µs a row", &entries, |contender| results.sample(contender, |&t| t));
}

fn bulk(bench: &Bench, session: &mut Session) {
    let entries = [
        Entry::of(NEXTVAL),
        Entry::of(GAPLESS).beside(NEXTVAL).at_least(0.8),
        Entry::of(ATTACHED).beside(NEXTVAL).at_least(0.8),
        Entry::of(AT_COMMIT).beside(NEXTVAL).at_least(0.3),
    ];
    let insert = format!("INSERT INTO ids SELECT FROM generate_series(1, {ROWS})");
    let results = interleave(bench.rounds, &entries, |contender| {
        contender.with_table(session, |session| seconds(session, &insert))
    });
    let caption = format!("`{insert}` into an empty table whose one column has a unique index.");
    report::times(&caption, "ns a row", &entries, |contender| {
        results.sample(contender, |time| time * 1e9 / ROWS as f64)
    });
}
