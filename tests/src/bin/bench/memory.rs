//! Shared memory, and the private memory of a backend under long and wide use.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use segid_tests::{Cluster, Database, Session, anonymous_memory_kb};

use crate::Bench;
use crate::contender::{BUSINESS_ID, NEXT_ID, SET_UP, SNOWFLAKE, draws};
use crate::report::{self, number, verdict};

const STATEMENTS: u64 = 10;
const DRAWS_EACH: u64 = 5_000_000;
const WARM_UP_DRAWS: u64 = 1000;
const SCOPES: u64 = 1_000_000;
const SCOPES_IN_STATUS: u64 = 300_000;
const ADOPTED_ROWS: u64 = 1_000_000;
const SAMPLING_INTERVAL: Duration = Duration::from_millis(20);

pub fn run(_: &Bench) {
    // A server of its own, which has not used segid yet. It runs with fsync off, since every new
    // scope costs a commit and no time is measured here.
    // JIT is off, or loading LLVM would pass for growth.
    let db = Cluster::builder().setting("jit", "off").start().create_database();
    let mut session = db.connect();
    let mapped_before = shared_mappings(&mut session);
    let shared = |when: String, most: f64, session: &mut Session| {
        let megabytes = shared_bytes(session, &mapped_before) as f64 / 1024.0 / 1024.0;
        let target = verdict(&format!("< {most} MB"), megabytes < most);
        vec![when, format!("{megabytes:.2}"), target]
    };
    session.run(SET_UP);
    session.run(&draws(NEXT_ID.sql, 1));
    let at_first = shared("After the first draw".into(), 16.0, &mut session);

    let mut rows = vec![
        many_draws(&db, NEXT_ID.label, |_| NEXT_ID.sql.into()),
        many_draws(&db, SNOWFLAKE.label, |_| SNOWFLAKE.sql.into()),
        // A prefix for each statement, or six digits a second would take most of a minute.
        many_draws(&db, BUSINESS_ID.label, |index| format!("next_business_id('M{index}')")),
    ];
    rows.extend(many_scopes(&db, &mut session));
    let again = format!("SELECT segid.next_id('tenant', generate_series(1, {SCOPES})) AS id");
    let skipped = session.text(&format!("SELECT sum(id - 2) FROM ({again}) s"));
    let when =
        format!("With {} live scopes, which skipped {skipped} values", number(SCOPES as f64));
    let at_last = shared(when, 100.0, &mut session);
    rows.push(adopt(&db));

    report::heading("Memory");
    let caption = "Shared memory that segid adds to a server.";
    report::table(caption, &["When", "MB", "Target"], [at_first, at_last]);
    report::table(
        "Private memory of one backend (`RssAnon`), in kB.",
        &["Work", "Before", "Peak", "After", "Growth", "Target"],
        rows,
    );
}

fn many_draws(db: &Database, label: &str, sql: impl Fn(u64) -> String) -> Vec<String> {
    let script = |count| (0..STATEMENTS).map(|index| draws(&sql(index), count)).collect::<Vec<_>>();
    let mut session = db.connect();
    script(WARM_UP_DRAWS).iter().for_each(|statement| session.run(statement));
    let work = format!("{} × {label}", number((STATEMENTS * DRAWS_EACH) as f64));
    watch(&mut session, work, &script(DRAWS_EACH), "no growth")
}

/// In two parts: a bounded cache is full after the first.
fn many_scopes(db: &Database, session: &mut Session) -> [Vec<String>; 4] {
    session.run("SELECT segid.create_generator('tenant', '{seq}', scoped => true)");
    let mut draw = |which, after: u64, last: u64, target| {
        let sql = format!("segid.next_id('tenant', (generate_series + {after})::text)");
        let work = format!("{which} {} scopes", number((last - after) as f64));
        watch(session, work, &[draws(&sql, last - after)], target)
    };
    let status = |condition: &str, target| {
        let work =
            format!("`segid.status{condition}`, with {} counters", number(SCOPES_IN_STATUS as f64));
        let sql = format!("SELECT count(next_value) FROM segid.status{condition}");
        watch(&mut db.connect(), work, &[sql], target)
    };
    [
        draw("First", 0, SCOPES_IN_STATUS, "bounded"),
        status("", "under 50 MB"),
        status(" WHERE name = 'M0'", "no growth"),
        draw("Next", SCOPES_IN_STATUS, SCOPES, "no growth"),
    ]
}

fn adopt(db: &Database) -> Vec<String> {
    db.connect().run(&format!(
        "SELECT segid.create_generator('legacy', 'INV-{{seq:7}}');
         CREATE TABLE invoices AS
             SELECT 'INV-' || lpad(n::text, 7, '0') AS no FROM generate_series(1, {ADOPTED_ROWS}) n;
         CREATE TABLE one_invoice AS SELECT * FROM invoices LIMIT 1"
    ));
    let adopt = |table| format!("SELECT segid.adopt('legacy', '{table}', 'no')");
    let mut session = db.connect();
    session.run(&adopt("one_invoice"));
    let work = format!("`segid.adopt` of {} rows", number(ADOPTED_ROWS as f64));
    watch(&mut session, work, &[adopt("invoices")], "about `work_mem`")
}

/// Runs the statements and makes their row. The peak shows what a statement frees only as it ends.
fn watch(session: &mut Session, work: String, statements: &[String], target: &str) -> Vec<String> {
    let pid = session.pid();
    let before = anonymous_memory_kb(pid);
    let mut peak = before;
    thread::scope(|scope| {
        let client = scope.spawn(|| statements.iter().for_each(|sql| session.run(sql)));
        while !client.is_finished() {
            peak = peak.max(anonymous_memory_kb(pid));
            thread::sleep(SAMPLING_INTERVAL);
        }
    });
    let after = anonymous_memory_kb(pid);
    let mut row = vec![work];
    row.extend([before, peak.max(after), after].map(|kilobytes| number(kilobytes as f64)));
    row.extend([format!("{:+}", after as i64 - before as i64), target.into()]);
    row
}

/// What segid has taken of the main segment, and all that the backend has mapped since `before`.
fn shared_bytes(session: &mut Session, before: &HashMap<String, u64>) -> u64 {
    let in_main: i64 = session.one(
        "SELECT sum(allocated_size)::bigint FROM pg_shmem_allocations WHERE name ILIKE '%segid%'",
    );
    let mut mappings = shared_mappings(session);
    mappings.retain(|name, _| !before.contains_key(name));
    in_main as u64 + mappings.values().sum::<u64>()
}

/// The size of each dynamic shared memory segment that the backend has mapped.
fn shared_mappings(session: &mut Session) -> HashMap<String, u64> {
    let maps = session.text("SELECT pg_read_file('/proc/self/maps')");
    let address = |hex| u64::from_str_radix(hex, 16).ok();
    let segment = |line| {
        let (_, name) = str::split_once(line, "/PostgreSQL.")?;
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        Some((name.to_owned(), address(end)? - address(start)?))
    };
    maps.lines().filter_map(segment).collect()
}
