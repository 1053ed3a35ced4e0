//! Which alterations of a generator cannot repeat an ID.

use super::compiled::Generator;
use super::options::{Options, default_overflow};
use super::rules;
use super::spec::{Overflow, Spec};
use crate::error::Result;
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
        let overflow_is_ruled_out = match spec.overflow {
            Overflow::Cycle => !rules::can_cycle(&spec, &template),
            Overflow::Widen => spec.scramble_key.is_some(),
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

    fn change_to(&self, altered: &Generator) -> Change {
        let (old, new) = (&self.spec, &altered.spec);
        let cycles = self.cycle().is_some();
        let range_is_fixed = cycles || old.scramble_key.is_some();
        let (was, is) = (&self.template, &altered.template);
        let counts_alike = (!range_is_fixed || was.seq_width == is.seq_width)
            && (!cycles || was.tick() == is.tick())
// Scopes, or servers, that were told apart would begin to share IDs.
&& (!was.has(&Field::Scope) || is.has(&Field::Scope))
&& (!was.shows_node() || is.shows_node());
        let formats_are_safe = old.format == new.format
            || counts_alike && altered.former_templates.iter().all(|former| can_follow(former, is));
        let dangers = [
            ("format", !formats_are_safe),
            ("reset", old.reset != new.reset),
            ("fiscal_start_month", old.fiscal_start_month != new.fiscal_start_month),
            ("scoped", old.scoped != new.scoped),
            ("scramble", old.scramble_key != new.scramble_key),
            ("gapless", cycles && new.gapless),
            ("overflow", cycles != altered.cycle().is_some()),
            ("start", range_is_fixed && old.start != new.start),
            ("time_zone", cycles && old.time_zone != new.time_zone),
        ];
        let terms = |s: &Spec| (s.format.clone(), s.time_zone.clone(), s.start, s.gapless);
        match dangers.into_iter().find(|(_, applies)| *applies) {
            Some((option, _)) => Change::Unsafe(option),
            None if terms(old) == terms(new) => Change::Free,
            None => Change::Safe,
        }
    }
}

/// Whether later values of a counter, shown in `new`, differ from all that were shown in `old`.
fn can_follow(old: &Template, new: &Template) -> bool {
    let only_padding_differs = old.fields == new.fields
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
            Field::Scope => break,
            Field::Seq => return [edge, vec![None]].concat(),
            digits => edge.extend(vec![None; digits.width().unwrap_or_default()]),
        }
    }
    edge
}
