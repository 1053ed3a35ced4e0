//! An ID with everything but its counter already rendered.

use super::check::Check;
use super::template::{Field, Template};
use crate::error::{Error, Result};
use crate::number::Value;
use crate::time::calendar::Moment;

/// What a draw shows besides its counter.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub moment: Moment,
    pub fiscal_start_month: u32,
    pub scope: &'a str,
    pub node: i64,
}

enum Tail {
    Text(Vec<u8>),
    Check(Check),
}

#[derive(Default)]
pub struct Stencil {
    /// The last ID, in UTF-8. What stands before the counter is kept from one to the next.
    id: Vec<u8>,
    head: usize,
    width: usize,
    tail: Vec<Tail>,
}

impl Stencil {
    pub fn new(template: &Template, context: Context) -> Result<Self> {
        let width = template.seq_width.unwrap_or(1);
        let mut stencil = Self { id: Vec::with_capacity(64), head: 0, width, tail: vec![] };
        let mut after_counter = false;
        for field in &template.fields {
            let mut later = vec![];
            let out = if after_counter { &mut later } else { &mut stencil.id };
            match *field {
                Field::Text(ref text) => out.extend_from_slice(text.as_bytes()),
                Field::Seq => after_counter = true,
                Field::Scope => out.extend_from_slice(context.scope.as_bytes()),
                Field::Node(width) => {
                    let most = 10_i64.pow(width as u32) - 1;
                    if context.node > most {
                        let place = format!("{{node:{width}}}");
                        return Err(Error::NodeTooLarge { node: context.node, most, place }.into());
                    }
                    push_number(out, context.node, width);
                }
                Field::Date(part) => {
                    let value = part.of(context.moment, context.fiscal_start_month);
                    push_number(out, value, part.width());
                }
                Field::Check(check) if after_counter => stencil.tail.push(Tail::Check(check)),
                Field::Check(check) => push_check(out, check),
            }
            if !later.is_empty() {
                stencil.tail.push(Tail::Text(later));
            }
        }
        stencil.head = stencil.id.len();
        Ok(stencil)
    }

    /// The ID that shows `counter`, in UTF-8.
    #[inline]
    pub fn render(&mut self, counter: Value) -> &[u8] {
        self.id.truncate(self.head);
        push_number(&mut self.id, counter.0, self.width);
        for tail in &self.tail {
            match tail {
                Tail::Text(text) => self.id.extend_from_slice(text),
                Tail::Check(check) => push_check(&mut self.id, *check),
            }
        }
        &self.id
    }
}

fn push_check(out: &mut Vec<u8>, check: Check) {
    push_number(out, check.over(out), check.width());
}

/// Appends `value`, padded with zeros to `width` and never cut off.
#[inline]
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
