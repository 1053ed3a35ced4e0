//! Each definition that 0.1.0 accepted gives the same IDs, and reads them in the same way.

use fastrand::Rng;
use segid_tests::{Cluster, concurrently};

use super::start_released;

const DEFINITIONS: usize = 12_000;
/// These are run together inside a brace, where a later spelling could take over an earlier one.
const DATE_PARTS: [&str; 24] = [
    "YYYY", "yyyy", "YY", "IYYY", "IW", "Q", "MM", "mm", "DD", "dd", "HH24", "HH", "MI", "SS",
    "ss", "SSS", "MS", "M", "D", "Y", "S", "-", " ", ":",
];
const OTHERS: [&str; 24] = [
    "{FY}",
    "{fy:2}",
    "{FY_END}",
    "{FY_END:2}",
    "{scope}",
    "{scope}",
    "{name}",
    "{node:2}",
    "{luhn}",
    "{gs1}",
    "{mod97}",
    "{YYYYMMDD}",
    "{YYYYMMDDHH24MISS}",
    "{{",
    "}}",
    "-",
    " ",
    "0",
    "7",
    "RF",
    "é",
    "%Y",
    "$",
    "#",
];

/// What a definition gives, or NULL if it is refused. The counter is made gapless for the draws,
/// which then need no worker while the clock stands still.
const OUTCOME: &str = "
    SET client_min_messages = error;
    CREATE FUNCTION outcome(format text, reset text, month bigint, start bigint, overflow text)
    RETURNS text LANGUAGE plpgsql AS $$
    DECLARE
        shown text;
        scope text := CASE WHEN format ~ '{scope}' THEN 'b-1' END;
        id text;
    BEGIN
        shown := segid.create_generator('n', format, reset, 'Asia/Tokyo', start, overflow,
                                        fiscal_start_month => month);
        shown := shown || (SELECT (g.overflow, g.step, g.scoped)::text FROM segid.generators g);
        PERFORM segid.alter_generator('n', gapless => true);
        FOR i IN 1..3 LOOP
            id := next_business_id('n', scope,
                CASE WHEN format !~* 'HH|MI|SS|MS' THEN date '2024-12-29' + 46 * i * i END);
            shown := concat_ws('|', shown, id, segid.parse('n', lower(id)),
                               segid.is_valid('n', id || '0'), segid.is_valid('n', substr(id, 2)));
        END LOOP;
        RAISE 'the rollback drops the generator';
    EXCEPTION WHEN OTHERS THEN
        RETURN shown || '|' || SQLSTATE;
    END $$";

fn random_call(rng: &mut Rng) -> String {
    let piece = |rng: &mut Rng| {
        if rng.bool() {
            return rng.choice(OTHERS).unwrap().to_owned();
        }
        let inside: String =
            (0..rng.usize(1..4)).map(|_| rng.choice(DATE_PARTS).unwrap()).collect();
        format!("{{{inside}}}")
    };
    let mut pieces: Vec<_> = (0..rng.usize(..5)).map(|_| piece(rng)).collect();
    pieces.push(rng.choice(["{seq}", "{seq:2}", "{SEQ: 6}", "{seq:18}"]).unwrap().into());
    rng.shuffle(&mut pieces);
    let resets = ["day", "week", "month", "quarter", "year", "fiscal_year"];
    format!(
        "SELECT outcome('{}', '{}', {}, {}, {})",
        pieces.concat(),
        if rng.bool() { "never" } else { rng.choice(resets).unwrap() },
        rng.choice([1, 2, 4]).unwrap(),
        rng.choice([0, 1, 8, 98]).unwrap(),
        rng.choice(["NULL", "NULL", "'widen'", "'error'"]).unwrap(),
    )
}

#[test]
fn a_seeded_sample_of_formats_renders_and_reads_as_in_0_1_0() {
    let mut rng = Rng::with_seed(14);
    let calls: Vec<_> = (0..DEFINITIONS).map(|_| random_call(&mut rng)).collect();
    let builder = || Cluster::builder().fake_clock().setting("segid.node_id", 7);
    let outcomes = concurrently([start_released(builder()), builder().start()], |cluster| {
        let mut session = cluster.create_database().connect();
        session.run(OUTCOME);
        cluster.clock().freeze("2027-01-02 15:04:05");
        let outcomes: Vec<_> = calls.iter().map(|call| session.text(call)).collect();
        cluster.clock().shift(0.0);
        outcomes
    });
    let compared = calls.iter().zip(outcomes[0].iter().zip(&outcomes[1]));
    let accepted = compared.filter(|(_, (released, _))| !released.is_empty());
    for (call, (released, new)) in accepted {
        assert_eq!(released, new, "{call}");
    }
    let drawn = outcomes[0].iter().filter(|outcome| outcome.ends_with("P0001")).count();
    assert!(drawn > DEFINITIONS / 5, "only {drawn} definitions were drawn from");
}
