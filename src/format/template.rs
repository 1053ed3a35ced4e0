//! Compiles a format's text into fields.

use std::ops::Range;

use super::chars::Chars;
use super::picture::{Picture, Place};
use super::scheme::{SCHEMES, Scheme};
use super::spelling::{self, Piece};
use crate::error::{Error, FormatFault, Result, within_limit};
use crate::interrupt;
use crate::time::calendar::Part;
use crate::time::{Duration, MILLISECOND, SECOND};

const MAX_FORMAT_BYTES: usize = 255;
/// The widest counter whose every value is a `bigint`.
const MAX_SEQ_WIDTH: usize = 18;
const MAX_NODE_WIDTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Field {
    /// Literal text, `{name}` included. Never next to another `Text`.
    Text(String),
    Seq,
    Scope,
    Node(usize),
    Date(Part),
    Check(&'static Scheme),
    /// It shows nothing. The check fields after it ignore what stands before it.
    CheckFrom,
}

impl Field {
    /// Its length in characters, unless that depends on the draw.
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.chars().count()),
            Self::Seq | Self::Scope => None,
            Self::Node(width) => Some(*width),
            Self::Date(part) => part.width(),
            Self::Check(scheme) => Some(scheme.width),
            Self::CheckFrom => Some(0),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Template {
    pub source: String,
    pub fields: Vec<Field>,
    /// Where each field starts in the source, in characters from 1.
    pub(super) positions: Vec<usize>,
    /// The N of `{seq:N}`, or the length of the picture.
    pub seq_width: Option<usize>,
    pub picture: Option<Picture>,
}

impl Template {
    pub fn compile(source: &str, name: &str) -> Result<Self> {
        // A generator has any number of former formats.
        interrupt::check();
        within_limit("format", source, MAX_FORMAT_BYTES)?;
        let mut template = Self {
            source: source.into(),
            fields: vec![],
            positions: vec![],
            seq_width: None,
            picture: None,
        };
        let mut chars = source.chars().zip(1..).peekable();
        while let Some((c, position)) = chars.next() {
            let is_brace = c == '{' || c == '}';
            if !is_brace || chars.next_if(|&(next, _)| next == c).is_some() {
                template.push_text(c.encode_utf8(&mut [0; 4]), position);
                continue;
            }
            let inside = std::iter::from_fn(|| chars.next_if(|&(c, _)| c != '{' && c != '}'));
            let inside: String = inside.map(|(c, _)| c).collect();
            if c == '}' || chars.next_if(|&(c, _)| c == '}').is_none() {
                return Err(template.fault(position, FormatFault::UnmatchedBrace(c)));
            }
            let pushed = template.push_brace(inside.trim(), name, position);
            pushed.map_err(|fault| template.fault(position, fault))?;
        }
        if !template.has(&Field::Seq) {
            return Err(template.fault(source.chars().count().max(1), FormatFault::NoCounter));
        }
        template.check_reaches().map(|()| template)
    }

    pub fn has(&self, field: &Field) -> bool {
        self.fields.contains(field)
    }

    pub fn shows(&self, part: Part) -> bool {
        self.has(&Field::Date(part))
    }

    pub fn shows_node(&self) -> bool {
        self.fields.iter().any(|field| matches!(field, Field::Node(_)))
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = Part> {
        self.fields.iter().filter_map(|field| match field {
            Field::Date(part) => Some(*part),
            _ => None,
        })
    }

    pub fn has_roman_month(&self) -> bool {
        self.shows(Part::RomanMonth)
    }

    /// The scheme of each check field, and the indexes of the fields that it covers.
    pub fn checks(&self) -> impl Iterator<Item = (&'static Scheme, Range<usize>)> {
        self.fields.iter().enumerate().filter_map(|(index, field)| {
            let Field::Check(scheme) = *field else { return None };
            let from = self.fields[..index].iter().rposition(|field| *field == Field::CheckFrom);
            let end = if scheme.reaches_end { self.fields.len() } else { index };
            Some((scheme, from.unwrap_or(0)..end))
        })
    }

    /// What can stand in each place of a field, at its narrowest. Any further place of a field is
    /// like its first.
    pub fn places(&self, field: &Field) -> Vec<Chars> {
        let width = field.width().unwrap_or(1);
        match field {
            Field::Text(text) => text.chars().map(Chars::one).collect(),
            Field::Seq => match &self.picture {
                Some(picture) => picture.places.iter().map(|place| place.chars()).collect(),
                None => vec![Chars::DIGITS; self.seq_width.unwrap_or(1)],
            },
            Field::Scope => vec![Chars::ANY],
            Field::Date(Part::RomanMonth) => vec![Chars::of(b"IVX")],
            Field::Date(part) if part.names().is_some() => vec![Chars::LETTERS; width],
            Field::Check(scheme) => vec![Chars::of(scheme.alphabet); width],
            Field::Date(_) | Field::Node(_) | Field::CheckFrom => vec![Chars::DIGITS; width],
        }
    }

    /// Whether its IDs are printed with spaces that are no part of them.
    pub fn is_payment_reference(&self) -> bool {
        self.checks().any(|(scheme, _)| scheme.is_payment_reference)
    }

    /// For a code that is printed in groups, the same format without its spaces.
    pub fn ungrouped(&self) -> Option<Self> {
        self.checks().find(|(scheme, _)| scheme.is_printed_in_groups)?;
        let mut template = self.clone();
        for field in &mut template.fields {
            if let Field::Text(text) = field {
                text.retain(|c| !c.is_whitespace());
            }
        }
        if let Some(picture) = &mut template.picture {
            picture.places.retain(|&place| place != Place::Separator(b' '));
            template.seq_width = Some(picture.places.len());
        }
        Some(template)
    }

    /// How long the date parts stay the same, at the least.
    pub fn tick(&self) -> Duration {
        if self.shows(Part::Milli) { MILLISECOND } else { SECOND }
    }

    /// The characters in an ID apart from its counter, its scope and a Roman month.
    pub fn fixed_width(&self) -> usize {
        self.fields.iter().filter_map(Field::width).sum()
    }

    /// An error that points at the first occurrence of `field`.
    pub fn fault_at(&self, field: &Field, fault: FormatFault) -> Box<Error> {
        let index = self.fields.iter().position(|f| f == field);
        self.fault(index.map_or(1, |i| self.positions[i]), fault)
    }

    fn fault(&self, position: usize, fault: FormatFault) -> Box<Error> {
        Error::Format { format: self.source.clone(), position, fault }.into()
    }

    fn push(&mut self, field: Field, position: usize) {
        self.fields.push(field);
        self.positions.push(position);
    }

    fn push_text(&mut self, more: &str, position: usize) {
        match self.fields.last_mut() {
            Some(Field::Text(text)) => text.push_str(more),
            _ => self.push(Field::Text(more.into()), position),
        }
    }

    fn push_brace(&mut self, inside: &str, name: &str, position: usize) -> Result<(), FormatFault> {
        let lower = inside.to_ascii_lowercase();
        let (word, argument) = match lower.split_once(':') {
            Some((word, argument)) => (word.trim(), Some(argument.trim())),
            None => (lower.as_str(), None),
        };
        let width = |most: usize| {
            let digits = argument.filter(|a| a.bytes().all(|c| c.is_ascii_digit()));
            let width = digits.and_then(|d| d.parse().ok()).filter(|w| (1..=most).contains(w));
            width.ok_or_else(|| FormatFault::BadWidth { field: word.into(), most })
        };
        let field = match (word, argument) {
            ("name", None) => {
                self.push_text(name, position);
                return Ok(());
            }
            ("seq", Some(picture)) if picture.contains(['#', '@', '!', '*', '?']) => {
                (self.seq_width, self.picture) =
                    (Some(picture.len()), Some(Picture::compile(picture)?));
                Field::Seq
            }
            ("seq", _) => {
                let width = argument.map(|_| width(MAX_SEQ_WIDTH)).transpose();
                self.seq_width = width.map_err(|_| FormatFault::BadCounter)?;
                Field::Seq
            }
            ("scope", None) => Field::Scope,
            ("node", _) => Field::Node(width(MAX_NODE_WIDTH)?),
            ("fy", None | Some("4")) => Field::Date(Part::Fiscal),
            ("fy", Some("2")) => Field::Date(Part::ShortFiscal),
            ("fy_end", None | Some("4")) => Field::Date(Part::FiscalEnd),
            ("fy_end", Some("2")) => Field::Date(Part::ShortFiscalEnd),
            ("luhn" | "gs1" | "mod97", None) => check_field(word)?,
            ("fq", None) => Field::Date(Part::FiscalQuarter),
            ("check", _) => check_field(argument.unwrap_or_default())?,
            ("check_from", None) => Field::CheckFrom,
            (_, None) if Scheme::named(word).is_some() => {
                return Err(FormatFault::BareScheme(word.into()));
            }
            _ => {
                let pushed = self.push_date(&lower, position);
                return pushed.ok_or_else(|| FormatFault::UnknownField(inside.into()));
            }
        };
        if matches!(field, Field::Seq | Field::Scope) && self.has(&field) {
            return Err(FormatFault::Repeated(word.into()));
        }
        self.push(field, position);
        Ok(())
    }

    fn push_date(&mut self, inside: &str, position: usize) -> Option<()> {
        let first = spelling::as_in_first_release(inside);
        for piece in first.or_else(|| spelling::with_later_parts(inside))? {
            match piece {
                Piece::Text(text) => self.push_text(text, position),
                Piece::Part(Part::Month) if self.parts().next_back() == Some(Part::Hour) => {
                    self.push(Field::Date(Part::Minute), position);
                }
                Piece::Part(part) => self.push(Field::Date(part), position),
            }
        }
        Some(())
    }

    /// Refuses a `{check_from}` that has no effect, and check fields that cover each other.
    fn check_reaches(&self) -> Result<()> {
        let (mut unused, mut is_in_code, mut has_reached_end) = (None, false, false);
        for (field, &position) in self.fields.iter().zip(&self.positions) {
            match field {
                Field::CheckFrom if unused.is_some() => break,
                Field::CheckFrom => (unused, is_in_code) = (Some(position), false),
                Field::Check(scheme) if is_in_code || (has_reached_end && scheme.reaches_end) => {
                    return Err(self.fault(position, FormatFault::ChecksCoverEachOther));
                }
                Field::Check(scheme) => {
                    (unused, is_in_code) = (None, scheme.reaches_end);
                    has_reached_end |= scheme.reaches_end;
                }
                _ => {}
            }
        }
        unused.map_or(Ok(()), |position| Err(self.fault(position, FormatFault::NothingToCheck)))
    }
}

fn check_field(name: &str) -> Result<Field, FormatFault> {
    Scheme::named(name).map(Field::Check).ok_or_else(|| FormatFault::UnknownScheme {
        name: name.into(),
        known: SCHEMES.map(|scheme| scheme.name).join(", "),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(source: &str) -> Vec<Field> {
        Template::compile(source, "BL").unwrap().fields
    }

    fn position_of_fault(source: &str) -> usize {
        match *Template::compile(source, "BL").unwrap_err() {
            Error::Format { position, .. } => position,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn java_and_postgresql_spellings_agree() {
        let postgresql = fields("{name}{YYYYMMDDHH24MISSMS}{seq:6}");
        assert_eq!(fields("BL{yyyyMMddHHmmssSSS}{SEQ:6}"), postgresql);
        assert_eq!(fields("{ Name }{yyyy}{mm}{dd}{HH}{MM}{ss}{ms}{ seq : 6 }"), postgresql);
    }

    #[test]
    fn a_later_spelling_never_takes_over_an_earlier_one() {
        assert_eq!(fields("{DDDD}{MMMM}{MMMS}{seq}"), fields("{DD}{DD}{MM}{MM}{MM}{MS}{seq}"));
        assert_eq!(fields("{ddMMMyyyy YDDD}{seq}"), fields("{DD}{MON}{YYYY} {Y}{DDD}{seq}"));
        assert_eq!(fields("{DD/MM/YYYY + 543}{seq}"), fields("{DD}/{MM}/{YYYY+543}{seq}"));
        for source in ["{YYY}", "{IYY}", "{DDDDD}", "{MONTH}", "{YYYY+0}", "{YYYY-01}", "{Y+1}"] {
            assert_eq!(position_of_fault(&format!("{source}{{seq}}")), 1);
        }
    }

    #[test]
    fn doubled_braces_are_literal() {
        let text = |s: &str| Field::Text(s.into());
        assert_eq!(fields("{{{seq}}}"), [text("{"), Field::Seq, text("}")]);
    }

    #[test]
    fn faults_are_located_in_characters() {
        assert_eq!(position_of_fault("é{seq"), 2);
        assert_eq!(position_of_fault("{seq}}"), 6);
        assert_eq!(position_of_fault("{seq}-{seq}"), 7);
        assert_eq!(position_of_fault("ab{YYY}{seq}"), 3);
        assert_eq!(position_of_fault("ab{seq:19}"), 3);
        assert_eq!(position_of_fault("{seq}{YYYY-}"), 6);
    }

    #[test]
    fn any_text_compiles_or_is_refused() {
        let pieces =
            ["{", "}", "seq", ":", "9", "é", "YY", "s", " ", "-", "fy", "#", "+", "İ", "{seq}"];
        let mut rng = fastrand::Rng::with_seed(4);
        let compiled = (0..200_000).filter(|_| {
            let source: String = (0..rng.usize(..9)).map(|_| rng.choice(pieces).unwrap()).collect();
            Template::compile(&source, "n").is_ok()
        });
        assert!((1_000..100_000).contains(&compiled.count()));
    }
}
