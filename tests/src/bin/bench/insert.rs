//! Bulk INSERT into a table with a primary key.

use crate::Bench;
use crate::contender::{
    BUSINESS_ID, CACHED_NEXTVAL, NEXT_ID, NEXTVAL, RANDOM_UUID, RECIPE, SNOWFLAKE,
};
use crate::report::{self, Entry};
use crate::rounds::{interleave, seconds};

const ROWS: u64 = 250_000;

/// Column defaults. None of segid's should be slower than what it replaces.
pub const DEFAULTS: [Entry; 7] = [
    Entry::of(CACHED_NEXTVAL).beside(NEXTVAL),
    Entry::of(NEXTVAL),
    Entry::of(NEXT_ID).beside(NEXTVAL).at_least(1.0),
    Entry::of(SNOWFLAKE).beside(NEXTVAL).at_least(1.0),
    Entry::of(RECIPE),
    Entry::of(BUSINESS_ID).beside(RECIPE).at_least(1.0),
    Entry::of(RANDOM_UUID).beside(NEXTVAL),
];

pub fn run(bench: &Bench) {
    let insert = format!("INSERT INTO ids SELECT FROM generate_series(1, {ROWS})");
    let mut session = bench.db.connect();
    let results = interleave(bench.rounds, &DEFAULTS, |contender| {
        contender.with_table(&mut session, |session| seconds(session, &insert))
    });

    report::heading("Bulk INSERT");
    let caption = format!("`{insert}` into an empty table whose one column is its primary key.");
    report::times(&caption, "ns a row", &DEFAULTS, |contender| {
        results.sample(contender, |time| time * 1e9 / ROWS as f64)
    });
}
