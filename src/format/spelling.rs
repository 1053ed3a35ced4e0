//! How date parts are spelled in a brace, which several can share. A stored format.
//!
//! A brace that segid 0.1.0 could read keeps its meaning, so `{DDDD}` is `{DD}` twice and `{MMMS}`
//! is `{MM}{MS}`. Only in other braces do the later spellings count.

use crate::time::calendar::Part;

type Spelling = (&'static str, &'static [Part]);

/// The longest that fits is taken. Java's `ssSSS` must not be read as `SSS` and then `SS`.
const FIRST: [Spelling; 14] = [
    ("sssss", &[Part::Second, Part::Milli]),
    ("yyyy", &[Part::Year]),
    ("iyyy", &[Part::IsoYear]),
    ("hh24", &[Part::Hour]),
    ("sss", &[Part::Milli]),
    ("yy", &[Part::ShortYear]),
    ("mm", &[Part::Month]),
    ("dd", &[Part::Day]),
    ("hh", &[Part::Hour]),
    ("mi", &[Part::Minute]),
    ("ss", &[Part::Second]),
    ("ms", &[Part::Milli]),
    ("iw", &[Part::IsoWeek]),
    ("q", &[Part::Quarter]),
];

const LATER: [Spelling; 7] = [
    // Microseconds in Java. It gets the same warning as the `ssSSSSSS` that 0.1.0 accepted.
    ("ssssss", &[Part::Milli, Part::Milli]),
    ("ddd", &[Part::DayOfYear]),
    ("mon", &[Part::MonthName]),
    ("mmm", &[Part::MonthName]),
    ("rm", &[Part::RomanMonth]),
    ("iy", &[Part::ShortIsoYear]),
    ("y", &[Part::YearDigit]),
];

const SEPARATORS: [char; 6] = ['-', '/', '.', '_', ':', ' '];

pub enum Piece<'a> {
    Part(Part),
    Text(&'a str),
}

/// Reads the inside of a brace, given in lower case.
pub fn as_in_first_release(inside: &str) -> Option<Vec<Piece<'_>>> {
    pieces(inside, |rest| longest(FIRST.iter(), rest).map(|(parts, after)| (parts.into(), after)))
}

/// As [`as_in_first_release`], with every spelling.
pub fn with_later_parts(inside: &str) -> Option<Vec<Piece<'_>>> {
    pieces(inside, |rest| {
        let (parts, after) = longest(FIRST.iter().chain(&LATER), rest)?;
        // `YYY` and `DDDDD` mean something else in other tools, and not two parts.
        if after.bytes().next() == rest[..rest.len() - after.len()].bytes().last() {
            return None;
        }
        Some(match (parts, era(after)) {
            ([Part::Year], Some((ahead, after))) => (vec![Part::Era(ahead)], after),
            ([Part::ShortYear], Some((ahead, after))) => (vec![Part::ShortEra(ahead)], after),
            _ => (parts.into(), after),
        })
    })
}

/// `next` returns the parts at the start of a text, and the rest of that text.
fn pieces<'a>(
    mut rest: &'a str,
    next: impl Fn(&'a str) -> Option<(Vec<Part>, &'a str)>,
) -> Option<Vec<Piece<'a>>> {
    let mut pieces = vec![];
    loop {
        let (parts, after) = next(rest)?;
        pieces.extend(parts.into_iter().map(Piece::Part));
        if after.is_empty() {
            return Some(pieces);
        }
        rest = after.trim_start_matches(SEPARATORS);
        if rest.len() < after.len() {
            pieces.push(Piece::Text(&after[..after.len() - rest.len()]));
        }
    }
}

fn longest(
    spellings: impl Iterator<Item = &'static Spelling>,
    text: &str,
) -> Option<(&'static [Part], &str)> {
    let fitting = spellings.filter_map(|(word, parts)| Some((*parts, text.strip_prefix(word)?)));
    fitting.min_by_key(|(_, after)| after.len())
}

/// Reads `+543` or `-1911` at the start of a text, and returns the rest too.
fn era(text: &str) -> Option<(i16, &str)> {
    let signed = text.trim_start();
    let number = signed.strip_prefix(['+', '-'])?.trim_start();
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let years: i16 = number[..number.len() - after.len()].parse().ok()?;
    let ahead = if signed.starts_with('-') { -years } else { years };
    (years <= 9999 && !number.starts_with('0')).then_some((ahead, after))
}
