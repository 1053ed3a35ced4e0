//! The cost of one call inside a query, where nothing else hides it.

use std::fs;

use segid_tests::hub::Hub;
use segid_tests::repository;

use crate::chart::{self, Bar};
use crate::contender::{
    BUILT_IN_UUIDV7, BUSINESS_ID, CACHED_NEXTVAL, CONSTANT, Contender, DAILY, NEXT_ID, NEXTVAL,
    PICTURE, RANDOM_UUID, RECIPE, REFERENCE, SNOWFLAKE, TYPEID, ULID, UUIDV7, draws,
};
use crate::report::{self, Entry, number};
use crate::rounds::{Sample, interleave, seconds};
use crate::{Bench, stock_server};

const ROWS: u64 = 2_000_000;
const CHART: &str = "docs/performance.svg";

const ON_A_MEMBER: Contender =
    Contender::new("`segid.next_id` on a hub's member", NEXT_ID.sql, NEXT_ID.sql_type);

const ENTRIES: [Entry; 16] = [
    Entry::of(CONSTANT),
    Entry::of(NEXTVAL),
    Entry::of(CACHED_NEXTVAL).beside(NEXTVAL),
    Entry::of(SNOWFLAKE).beside(NEXTVAL).at_least(3.0).aiming_for(5.8),
    Entry::of(NEXT_ID).beside(NEXTVAL).at_least(3.5).aiming_for(5.8),
    Entry::of(ON_A_MEMBER).beside(NEXT_ID).at_least(0.9),
    Entry::of(RECIPE),
    Entry::of(BUSINESS_ID).beside(RECIPE).at_least(6.0).aiming_for(12.0),
    Entry::of(DAILY).beside(RECIPE).at_least(3.0),
    Entry::of(PICTURE).beside(BUSINESS_ID).at_least(0.5),
    Entry::of(REFERENCE).beside(BUSINESS_ID).at_least(0.5),
    Entry::of(RANDOM_UUID),
    Entry::of(BUILT_IN_UUIDV7).beside(RANDOM_UUID),
    Entry::of(UUIDV7).beside(RANDOM_UUID).at_least(5.0),
    Entry::of(ULID).beside(RANDOM_UUID).at_least(6.0),
    Entry::of(TYPEID).beside(RANDOM_UUID).at_least(6.0),
];

pub fn run(bench: &Bench) {
    let major = bench.db.cluster().major();
    let mut entries = ENTRIES.to_vec();
    entries.retain(|entry| entry.contender != BUILT_IN_UUIDV7 || major >= 18);

    let hub = Hub::start(stock_server());
    hub.database().connect().run("SELECT segid.create_generator('plain', '{seq}')");
    let mut member = hub.start_member(stock_server(), 1).connect();
    let mut single = bench.db.connect();
    let mut nanoseconds = |contender: Contender, rows: u64| {
        let session = if contender == ON_A_MEMBER { &mut member } else { &mut single };
        contender.drain(session);
        seconds(session, &draws(contender.sql, rows)) * 1e9 / rows as f64
    };
    // Untimed: loads the library, fills the caches and lets the steps grow.
    interleave(1, &entries, |contender| nanoseconds(contender, ROWS / 10));
    let results = interleave(bench.rounds, &entries, |contender| nanoseconds(contender, ROWS));
    let time = |contender| results.sample(contender, |&time| time);

    report::heading("In a query");
    let caption = format!("`{}`, as a burst. Every row includes the scan.", draws("f", ROWS));
    report::times(&caption, "ns a row", &entries, time);
    draw_chart(major, &entries, time);
}

/// A group of bars for each of the things that segid replaces.
fn draw_chart(major: u32, entries: &[Entry], time: impl Fn(Contender) -> Sample) {
    let group = |baseline| {
        let in_group =
            |entry: &&Entry| entry.contender == baseline || entry.baseline == Some(baseline);
        let bar = |entry: &Entry| Bar {
            label: entry.contender.label.replace('`', ""),
            ratio: time(entry.contender).over(&time(baseline)).recip(),
            note: format!("{} ns", number(time(entry.contender).median())),
            // Only segid's own functions have targets.
            highlighted: entry.target.is_some(),
        };
        entries.iter().filter(in_group).map(bar).collect()
    };
    let title =
        format!("Speed in a query, relative to the first of each group (PostgreSQL {major})");
    let svg = chart::render(&title, &[NEXTVAL, RECIPE, RANDOM_UUID].map(group));
    let path = repository().join(CHART);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, svg)).unwrap();
    println!("\nThe chart is in {CHART}.");
}
