//! `segid.adopt`, which moves counters past the IDs that a column already has.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::facts::{self, ColumnArguments, Content, Facts, Source};
use super::findings::{self, Fact, Fault, Finding};
use super::follow::{pass_stamp, rank};
use super::reading::{CounterRef, Number, Unread};
use crate::catalog::generators::{self, Definition};
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{Catalog, definitions};
use crate::counter::advance::{first_unissued, move_past, note_jump};
use crate::counter::shared::key::CounterKey;
use crate::error::{Error, Result, excerpt};
use crate::generator::{Overflow, Spelling};
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::{invalidation, spi};

#[derive(Default)]
pub struct Adoption {
    pub adopted: i64,
    pub skipped: i64,
}

pub fn adopt(catalog: &Catalog, name: &str, column: ColumnArguments) -> Result<Adoption> {
    let function = "segid.adopt";
    keep_scopes_unchanged(catalog, name)?;
    let definition = definitions::lock(catalog, name)?;
    let generator = &definition.generator;
    if generator.cycle().is_none() {
        generator.require_traceable(function)?;
    }
    if generator.is_traceable() && !generator.can_adopt() {
        let (name, why) = (generator.name().into(), "is scrambled");
        let hint =
            "IDs from elsewhere lie all over its range. Give its IDs another prefix instead.";
        return Err(Error::Unsupported { function, name, why, hint }.into());
    }
    let source = Source::of_arguments(generator, column)?;
    if source.table.can_be_locked() {
        spi::command(&format!("LOCK TABLE {} IN SHARE MODE", source.table.quoted()?));
    }
    adopt_from(catalog, &definition, source)
}

/// The IDs are sorted into periods long before their counters move, so no scope may change between.
pub fn keep_scopes_unchanged(catalog: &Catalog, name: &str) -> Result<()> {
    if definitions::require(name)?.generator.spec.scoped && !catalog.is_member() {
        generators::lock_row(catalog, name)?;
        invalidation::forget();
    }
    Ok(())
}

fn note(source: &Source) -> Result<String> {
    Ok(format!("adopted {}", source.table.quoted()?))
}

/// Takes over a whole column, and journals that. It refuses a value that is likely a typo, and one
/// that a scrambled generator could yet issue.
pub fn adopt_from(
    catalog: &Catalog,
    base: &Rc<Definition>,
    mut source: Source,
) -> Result<Adoption> {
    Entry::new(Action::Adopt, &base.generator.spec, "", Day::NONE, note(&source)?).record()?;
    source.takes_other_scopes = true;
    take_over(catalog, base, source, true)
}

/// Moves each counter past its highest ID, whatever that is.
pub fn move_counters(catalog: &Catalog, base: &Rc<Definition>, source: Source) -> Result<Adoption> {
    take_over(catalog, base, source, false)
}

fn take_over(
    catalog: &Catalog,
    base: &Rc<Definition>,
    mut source: Source,
    is_new: bool,
) -> Result<Adoption> {
    source.spelling = Spelling::Suffixed;
    let mut adoption = Adoption::default();
    let mut latest = LatestStamps::default();
    let gather = |facts: &mut Facts| {
        let visit = |content| match content {
            Content::Number(number, row) => {
                adoption.adopted += 1;
                latest.note(&number, &row.id);
                facts.add(&number.counter, number.value, &Fact::Stored(row))
            }
            Content::Other { value, why, .. } => {
                adoption.skipped += 1;
                // An ID from elsewhere may look like one that a member is about to issue.
                if matches!(why, Unread::OfOtherNode)
                    && catalog.has_members()
                    && let Ok(number) =
                        Number::of(base, &value.id, value.scope.as_deref(), source.spelling)?
                {
                    latest.note(&number, &value.id);
                }
                Ok(())
            }
            Content::Unnumbered(_) => Ok(()),
        };
        facts::with_snapshot(std::slice::from_ref(&source), |now| source.each(now, base, visit))
    };
    facts::by_counter(base, gather, |counter, facts| {
        let generator = &counter.definition.generator;
        if counter.has_ended() {
            Ok(())
        } else if generator.cycle().is_some() {
            // This makes the counter's row. Without one, an alteration takes it for unused.
            let key = CounterKey::new(catalog, generator, &counter.scope, counter.period);
            first_unissued(catalog, generator, &key).map(drop)
        } else if generator.can_adopt() || is_new {
            move_counter(catalog, counter, facts, &source, is_new)
        } else {
            Ok(())
        }
    })?;
    latest.0.values().try_for_each(|(number, id)| pass_stamp(number, id, source.describe()))?;
    Ok(adoption)
}

