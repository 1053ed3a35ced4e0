//! A generator whose options have passed the rules, and what follows from those options.

use std::ops::RangeInclusive;

use super::cycle::Cycle;
use super::rules;
use super::series::{self, Series, Terms};
use super::settings::Settings;
use super::spec::Spec;
use super::step::Sizing;
use super::stored::Overflow;
use crate::error::{Error, Result, within_limit};
use crate::format::checks;
use crate::format::partial_id::{Context, PartialId};
use crate::format::reader::Reading;
use crate::format::scramble::Scrambler;
use crate::format::shown_date::ShownDate;
use crate::format::template::{Field, Template};
use crate::number::{Position, Value};
use crate::time::calendar::{Date, Moment, Part, Reset};

pub const MAX_NAME_BYTES: usize = 63;
pub const MAX_SCOPE_BYTES: usize = 128;

/// A [`Spec`] that passed every rule, with its formats compiled.
#[derive(Debug)]
pub struct Generator {
    pub spec: Spec,
    /// Differs between any two versions of the definition, and agrees across servers.
    pub hash: i64,
    pub template: Template,
    /// Those that alterations have ended, and last the present one.
    pub series: Vec<Series>,
    /// If this is the generator as one scope has it, what that scope has set.
    pub settings: Option<Settings>,
    /// Whether the counter cycles, and timestamps keep its laps apart.
    has_stamps: bool,
}

impl Generator {
    pub fn compile(spec: Spec) -> Result<Self> {
        let compile = |format: &String| Template::compile(format, &spec.name);
        let template = compile(&spec.format)?;
        let mut templates = vec![template.clone()];
        for format in spec.former_formats.iter().rev() {
            templates.push(compile(format)?);
        }
        rules::check(&spec, &template)?;
        let has_stamps = rules::cycles_by_stamp(&spec, &template);
        let series = series::ended(&spec)?;
        let mut new =
            Self { hash: spec.hash(), spec, template, series, settings: None, has_stamps };
        new.series.push(Series {
            templates,
            widens: new.spec.overflow == Overflow::Widen,
            is_scrambled: new.spec.scramble_key.is_some(),
            terms: Terms::of(&new.spec, new.is_traceable()),
            is_recorded: true,
        });
        Ok(new)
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
        match self.spec.overflow {
            Overflow::Error => self.last(),
            Overflow::Widen => self.spec.max_value.unwrap_or(Value::MAX),
            Overflow::Cycle => Value::MAX,
        }
    }

    /// The end of the counter's range: `max_value`, or else the end of its padding.
    pub fn last(&self) -> Value {
        self.spec.max_value.unwrap_or_else(|| self.widest())
    }

    /// The position of a counter that has given no value yet.
    pub fn before_start(&self) -> Position {
        self.spec.start.position() - 1
    }

    /// The value that an ID shows at `position`, before any scrambling.
    pub fn value_at(&self, position: Position) -> Value {
        self.laps().map_or(position.value(), |cycle| cycle.value_at(position))
    }

    /// The error for a counter that has reached its limit.
    pub fn exhausted(&self) -> Box<Error> {
        let range_start = self.spec.max_value.map(|_| self.spec.start);
        Error::Exhausted { name: self.name().into(), limit: self.limit(), range_start }.into()
    }

    /// A value above this one has outgrown its padding, or is in the last tenth of the range.
    pub fn warn_above(&self) -> Value {
        match self.spec.overflow {
            Overflow::Cycle => Value::MAX,
            Overflow::Widen
                if self.template.seq_width.is_some() && self.spec.max_value.is_none() =>
            {
                self.widest()
            }
            _ => self.last() - (self.last() - self.spec.start) / 10,
        }
    }

    /// The laps of a counter that comes round again.
    pub fn laps(&self) -> Option<Cycle> {
        let cycles = self.spec.overflow == Overflow::Cycle;
        cycles.then(|| Cycle::new(self.range(), self.template.tick()))
    }

    /// The laps, if timestamps keep them apart.
    pub fn cycle(&self) -> Option<Cycle> {
        self.laps().filter(|_| self.has_stamps)
    }

