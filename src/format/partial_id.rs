//! An ID with everything but its counter already rendered.

use super::checks::{self, Checks};
use super::picture::Picture;
use super::template::{Field, Template};
use crate::error::{Error, Result};
use crate::number::Value;
use crate::time::calendar::{Calendar, Moment, Part};

/// What a draw shows besides its counter.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub moment: Moment,
    pub calendar: Calendar,
    pub scope: &'a str,
    pub node: i64,
}

#[derive(Default)]
pub struct PartialId {
    /// The last ID, in UTF-8. What stands before the counter is kept from one to the next.
    id: Vec<u8>,
    head: usize,
    width: usize,
    picture: Option<Picture>,
    /// What stands after the counter.
    tail: Vec<u8>,
    checks: Checks,
    /// The length of the IDs in which the check fields stand where `checks` has them.
    length: usize,
    /// Whether an ID is whole once its counter's decimal digits are appended.
    ends_with_digits: bool,
}

impl PartialId {
    /// Refuses a scope or a date that the format cannot show. `first` is the lowest value.
    pub fn new(template: &Template, context: Context, first: Value) -> Result<Self> {
        let mut partial_id = Self {
            id: Vec::with_capacity(64),
            width: template.seq_width.unwrap_or(1),
            picture: template.picture.clone(),
            ..Self::default()
        };
        let mut counter_end = 0;
        for field in &template.fields {
            let out = &mut partial_id.id;
            partial_id.checks.note(field, out.len());
            match *field {
                Field::Text(ref text) => out.extend_from_slice(text.as_bytes()),
                Field::Seq => {
                    partial_id.head = out.len();
                    partial_id.push_counter(first);
                    counter_end = partial_id.id.len();
                }
                Field::Scope => push_scope(out, template, context.scope)?,
                Field::Node(width) => {
                    let most = 10_i64.pow(width as u32) - 1;
                    if context.node > most {
                        let place = format!("{{node:{width}}}");
                        return Err(Error::NodeTooLarge { node: context.node, most, place }.into());
                    }
                    push_number(out, context.node, width);
                }
                Field::Date(part) => push_part(out, part, context)?,
                Field::Check(scheme) => push_number(out, 0, scheme.width),
                Field::CheckFrom => {}
            }
        }
        (partial_id.tail, partial_id.length) =
            (partial_id.id[counter_end..].into(), partial_id.id.len());
        partial_id.ends_with_digits = partial_id.tail.is_empty()
            && partial_id.checks.is_empty()
            && partial_id.picture.is_none();
        partial_id.require_valid_code().map(|()| partial_id)
    }

    /// The ID that shows `counter`, in UTF-8. It fails if the counter has outgrown a check scheme.
    #[inline(always)]
    pub fn render(&mut self, counter: Value) -> Result<&[u8]> {
        self.id.truncate(self.head);
        if self.ends_with_digits {
            push_number(&mut self.id, counter.0, self.width);
        } else {
            self.finish(counter)?;
        }
        Ok(&self.id)
    }

    #[inline]
    fn push_counter(&mut self, counter: Value) {
        match &self.picture {
            None => push_number(&mut self.id, counter.0, self.width),
            Some(picture) => picture.push(&mut self.id, counter),
        }
    }

    #[inline(never)]
    fn finish(&mut self, counter: Value) -> Result<()> {
        self.push_counter(counter);
        self.id.extend_from_slice(&self.tail);
        if self.id.len() != self.length {
            self.follow_counter()?;
        }
        self.checks.fill(&mut self.id);
        Ok(())
    }

    /// Moves the check fields, since the counter has another length than in the last ID.
    #[cold]
    fn follow_counter(&mut self) -> Result<()> {
        let longer_by = self.id.len() as isize - self.length as isize;
        self.checks.shift(self.head, longer_by);
        let result = self.require_valid_code();
        match result {
            Ok(()) => self.length = self.id.len(),
            Err(_) => self.checks.shift(self.head, -longer_by),
        }
        result
    }