/// Of a cycling generator's IDs only the latest matters: one for each zone that its scopes have, of
/// this node and of others.
#[derive(Default)]
struct LatestStamps(BTreeMap<(String, bool), (Number, String)>);

impl LatestStamps {
    fn note(&mut self, number: &Number, id: &str) {
        let generator = &number.counter.definition.generator;
        if generator.cycle().is_some() && !number.counter.has_ended() {
            let key = (generator.spec.time_zone.clone(), number.is_of_other_node());
            if self.0.get(&key).is_none_or(|(known, _)| rank(number) > rank(known)) {
                self.0.insert(key, (number.clone(), id.into()));
            }
        }
    }
}

/// The journal gets the numbers that this passes over and that no row has, so that it does not
/// explain a row that is lost later.
fn move_counter(
    catalog: &Catalog,
    counter: &CounterRef,
    facts: &mut dyn Iterator<Item = (Value, Fact)>,
    source: &Source,
    is_new: bool,
) -> Result<()> {
    let CounterRef { definition, scope, period, .. } = counter;
    let (generator, spec) = (&definition.generator, &definition.generator.spec);
    // A value beyond `max_value` counts, since that can be raised.
    let widens = spec.overflow == Overflow::Widen;
    let could_be_issued = spec.start..=if widens { Value::MAX } else { generator.widest() };
    let mut facts = facts.filter(|(value, _)| could_be_issued.contains(value)).peekable();
    if facts.peek().is_none() {
        return Ok(());
    }
    let key = CounterKey::new(catalog, generator, scope, *period);
    let Some(first) = first_unissued(catalog, generator, &key)? else { return Ok(()) };
    let (mut highest, mut second, mut highest_id) = (None, None, String::new());
    let facts = facts.inspect(|(value, fact)| {
        if let Fact::Stored(row) = fact
            && highest != Some(*value)
        {
            second = highest.replace(*value);
            highest_id.clone_from(&row.id);
        }
    });
    let mut entry =
        Entry::new(Action::Adopt, spec, scope, *period, note(source)?).of_column(source.column());
    findings::find(first, facts, |Finding { numbers, fault, .. }| match fault {
        Fault::Missing => entry.explain(numbers),
        _ => Ok(()),
    })?;

    let (highest, id, column) =
        (highest.expect("there was a row"), excerpt(&highest_id), || source.describe());
    if !generator.can_adopt() {
        let refusal = || Error::CouldBeIssued { name: spec.name.clone(), id, column: column() };
        return if highest < first { Ok(()) } else { Err(refusal().into()) };
    }
    if let Some(next) = second.map(|second| second.max(first - 1))
        && is_new
        && spec.gapless
        && is_far_beyond(highest, next)
    {
        return Err(Error::LikelyTypo { id, column: column(), highest, next }.into());
    }
    if is_new || first <= highest {
        note_jump(catalog, generator, &key, first..=highest, &mut entry)?;
    }
    if entry.has_numbers() {
        entry.record()?;
    }
    move_past(catalog, &key, highest).map(drop)
}

fn is_far_beyond(highest: Value, next: Value) -> bool {
    highest.0 > next.0.saturating_mul(10) && highest - next > 1000
}