    /// The laps, if each shows the IDs of the last again. Such a counter is drawn from like one
    /// that never ends, and its position becomes a value only when the ID is rendered.
    pub fn repeating_laps(&self) -> Option<Cycle> {
        self.laps().filter(|_| !self.has_stamps)
    }

    /// Whether an ID tells which period it came from.
    pub fn shows_period(&self) -> bool {
        rules::identifies(&self.spec, &self.template, self.spec.reset)
    }

    /// Whether it makes use of `allow_repeats`.
    pub fn repeats(&self) -> bool {
        self.repeating_laps().is_some() || !self.shows_period()
    }

    /// Whether the counter to draw from, or what its IDs show, changes with the clock.
    pub fn is_dated(&self) -> bool {
        self.spec.reset != Reset::Never || self.template.parts().next().is_some()
    }

    pub fn sizing(&self) -> Sizing {
        let width = match self.spec.max_value {
            Some(max_value) => Some(max_value - self.spec.start),
            None => self.template.seq_width.map(|_| self.widest().0 + 1),
        };
        Sizing {
            least: self.spec.step.max(self.spec.cache),
            width: width.filter(|_| !self.has_stamps),
        }
    }

    pub fn period(&self, date: Date) -> Option<Date> {
        self.spec.reset.period(date, self.spec.calendar())
    }

    /// Whether a draw can come from the counter of this scope and period.
    pub fn has_counter(&self, scope: &str, period: Option<Date>) -> bool {
        let is_period = match period {
            Some(first) => self.period(first) == period,
            None => self.spec.reset == Reset::Never,
        };
        is_period && self.scope(Some(scope)).is_ok()
    }

    pub fn scrambler(&self, scope: &str, period: Option<Date>) -> Option<Scrambler> {
        self.spec.scramble_key.map(|key| Scrambler::new(key, scope, period, self.range()))
    }

    pub fn partial_id(&self, moment: Moment, scope: &str, node: i64) -> Result<PartialId> {
        let context = Context { moment, calendar: self.spec.calendar(), scope, node };
        PartialId::new(&self.template, context, self.spec.start)
    }

    /// The scope that a sample shows if none is given.
    pub fn sample_scope(&self) -> Result<String> {
        let scope = checks::sample_scope(&self.template, self.spec.start)?;
        Ok(if self.spec.scoped { scope } else { String::new() })
    }

    /// The ID that a value gives.
    pub fn render(&self, value: Value, scope: &str, moment: Moment, node: i64) -> Result<String> {
        let scrambler = self.scrambler(scope, self.period(moment.date));
        let counter = scrambler.map_or(value, |scrambler| scrambler.scramble(value));
        Ok(String::from_utf8_lossy(self.partial_id(moment, scope, node)?.render(counter)?).into())
    }

    /// Whether an ID of the present series can show this counter. One that is scrambled or cycles
    /// stays within its range.
    pub fn can_show(&self, counter: Value) -> bool {
        !self.has_fixed_range() || self.range().contains(&counter)
    }

    /// Whether each value depends on the whole range, as it does in a lap or a permutation.
    pub(super) fn has_fixed_range(&self) -> bool {
        self.laps().is_some() || self.spec.scramble_key.is_some()
    }

    /// The period of the counter that an ID of this series came from, if it has one and the ID
    /// shows it.
    pub fn period_of(&self, series: usize, reading: &Reading) -> Option<Date> {
        let is_shown = series + 1 < self.series.len() || self.shows_period();
        self.series[series].terms.period(reading.moment?.date).filter(|_| is_shown)
    }

