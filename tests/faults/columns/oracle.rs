//! Random steps, among them damage, and the findings that must follow from them.
//!
//! The test writes down what it does: each row carries its own counter and number, and two tables
//! have the counters and the reasons for absent numbers. Plain SQL works out the findings from those.
//! It reads no ID, no journal and no catalog of segid's.

use std::collections::BTreeSet;

use fastrand::Rng;
use segid_tests::{Database, Session};

const TENANTS: u64 = 60;
const STEPS: usize = 30;

/// `year` is 0 for a counter that never resets.
const SCHEMA: &str = "
    SELECT segid.create_generator('n', 'A{YYYY}-{seq:3}', 'year', gapless => true, scoped => true);
    CREATE TABLE t (id serial, tenant int, day date, no text, counter int, number int);
    SELECT segid.attach('n', 't', 'no', '{tenant}', 'day', supplied => 'follow');
    CREATE TABLE counters (tenant int, counter int, year int, first int, last int, UNIQUE (tenant, counter));
    CREATE TABLE reasons (tenant int, counter int, number int, reason text);

    CREATE VIEW expected AS
    WITH numbers AS (
        SELECT tenant, counter, year, number,
               ARRAY(SELECT day FROM t WHERE (tenant, counter, number) = (c.tenant, c.counter, n.number)) AS days,
               (SELECT max(day) FROM t WHERE (tenant, counter) = (c.tenant, c.counter) AND number < n.number) AS latest,
               ARRAY(SELECT reason FROM reasons
                     WHERE (tenant, counter, number) = (c.tenant, c.counter, n.number)) AS reasons
        FROM counters c, generate_series(first, last) n (number))
    SELECT tenant, year, number::bigint, finding FROM numbers, unnest(ARRAY[
        CASE WHEN days <> '{}' THEN NULL
             WHEN 'void' = ANY (reasons) THEN 'void'
             WHEN 'deleted' = ANY (reasons) THEN 'deleted'
             WHEN 'skipped' = ANY (reasons) THEN 'skipped'
             ELSE 'missing' END,
        CASE WHEN cardinality(days) > 1 THEN 'duplicate' END,
        CASE WHEN latest > ANY (days) THEN 'out_of_order' END,
        CASE WHEN year > 0 AND year <> ANY (SELECT extract(year FROM unnest(days))) THEN 'wrong_period' END,
        CASE WHEN days <> '{}' AND reasons && '{void, deleted}' THEN 'reused' END]) finding
    WHERE finding IS NOT NULL
    UNION ALL SELECT tenant, 0, NULL, 'foreign' FROM t WHERE no IS NOT NULL AND number IS NULL
    UNION ALL SELECT DISTINCT tenant, 0, NULL::bigint, 'unnumbered' FROM t WHERE no IS NULL";

/// The findings of a call of `segid.audit`, in the shape of `expected`.
fn found(call: &str) -> String {
    format!(
        "SELECT scope::int, coalesce(extract(year FROM period), 0), number, finding
         FROM {call} LEFT JOIN generate_series(first, last) number ON true ORDER BY 1, 2, 3, 4"
    )
}

#[derive(Clone)]
struct Counter {
    prefix: char,
    year: i32,
    first: i32,
    last: i32,
    has_ended: bool,
    /// The last number before and after each jump.
    jumps: Vec<(i32, i32)>,
}

struct Tenant<'a> {
    session: &'a mut Session,
    rng: Rng,
    id: u64,
    prefix: char,
    resets: bool,
    counters: Vec<Counter>,
    /// The day of the year that rows are dated on.
    today: i32,
}

