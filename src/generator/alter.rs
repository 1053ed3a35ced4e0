//! Which alterations of a generator cannot repeat an ID.

use self::Change::{Free, Safe, Unsafe};
use super::compiled::Generator;
use super::options::{Options, default_overflow};
use super::rules;
use super::spec::{Overflow, Spec};
use crate::error::Result;
use crate::format::chars::Chars;
use crate::format::template::{Field, Template};

/// How far an alteration reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Values that are already reserved stay good.
    Free,
    /// It cannot repeat an ID, but the values in memory were reserved under other terms.
    Safe,
    /// Changing this option could repeat an ID that was issued.
    Unsafe(&'static str),
}

impl Generator {
    pub fn alter(&self, options: &Options) -> Result<(Generator, Change)> {
        let mut spec = self.spec.clone();
        let template = options.apply(&mut spec)?;
        // Asking for scrambling again must not change the permutation.
        spec.scramble_key = spec.scramble_key.map(|key| self.spec.scramble_key.unwrap_or(key));
        spec.max_length = spec.max_length.filter(|&length| length != 0);
        spec.max_value = spec.max_value.filter(|value| value.0 != 0);
        let overflow_is_ruled_out = match spec.overflow {
            Overflow::Cycle => !rules::can_cycle(&spec, &template),
            Overflow::Widen => spec.scramble_key.is_some() || template.picture.is_some(),
            Overflow::Error => false,
        };
        if options.overflow.is_none() && overflow_is_ruled_out {
            spec.overflow = default_overflow(&spec, &template);
        }
        if spec.format != self.spec.format {
            spec.former_formats.retain(|format| *format != spec.format);
            spec.former_formats.push(self.spec.format.clone());
        }
        let altered = Generator::compile(spec)?;
        let change = self.change_to(&altered);
        Ok((altered, change))
    }

    /// Judges each option that differs, and returns the gravest result.
    fn change_to(&self, altered: &Generator) -> Change {
        // No caller sets these three. `former_formats` follows from `format`.
        let Spec {
            name: _,
            nonce: _,
            former_formats: _,
            format,
            reset,
            fiscal_start_month,
            time_zone,
            start,
            overflow,
            max_length,
            step,
            cache,
            scoped,
            gapless,
            scramble_key,
            usage_role,
            max_value,
            day_starts,
            fiscal_start_day,
            allow_repeats,
        } = &self.spec;
        let new = &altered.spec;
        let cycles = self.cycle().is_some();
        let to_laps = if altered.laps().is_some() { Safe } else { Free };
        let unsafe_if = |could_repeat, option, otherwise| {
            if could_repeat { Unsafe(option) } else { otherwise }
        };
        // Each line says whether the option differs, and what it means if it does.
        let options = [
            (*format != new.format, unsafe_if(!self.can_change_format_to(altered), "format", Safe)),
            (*reset != new.reset, Unsafe("reset")),
            (*fiscal_start_month != new.fiscal_start_month, Unsafe("fiscal_start_month")),
            (*scoped != new.scoped, Unsafe("scoped")),
            (*scramble_key != new.scramble_key, Unsafe("scramble")),
            (*gapless != new.gapless, unsafe_if(cycles, "gapless", Safe)),
            (
                *overflow != new.overflow,
                unsafe_if(self.laps().is_some() || altered.cycle().is_some(), "overflow", to_laps),
            ),
            (*start != new.start, unsafe_if(self.has_fixed_range(), "start", Safe)),
            (*time_zone != new.time_zone, unsafe_if(cycles, "time_zone", Safe)),
            (*max_length != new.max_length, Free),
            (*step != new.step, Free),
            (*cache != new.cache, Free),
            (*usage_role != new.usage_role, Free),
            (*max_value != new.max_value, unsafe_if(self.has_fixed_range(), "max_value", Free)),
            (*day_starts != new.day_starts, Safe),
            (*fiscal_start_day != new.fiscal_start_day, Unsafe("fiscal_start_day")),
            (
                *allow_repeats != new.allow_repeats,
                unsafe_if(self.repeats() && *format == new.format, "allow_repeats", Free),
            ),
        ];
        let changes = options.into_iter().filter_map(|(differs, change)| differs.then_some(change));
        changes.fold(Free, |gravest, change| match (gravest, change) {
            (Unsafe(_), _) | (Safe, Free) => gravest,
            _ => change,
        })
    }

    /// Whether each value depends on the whole range, as it does in a lap or a permutation.
    fn has_fixed_range(&self) -> bool {
        self.laps().is_some() || self.spec.scramble_key.is_some()
    }

    fn can_change_format_to(&self, altered: &Generator) -> bool {
        let (old, new) = (&self.template, &altered.template);
        let counts_alike = (!self.has_fixed_range() || self.last() == altered.last())
            && (self.cycle().is_none() || old.tick() == new.tick());
        // Otherwise scopes or servers that were told apart would begin to share IDs.
        let tells_apart_alike = (!old.has(&Field::Scope) || new.has(&Field::Scope))
            && (!old.shows_node() || new.shows_node());
        counts_alike
            && tells_apart_alike
            && altered.former_templates.iter().all(|former| can_follow(former, new))
    }
}

/// Whether later values of a counter, shown in `new`, differ from all that were shown in `old`.
fn can_follow(old: &Template, new: &Template) -> bool {
    let only_padding_differs = old.fields == new.fields
        && old.picture == new.picture
        && (old.seq_width == new.seq_width || rules::counter_stands_apart(new));
    only_padding_differs
        || [false, true].into_iter().any(|from_end| {
            edge(old, from_end).into_iter().zip(edge(new, from_end)).any(|pair| match pair {
                // Case does not count, since `parse` forgives it.
                (Some(a), Some(b)) => a.to_lowercase().ne(b.to_lowercase()),
                (Some(literal), None) | (None, Some(literal)) => !literal.is_ascii_digit(),
                (None, None) => false,
            })
        })
}

/// The characters at one end of every ID, as far as their places are fixed. `None` is any digit.
fn edge(template: &Template, from_end: bool) -> Vec<Option<char>> {
    let mut fields: Vec<_> = template.fields.iter().collect();
    if from_end {
        fields.reverse();
    }
    let mut edge = vec![];
    for field in fields {
        match field {
            Field::Text(text) if from_end => edge.extend(text.chars().rev().map(Some)),
            Field::Text(text) => edge.extend(text.chars().map(Some)),
            _ if !template.places(field).iter().all(|place| place.is_within(Chars::DIGITS)) => {
                break;
            }
            Field::Seq => return [edge, vec![None]].concat(),
            digits => edge.extend(vec![None; digits.width().unwrap_or_default()]),
        }
    }
    edge
}
