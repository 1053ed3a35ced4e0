//! What a definition must satisfy, so that two draws never render alike.

use std::ops::RangeInclusive;

use super::spec::Spec;
use super::stored::Overflow;
use crate::error::{Error, FormatFault, Result};
use crate::format::chars::Chars;
use crate::format::checks;
use crate::format::template::{Field, Template};
use crate::number::Value;
use crate::time::calendar::{Date, Part, Reset};
use crate::time::{DAY, Duration, HOUR, MINUTE};

const MAX_STEP: i64 = 1_000_000_000;
const MAX_CACHE: i64 = 1_000_000;

pub fn check(spec: &Spec, template: &Template) -> Result<()> {
    check_options(spec, template)?;
    check_format(spec, template)
}

pub fn widest(template: &Template) -> Value {
    match (&template.picture, template.seq_width) {
        (Some(picture), _) => picture.highest,
        (None, Some(width)) => Value(10_i64.pow(width as u32) - 1),
        (None, None) => Value::MAX,
    }
}

/// Whether a timestamp could keep the laps of the counter apart.
pub fn can_cycle_by_stamp(spec: &Spec, template: &Template) -> bool {
    template.seq_width.is_some()
        && spec.reset == Reset::Never
        && !spec.gapless
        && identifies(spec, template, Reset::Day)
        && [Part::Hour, Part::Minute, Part::Second].iter().all(|&part| template.shows(part))
}

pub fn cycles_by_stamp(spec: &Spec, template: &Template) -> bool {
    spec.overflow == Overflow::Cycle && can_cycle_by_stamp(spec, template)
}

pub fn can_cycle(spec: &Spec, template: &Template) -> bool {
    let has_end = template.seq_width.is_some() || spec.max_value.is_some();
    can_cycle_by_stamp(spec, template) || (spec.allow_repeats && has_end && !spec.gapless)
}

fn check_options(spec: &Spec, template: &Template) -> Result<()> {
    let within = |option, value: i64, range: RangeInclusive<i64>| {
        let hint = || format!("Use a value from {} to {}.", range.start(), range.end());
        if range.contains(&value) { Ok(()) } else { Err(Error::option(option, value, hint())) }
    };
    if spec.name.is_empty() {
        return Err(Error::option("name", "", "Give the generator a name."));
    }
    let highest_start =
        if spec.overflow == Overflow::Widen { Value::MAX } else { widest(template) };
    within("start", spec.start.0, 0..=highest_start.0)?;
    within("fiscal_start_month", spec.fiscal_start_month, 1..=12)?;
    // 29 February would be missing in most years.
    let is_in_month = |&day: &u32| Date::new(2001, spec.fiscal_start_month as u32, day).is_some();
    let days_in_month = (28..=31).rfind(is_in_month).unwrap_or(28);
    within("fiscal_start_day", spec.fiscal_start_day, 1..=days_in_month.into())?;
    if let Some(max_value) = spec.max_value {
        // A lap's size must be a `bigint` too.
        let highest = highest_start.0
            - i64::from(spec.overflow == Overflow::Cycle && highest_start == Value::MAX);
        within("max_value", max_value.0, spec.start.0.max(1)..=highest)?;
    }
    check_day_starts(spec, template)?;
    within("max_length", spec.max_length.unwrap_or(1), 1..=i64::MAX)?;
    within("step", spec.step, 1..=MAX_STEP)?;
    within("cache", spec.cache, 1..=MAX_CACHE)?;

    let scrambles = spec.scramble_key.is_some();
    Err(if spec.gapless && spec.cache > 1 {
        Error::option(
            "cache",
            spec.cache,
            "A gapless generator cannot cache values: leave cache at 1.",
        )
    } else if spec.overflow == Overflow::Cycle && !can_cycle(spec, template) {
        let hint = "A {seq:N} can cycle beside the full date and time to the second with no reset, \
                    or else with allow_repeats => true, and never if it is gapless. Use 'widen' or \
                    'error'.";
        Error::option("overflow", "cycle", hint)
    } else if scrambles && template.seq_width.is_none() {
        Error::option("scramble", true, "Scrambling needs a counter of fixed width: write {seq:N}.")
    } else if scrambles && spec.overflow == Overflow::Widen {
        Error::option("overflow", "widen", "A scrambled counter cannot widen: use 'error'.")
    } else if template.picture.is_some() && spec.overflow == Overflow::Widen {
        Error::option("overflow", "widen", "A picture cannot widen: use 'error', or more places.")
    } else if !spec.scoped && template.has(&Field::Scope) {
        Error::option("scoped", false, "Remove {scope} from the format, or leave scoped out.")
    } else {
        return Ok(());
    })
}

fn check_day_starts(spec: &Spec, template: &Template) -> Result<()> {
    let time = spec.day_starts;
    let hint = if !(Duration::ZERO..DAY).contains(&time) || time / MINUTE * MINUTE != time {
        "Use a whole minute from '00:00' to '23:59'."
    } else if time != Duration::ZERO && cycles_by_stamp(spec, template) {
        "The timestamps of a cycling counter must rise. Give it a reset or another overflow, or \
         leave day_starts out."
    } else {
        return Ok(());
    };
    let seconds = (time - time / MINUTE * MINUTE).micros() as f64 / 1e6;
    let seconds = if seconds == 0.0 { String::new() } else { format!(":{seconds:02}") };
    let shown = format!("{:02}:{:02}{seconds}", time / HOUR, time / MINUTE % 60);
    Err(Error::option("day_starts", shown, hint))
}

