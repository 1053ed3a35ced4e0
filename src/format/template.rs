//! Compiles a format's text into fields.

use super::check::Check;
use crate::error::{Error, FormatFault, Result, within_limit};
use crate::time::calendar::Part;
use crate::time::{Duration, MILLISECOND, SECOND};

const MAX_FORMAT_BYTES: usize = 255;
/// The widest counter whose every value is a `bigint`.
const MAX_SEQ_WIDTH: usize = 18;
const MAX_NODE_WIDTH: usize = 4;
const SEPARATORS: [char; 6] = ['-', '/', '.', '_', ':', ' '];

/// Longest first. Java's `ssSSS` must not be read as `SSS` and then `SS`.
const SPELLINGS: [(&str, &[Part]); 14] = [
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Field {
    /// Literal text, `{name}` included. Never next to another `Text`.
    Text(String),
    Seq,
    Scope,
    Node(usize),
    Date(Part),
    Check(Check),
}

impl Field {
    /// Its length in characters, unless that depends on the draw.
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.chars().count()),
            Self::Seq | Self::Scope => None,
            Self::Node(width) => Some(*width),
            Self::Date(part) => Some(part.width()),
            Self::Check(check) => Some(check.width()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Template {
    source: String,
    pub fields: Vec<Field>,
    /// Where each field starts in the source, in characters from 1.
    positions: Vec<usize>,
    /// The N of `{seq:N}`.
    pub seq_width: Option<usize>,
}

impl Template {
    pub fn compile(source: &str, name: &str) -> Result<Self> {
        within_limit("format", source, MAX_FORMAT_BYTES)?;
        let mut template =
            Self { source: source.into(), fields: vec![], positions: vec![], seq_width: None };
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
        Ok(template)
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

    /// How long the date parts stay the same, at the least.
    pub fn tick(&self) -> Duration {
        if self.shows(Part::Milli) { MILLISECOND } else { SECOND }
    }

    /// The characters in an ID apart from its counter and scope.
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
            ("seq", _) => {
                self.seq_width = argument.map(|_| width(MAX_SEQ_WIDTH)).transpose()?;
                Field::Seq
            }
            ("scope", None) => Field::Scope,
            ("node", _) => Field::Node(width(MAX_NODE_WIDTH)?),
            ("fy", None | Some("4")) => Field::Date(Part::Fiscal),
            ("fy", Some("2")) => Field::Date(Part::ShortFiscal),
            ("fy_end", None | Some("4")) => Field::Date(Part::FiscalEnd),
            ("fy_end", Some("2")) => Field::Date(Part::ShortFiscalEnd),
            ("luhn", None) => Field::Check(Check::Luhn),
            ("gs1", None) => Field::Check(Check::Gs1),
            ("mod97", None) => Field::Check(Check::Mod97),
            _ => {
                let pushed = self.push_date(&lower, position);
                return pushed.ok_or_else(|| FormatFault::UnknownField(inside.into()));
            }
        };
        if field.width().is_none() && self.has(&field) {
            return Err(FormatFault::Repeated(word.into()));
        }
        self.push(field, position);
        Ok(())
    }

    fn push_date(&mut self, mut rest: &str, position: usize) -> Option<()> {
        loop {
            let (spelling, parts) = SPELLINGS.iter().find(|(s, _)| rest.starts_with(s))?;
            for &part in *parts {
                let minutes = part == Part::Month && self.parts().next_back() == Some(Part::Hour);
                self.push(Field::Date(if minutes { Part::Minute } else { part }), position);
            }
            rest = &rest[spelling.len()..];
            if rest.is_empty() {
                return Some(());
            }
            let after = rest.trim_start_matches(SEPARATORS);
            if after.len() < rest.len() {
                self.push_text(&rest[..rest.len() - after.len()], position);
            }
            rest = after;
        }
    }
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
    fn doubled_braces_are_literal() {
        let text = |s: &str| Field::Text(s.into());
        assert_eq!(fields("{{{seq}}}"), [text("{"), Field::Seq, text("}")]);
    }

    #[test]
    fn faults_are_located_in_characters() {
        assert_eq!(position_of_fault("é{seq"), 2);
        assert_eq!(position_of_fault("{seq}}"), 6);
        assert_eq!(position_of_fault("{seq}-{seq}"), 7);
        assert_eq!(position_of_fault("ab{MMM}{seq}"), 3);
        assert_eq!(position_of_fault("ab{seq:19}"), 3);
        assert_eq!(position_of_fault("{seq}{YYYY-}"), 6);
    }

    #[test]
    fn any_text_compiles_or_is_refused() {
        let pieces =
            ["{", "}", "seq", ":", "9", "é", "YY", "s", " ", "-", "fy", "node", "İ", "{seq}"];
        let mut rng = fastrand::Rng::with_seed(4);
        let compiled = (0..200_000).filter(|_| {
            let source: String = (0..rng.usize(..9)).map(|_| rng.choice(pieces).unwrap()).collect();
            Template::compile(&source, "n").is_ok()
        });
        assert!((1_000..100_000).contains(&compiled.count()));
    }
}
