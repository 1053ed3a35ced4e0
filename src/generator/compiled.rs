//! A generator whose options have passed the rules, and what follows from those options.

use std::ops::RangeInclusive;

use super::rules;
use super::spec::{Overflow, Spec};
use crate::error::{Error, Result, within_limit};
use crate::format::reader::{self, Reading};
use crate::format::scramble::Scrambler;
use crate::format::stencil::{Context, Stencil};
use crate::format::template::{Field, Template};
use crate::number::{Position, Value};
use crate::segment::step::Sizing;
use crate::segment::wrap::Cycle;
use crate::time::calendar::{Date, Moment, Part};

pub const MAX_NAME_BYTES: usize = 63;
pub const MAX_SCOPE_BYTES: usize = 128;

/// A [`Spec`] that passed every rule, with its formats compiled.
#[derive(Debug)]
pub struct Generator {
    pub spec: Spec,
    pub template: Template,
    pub(super) former_templates: Vec<Template>,
}

impl Generator {
    pub fn compile(spec: Spec) -> Result<Self> {
        let compile = |format: &String| Template::compile(format, &spec.name);
        let template = compile(&spec.format)?;
        let former_templates = spec.former_formats.iter().map(compile).collect::<Result<_>>()?;
        rules::check(&spec, &template)?;
        Ok(Self { spec, template, former_templates })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The highest value that fits the counter's padding.
    pub fn widest(&self) -> Value {
        rules::widest(&self.template)
    }

    /// No draw may give a value above this one.
    pub fn limit(&self) -> Value {
        if self.spec.overflow == Overflow::Error { self.widest() } else { Value::MAX }
    }

    /// The position of a counter that has given no value yet.
    pub fn before_start(&self) -> Position {
        self.spec.start.position() - 1
    }

    /// The value that an ID shows at `position`, before any scrambling.
    pub fn value_at(&self, position: Position) -> Value {
        self.cycle().map_or(position.value(), |cycle| cycle.value_at(position))
    }

    /// The error for a counter that has reached its limit.
    pub fn exhausted(&self) -> Box<Error> {
        Error::Exhausted { name: self.name().into(), limit: self.limit() }.into()
    }

    /// A value above this one has outgrown its padding, or is in the last tenth of the range.
    pub fn warn_above(&self) -> Value {
        match self.spec.overflow {
            Overflow::Cycle => Value::MAX,
            Overflow::Widen if self.template.seq_width.is_some() => self.widest(),
            _ => self.widest() - (self.widest() - self.spec.start) / 10,
        }
    }

    pub fn cycle(&self) -> Option<Cycle> {
        let cycles = self.spec.overflow == Overflow::Cycle;
        cycles.then(|| Cycle::new(self.range(), self.template.tick()))
    }

    pub fn sizing(&self) -> Sizing {
        let is_padded = self.template.seq_width.is_some() && self.spec.overflow != Overflow::Cycle;
        Sizing {
            least: self.spec.step.max(self.spec.cache),
            width: is_padded.then(|| self.widest().0 + 1),
        }
    }

    pub fn period(&self, date: Date) -> Option<Date> {
        self.spec.reset.period(date, self.fiscal_start_month())
    }

    pub fn scrambler(&self, scope: &str, period: Option<Date>) -> Option<Scrambler> {
        self.spec.scramble_key.map(|key| Scrambler::new(key, scope, period, self.range()))
    }

    pub fn stencil(&self, moment: Moment, scope: &str, node: i64) -> Result<Stencil> {
        let fiscal_start_month = self.fiscal_start_month();
        Stencil::new(&self.template, Context { moment, fiscal_start_month, scope, node })
    }

    /// What the first ID would look like.
    pub fn sample(&self, moment: Moment, node: i64) -> Result<String> {
        let scope = if self.spec.scoped { "1" } else { "" };
        let scrambler = self.scrambler(scope, self.period(moment.date));
        let counter = scrambler.map_or(self.spec.start, |s| s.scramble(self.spec.start));
        Ok(String::from_utf8_lossy(self.stencil(moment, scope, node)?.render(counter)).into())
    }

    /// Reads an ID in the current format or a former one.
    pub fn read(&self, id: &str) -> Option<Reading> {
        let widens = self.spec.overflow == Overflow::Widen;
        let stays_in_range = self.spec.scramble_key.is_some() || self.cycle().is_some();
        std::iter::once(&self.template)
            .chain(&self.former_templates)
            .find_map(|template| reader::read(template, id, widens, self.fiscal_start_month()))
            .filter(|reading| !stays_in_range || self.range().contains(&reading.counter))
            .filter(|reading| reading.scope.as_ref().is_none_or(|s| s.len() <= MAX_SCOPE_BYTES))
    }

    /// Reads an ID that was stored as a number, and so has lost its leading zeros.
    pub fn read_number(&self, id: &str) -> Option<Reading> {
        let templates = std::iter::once(&self.template).chain(&self.former_templates);
        let mut widths = templates.map(|t| t.fixed_width() + t.seq_width.unwrap_or(1));
        widths.find_map(|width| self.read(&format!("{id:0>width$}")))
    }

    /// The period of the counter that an ID came from.
    pub fn period_of(&self, reading: &Reading) -> Option<Date> {
        self.period(reading.moment?.date)
    }

    /// The value that was drawn for an ID of this scope.
    pub fn unscramble(&self, reading: &Reading, scope: &str) -> Value {
        let scrambler = self.scrambler(scope, self.period_of(reading));
        scrambler.map_or(reading.counter, |scrambler| scrambler.unscramble(reading.counter))
    }

    /// The scope as the catalog stores it: trimmed, and empty when there is none.
    pub fn scope<'a>(&self, given: Option<&'a str>) -> Result<&'a str> {
        let scope = given.map_or("", str::trim);
        within_limit("scope", scope, MAX_SCOPE_BYTES)?;
        let name = || self.name().into();
        match (self.spec.scoped, scope.is_empty()) {
            (true, true) => Err(Error::MissingScope { name: name() }.into()),
            (false, false) => {
                Err(Error::UnexpectedScope { name: name(), scope: scope.into() }.into())
            }
            _ => Ok(scope),
        }
    }

    pub fn check_on_date(&self, date: Option<Date>) -> Result<()> {
        match date {
            Some(date) if self.template.parts().any(Part::is_time_of_day) => {
                Err(Error::DateWithTimeOfDay { name: self.name().into(), date }.into())
            }
            _ => Ok(()),
        }
    }

    /// Refuses an ID, given in UTF-8, that is longer than `max_length`.
    #[inline]
    pub fn check_length(&self, id: &[u8]) -> Result<()> {
        match self.spec.max_length {
            Some(most) if id.len() as i64 > most => {
                let id = String::from_utf8_lossy(id).into_owned();
                let fits = id.chars().count() as i64 <= most;
                if fits { Ok(()) } else { Err(Error::IdTooLong { id, most }.into()) }
            }
            _ => Ok(()),
        }
    }

    /// Refuses a format whose IDs do not each make a different `bigint`.
    pub fn check_numeric(&self, scope: &str) -> Result<()> {
        match rules::why_not_numeric(&self.spec, &self.template, scope) {
            Some(why) => Err(Error::NotNumeric { format: self.spec.format.clone(), why }.into()),
            None => Ok(()),
        }
    }

    /// Whether an ID is its counter and nothing else.
    pub fn is_plain(&self) -> bool {
        self.template.fields == [Field::Seq] && self.spec.scramble_key.is_none()
    }

    /// The highest value of a plain generator that is within both its limit and `max_length`.
    pub fn highest_plain_value(&self) -> Value {
        let too_long = |most: i64| 10_i64.checked_pow(most.try_into().ok()?);
        self.spec
            .max_length
            .and_then(too_long)
            .map_or(Value::MAX, |first| Value(first - 1))
            .min(self.limit())
    }

    /// Why a plain generator cannot give `count` more values.
    pub fn no_room_for(&self, count: i64) -> Box<Error> {
        let highest = self.highest_plain_value();
        match self.spec.max_length {
            Some(most) if highest < self.limit() => {
                Error::IdTooLong { id: (highest + 1).to_string(), most }.into()
            }
            _ => Error::NoRoomForRun { name: self.name().into(), count, highest }.into(),
        }
    }

    /// Whether a counter can be moved past an ID from elsewhere. That of a cycling generator says
    /// nothing by itself, and a scrambled ID could stand for any value.
    pub fn can_adopt(&self) -> bool {
        self.cycle().is_none() && self.spec.scramble_key.is_none()
    }

    /// Whether several servers can draw from it. One may be a lap ahead of another.
    pub fn is_shareable(&self) -> bool {
        self.cycle().is_none() || self.template.shows_node()
    }

    fn range(&self) -> RangeInclusive<Value> {
        self.spec.start..=self.widest()
    }

    fn fiscal_start_month(&self) -> u32 {
        self.spec.fiscal_start_month as u32
    }
}

/// A generator's name as the catalog stores it.
pub fn clean_name(given: Option<&str>) -> Result<&str> {
    let name = given.ok_or(Error::Null("name"))?.trim();
    within_limit("name", name, MAX_NAME_BYTES)?;
    Ok(name)
}

/// Whether an unknown name may be created on first use.
pub fn looks_like_prefix(name: &str) -> bool {
    name.len() <= 16
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.bytes().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit())
}