fn check_format(spec: &Spec, template: &Template) -> Result<()> {
    let shows = |part| template.shows(part);
    let varies = template.seq_width.is_none() || spec.overflow == Overflow::Widen;
    let (field, fault) = if shows(Part::IsoWeek)
        && (template.parts().any(Part::is_calendar_year) || shows(Part::YearDigit))
        && !template.parts().any(Part::is_iso_year)
    {
        (Field::Date(Part::IsoWeek), FormatFault::WeekWithCalendarYear)
    } else if shows(Part::Second) && !shows(Part::Minute) {
        (Field::Date(Part::Second), FormatFault::SecondsWithoutMinutes)
    } else if !spec.allow_repeats && !identifies(spec, template, spec.reset) {
        (Field::Seq, FormatFault::PeriodNotShown(spec.reset))
    } else if has_one_cut(template, varies) {
        return checks::sample_scope(template, spec.start).map(drop);
    } else if template.has_roman_month() {
        (Field::Date(Part::RomanMonth), FormatFault::RomanMonthRunsOn)
    } else {
        (Field::Seq, FormatFault::TwoVariableFields)
    };
    Err(template.fault_at(&field, fault))
}

/// Whether two dates that render alike always lie in the same period of `reset`.
pub fn identifies(spec: &Spec, template: &Template, reset: Reset) -> bool {
    let any = |is_part: fn(Part) -> bool| template.parts().any(is_part);
    let shows = |part| template.shows(part);
    let (calendar, fiscal, month) =
        (any(Part::is_calendar_year), any(Part::is_fiscal_year), any(Part::is_month));
    let starts_with_month = spec.fiscal_start_day == 1;
    let quarters_agree = starts_with_month && spec.fiscal_start_month % 3 == 1;
    let quarter = month || shows(Part::Quarter) || (shows(Part::FiscalQuarter) && quarters_agree);
    // Either kind of year gives the other, with a part that says on which side of the fiscal
    // year's first day the date lies. The day of the year does not, since leap years shift it.
    let linked = (starts_with_month && spec.fiscal_start_month == 1)
        || (month && (starts_with_month || shows(Part::Day)))
        || (quarter && quarters_agree);
    let year = calendar || (fiscal && linked);
    let day = year && ((month && shows(Part::Day)) || shows(Part::DayOfYear));
    day || match reset {
        Reset::Never => true,
        Reset::Day => false,
        Reset::Week => any(Part::is_iso_year) && shows(Part::IsoWeek),
        Reset::Month => year && month,
        Reset::Quarter => year && quarter,
        Reset::Year => year,
        Reset::FiscalYear => fiscal || (calendar && linked),
    }
}

/// Whether an ID can be cut into its fields in one way only, whatever the counter's length.
pub fn counter_stands_apart(template: &Template) -> bool {
    has_one_cut(template, template.picture.is_none())
}

/// Whether an ID can be cut into its fields in one way only.
///
/// It is read from both ends, as far as the end of each field can be told. One field may be left
/// in the middle, which then has the rest.
fn has_one_cut(template: &Template, counter_varies: bool) -> bool {
    // The spaces of a printed code are dropped by whoever reads it.
    let ungrouped = template.ungrouped();
    let template = ungrouped.as_ref().unwrap_or(template);
    let mut places = vec![];
    for field in &template.fields {
        let varies = field.width().is_none() && (*field != Field::Seq || counter_varies);
        let own = template.places(field).into_iter().enumerate();
        places.extend(own.map(|(index, chars)| (chars, varies && index == 0)));
    }
    let reversed: Vec<_> = places.iter().copied().rev().collect();
    let varying = places.iter().filter(|(_, repeats)| *repeats).count();
    told_from_start(&places) + told_from_start(&reversed) + 1 >= varying
}

/// How many of the places that can repeat have a known length, counted up to the first that has not.
///
/// The length is known if a later place can hold none of the characters that can stand before it,
/// such as the `-` after a counter. The first such character in the ID is then that place.
fn told_from_start(places: &[(Chars, bool)]) -> usize {
    let has_known_length = |&index: &usize| {
        let mut before = places[index].0;
        for &(chars, repeats) in &places[index + 1..] {
            if !chars.meets(before) {
                return true;
            }
            if repeats {
                break;
            }
            before = before.or(chars);
        }
        false
    };
    (0..places.len()).filter(|&index| places[index].1).take_while(has_known_length).count()
}

/// Why no ID can be returned as a `bigint`, if so.
pub fn why_not_numeric(template: &Template, scope: &str) -> Option<&'static str> {
    let scope = if template.has(&Field::Scope) { scope } else { "" };
    let is_digits = |field: &Field| match field {
        Field::Scope => scope.bytes().all(|c| c.is_ascii_digit()),
        _ => template.places(field).iter().all(|place| place.is_within(Chars::DIGITS)),
    };
    let starts_with_zero = match &template.fields[0] {
        Field::Text(text) => text.starts_with('0'),
        Field::Scope => scope.starts_with('0'),
        _ => false,
    };
    if !template.fields.iter().all(is_digits) {
        Some("are not all digits")
    } else if template.fixed_width() + scope.len() + template.seq_width.unwrap_or(1) > 19 {
        Some("do not fit a bigint")
    } else {
        starts_with_zero.then_some("start with a zero")
    }
}
