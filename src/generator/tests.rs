//! Seeded property tests over random definitions.

use std::collections::HashMap;

use fastrand::Rng;

use super::*;
use crate::format::checks;
use crate::number::Value;
use crate::time::calendar::{Date, Moment, Reset};
use crate::time::{DAY, LocalTime};

const PIECES: &[&str] = &[
    "{YYYY}",
    "{YY}",
    "{MM}",
    "{DD}",
    "{YYYYMMDD}",
    "{IYYY}",
    "{IW}",
    "{IYYY-IW}",
    "{Q}",
    "{FY}",
    "{FY:2}",
    "{FY_END:2}",
    "{HH24MISS}",
    "{scope}",
    "{scope}",
    "{node:1}",
    "{luhn}",
    "{mod97}",
    "{DDD}",
    "{Y}",
    "{IY}",
    "{FQ}",
    "{MON}",
    "{RM}",
    "{RM}",
    "{YYYY+543}",
    "{YY-1911}",
    "{check:damm}",
    "{check:mod11_2}",
    "{check:mod37_36}",
    "{check_from}{check:luhn}",
    "RF{check:rf}",
    "I",
    "-",
    "1",
    "a",
    "É",
];
const SEQS: [&str; 9] = [
    "{seq}",
    "{seq}",
    "{seq:1}",
    "{seq:2}",
    "{seq:2}",
    "{seq:@}",
    "{seq:**}",
    "{seq:?#}",
    "{seq:#-#}",
];
const SCOPES: [&str; 10] = ["1", "11", "1-", "-1", "1-1", "a", "1a1", "é", "I", "II"];
const COUNTERS: [i64; 10] = [0, 1, 2, 8, 9, 11, 12, 18, 37, 111];

fn random_format(rng: &mut Rng) -> String {
    let mut pieces: Vec<_> = (0..rng.usize(..5)).map(|_| *rng.choice(PIECES).unwrap()).collect();
    pieces.push(rng.choice(SEQS).unwrap());
    rng.shuffle(&mut pieces);
    pieces.concat()
}

fn accepted_generators(seed: u64) -> impl Iterator<Item = Generator> {
    let mut rng = Rng::with_seed(seed);
    let attempts = std::iter::repeat_with(move || Options {
        format: Some(random_format(&mut rng)),
        reset: rng.choice(Reset::ALL),
        fiscal_start_month: rng.choice([1, 2, 4]),
        fiscal_start_day: rng.choice([1, 1, 2]),
        overflow: rng.choice([Overflow::Widen, Overflow::Error]),
        start: Some(Value(0)),
        ..Options::default()
    });
    attempts.filter_map(|options| options.create("n", 0, "UTC", false).ok())
}

/// The days around the turn of each month, for seven years.
fn awkward_moments() -> impl Iterator<Item = Moment> {
    let days = (19_700..22_300)
        .filter_map(|day| Moment::from_local(LocalTime::from_micros(day * 999_983) + day * DAY));
    days.filter(|m| m.date.day() <= 2 || m.date.day() >= 29)
}

/// What must differ between two draws for the catalog to allow both.
type Draw = (&'static str, Option<Date>, Value);

fn draws(generator: &Generator, moments: &[Moment]) -> Vec<(String, Draw)> {
    let scopes: &[&str] = if generator.spec.scoped { &SCOPES } else { &[""] };
    let mut all = vec![];
    for (&moment, &scope) in moments.iter().flat_map(|m| scopes.iter().map(move |s| (m, s))) {
        // A check scheme refuses the scopes that would give no valid code.
        let mut partial_id = match generator.partial_id(moment, scope, 3) {
            Err(_) if checks::scheme_over_scope(&generator.template).is_some() => continue,
            partial_id => partial_id.unwrap(),
        };
        for counter in
            COUNTERS.map(Value).into_iter().filter(|&counter| counter <= generator.limit())
        {
            let id = String::from_utf8(partial_id.render(counter).unwrap().to_vec()).unwrap();
            all.push((id, (scope, generator.period(moment.date), counter)));
        }
    }
    all
}

#[test]
fn every_accepted_format_renders_distinct_draws_distinctly() {
    let moments: Vec<_> = awkward_moments().collect();
    for generator in accepted_generators(6).take(2_000) {
        let mut seen = HashMap::new();
        for (id, draw) in draws(&generator, &moments) {
            assert_eq!(*seen.entry(id).or_insert(draw), draw, "{:?}", generator.spec);
        }
    }
}

#[test]
fn reading_undoes_rendering() {
    let moments: Vec<_> = awkward_moments().step_by(29).collect();
    for generator in accepted_generators(7).take(600) {
        for (id, (scope, period, counter)) in draws(&generator, &moments) {
            let spec = &generator.spec;
            let read =
                generator.read(&format!(" {id}\t")).unwrap_or_else(|| panic!("{id} {spec:?}"));
            assert_eq!((read.scope.as_deref().unwrap_or(""), read.counter), (scope, counter));
            assert_eq!(read.moment.and_then(|m| generator.period(m.date)), period, "{id} {spec:?}");
            assert_eq!(read.node, generator.template.shows_node().then_some(3));
        }
    }
}

#[test]
fn no_chain_of_permitted_format_changes_repeats_an_id() {
    let moments: Vec<_> = awkward_moments().step_by(97).collect();
    let mut rng = Rng::with_seed(8);
    let mut permitted = 0;
    for mut generator in accepted_generators(9).take(1_000) {
        let mut seen: HashMap<_, _> = draws(&generator, &moments).into_iter().collect();
        for _ in 0..40 {
            // A change to the counter alone is the likeliest to repeat an ID.
            let format = match SEQS.iter().find(|seq| generator.spec.format.contains(*seq)) {
                Some(seq) if rng.u8(..8) == 0 => {
                    generator.spec.format.replace(seq, rng.choice(SEQS).unwrap())
                }
                _ => random_format(&mut rng),
            };
            let options = Options { format: Some(format), ..Options::default() };
            let given = Circumstances { is_used: true, ..Circumstances::default() };
            let judged = generator.proposal(&options).and_then(|new| generator.alter(&new, given));
            let Ok((spec, Change::Safe)) = judged else { continue };
            let altered = Generator::compile(spec).unwrap();
            for (id, draw) in draws(&altered, &moments) {
                assert_eq!(*seen.entry(id).or_insert(draw), draw, "{:?}", altered.spec);
            }
            generator = altered;
            permitted += 1;
        }
    }
    assert!(permitted > 500, "only {permitted} changes were tried");
}

#[test]
fn impossible_dates_and_wrong_check_digits_are_not_read() {
    let options =
        Options { format: Some("a{YYMMDDHHMI}{seq:2}{luhn}".into()), ..Options::default() };
    let generator = options.create("n", 0, "UTC", false).unwrap();
    let is_read = |digits: &str| {
        (0..10).filter(|check| generator.read(&format!("A{digits}{check}")).is_some()).count()
    };
    assert_eq!(is_read("240229235907"), 1);
    for wrong in ["250229235907", "241301000007", "240101240007", "240101006007", "2401010000107"] {
        assert_eq!(is_read(wrong), 0, "{wrong}");
    }
}