    /// The value that was drawn for an ID of this scope. Each period has its own permutation, so
    /// a period that is not shown leaves a scrambled value unknown.
    pub fn unscramble(&self, reading: &Reading, scope: &str) -> Option<Value> {
        match self.scrambler(scope, self.period_of(self.series.len() - 1, reading)) {
            Some(scrambler) => self.shows_period().then(|| scrambler.unscramble(reading.counter)),
            None => Some(reading.counter),
        }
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

    /// Refuses a date whose year of two digits would be read back as that of another century.
    pub fn check_century(&self, date: Date) -> Result<()> {
        let (moment, calendar) = (Moment::midnight(date), self.spec.calendar());
        let parts = self.template.parts().map(|part| (part, part.of(moment, calendar))).collect();
        match (ShownDate { parts, calendar }).year() {
            Some(read_as) if read_as.abs_diff(date.year()) > 50 => {
                Err(Error::AmbiguousYear { date, format: self.spec.format.clone(), read_as }.into())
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

    /// Refuses a format whose IDs cannot be returned as a `bigint`.
    pub fn check_numeric(&self, scope: &str) -> Result<()> {
        match rules::why_not_numeric(&self.template, scope) {
            Some(why) => Err(Error::NotNumeric { format: self.spec.format.clone(), why }.into()),
            None => Ok(()),
        }
    }

    /// Refuses an ID of digits that starts with a zero. On its own, zero is a number like any other.
    #[inline]
    pub fn check_leading_zero(&self, id: &[u8]) -> Result<()> {
        if !matches!(id, [b'0', _, ..]) {
            return Ok(());
        }
        let (id, format) = (String::from_utf8_lossy(id).into(), self.spec.format.clone());
        Err(Error::LeadingZero { id, format }.into())
    }

    /// Whether an ID is the decimal digits of its counter and nothing else.
    pub fn is_plain(&self) -> bool {
        self.template.fields == [Field::Seq]
            && self.template.picture.is_none()
            && self.spec.scramble_key.is_none()
            && self.laps().is_none()
    }

    /// Refuses a generator that is not plain, or that is gapless.
    pub fn require_plain(&self, function: &'static str) -> Result<()> {
        let why = if self.spec.gapless {
            "is gapless"
        } else if self.is_plain() {
            return Ok(());
        } else if self.repeating_laps().is_some() {
            "cycles"
        } else {
            "shows more than its counter"
        };
        let hint = "Use a generator of the format {seq} that does not cycle, and is neither \
                    gapless nor scrambled.";
        Err(Error::Unsupported { function, name: self.name().into(), why, hint }.into())
    }

    /// Whether each ID is its value as a number prints, with nothing to render or check.
    pub fn is_bare(&self) -> bool {
        let is_padded = |width| self.spec.start.to_string().len() < width;
        self.is_plain()
            && self.spec.max_length.is_none()
            && !self.template.seq_width.is_some_and(is_padded)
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
    /// nothing by itself, a scrambled ID could stand for any value, and an ID that does not show its
    /// period could be of any counter.
    pub fn can_adopt(&self) -> bool {
        self.is_traceable() && self.spec.scramble_key.is_none()
    }

    /// Whether each of its IDs stands for one position of one counter.
    pub fn is_traceable(&self) -> bool {
        self.laps().is_none() && self.shows_period()
    }

    pub fn refuse_cycling(&self, function: &'static str) -> Result<()> {
        let hint = match (self.cycle(), self.laps()) {
            (Some(_), _) => {
                "Its timestamps keep its IDs apart, so its counter says nothing by itself."
            }
            (None, Some(_)) => {
                "Its values come round again, so an ID does not say how far it has counted."
            }
            (None, None) => return Ok(()),
        };
        Err(Error::Unsupported { function, name: self.name().into(), why: "cycles", hint }.into())
    }

    /// Refuses a generator unless it [`Self::is_traceable`].
    pub fn require_traceable(&self, function: &'static str) -> Result<()> {
        self.refuse_cycling(function)?;
        if self.shows_period() {
            return Ok(());
        }
        let (name, why) = (self.name().into(), "does not show its period");
        let hint = "Its IDs come round again, so an ID does not say which counter it came from.";
        Err(Error::Unsupported { function, name, why, hint }.into())
    }

    /// Whether several servers can draw from it. One may be a lap ahead of another.
    pub fn is_shareable(&self) -> bool {
        self.cycle().is_none() || self.template.shows_node()
    }

    fn range(&self) -> RangeInclusive<Value> {
        self.spec.start..=self.last()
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

/// Whether a scope is a UUID with its usual hyphens, in either letter case.
pub fn looks_like_uuid(scope: &str) -> bool {
    scope.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && scope.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