    fn require_valid_code(&self) -> Result<()> {
        let Some(scheme) = self.checks.misfit(&self.id) else { return Ok(()) };
        let id = String::from_utf8_lossy(&self.id).into();
        Err(Error::InvalidCode { id, scheme: scheme.name, needs: scheme.needs }.into())
    }
}

fn push_scope(out: &mut Vec<u8>, template: &Template, scope: &str) -> Result<()> {
    if !scope.bytes().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit())
        && let Some(scheme) = checks::scheme_over_scope(template)
    {
        let hint = format!(
            "Under {{check:{}}} a scope has only capitals and digits. To leave the scope \
             unchecked, write {{check_from}} after it.",
            scheme.name
        );
        return Err(Error::option("scope", scope, hint));
    }
    // Such a code is read without its spaces, so the scope would be read as another one.
    if scope.contains(char::is_whitespace)
        && let Some((scheme, _)) = template.checks().find(|(scheme, _)| scheme.is_printed_in_groups)
    {
        let hint = format!("In a format with {{check:{}}} a scope has no spaces.", scheme.name);
        return Err(Error::option("scope", scope, hint));
    }
    out.extend_from_slice(scope.as_bytes());
    Ok(())
}

fn push_part(out: &mut Vec<u8>, part: Part, context: Context) -> Result<()> {
    if let Part::Era(ahead) | Part::ShortEra(ahead) = part {
        let year = Part::Era(ahead).of(context.moment, context.calendar);
        if !(0..=9999).contains(&year) {
            return Err(Error::OutsideEra { date: context.moment.date, year }.into());
        }
    }
    let value = part.of(context.moment, context.calendar);
    match part.names() {
        Some(names) => out.extend_from_slice(names[value as usize - 1].as_bytes()),
        None => push_number(out, value, part.width().expect("digits have a fixed width")),
    }
    Ok(())
}

/// Appends `value`, padded with zeros to `width` and never cut off.
#[inline(always)]
fn push_number(out: &mut Vec<u8>, value: i64, width: usize) {
    const EIGHT_DIGITS: u64 = 100_000_000;
    let value = value as u64;
    if value >= EIGHT_DIGITS || width > 8 {
        push_upper_digits(out, value / EIGHT_DIGITS, width.saturating_sub(8));
        out.extend_from_slice(&(eight_digits(value % EIGHT_DIGITS) | ZEROS).to_le_bytes());
        return;
    }
    // Eight bytes at once and then shorter: a copy of variable length would cost a call.
    let digits = eight_digits(value);
    let padding = (digits.trailing_zeros() as usize / 8).min(8 - width.max(1));
    let length = out.len() + 8 - padding;
    out.extend_from_slice(&((digits | ZEROS) >> (8 * padding)).to_le_bytes());
    out.truncate(length);
}

#[inline(never)]
fn push_upper_digits(out: &mut Vec<u8>, value: u64, width: usize) {
    push_number(out, value as i64, width);
}

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The eight decimal digits of `value`, one to a byte, the first in the lowest byte.
///
/// Each step divides all lanes of the word at once, by multiplying with a reciprocal.
#[inline]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = (fours.wrapping_mul(10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | fours.wrapping_sub(hundreds.wrapping_mul(100)) << 16;
    let tens = (twos.wrapping_mul(103) >> 10) & 0x000f_000f_000f_000f;
    tens | twos.wrapping_sub(tens.wrapping_mul(10)) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_render_as_the_standard_library_does() {
        let mut rng = fastrand::Rng::with_seed(5);
        let random = (0..100_000).map(|_| rng.i64(0..) >> rng.u32(0..63)).collect::<Vec<_>>();
        let fours = (0..10_000).flat_map(|n| [n, n * 10_000 + 9_999]);
        let edges = (0..19).flat_map(|p| [10_i64.pow(p) - 1, 10_i64.pow(p)]);
        for value in fours.chain(edges).chain(random).chain([i64::MAX]) {
            let width = rng.usize(1..=18);
            let mut out = b"x".to_vec();
            push_number(&mut out, value, width);
            assert_eq!(out, format!("x{value:0width$}").as_bytes());
        }
    }
}