impl Tenant<'_> {
    /// Takes one step, and returns its name if it did anything.
    fn step(&mut self, may_harm: bool) -> Option<&'static str> {
        self.today += self.rng.i32(0..2);
        let step = match if may_harm { self.rng.u32(..24) } else { self.rng.u32(..7) } {
            0..6 => self.insert(),
            6 => self.alter(),
            7 => self.draw_for_no_row(),
            8..11 => self.jump(),
            11..14 => self.delete(),
            14 => self.supply_again(),
            15..17 => self.void(),
            17..21 => self.rewind(),
            _ => self.damage(),
        };
        for (index, Counter { year, first, last, .. }) in self.counters.iter().enumerate() {
            self.session.run(&format!(
                "INSERT INTO counters VALUES ({}, {index}, {year}, {first}, {last})
                 ON CONFLICT (tenant, counter) DO UPDATE SET last = {last}",
                self.id
            ));
        }
        step
    }

    /// The counter that a row of some year draws from, and that year.
    fn live(&mut self) -> (usize, i32) {
        let shown = 2024 + i32::from(self.resets && self.rng.u8(..3) == 0);
        let year = if self.resets { shown } else { 0 };
        let known = self.counters.iter().position(|one| !one.has_ended && one.year == year);
        (known.unwrap_or_else(|| self.begin(year, 0)), shown)
    }

    fn begin(&mut self, year: i32, last: i32) -> usize {
        let (prefix, first, jumps) = (self.prefix, last + 1, vec![]);
        self.counters.push(Counter { prefix, year, first, last, has_ended: false, jumps });
        self.counters.len() - 1
    }

    /// Any number that a counter of any series has reached, and a year that its ID may show.
    fn reached(&mut self) -> Option<(usize, i32, i32)> {
        let index = self.rng.choice(0..self.counters.len())?;
        let Counter { year, first, last, .. } = self.counters[index];
        Some((index, year.max(2024), self.rng.choice(first..last + 1)?))
    }

    fn day(&self, year: i32) -> String {
        format!("date '{year}-02-01' + {}", self.today)
    }

    /// An ID in one of its spellings.
    fn spell(&mut self, index: usize, year: i32, number: i32) -> String {
        let (dash, width) = (self.rng.choice(["-", "-", " – "]).unwrap(), self.rng.usize(1..5));
        format!("{}{year}{dash}{number:0width$}", self.counters[index].prefix)
    }

    fn store(&mut self, index: usize, year: i32, number: i32, no: &str) -> String {
        let (id, day) = (self.id, self.day(year));
        self.session.text(&format!(
            "INSERT INTO t VALUES (DEFAULT, {id}, {day}, nullif('{no}', ''), {index}, {number})
             RETURNING no"
        ))
    }

    fn explain(&mut self, index: usize, first: i32, last: i32, reason: &str) {
        self.session.run(&format!(
            "INSERT INTO reasons SELECT {}, {index}, generate_series({first}, {last}), '{reason}'",
            self.id
        ));
    }

    fn insert(&mut self) -> Option<&'static str> {
        let (index, year) = self.live();
        self.counters[index].last += 1;
        let number = self.counters[index].last;
        assert_eq!(
            self.store(index, year, number, ""),
            format!("{}{year}-{number:03}", self.prefix)
        );
        Some("insert")
    }

    fn draw_for_no_row(&mut self) -> Option<&'static str> {
        let (index, year) = self.live();
        self.counters[index].last += 1;
        self.session.run(&format!("SELECT next_business_id('n', {}, {})", self.id, self.day(year)));
        Some("draw")
    }

    fn jump(&mut self) -> Option<&'static str> {
        let (index, year) = self.live();
        let (stood, is_advance) = (self.counters[index].last, self.rng.bool());
        let reached = stood + self.rng.i32(2..5);
        if is_advance {
            let (id, day) = (self.id, self.day(year));
            self.session.run(&format!("SELECT segid.advance('n', {reached}, {id}, {day})"));
        } else {
            let no = self.spell(index, year, reached);
            self.store(index, year, reached, &no);
        }
        self.explain(index, stood + 1, reached - i32::from(!is_advance), "skipped");
        self.counters[index].last = reached;
        self.counters[index].jumps.push((stood, reached));
        Some(if is_advance { "advance" } else { "supply" })
    }

    fn supply_again(&mut self) -> Option<&'static str> {
        let (index, year, number) = self.reached()?;
        let no = self.spell(index, year, number);
        self.store(index, year, number, &no);
        Some("supply again")
    }

    /// A condition for the latest row, or for any one.
    fn one_row(&mut self) -> String {
        let order = if self.rng.bool() {
            "id DESC".into()
        } else {
            format!("hashint4(id + {})", self.rng.u16(..))
        };
        format!("id = (SELECT id FROM t WHERE tenant = {} ORDER BY {order} LIMIT 1)", self.id)
    }

    fn delete(&mut self) -> Option<&'static str> {
        let row = self.one_row();
        self.session.run(&format!(
            "WITH gone AS (DELETE FROM t WHERE {row} RETURNING tenant, counter, number, 'deleted')
             INSERT INTO reasons TABLE gone"
        ));
        Some("delete")
    }

    fn void(&mut self) -> Option<&'static str> {
        let ((index, year, number), id) = (self.reached()?, self.id);
        let void =
            format!("SELECT segid.void('n', '{}', 'why', {id})", self.spell(index, year, number));
        let held =
            format!("SELECT FROM t WHERE (tenant, counter, number) = ({id}, {index}, {number})");
        if !self.session.rows(&held).is_empty() {
            assert_eq!(self.session.error(&void).code, "55000");
            return Some("void, refused");
        }
        self.session.run(&void);
        self.explain(index, number, number, "void");
        Some(if self.counters[index].has_ended { "void, ended" } else { "void" })
    }

    fn rewind(&mut self) -> Option<&'static str> {
        let index = self.counters.iter().rposition(|one| !one.has_ended)?;
        let (id, Counter { year, last, jumps, .. }) = (self.id, self.counters[index].clone());
        let rewind = format!("SELECT segid.rewind('n', {id}, {})::int", self.day(year.max(2024)));
        let Some(jump) = jumps.iter().position(|&(stood, reached)| stood < last && reached == last)
        else {
            assert_eq!(self.session.error(&rewind).code, "55000");
            return Some("rewind, refused");
        };
        let own = format!("(tenant, counter) = ({id}, {index})");
        let stop = self.session.one(&format!(
            "SELECT greatest({}, (SELECT max(number) FROM t WHERE {own}),
                             (SELECT max(number) FROM reasons WHERE {own} AND reason = 'void'))",
            jumps[jump].0
        ));
        assert_eq!(self.session.one::<i32>(&rewind), stop);
        self.session.run(&format!("DELETE FROM reasons WHERE {own} AND number > {stop}"));
        (self.counters[index].last, self.counters[index].jumps[jump].1) = (stop, stop);
        Some(if stop < last { "rewind" } else { "rewind, held" })
    }

    /// Gives the tenant a new prefix, with or without a restart, or has it stop resetting.
    fn alter(&mut self) -> Option<&'static str> {
        let live = self.counters.iter().filter(|one| !one.has_ended);
        let (highest, kind) = (live.map(|one| one.last).max()?, self.rng.u8(..3));
        let is_longer = kind == 0 && self.resets;
        self.prefix = char::from(self.prefix as u8 + u8::from(!is_longer));
        let (step, options) = match kind {
            _ if is_longer => ("longer reset", ", 'never'"),
            1 => ("new format", ""),
            _ => ("restart", ", 'year', restart => true"),
        };
        let (id, prefix) = (self.id, self.prefix);
        self.session.run(&format!(
            "SELECT segid.alter_scope('n', {id}, '{prefix}{{YYYY}}-{{seq:3}}'{options})"
        ));
        if kind != 1 {
            self.counters.iter_mut().for_each(|one| one.has_ended = true);
            self.resets = !is_longer;
        }
        if is_longer {
            self.begin(0, highest);
        }
        Some(step)
    }

    fn damage(&mut self) -> Option<&'static str> {
        let damage = self.rng.choice([
            "DELETE FROM t",
            "UPDATE t SET day = day - 20",
            "UPDATE t SET day = day + 365",
            "UPDATE t SET no = NULL, number = NULL",
            "UPDATE t SET no = 'on paper', number = NULL",
            "INSERT INTO t (tenant, day, no, counter, number) SELECT tenant, day, no, counter, number FROM t",
        ])?;
        let row = self.one_row();
        self.session
            .run(&format!("SET LOCAL session_replication_role = replica; {damage} WHERE {row}"));
        Some("damage")
    }
}

