//! A counter for each of very many scopes, beside a counter table with an upsert.

use std::time::Duration;

use segid_tests::hub::{Hub, move_away};
use segid_tests::{Database, Session};

use crate::contender::Contender;
use crate::report::{self, Entry, number, range, verdict};
use crate::rounds::{Sample, interleave, seconds, together};
use crate::{Bench, pgbench, stock_server};

const CREATE: &str = "SELECT segid.create_generator('tenant', '{seq}', scoped => true)";
const CREATE_PEER: &str = "
    CREATE TABLE tenants (scope text PRIMARY KEY, value bigint NOT NULL);
    CREATE FUNCTION next_of_tenant(wanted text) RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
        drawn bigint;
    BEGIN
        INSERT INTO tenants VALUES (wanted, 1)
        ON CONFLICT (scope) DO UPDATE SET value = tenants.value + 1 RETURNING value INTO drawn;
        RETURN drawn;
    END $$";

const PEER: Contender = Contender::new("upsert", "next_of_tenant($scope)", "bigint");
const SEGID: Contender =
    Contender::new("`segid.next_id`", "segid.next_id('tenant', $scope)", "bigint");

const LIVE: u64 = 100_000;
const BACKFILLED: u64 = 10_000;
const NEW_SCOPE: &str = "gen_random_uuid()::text";

pub fn run(bench: &Bench) {
    let db = stock_server().start().create_database();
    let mut session = db.connect();
    session.run(&format!("{CREATE}; {CREATE_PEER}"));
    report::heading("Many scopes");
    live(bench, &db, &mut session);
    first_draw(bench, &db);
    backfill(bench, &mut session);
    distant_member(bench);
}

fn call(contender: Contender, scope: &str) -> String {
    contender.sql.replace("$scope", scope)
}

fn live(bench: &Bench, db: &Database, session: &mut Session) {
    const ONE_SEQUENCE: Contender =
        Contender::new("`nextval` of one sequence", "nextval('one')", "bigint");
    session.run(
        "CREATE SEQUENCE one;
         CREATE TABLE by_segid (scope int, id bigint); CREATE TABLE by_others (LIKE by_segid)",
    );
    let insert = |contender, scope: &str| {
        let table = if contender == SEGID { "by_segid" } else { "by_others" };
        format!(
            "INSERT INTO {table} SELECT {scope}, {}",
            call(contender, &format!("{scope}::text"))
        )
    };
    for contender in [PEER, SEGID] {
        session.run(&format!("{} FROM generate_series(1, {LIVE}) i", insert(contender, "i")));
    }
    session.run("VACUUM ANALYZE");
    let at_random = |statement| format!("\\set scope random(1, {LIVE})\n{statement}");
    let entries = [
        Entry::of(PEER),
        Entry::of(SEGID).beside(PEER).at_least(1.2),
        Entry::of(ONE_SEQUENCE).beside(PEER),
    ];
    let scopes = format!("one of {} live scopes at random", number(LIVE as f64));
    let caption = format!("Eight clients, each inserting a row a transaction for {scopes}.");
    rates(bench, db, &caption, &entries, |contender| at_random(insert(contender, ":scope::int")));
    let skipped =
        "SELECT sum(n) FROM (SELECT max(id) - count(*) FROM by_segid GROUP BY scope) s (n)";
    println!("\nValues that segid skipped: {}.", session.text(skipped));
    let caption = format!("Eight clients, each only drawing for {scopes}.");
    rates(bench, db, &caption, &entries, |contender| {
        at_random(format!("SELECT {}", call(contender, ":scope::int::text")))
    });
}

fn first_draw(bench: &Bench, db: &Database) {
    let entries = [Entry::of(PEER), Entry::of(SEGID).beside(PEER).at_least(1.0 / 1.5)];
    let script = |contender| format!("SELECT {}", call(contender, NEW_SCOPE));
    rates(bench, db, "Eight clients, each making a scope's first draw ever.", &entries, script);
    let scripts = entries.map(|entry| script(entry.contender));
    let results = together(bench.rounds, &entries, || pgbench::median_times(db, &scripts, 2));
    let caption = "The same with one client, on a server that is otherwise idle.";
    report::times(caption, "µs", &entries, |contender| results.sample(contender, |&time| time));
}

/// Prints how many transactions a second eight clients make with each entry's script.
fn rates(
    bench: &Bench,
    db: &Database,
    caption: &str,
    entries: &[Entry],
    script: impl Fn(Contender) -> String,
) {
    let results =
        interleave(bench.rounds, entries, |contender| pgbench::rate(db, &script(contender), 8, 2));
    let rate = |contender| results.sample(contender, |&rate| rate);
    let rows = entries.iter().map(|entry| {
        let own = rate(entry.contender);
        let mut row = vec![entry.contender.label.into(), number(own.median()), range(&own)];
        row.extend(entry.comparison(entry.ratio(rate)));
        row
    });
    report::table(caption, &["ID", "A second", "Range", "Speed", "Target"], rows);
}

fn backfill(bench: &Bench, session: &mut Session) {
    const GAPLESS: Contender =
        Contender::new("gapless `segid.next_id`", "segid.next_id('invoice', $scope)", "bigint");
    session
        .run("SELECT segid.create_generator('invoice', '{seq}', scoped => true, gapless => true)");
    let entries = [PEER, SEGID, GAPLESS]
        .map(|c| if c == PEER { Entry::of(c) } else { Entry::of(c).beside(PEER) });
    let results = interleave(bench.rounds, &entries, |contender| {
        let draws = format!(
            "SELECT count({}) FROM generate_series(1, {BACKFILLED})",
            call(contender, NEW_SCOPE)
        );
        seconds(session, &draws) * 1e6 / BACKFILLED as f64
    });
    let caption = format!("One statement over {} new scopes.", number(BACKFILLED as f64));
    report::times(&caption, "µs a scope", &entries, |contender| {
        results.sample(contender, |&time| time)
    });
}

fn distant_member(bench: &Bench) {
    let hub = Hub::start(stock_server());
    hub.database().connect().run(CREATE);
    let member = hub.start_member(stock_server(), 1);
    let _relay = move_away(&member, hub.cluster(), Duration::from_millis(10));
    let script = format!("SELECT {}", call(SEGID, NEW_SCOPE));
    let rates: Sample = (0..bench.rounds).map(|_| pgbench::rate(&member, &script, 8, 2)).collect();
    let row =
        vec![number(rates.median()), range(&rates), verdict("≥ 100", rates.median() >= 100.0)];
    let caption = "Eight clients that draw for new scopes, on a member whose round trip to its hub takes 10 ms.";
    report::table(caption, &["Draws a second", "Range", "Target"], [row]);
}
