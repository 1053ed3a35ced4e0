//! Which ID a value is, by the definition of its scope, and which counter that ID came from.

use std::rc::Rc;

use crate::catalog::generators::Definition;
use crate::catalog::journal::Entry;
use crate::catalog::segments::{self, Address};
use crate::catalog::{Catalog, definitions, past};
use crate::error::{Error, Result, excerpt};
use crate::format::template::Field;
use crate::generator::{MAX_SCOPE_BYTES, Meaning, Series, Spelling};
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::settings;
use crate::pg::zone::Zone;
use crate::time::calendar::Moment;

/// Why a value stands for no number.
pub enum Unread {
    Foreign,
    /// Two of the IDs that it could be.
    Ambiguous([String; 2]),
    /// It is an ID of this format, whose series has ended and was scrambled or repeated its IDs.
    Untraceable(String),
    /// It shows another node, whose counter is on another server.
    OfOtherNode,
}

impl Unread {
    pub fn error(self, base: &Definition, value: &str) -> Box<Error> {
        let (name, id) = (base.generator.name().into(), excerpt(value));
        Box::new(match self {
            Self::Foreign | Self::OfOtherNode => {
                Error::InvalidId { name, id, format: base.generator.spec.format.clone() }
            }
            Self::Ambiguous(ids) => Error::AmbiguousId { id, ids },
            Self::Untraceable(format) => Error::UntraceableId { id, format },
        })
    }
}

/// A value that is one ID.
pub struct Id {
    /// The definition that its scope draws under.
    pub definition: Rc<Definition>,
    pub meaning: Meaning,
}

impl Id {
    /// If the generator's own format shows the scope, that goes before `scope`. A scope's own format
    /// can name no other scope.
    pub fn of(
        base: &Rc<Definition>,
        value: &str,
        scope: Option<&str>,
        spelling: Spelling,
    ) -> Result<Result<Self, Unread>> {
        let mut found = Self::read(base, value, scope, spelling)?;
        if let Ok(Self { definition, meaning }) = &found
            && let Some(shown) = meaning.reading.scope.clone().filter(|s| Some(&**s) != scope)
        {
            if !Rc::ptr_eq(definition, base) && !base.generator.template.has(&Field::Scope) {
                return Ok(Err(Unread::Foreign));
            }
            if !Rc::ptr_eq(definition, &definitions::of_scope(base, &shown)?) {
                found = Self::read(base, value, Some(&shown), spelling)?;
            }
        }
        Ok(found.and_then(|id| if id.is_in_range() { Ok(id) } else { Err(Unread::Foreign) }))
    }

    /// Reads it by the definition of `scope`, which also decides between IDs of several scopes.
    fn read(
        base: &Rc<Definition>,
        value: &str,
        scope: Option<&str>,
        spelling: Spelling,
    ) -> Result<Result<Self, Unread>> {
        let definition = definitions::of_scope(base, scope.unwrap_or_default())?;
        let all = definition.generator.read(value, spelling);
        let is_own =
            |one: &Meaning| one.reading.scope.is_none() || one.reading.scope.as_deref() == scope;
        let has_own = scope.is_some() && all.iter().any(is_own);
        let mut likely = vec![];
        for one in all {
            let is_likely = if has_own { is_own(&one) } else { has_likely_scope(base, &one)? };
            likely.extend(is_likely.then_some(one));
        }
        let id =
            |one: &Meaning| one.respelling.as_ref().map(|r| excerpt(&r.id)).unwrap_or_default();
        Ok(match &likely[..] {
            [] => Err(Unread::Foreign),
            [_] => Ok(Self { definition, meaning: likely.remove(0) }),
            [first, second, ..] => Err(Unread::Ambiguous([first, second].map(id))),
        })
    }

    fn is_in_range(&self) -> bool {
        let generator = &self.definition.generator;
        self.meaning.series != generator.present()
            || generator.can_show(self.meaning.reading.counter)
    }
}

/// A scope with a full-width character or a long dash is taken for a pasted one, unless it exists.
fn has_likely_scope(base: &Definition, meaning: &Meaning) -> Result<bool> {
    match (&meaning.respelling, &meaning.reading.scope) {
        (Some(respelling), Some(scope)) if respelling.has_unusual_scope => {
            segments::exist(&*Catalog::get()?, base.generator.name(), scope)
        }
        _ => Ok(true),
    }
}

/// A counter of the present series, or of one that has ended.
#[derive(Clone)]
pub struct CounterRef {
    /// The definition that the scope draws under.
    pub definition: Rc<Definition>,
    pub scope: String,
    /// An index of that definition's series.
    pub series: usize,
    pub period: Day,
}

impl PartialEq for CounterRef {
    fn eq(&self, other: &Self) -> bool {
        (&self.scope, self.series, self.period) == (&other.scope, other.series, other.period)
    }
}

