//! What a definition must satisfy, so that two draws never render alike.

use std::ops::RangeInclusive;

use super::spec::{Overflow, Spec};
use crate::error::{Error, FormatFault, Result};
use crate::format::template::{Field, Template};
use crate::number::Value;
use crate::time::calendar::{Part, Reset};

const MAX_STEP: i64 = 1_000_000_000;
const MAX_CACHE: i64 = 1_000_000;

pub fn check(spec: &Spec, template: &Template) -> Result<()> {
    check_options(spec, template)?;
    check_format(spec, template)
}

pub fn widest(template: &Template) -> Value {
    template.seq_width.map_or(Value::MAX, |width| Value(10_i64.pow(width as u32) - 1))
}

pub fn can_cycle(spec: &Spec, template: &Template) -> bool {
    template.seq_width.is_some()
        && spec.reset == Reset::Never
        && !spec.gapless
        && identifies(template, Reset::Day, spec.fiscal_start_month)
        && [Part::Hour, Part::Minute, Part::Second].iter().all(|&part| template.shows(part))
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
        let hint = "Only a {seq:N} beside the full date and time to the second can cycle, and only \
                    with no reset and not gapless. Use 'widen' or 'error'.";
        Error::option("overflow", "cycle", hint)
    } else if scrambles && template.seq_width.is_none() {
        Error::option("scramble", true, "Scrambling needs a counter of fixed width: write {seq:N}.")
    } else if scrambles && spec.overflow == Overflow::Widen {
        Error::option("overflow", "widen", "A scrambled counter cannot widen: use 'error'.")
    } else if !spec.scoped && template.has(&Field::Scope) {
        Error::option("scoped", false, "Remove {scope} from the format, or leave scoped out.")
    } else {
        return Ok(());
    })
}

fn check_format(spec: &Spec, template: &Template) -> Result<()> {
    let shows = |part| template.shows(part);
    let varies = template.seq_width.is_none() || spec.overflow == Overflow::Widen;
    let (field, fault) = if shows(Part::IsoWeek)
        && (shows(Part::Year) || shows(Part::ShortYear))
        && !shows(Part::IsoYear)
    {
        (Field::Date(Part::IsoWeek), FormatFault::WeekWithCalendarYear)
    } else if shows(Part::Second) && !shows(Part::Minute) {
        (Field::Date(Part::Second), FormatFault::SecondsWithoutMinutes)
    } else if !identifies(template, spec.reset, spec.fiscal_start_month) {
        (Field::Seq, FormatFault::PeriodNotShown(spec.reset))
    } else if varies && !counter_stands_apart(template) {
        (Field::Seq, FormatFault::TwoVariableFields)
    } else {
        return Ok(());
    };
    Err(template.fault_at(&field, fault))
}

/// Whether two dates that render alike always lie in the same period.
fn identifies(template: &Template, reset: Reset, fiscal_start_month: i64) -> bool {
    let any = |parts: &[Part]| parts.iter().any(|&part| template.shows(part));
    let calendar = any(&[Part::Year, Part::ShortYear]);
    let fiscal = any(&[Part::Fiscal, Part::ShortFiscal, Part::FiscalEnd, Part::ShortFiscalEnd]);
    // Either kind of year gives the other, with a part that says on which side of the fiscal
    // year's first day the date lies.
    let linked = fiscal_start_month == 1
        || any(&[Part::Month])
        || (any(&[Part::Quarter]) && fiscal_start_month % 3 == 1);
    let year = calendar || (fiscal && linked);
    let day = year && any(&[Part::Month]) && any(&[Part::Day]);
    match reset {
        Reset::Never => true,
        Reset::Day => day,
        Reset::Week => day || (any(&[Part::IsoYear]) && any(&[Part::IsoWeek])),
        Reset::Month => year && any(&[Part::Month]),
        Reset::Quarter => year && any(&[Part::Month, Part::Quarter]),
        Reset::Year => year,
        Reset::FiscalYear => fiscal || (calendar && linked),
    }
}

/// Whether the counter's digits can be told from the scope, whatever the length of either.
///
/// A character between them that is no digit does it: counted from the counter's side of the ID,
/// it is the first such character, even if the scope holds more of them.
pub fn counter_stands_apart(template: &Template) -> bool {
    let mut stretches = template.fields.split(|field| field.width().is_none());
    !template.has(&Field::Scope)
        || stretches.nth(1).is_some_and(|between| !between.iter().all(is_digits))
}

fn is_digits(field: &Field) -> bool {
    !matches!(field, Field::Text(text) if !text.bytes().all(|c| c.is_ascii_digit()))
}

/// Why the IDs cannot be returned as `bigint`, if so.
pub fn why_not_numeric(spec: &Spec, template: &Template, scope: &str) -> Option<&'static str> {
    let scope = if template.has(&Field::Scope) { scope } else { "" };
    let lowest_unpadded = template.seq_width.map_or(1, |width| 10_i64.pow(width as u32 - 1));
    let may_start_with_zero = match &template.fields[0] {
        Field::Text(text) => text.starts_with('0'),
        Field::Scope => scope.starts_with('0'),
        // On its own, zero is a number like any other.
        Field::Seq if lowest_unpadded == 1 && template.fields.len() == 1 => false,
        Field::Seq => spec.start < Value(lowest_unpadded),
        Field::Date(part) => part.width() != 4 && *part != Part::Quarter,
        Field::Node(_) | Field::Check(_) => true,
    };
    if !template.fields.iter().all(is_digits) || !scope.bytes().all(|c| c.is_ascii_digit()) {
        Some("are not all digits")
    } else if template.fixed_width() + scope.len() + template.seq_width.unwrap_or(1) > 19 {
        Some("do not fit a bigint")
    } else {
        may_start_with_zero.then_some("can start with a zero")
    }
}
