//! The IDs that a value could stand for, if typing or pasting has changed it.
//!
//! This only proposes spellings. [`super::reader`] decides whether each is an ID.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_compatible;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::picture::Place;
use super::reader::{self, Cut, MAX_DIGITS};
use super::template::{Field, Template};

const MINUS_SIGN: char = '\u{2212}';

/// Visits what a reader sees in a character: nothing if it is invisible, `-` for any dash, and the
/// usual form of a full-width character or a ligature. `¹` and `½` do not become digits.
fn each_plain(c: char, mut visit: impl FnMut(char)) {
    use GeneralCategory::{DashPunctuation, Format, OtherNumber};
    if c.is_ascii() {
        return visit(c);
    }
    match c.general_category() {
        Format => {}
        DashPunctuation => visit('-'),
        _ if c == MINUS_SIGN => visit('-'),
        OtherNumber => visit(c),
        _ => decompose_compatible(c, visit),
    }
}

/// Removes outer spaces and invisible characters.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| {
        c.is_whitespace() || (!c.is_ascii() && c.general_category() == GeneralCategory::Format)
    })
}

fn plain(text: &str) -> String {
    let mut all = vec![];
    text.chars().for_each(|c| each_plain(c, |c| all.push(c)));
    all.into_iter().nfc().collect()
}

/// A plain character that is no space.
struct Mark {
    c: char,
    /// The bytes of the value that it came from.
    origin: Range<usize>,
    /// Whether a space parts it from a letter or digit, and it is one too. Other spaces do not count.
    begins_word: bool,
}

fn marks(text: &str) -> Vec<Mark> {
    let (mut marks, mut is_after_space) = (Vec::<Mark>::new(), false);
    for (at, typed) in text.char_indices() {
        each_plain(typed, |c| {
            if !c.is_whitespace() {
                let is_after_word = marks.last().is_some_and(|last| last.c.is_alphanumeric());
                let begins_word = is_after_space && is_after_word && c.is_alphanumeric();
                marks.push(Mark { c, origin: at..at + typed.len_utf8(), begins_word });
            }
            is_after_space = c.is_whitespace();
        });
    }
    marks
}

/// A value as someone typed or pasted it.
pub struct Typed<'a> {
    text: &'a str,
    marks: Vec<Mark>,
}

/// A value as a format would show it.
pub struct Respelling {
    pub id: String,
    /// Whether its scope has characters that are not plain. A scope may have any.
    pub has_unusual_scope: bool,
}

impl<'a> Typed<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, marks: marks(text) }
    }

    /// Each way to spell it in this format. With `repads`, the counter gets the format's padding.
    pub fn respellings(&self, template: &Template, repads: bool) -> Vec<Respelling> {
        let literal = |field: &Field| match field {
            Field::Text(text) => Some(marks(text)),
            _ => None,
        };
        let literals = Vec::from_iter(template.fields.iter().map(literal));
        let widths = template.fields.iter().zip(&literals);
        let fixed =
            widths.filter_map(|(field, text)| text.as_ref().map(Vec::len).or(field.width()));
        let Some(room) = self.marks.len().checked_sub(fixed.sum()) else { return vec![] };
        let counters = template.picture.as_ref().map_or(1..=MAX_DIGITS, |picture| {
            let length = picture.places.iter().filter(|&&place| place != SPACE).count();
            length..=length
        });
        let cuts = reader::cuts(template, room, counters);
        let all = cuts.filter_map(|cut| self.pieces(template, &literals, cut));
        all.flat_map(|(pieces, scope)| self.join(template, pieces, scope, repads)).collect()
    }

    /// What each field shows, and the scope as it was typed. `None` if the literal text differs.
    fn pieces(
        &self,
        template: &Template,
        literals: &[Option<Vec<Mark>>],
        cut: Cut,
    ) -> Option<(Vec<String>, &str)> {
        let (mut rest, mut pieces, mut scope) = (&self.marks[..], vec![], "");
        for (field, literal) in template.fields.iter().zip(literals) {
            let own = rest.split_off(..literal.as_ref().map_or(cut.width(field), Vec::len))?;
            let mut chars = own.iter().map(|mark| mark.c);
            pieces.push(match (field, &template.picture) {
                (Field::Text(text), _) => {
                    let wanted = literal.iter().flatten().flat_map(|mark| mark.c.to_lowercase());
                    wanted.eq(chars.flat_map(char::to_lowercase)).then(|| text.clone())?
                }
                (Field::Scope, _) => {
                    scope = &self.text[own.first()?.origin.start..own.last()?.origin.end];
                    let space = |mark: &Mark| mark.begins_word && !template.is_payment_reference();
                    let spaced =
                        |mark: &Mark| space(mark).then_some(' ').into_iter().chain([mark.c]);
                    own.iter().flat_map(spaced).nfc().collect::<String>().trim().into()
                }
                (Field::Seq, Some(picture)) => {
                    let next = |&place| if place == SPACE { Some(' ') } else { chars.next() };
                    picture.places.iter().map(next).collect::<Option<_>>()?
                }
                _ => chars.collect(),
            });
        }
        Some((pieces, scope))
    }

    /// The pieces as an ID. A scope may have any text, so this also tries it with all its spaces,
    /// and just as it was typed.
    fn join(
        &self,
        template: &Template,
        mut pieces: Vec<String>,
        scope: &str,
        repads: bool,
    ) -> Vec<Respelling> {
        let words = |marks: &[Mark]| Vec::from_iter(marks.iter().map(|mark| mark.begins_word));
        let is_spaced_alike = || words(&marks(&pieces.concat())) == words(&self.marks);
        if !template.is_payment_reference() && !is_spaced_alike() {
            return vec![];
        }
        let place = |wanted| template.fields.iter().position(|field| *field == wanted);
        if let Some(counter) = place(Field::Seq).filter(|_| repads && template.picture.is_none()) {
            let width = template.seq_width.unwrap_or(1);
            pieces[counter] = format!("{:0>width$}", pieces[counter].trim_start_matches('0'));
        }
        let mut all = vec![Respelling { id: pieces.concat(), has_unusual_scope: false }];
        let Some(index) = place(Field::Scope) else { return all };
        for (text, has_unusual_scope) in [(plain(scope), false), (scope.into(), true)] {
            if pieces[index] != text {
                pieces[index] = text;
                all.push(Respelling { id: pieces.concat(), has_unusual_scope });
            }
        }
        all
    }
}

const SPACE: Place = Place::Separator(b' ');
