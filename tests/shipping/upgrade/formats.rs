//! Each definition that a release accepted gives the same IDs, and reads them in the same way.

use fastrand::Rng;
use segid_tests::{Cluster, ClusterBuilder};

use super::fixtures::{Release, V0_1_0, V0_2_0};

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
const FIELDS_OF_0_2_0: [&str; 15] = [
    "{DDD}",
    "{Y}",
    "{IY}",
    "{FQ}",
    "{MON}",
    "{MMM}",
    "{RM}",
    "{YYYY+543}",
    "{YY-11}",
    "{check_from}",
    "{check:damm}",
    "{check:verhoeff}",
    "{check:mod11_2}",
    "{check:mod37_36}",
    "{check:mod97_10}",
];
const COUNTERS: [&str; 4] = ["{seq}", "{seq:2}", "{SEQ: 6}", "{seq:18}"];
const PICTURES: [&str; 4] = ["{seq:@@###}", "{seq:**-**}", "{seq:???}", "{seq:#/@}"];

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
        FOR attempt IN 1..2 LOOP BEGIN
            shown := segid.create_generator('n', format, reset, 'Asia/Tokyo', start, overflow,
                                            fiscal_start_month => month);
            EXIT;
        EXCEPTION WHEN invalid_parameter_value THEN
            IF attempt = 2 OR SQLERRM NOT LIKE 'format \"%' THEN RAISE; END IF;
            -- A format that looks like a mistake is now accepted only where it is stored already.
            INSERT INTO segid.generators (
                name, format, former_formats, reset, fiscal_start_month, time_zone, start, overflow,
                step, cache, scoped, gapless, nonce, on_first_use)
            VALUES ('n', btrim(format), '{}', reset, month, 'Asia/Tokyo', start, 'error',
                    32, 1, scope IS NOT NULL, false, 1, true);
        END; END LOOP;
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

fn random_call(rng: &mut Rng, others: &[&str], counters: &[&str]) -> String {
    let piece = |rng: &mut Rng| {
        if rng.bool() {
            return rng.choice(others).unwrap().to_string();
        }
        let inside: String =
            (0..rng.usize(1..4)).map(|_| rng.choice(DATE_PARTS).unwrap()).collect();
        format!("{{{inside}}}")
    };
    let mut pieces: Vec<_> = (0..rng.usize(..5)).map(|_| piece(rng)).collect();
    pieces.push(rng.choice(counters).unwrap().to_string());
    rng.shuffle(&mut pieces);
    let resets = ["day", "week", "month", "quarter", "year", "fiscal_year"];
    format!(
        "outcome('{}', '{}', {}, {}, {})",
        pieces.concat(),
        if rng.bool() { "never" } else { rng.choice(resets).unwrap() },
        rng.choice([1, 2, 4]).unwrap(),
        rng.choice([0, 1, 8, 98]).unwrap(),
        rng.choice(["NULL", "NULL", "'widen'", "'error'"]).unwrap(),
    )
}

fn sample(release: Release) -> Vec<String> {
    let (count, others, counters) = if release == V0_1_0 {
        (12_000, OTHERS.to_vec(), COUNTERS.to_vec())
    } else {
        (3_000, [&OTHERS[..], &FIELDS_OF_0_2_0].concat(), [COUNTERS, PICTURES].concat())
    };
    let mut rng = Rng::with_seed(14);
    (0..count).map(|_| random_call(&mut rng, &others, &counters)).collect()
}

/// The fixture's mark for a definition that was refused.
const REFUSED: &str = "-";

/// What each call gives, and a digest of that, which keeps the fixture small.
fn outcomes(builder: ClusterBuilder, calls: &[String]) -> Vec<(String, String)> {
    let cluster = builder.fake_clock().setting("segid.node_id", 7).start();
    let mut session = cluster.create_database().connect();
    session.run(OUTCOME);
    cluster.clock().freeze("2027-01-02 15:04:05");
    let outcome = |call| {
        let row = session.text(&format!(
            "SELECT coalesce(left(md5(shown), 6), '{REFUSED}'), shown FROM {call} AS shown"
        ));
        let (digest, shown) = row.split_once('|').unwrap();
        (shown.to_owned(), digest.to_owned())
    };
    let outcomes = calls.iter().map(outcome).collect();
    cluster.clock().shift(0.0);
    outcomes
}

/// The fixture `formats.txt`, as the library of `builder` would write it.
pub fn digests(release: Release, builder: ClusterBuilder) -> String {
    let (_, digests): (Vec<_>, Vec<_>) = outcomes(builder, &sample(release)).into_iter().unzip();
    digests.chunks(20).map(|line| line.join(" ") + "\n").collect()
}

fn assert_same_outcomes(release: Release) {
    let (calls, fixture) = (sample(release), release.read("formats.txt"));
    let released: Vec<_> = fixture.split_whitespace().collect();
    assert_eq!(released.len(), calls.len());
    let accepted = calls.iter().cloned().zip(released).filter(|&(_, digest)| digest != REFUSED);
    let (accepted, released): (Vec<_>, Vec<_>) = accepted.unzip();

    let outcomes = outcomes(Cluster::builder(), &accepted);
    for ((call, released), (shown, digest)) in accepted.iter().zip(released).zip(&outcomes) {
        assert_eq!(digest, released, "{call} now gives {shown:?}");
    }
    let drawn = outcomes.iter().filter(|(shown, _)| shown.ends_with("P0001")).count();
    assert!(drawn > calls.len() / 5, "only {drawn} definitions were drawn from");
}

#[test]
fn a_seeded_sample_of_formats_renders_and_reads_as_in_0_1_0() {
    assert_same_outcomes(V0_1_0);
}

#[test]
fn a_seeded_sample_with_pictures_and_check_schemes_renders_and_reads_as_in_0_2_0() {
    assert_same_outcomes(V0_2_0);
}
