//! A gapless generator beside the counter table that it replaces.

use crate::contender::{Contender, draws};
use crate::report::{self, Entry};
use crate::rounds::{interleave, seconds};
use crate::{Bench, pgbench};

/// Both keep a row version for each draw until the commit, so a draw costs more as this grows.
const DRAWS: u64 = 1000;
const STATEMENTS: u64 = 5;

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
    END $$;";

const BY_HAND: Contender =
    Contender::new("PL/pgSQL `UPDATE … RETURNING`", "next_number('gapless')", "bigint");
const GAPLESS: Contender =
    Contender::new("gapless `segid.next_id`", "segid.next_id('gapless')", "bigint");

const ENTRIES: [Entry; 2] = [Entry::of(BY_HAND), Entry::of(GAPLESS).beside(BY_HAND).at_least(1.0)];

pub fn run(bench: &Bench) {
    let mut session = bench.db.connect();
    session.run(SET_UP);
    let mut microseconds = |contender: Contender| {
        session.run("VACUUM counters, segid.segments");
        let query = draws(contender.sql, DRAWS);
        let total: f64 = (0..STATEMENTS).map(|_| seconds(&mut session, &query)).sum();
        total * 1e6 / (STATEMENTS * DRAWS) as f64
    };
    // Untimed: loads the libraries and plans the statements.
    interleave(1, &ENTRIES, &mut microseconds);
    let results = interleave(bench.rounds, &ENTRIES, microseconds);

    report::heading("Gapless");
    let caption = format!("`{}`, in {STATEMENTS} transactions.", draws("f", DRAWS));
    report::times(&caption, "µs a row", &ENTRIES, |contender| results.sample(contender, |&t| t));
    for clients in [1, 8] {
        pgbench::compare(bench, &ENTRIES, clients);
    }
}