#[test]
fn the_audit_finds_what_plain_sql_works_out_from_random_steps() {
    let mut session = Database::new().connect();
    session.run(&format!("SET jit = off; {SCHEMA}"));
    let (mut steps, mut findings, mut whole) = (BTreeSet::new(), BTreeSet::new(), 0);
    for id in 0..TENANTS {
        let (session, rng, counters) = (&mut session, Rng::with_seed(id), vec![]);
        let mut tenant = Tenant { session, rng, id, prefix: 'A', resets: true, counters, today: 0 };
        let mut done = vec![];
        for turn in 0..STEPS {
            done.extend(tenant.step(turn as u64 > id % 12));
            let expected = format!(
                "SELECT * FROM expected WHERE tenant = {id}
                 UNION ALL SELECT {id}, 0, NULL, 'not_audited'
                 WHERE {id} NOT IN (SELECT tenant FROM counters UNION ALL SELECT tenant FROM t)
                 ORDER BY 2, 3, 4"
            );
            let expected = tenant.session.text(&expected);
            let audit = tenant.session.text(&found(&format!("segid.audit('n', {id})")));
            assert_eq!(audit, expected, "tenant {id}, after {done:?}");
            findings.extend(audit.lines().map(|line| line.rsplit('|').next().unwrap().to_owned()));
            whole += usize::from(audit.is_empty());
        }
        steps.extend(done);
    }
    let expected = session.text("SELECT * FROM expected ORDER BY 1, 2, 3, 4");
    assert_eq!(session.text(&found("segid.audit('n')")), expected);
    assert_eq!((steps.len(), findings.len()), (16, 11), "{steps:?} {findings:?}");
    assert!(whole > 200, "the series was whole only {whole} times");
}
