//! Seeded property tests over random definitions.

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;

use super::*;
use crate::format::checks;
use crate::format::template::Field;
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
const SEQS: [&str; 10] = [
    "{seq}",
    "{seq}",
    "{seq:1}",
    "{seq:2}",
    "{seq:2}",
    "{seq:@}",
    "{seq:**}",
    "{seq:?#}",
    "{seq:!#}",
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
    attempts.filter_map(|options| options.create("n", 0, "UTC", super::Servers::One).ok())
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
            let read = generator.read(&format!(" {id}\t"), Spelling::Typed).pop();
            let read = read.unwrap_or_else(|| panic!("{id} {spec:?}")).reading;
            assert_eq!((read.scope.as_deref().unwrap_or(""), read.counter), (scope, counter));
            assert_eq!(read.moment.and_then(|m| generator.period(m.date)), period, "{id} {spec:?}");
            assert_eq!(read.node, generator.template.shows_node().then_some(3));
        }
    }
}

/// An ID as it may be after typing or pasting. The `counter` gets any padding.
fn respelled(rng: &mut Rng, id: &str, counter: Option<Range<usize>>) -> String {
    let mut id = id.to_owned();
    if let Some(counter) = counter {
        let digits = id[counter.clone()].parse::<i64>().unwrap();
        id.replace_range(counter, &format!("{digits:0width$}", width = rng.usize(..5)));
    }
    let respell = |c: char| match (c, rng.u8(..12)) {
        ('-', 0..4) => rng.choice(["–", "—", "−", "‑", "－"]).unwrap().into(),
        ('-', 4..6) => rng.choice([" - ", "- ", "\u{a0}–"]).unwrap().into(),
        ('!'..='~', 6) => char::from_u32(u32::from(c) + 0xfee0).unwrap().to_string(),
        ('É', 6..9) => "E\u{301}".into(),
        (_, 9) => format!("{c}{}", rng.choice(['\u{200b}', '\u{feff}', '\u{ad}']).unwrap()),
        _ => c.to_string(),
    };
    id.chars().map(respell).collect()
}

/// Where an ID has its counter, if that is digits and only the scope varies besides.
fn place_of_counter(generator: &Generator, id: &str) -> Option<Range<usize>> {
    let format = &generator.spec.format;
    let is_simple = generator.template.picture.is_none() && !generator.template.has_roman_month();
    let fields = &generator.template.fields;
    let seq = fields.iter().position(|field| *field == Field::Seq).filter(|_| is_simple)?;
    let reading = generator.read(id, Spelling::Typed).pop()?.reading;
    let scope = reading.scope.map_or(0, |scope| scope.len());
    let length = |field: &Field| match field {
        Field::Text(text) => text.len(),
        _ => field.width().unwrap_or(scope),
    };
    let (before, after): (usize, usize) =
        (fields[..seq].iter().map(length).sum(), fields[seq + 1..].iter().map(length).sum());
    assert!(before + after < id.len(), "{id} of {format}");
    Some(before..id.len() - after)
}

#[test]
fn no_spelling_of_one_id_is_read_as_another() {
    let (moments, mut rng) = (Vec::from_iter(awkward_moments().step_by(199)), Rng::with_seed(23));
    let (mut read, mut ambiguous) = (0, 0);
    for generator in accepted_generators(23).take(600) {
        for (id, _) in draws(&generator, &moments) {
            let meant = generator.read(&id, Spelling::Typed).pop().unwrap().reading;
            let counter = place_of_counter(&generator, &id).filter(|_| rng.bool());
            let spelling = if counter.is_some() { Spelling::Padded } else { Spelling::Typed };
            let repadded = counter.is_some();
            let value = respelled(&mut rng, &id, counter);
            let found = generator.read(&value, spelling);
            if found.iter().any(|one| one.reading == meant) {
                (read, ambiguous) = (read + 1, ambiguous + usize::from(found.len() > 1));
                continue;
            }
            // Only a value that is itself another ID is read as that. A scope can have any text.
            let case = format!("{value:?} for {id} of {}", generator.spec.format);
            assert!(!found.is_empty(), "{case} is not read");
            let is_itself =
                |one: &Meaning| one.respelling.as_ref().is_none_or(|r| value.contains(&r.id));
            let is_plain_id = || generator.read(&value, Spelling::Typed).len() == found.len();
            assert!(found.iter().all(is_itself) || (repadded && is_plain_id()), "{case}");
        }
    }
    assert!(read > 10_000 && ambiguous > 100, "{read} were read, {ambiguous} ambiguous");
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
    let generator = options.create("n", 0, "UTC", super::Servers::One).unwrap();
    let is_read = |digits: &str| {
        (0..10)
            .flat_map(|check| generator.read(&format!("A{digits}{check}"), Spelling::Typed))
            .count()
    };
    assert_eq!(is_read("240229235907"), 1);
    for wrong in ["250229235907", "241301000007", "240101240007", "240101006007", "2401010000107"] {
        assert_eq!(is_read(wrong), 0, "{wrong}");
    }
}
