//! Reading a value as an ID of any of a generator's series. Every function that reads IDs does so here.
//!
//! The first of these steps that finds an ID decides, and gives all that it finds: the exact
//! spelling, a typed or pasted one, another padding, and all three again without a suffix.

use super::compiled::{Generator, MAX_SCOPE_BYTES};
use crate::format::partial_id::{Context, PartialId};
use crate::format::reader::{self, MAX_ID_BYTES, Reading};
use crate::format::respelling::{self, Respelling, Typed};
use crate::format::template::Template;
use crate::number::Value;
use crate::time::calendar::{Date, Moment};

/// How far a value may be from the ID that it stands for. Each allows those before it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    /// With what typing and pasting do to dashes, spaces and the forms of characters.
    Typed,
    /// With more or fewer zeros before its counter.
    Padded,
    /// With a separator and any text after it.
    Suffixed,
}

/// One ID that a value can stand for.
pub struct Meaning {
    /// The latest series that has its format, and the index of that format there.
    pub series: usize,
    pub format: usize,
    pub reading: Reading,
    /// The ID, unless the value is spelled exactly.
    pub respelling: Option<Respelling>,
}

impl Generator {
    /// The IDs that a value can stand for. If there are several, it is ambiguous.
    pub fn read(&self, value: &str, spelling: Spelling) -> Vec<Meaning> {
        let value = value.trim();
        let whole = self.read_whole(value, spelling);
        if !whole.is_empty() || spelling < Spelling::Suffixed {
            return whole;
        }
        // No longer head can be an ID, so the rest of a long value needs no search.
        let start = &value[..value.ceil_char_boundary(MAX_ID_BYTES + 1)];
        for (at, separator) in start.rmatch_indices(|c: char| !c.is_alphanumeric()) {
            let mut heads = self.read_whole(&value[..at], spelling);
            if !heads.is_empty() {
                // `RE-2025-7` is sooner the 7th ID of a year than a second version of `RE-2025`.
                if value[at + separator.len()..].starts_with(|c: char| c.is_ascii_digit()) {
                    heads.retain(|head| head.reading.moment.is_some() || !is_year(&head.reading));
                }
                return heads;
            }
        }
        vec![]
    }

    /// An ID that was stored as a number, with the zeros that it began with.
    pub fn with_leading_zeros(&self, digits: &str) -> String {
        let widths = self.all_formats().map(|(.., t)| t.fixed_width() + t.seq_width.unwrap_or(1));
        let mut padded = widths.map(|width| format!("{digits:0>width$}"));
        padded.find(|id| self.read_exact(id).is_some()).unwrap_or_else(|| digits.into())
    }

    /// The ID of a number that no row has, in the format and with the date of the ID `nearby`.
    /// `None` if it would show a date that neither that ID nor the period gives.
    pub fn id_like(
        &self,
        nearby: &str,
        (scope, series, period): (&str, usize, Option<Date>),
        number: Value,
    ) -> Option<String> {
        let (own, like) = (&self.series[series], self.read(nearby, Spelling::Padded).pop());
        let template = match &like {
            Some(like) => &self.series[like.series].templates[like.format],
            None => &self.templates_of(series)[0],
        };
        let Reading { moment, node, .. } = like.map(|like| like.reading).unwrap_or_default();
        let any_date = Date::from_unix_days(0).filter(|_| template.parts().next().is_none());
        let moment = moment.or(period.or(any_date).map(Moment::midnight))?;
        if template.picture.as_ref().is_some_and(|picture| number > picture.highest) {
            return None;
        }
        let shown = match self.scrambler(scope, period).filter(|_| series == self.present()) {
            Some(scrambler) => self.can_show(number).then(|| scrambler.scramble(number))?,
            None => number,
        };
        let context =
            Context { moment, calendar: own.terms.calendar, scope, node: node.unwrap_or(0) };
        let mut partial_id = PartialId::new(template, context, shown).ok()?;
        partial_id.render(shown).ok().map(|id| String::from_utf8_lossy(id).into())
    }

    fn read_whole(&self, value: &str, spelling: Spelling) -> Vec<Meaning> {
        if let Some(exact) = self.read_exact(value) {
            return self.with_trimmed(value, exact);
        }
        if value.len() > MAX_ID_BYTES {
            return vec![];
        }
        let typed = Typed::new(value);
        match self.read_typed(&typed, false) {
            none if none.is_empty() && spelling >= Spelling::Padded => {
                self.read_typed(&typed, true)
            }
            found => found,
        }
    }

    /// A scope at either end of an ID would take in an invisible character that was pasted with it.
    fn with_trimmed(&self, value: &str, exact: Meaning) -> Vec<Meaning> {
        let trimmed = Some(respelling::trim(value)).filter(|id| id.len() < value.trim().len());
        let Some((id, other)) = trimmed.and_then(|id| Some((id, self.read_exact(id)?))) else {
            return vec![exact];
        };
        let spelled = |meaning, id: &str, has_unusual_scope| Meaning {
            respelling: Some(Respelling { id: id.into(), has_unusual_scope }),
            ..meaning
        };
        vec![spelled(other, id, false), spelled(exact, value, true)]
    }

    /// No two formats show the same ID with different values, so the first that fits is the one.
    fn read_exact(&self, id: &str) -> Option<Meaning> {
        self.all_formats().find_map(|(series, format, _)| self.read_in(series, format, id))
    }

    fn read_typed(&self, typed: &Typed, repads: bool) -> Vec<Meaning> {
        let mut all = Vec::<Meaning>::new();
        for (series, format, template) in self.all_formats() {
            for respelling in typed.respellings(template, repads) {
                if let Some(one) = self.read_in(series, format, &respelling.id)
                    && !all
                        .iter()
                        .any(|other| other.series == series && other.reading == one.reading)
                {
                    all.push(Meaning { respelling: Some(respelling), ..one });
                }
            }
        }
        all
    }

    fn read_in(&self, series: usize, format: usize, id: &str) -> Option<Meaning> {
        let own = &self.series[series];
        let reading = reader::read(&own.templates[format], id, own.widens, own.terms.calendar)?;
        let has_valid_scope = reading.scope.as_ref().is_none_or(|s| s.len() <= MAX_SCOPE_BYTES);
        has_valid_scope.then_some(Meaning { series, format, reading, respelling: None })
    }

    /// Each format with the indexes of a [`Meaning`], the present one first.
    fn all_formats(&self) -> impl Iterator<Item = (usize, usize, &Template)> {
        self.series.iter().enumerate().rev().flat_map(|(index, series)| {
            series.templates.iter().enumerate().map(move |(format, one)| (index, format, one))
        })
    }
}

fn is_year(reading: &Reading) -> bool {
    (1970..=2069).contains(&reading.counter.0)
}
