//! The check fields of one ID: what each covers, whether that suits its scheme, and its characters.

use super::chars::Chars;
use super::scheme::Scheme;
use super::template::{Field, Template};
use crate::error::{FormatFault, Result};
use crate::number::Value;

/// No scheme limits its codes to a length above this.
const LONGEST_CODE: usize = 34;

/// A check field. It covers the ID from `from`, and its own characters stand at `at`.
#[derive(Clone, Copy)]
struct Placed {
    scheme: &'static Scheme,
    from: usize,
    at: usize,
}

#[derive(Default)]
pub struct Checks {
    /// In the order in which they are computed.
    placed: Vec<Placed>,
    /// Where the last `{check_from}` stood.
    from: usize,
    /// Room for the numbers that a scheme computes with.
    values: Vec<u8>,
}

impl Checks {
    /// Takes note that `field` begins at this place of the ID. Call it for each field in turn.
    pub fn note(&mut self, field: &Field, at: usize) {
        match *field {
            Field::CheckFrom => self.from = at,
            Field::Check(scheme) => {
                self.placed.push(Placed { scheme, from: self.from, at });
                // One that reaches to the end of the ID covers the characters of all others.
                self.placed.sort_by_key(|placed| placed.scheme.reaches_end);
            }
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.placed.is_empty()
    }

    /// Follows a change in the length of the counter, which begins at `counter`.
    pub fn shift(&mut self, counter: usize, by: isize) {
        let places = self.placed.iter_mut().flat_map(|placed| [&mut placed.from, &mut placed.at]);
        for place in places.filter(|place| **place > counter) {
            *place = place.wrapping_add_signed(by);
        }
    }

    /// The first scheme of which `id` is no valid code, whatever its check characters.
    pub fn misfit(&self, id: &[u8]) -> Option<&'static Scheme> {
        if self.placed.iter().all(|placed| placed.scheme.takes_any_text()) {
            return None;
        }
        self.misfit_of_places(&id.iter().copied().map(Chars::byte).collect::<Vec<_>>())
    }

    fn misfit_of_places(&self, places: &[Chars]) -> Option<&'static Scheme> {
        let fits = |&&Placed { scheme, from, at }: &&Placed| {
            let after = if scheme.reaches_end { &places[at + scheme.width..] } else { &[] };
            scheme.fits(&places[from..at], after)
        };
        self.placed.iter().find(|placed| !fits(placed)).map(|placed| placed.scheme)
    }

    /// Writes the check characters into `id`, in which [`Self::misfit`] finds nothing.
    pub fn fill(&mut self, id: &mut [u8]) {
        self.values.resize(id.len(), 0);
        for &Placed { scheme, from, at } in &self.placed {
            let below = if scheme.takes_any_text() { 10 } else { 36 };
            let mut count = gather(&id[from..at], below, &mut self.values);
            if scheme.reaches_end {
                count += gather(&id[at + scheme.width..], below, &mut self.values[count..]);
            }
            let check = (scheme.compute)(&self.values[..count]) as usize;
            if scheme.width == 2 {
                (id[at], id[at + 1]) = (scheme.alphabet[check / 10], scheme.alphabet[check % 10]);
            } else {
                id[at] = scheme.alphabet[check];
            }
        }
    }
}

/// Writes the number of each digit and letter, if it is `below` this. Returns how many there were.
#[inline]
fn gather(text: &[u8], below: u8, values: &mut [u8]) -> usize {
    const VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0);
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(36) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    text.iter().fold(0, |count, &byte| {
        let value = VALUES[byte as usize];
        values[count] = value;
        count + usize::from(value < below)
    })
}

/// The scheme that asks for a scope of capitals and digits, if any.
///
/// A scheme with a shape ignores letter case and punctuation. So with any other scope, two IDs
/// could be one code to whoever receives them.
pub fn scheme_over_scope(template: &Template) -> Option<&'static Scheme> {
    let scope = template.fields.iter().position(|field| *field == Field::Scope)?;
    let mut covering = template.checks().filter(|(_, covered)| covered.contains(&scope));
    covering.find(|(scheme, _)| !scheme.takes_any_text()).map(|(scheme, _)| scheme)
}

/// Returns the shortest scope for which a counter at `start` gives valid codes in every month.
/// Refuses a format that has none.
pub fn sample_scope(template: &Template, start: Value) -> Result<String> {
    let misfit = |scope: &[Chars]| {
        let numerals = if template.has_roman_month() { 1..=4 } else { 1..=1 };
        numerals.into_iter().find_map(|numeral| misfit_with(template, start, scope, numeral))
    };
    // An empty set of characters fits every place. So the length can be found first, and then one
    // character after the other.
    let mut blanks = (1..=LONGEST_CODE).map(|length| vec![Chars::NONE; length]);
    let found = blanks.find(|blank| misfit(blank).is_none()).and_then(|mut scope| {
        let length = scope.len();
        let choose = |index: usize| {
            "1AURF".chars().find(|&c| {
                scope[index] = Chars::one(c);
                misfit(&scope).is_none()
            })
        };
        (0..length).map(choose).collect()
    });
    found.ok_or_else(|| {
        let scheme = misfit(&[Chars::byte(b'1')]).expect("else that scope would have been found");
        let fault = FormatFault::NoValidCode { scheme: scheme.name, needs: scheme.needs };
        template.fault_at(&Field::Check(scheme), fault)
    })
}

/// The first scheme that does not suit the IDs with this scope and a Roman month of this length.
fn misfit_with(
    template: &Template,
    counter: Value,
    scope: &[Chars],
    numeral: usize,
) -> Option<&'static Scheme> {
    let (mut places, mut checks) = (vec![], Checks::default());
    for field in &template.fields {
        checks.note(field, places.len());
        let narrowest = template.places(field);
        match field {
            Field::Scope => places.extend(scope),
            Field::Seq if template.picture.is_none() => {
                let digits = counter.to_string().len();
                places.extend(vec![Chars::DIGITS; narrowest.len().max(digits)]);
            }
            Field::Date(_) if field.width().is_none() => places.extend(narrowest.repeat(numeral)),
            _ => places.extend(narrowest),
        }
    }
    checks.misfit_of_places(&places)
}
