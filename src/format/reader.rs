//! Reads an ID back into what its fields show.

use std::ops::RangeInclusive;

use super::checks::{self, Checks};
use super::shown_date::ShownDate;
use super::template::{Field, Template};
use crate::interrupt;
use crate::number::Value;
use crate::time::calendar::{Calendar, Moment};

/// The digits of the largest `bigint`.
pub(super) const MAX_DIGITS: usize = 19;
/// No ID is longer, even if its format has nothing but `{name}` around its counter and its scope.
pub const MAX_ID_BYTES: usize = 4096;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub scope: Option<String>,
    /// The earliest moment that shows these date parts; `None` when no year is shown.
    pub moment: Option<Moment>,
    pub node: Option<i64>,
    /// The value as the ID shows it, which may be scrambled.
    pub counter: Value,
}

/// The lengths, in characters, of the fields that have no fixed one.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    counter: usize,
    roman_month: usize,
    scope: usize,
}

impl Cut {
    pub(super) fn width(self, field: &Field) -> usize {
        field.width().unwrap_or(match field {
            Field::Seq => self.counter,
            Field::Scope => self.scope,
            _ => self.roman_month,
        })
    }
}

/// Each way to share out `room` characters among those fields, with a counter of these lengths.
pub(super) fn cuts(
    template: &Template,
    room: usize,
    counters: RangeInclusive<usize>,
) -> impl Iterator<Item = Cut> {
    let numerals = template.parts().filter(|part| part.width().is_none()).count();
    let roman_months = if numerals == 0 { 0..=0 } else { 1..=4 };
    let cuts = roman_months.flat_map(move |roman_month| {
        counters.clone().filter_map(move |counter| {
            let scope = room.checked_sub(counter + numerals * roman_month)?;
            Some(Cut { counter, roman_month, scope })
        })
    });
    cuts.filter(|cut| template.has(&Field::Scope) == (cut.scope > 0))
}

/// Reads an ID in its exact spelling. Outer spaces are no part of that, nor are letter case outside
/// the scope, the spaces of a code that is printed in groups, and Crockford's O, I and L.
pub fn read(template: &Template, id: &str, widens: bool, calendar: Calendar) -> Option<Reading> {
    let id = Some(id.trim()).filter(|id| id.len() <= MAX_ID_BYTES)?;
    match template.ungrouped() {
        Some(ungrouped) => {
            read_any_cut(&ungrouped, &id.replace(char::is_whitespace, ""), widens, calendar)
        }
        None => read_any_cut(template, id, widens, calendar),
    }
}

fn read_any_cut(
    template: &Template,
    id: &str,
    widens: bool,
    calendar: Calendar,
) -> Option<Reading> {
    interrupt::check();
    let room = id.chars().count().checked_sub(template.fixed_width())?;
    let narrowest = template.seq_width.unwrap_or(1);
    let can_widen = template.picture.is_none() && (widens || template.seq_width.is_none());
    let counters = narrowest..=if can_widen { MAX_DIGITS } else { narrowest };
    // An accepted format can be cut up in one way only, so the first that fits is the one.
    cuts(template, room, counters).find_map(|cut| read_cut(template, id, cut, calendar))
}

fn read_cut(template: &Template, id: &str, cut: Cut, calendar: Calendar) -> Option<Reading> {
    let (mut reading, mut parts, mut rest) = (Reading::default(), vec![], id);
    // The ID as it was issued, over which the check characters were computed.
    let (mut issued, mut checks) = (Vec::with_capacity(id.len()), Checks::default());
    for field in &template.fields {
        let width = cut.width(field);
        let piece;
        (piece, rest) = rest.split_at(rest.chars().take(width).map(char::len_utf8).sum());
        let number = || piece.bytes().all(|c| c.is_ascii_digit()).then(|| piece.parse().ok())?;
        let start = issued.len();
        checks.note(field, start);
        issued.extend(piece.bytes().map(|c| c.to_ascii_uppercase()));
        let fits = match (field, &template.picture) {
            (Field::Text(text), _) => piece == text || piece.to_lowercase() == text.to_lowercase(),
            (Field::Scope, _) if checks::scheme_over_scope(template).is_some() => {
                reading.scope = Some(piece.to_ascii_uppercase());
                piece.bytes().all(|c| c.is_ascii_alphanumeric())
            }
            (Field::Scope, _) => {
                reading.scope = Some(piece.into());
                piece == piece.trim()
            }
            (Field::Seq, Some(picture)) => {
                reading.counter = picture.read(piece)?;
                issued.truncate(start);
                picture.push(&mut issued, reading.counter);
                true
            }
            (Field::Seq, None) => {
                reading.counter = Value(number()?);
                width == template.seq_width.unwrap_or(1) || !piece.starts_with('0')
            }
            (Field::Node(_), _) => *reading.node.get_or_insert(number()?) == number()?,
            (Field::Date(part), _) => {
                let is_named = |name: &&str| name.eq_ignore_ascii_case(piece);
                let value = match part.names() {
                    Some(names) => names.iter().position(is_named)? as i64 + 1,
                    None => number()?,
                };
                parts.push((*part, value));
                true
            }
            (Field::Check(scheme), _) => {
                issued[start..].iter().all(|c| scheme.alphabet.contains(c))
            }
            (Field::CheckFrom, _) => true,
        };
        if !fits {
            return None;
        }
    }
    if !checks.is_empty() && !has_right_checks(issued, checks) {
        return None;
    }
    if !parts.is_empty() {
        let shown = ShownDate { parts, calendar };
        let moment = shown.earliest_moment()?;
        reading.moment = shown.year().map(|_| moment);
    }
    Some(reading)
}

fn has_right_checks(id: Vec<u8>, mut checks: Checks) -> bool {
    if checks.misfit(&id).is_some() {
        return false;
    }
    let mut right = id.clone();
    checks.fill(&mut right);
    right == id
}
