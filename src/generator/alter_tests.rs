//! Seeded property tests of the rule for alterations.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::*;
use crate::format::overlap::common_id;
use crate::number::Value;
use crate::time::calendar::{Date, Moment, Reset};

const DATED: [&str; 14] = [
    "{YYYY}",
    "{YY}",
    "{MM}",
    "{YYMM}",
    "{YYMMDD}",
    "{IYYY}{IW}",
    "{FY:2}",
    "{Q}",
    "{luhn}",
    "{RM}",
    "-",
    "1",
    "a",
    "É",
];
const LITERAL: [&str; 7] = ["-", "0", "1", "10", "a", "A", "é"];

fn random_format(rng: &mut Rng, pieces: &[&str], counters: &[&str]) -> String {
    let mut all: Vec<_> = (0..rng.usize(..3)).map(|_| *rng.choice(pieces).unwrap()).collect();
    all.push(rng.choice(counters).unwrap());
    rng.shuffle(&mut all);
    all.concat()
}

/// Each option is given now and then.
fn random_options(rng: &mut Rng, formats: &[String]) -> Options {
    let mut is_given = |one_in| (rng.u32(..one_in) == 0).then(|| rng.fork());
    Options {
        format: is_given(2).and_then(|mut rng| rng.choice(formats).cloned()),
        reset: is_given(3).and_then(|mut rng| rng.choice(Reset::ALL)),
        fiscal_start_month: is_given(8).and_then(|mut rng| rng.choice([1, 2, 4])),
        start: is_given(4).and_then(|mut rng| rng.choice([0, 1, 8, 98].map(Value))),
        overflow: is_given(4).and_then(|mut rng| rng.choice([Overflow::Widen, Overflow::Error])),
        scramble_key: is_given(10).map(|mut rng| rng.bool().then(|| rng.i64(..))),
        max_value: is_given(10).and_then(|mut rng| rng.choice([0, 9, 50].map(Value))).map(Some),
        ..Options::default()
    }
}

fn render(generator: &Generator, date: Date, value: Value) -> Option<String> {
    let scrambler = generator.scrambler("", generator.period(date));
    let shown = scrambler.map_or(value, |scrambler| scrambler.scramble(value));
    let mut partial_id = generator.partial_id(Moment::midnight(date), "", 0).ok()?;
    partial_id.render(shown).ok().map(|id| String::from_utf8_lossy(id).to_lowercase())
}

#[test]
fn no_chain_of_accepted_alterations_repeats_an_id() {
    let (mut rng, mut accepted) = (Rng::with_seed(13), HashMap::<_, u32>::new());
    // These straddle weeks, months, quarters and years.
    let dates = [
        (2024, 3, 31),
        (2024, 4, 1),
        (2024, 4, 30),
        (2024, 5, 1),
        (2024, 12, 30),
        (2025, 1, 1),
        (2025, 2, 1),
    ]
    .map(|(year, month, day)| Date::new(year, month, day).unwrap());
    for _ in 0..3000 {
        // A few formats for each chain, so that it often returns to one.
        let formats = [(); 4].map(|()| {
            random_format(&mut rng, &DATED, &["{seq}", "{seq:1}", "{seq:2}", "{seq:@#}"])
        });
        let first =
            Options { format: Some(formats[0].clone()), ..random_options(&mut rng, &formats) };
        let Ok(mut generator) = first.create("n", 0, "UTC", super::Servers::One) else { continue };
        let (mut counts, mut seen, mut chain) = (Counts::new(), HashSet::new(), vec![]);
        for _ in 0..25 {
            for _ in 0..rng.u32(..12) {
                let (date, before_start) = (rng.choice(dates).unwrap(), generator.before_start());
                let last = counts.entry(generator.period(date)).or_insert(before_start);
                let next = before_start.max(*last) + 1;
                if next.value() <= generator.limit()
                    && let Some(id) = render(&generator, date, next.value())
                {
                    *last = next;
                    assert!(seen.insert(id.clone()), "{id} came again after {chain:#?}");
                }
            }
            let Ok(new) = generator.proposal(&random_options(&mut rng, &formats)) else { continue };
            let given = Circumstances {
                restarts: rng.u32(..5) == 0,
                is_used: !counts.is_empty(),
                is_hub: false,
            };
            let Ok((spec, change)) = generator.alter(&new, given) else { continue };
            let new = Generator::compile(spec).unwrap();
            if matches!(change, Change::LongerReset | Change::NewSeries { .. }) {
                counts = generator.carry(&new, change, &counts, [rng.choice(dates).unwrap(); 2]);
            }
            *accepted.entry(format!("{change:?}")).or_default() += 1;
            chain.push((change, new.spec.clone()));
            generator = new;
        }
    }
    assert!(accepted.len() == 6 && accepted.values().all(|&count| count > 50), "{accepted:?}");
}

#[test]
fn formats_of_text_and_counter_overlap_just_where_brute_force_finds_a_common_id() {
    let (mut rng, date) = (Rng::with_seed(14), Date::new(2024, 1, 1).unwrap());
    let create = || {
        Options {
            format: Some(random_format(
                &mut rng,
                &LITERAL,
                &["{seq:1}", "{seq:2}", "{seq:3}", "{seq:@#}", "{seq:*}"],
            )),
            overflow: Some(Overflow::Error),
            start: Some(Value(0)),
            ..Options::default()
        }
        .create("n", 0, "UTC", super::Servers::One)
        .unwrap()
    };
    let generators: Vec<_> = std::iter::repeat_with(create).take(150).collect();
    let all_ids = |generator: &Generator| -> HashSet<String> {
        (0..=generator.limit().0)
            .filter_map(|value| render(generator, date, Value(value)))
            .collect()
    };
    let all: Vec<_> = generators.iter().map(|generator| (generator, all_ids(generator))).collect();
    let mut overlaps = 0;
    for ((one, ids), (other, other_ids)) in
        all.iter().flat_map(|one| all.iter().map(move |other| (one, other)))
    {
        let formats = (&one.spec.format, &other.spec.format);
        match common_id(one.ids(), other.ids(), one.spec.calendar()).map(|id| id.to_lowercase()) {
            None => assert!(ids.is_disjoint(other_ids), "{formats:?}"),
            Some(id) => {
                assert!(ids.contains(&id) && other_ids.contains(&id), "{id} of {formats:?}");
                overlaps += 1;
            }
        }
    }
    assert!((1000..10_000).contains(&overlaps), "{overlaps}");
}