impl CounterRef {
    /// `series` is as the journal has it: `None` for the present one. Returns `None` if the scope has
    /// no such series.
    pub fn at(
        base: &Rc<Definition>,
        scope: String,
        series: Option<i64>,
        period: Day,
    ) -> Result<Option<Self>> {
        let definition = definitions::of_scope(base, &scope)?;
        let present = definition.generator.present();
        let ended = |series: i64| usize::try_from(series).ok().filter(|&series| series < present);
        Ok(series.map_or(Some(present), ended).map(|series| Self {
            definition,
            scope,
            series,
            period,
        }))
    }

    pub fn address(&self) -> Address<'_> {
        Address { name: self.definition.generator.name(), scope: &self.scope, period: self.period }
    }

    pub fn series(&self) -> &Series {
        &self.definition.generator.series[self.series]
    }

    pub fn has_ended(&self) -> bool {
        self.series != self.definition.generator.present()
    }

    /// The zone in which its series was dated.
    pub fn zone(&self) -> Zone {
        let former = self.has_ended().then(|| Zone::named(&self.series().terms.time_zone));
        former.flatten().unwrap_or(self.definition.zone)
    }

    /// Makes an entry of the journal one about this counter, and not about a later one.
    pub fn mark<'a>(&self, entry: Entry<'a>) -> Entry<'a> {
        if self.has_ended() { entry.of_ended(self.series) } else { entry }
    }

    /// Its first number, if an alteration has fixed that.
    pub fn first(&self) -> Result<Option<Value>> {
        if self.has_ended() {
            return Ok(self.numbers_at_end()?.map(|(first, _)| first));
        }
        let began = segments::began_after(&*Catalog::get()?, self.address())?;
        Ok(began.map(|last| last.saturating_add(1).value()))
    }

    /// The first and the last number of a counter that has ended, if the journal has them.
    pub fn numbers_at_end(&self) -> Result<Option<(Value, Value)>> {
        past::ended_counter(&self.definition.generator.spec, self.address(), self.series)
    }
}

/// The counter that an ID came from, and its value there.
#[derive(Clone)]
pub struct Number {
    pub counter: CounterRef,
    pub value: Value,
    /// What else the ID shows.
    pub moment: Option<Moment>,
    pub node: Option<i64>,
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.counter == other.counter && self.value == other.value
    }
}

impl Number {
    /// [`Id::of`], for an ID of a known scope.
    pub fn of(
        base: &Rc<Definition>,
        value: &str,
        scope: Option<&str>,
        spelling: Spelling,
    ) -> Result<Result<Self, Unread>> {
        match Id::of(base, value, scope, spelling)? {
            Ok(id) => Self::of_id(id, scope),
            Err(unread) => Ok(Err(unread)),
        }
    }

    fn of_id(id: Id, given: Option<&str>) -> Result<Result<Self, Unread>> {
        let Id { definition, meaning: Meaning { series, format, reading, .. } } = id;
        let (generator, own) = (&definition.generator, &definition.generator.series[series]);
        let has_ended = series != generator.present();
        if has_ended && !own.terms.is_traceable {
            return Ok(Err(Unread::Untraceable(own.templates[format].source.clone())));
        }
        let scope = match reading.scope.as_deref().or(given) {
            _ if !own.terms.scoped => "",
            Some(scope) if scope.len() <= MAX_SCOPE_BYTES => scope,
            _ => return Ok(Err(Unread::Foreign)),
        };
        let value =
            if has_ended { Some(reading.counter) } else { generator.unscramble(&reading, scope) };
        let Some(value) = value else { return Ok(Err(Unread::Foreign)) };
        let period = Day::of(generator.period_of(series, &reading));
        let mut counter =
            CounterRef { definition: definition.clone(), scope: scope.into(), series, period };
        // A longer reset keeps the formats. The numbers below a counter's first are those of the
        // shorter periods before it.
        while let Some(earlier) = counter.series.checked_sub(1)
            && generator.series[earlier].templates.is_empty()
            && counter.first()?.is_some_and(|first| value < first)
        {
            (counter.series, counter.period) =
                (earlier, Day::of(generator.period_of(earlier, &reading)));
        }
        Ok(Ok(Self { counter, value, moment: reading.moment, node: reading.node }))
    }

    /// Whether its ID shows another node than this server's, and so cannot be issued here.
    pub fn is_of_other_node(&self) -> bool {
        self.node.zip(settings::node_id().ok()).is_some_and(|(shown, own)| shown != own)
    }

    /// Whether its ID shows no other scope than this one of its row.
    pub fn is_of(&self, scope: Option<&str>) -> bool {
        self.counter.scope.is_empty() || Some(&*self.counter.scope) == scope
    }
}
