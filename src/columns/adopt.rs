//! `segid.adopt`, which moves counters past the IDs that a column already has.

use std::rc::Rc;

use super::facts::{self, ColumnArguments, Facts, Source};
use super::fields::Fields;
use super::findings::{self, Fault};
use crate::catalog::generators::{self, Definition};
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{Catalog, definitions};
use crate::counter::advance::{first_unissued, move_past};
use crate::counter::shared::key::CounterKey;
use crate::error::{Error, Result};
use crate::generator::Overflow;
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::{invalidation, rights, spi};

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
    generator.require_traceable(function)?;
    if !generator.can_adopt() {
        let (name, why) = (generator.name().into(), "is scrambled");
        let hint =
            "IDs from elsewhere lie all over its range. Give its IDs another prefix instead.";
        return Err(Error::Unsupported { function, name, why, hint }.into());
    }
    let mut source = Source::of_arguments(generator, column)?;
    source.number = Fields::typed_number;
    if source.table.can_be_locked() {
        spi::command(&format!("LOCK TABLE {} IN SHARE MODE", source.table.quoted()?));
    }
    source.require_all_rows()?;
    rights::refusing_hidden_rows(|| adopt_from(catalog, &definition, source))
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

/// Journals that a whole column is adopted, and then does [`move_counters`].
pub fn adopt_from(
    catalog: &Catalog,
    definition: &Rc<Definition>,
    source: Source,
) -> Result<Adoption> {
    Entry::new(Action::Adopt, &definition.generator.spec, "", Day::NONE, note(&source)?)
        .record()?;
    move_counters(catalog, definition, source)
}

/// Moves each counter past its highest ID. The journal gets the numbers that this passes over and
/// that no row has, so that it does not explain a row that is lost later.
pub fn move_counters(
    catalog: &Catalog,
    definition: &Rc<Definition>,
    source: Source,
) -> Result<Adoption> {
    let (generator, mut adoption) = (&definition.generator, Adoption::default());
    let (spec, note) = (&generator.spec, note(&source)?);
    let gather = |facts: &mut Facts| {
        let count_foreign = |_| {
            adoption.skipped += 1;
            Ok(())
        };
        adoption.adopted = facts.read_now(definition, &source, count_foreign)?;
        Ok(())
    };
    facts::by_counter(gather, |scope, period, facts| {
        let generator = &definitions::of_scope(definition, scope)?.generator;
        // A value beyond `max_value` counts, since that can be raised.
        let widens = generator.spec.overflow == Overflow::Widen;
        let could_be_issued =
            generator.spec.start..=if widens { Value::MAX } else { generator.widest() };
        let mut facts = facts.filter(|(value, _)| could_be_issued.contains(value)).peekable();
        if facts.peek().is_none() || !generator.can_adopt() {
            return Ok(());
        }
        let key = CounterKey::new(catalog, generator, scope, period);
        let Some(first) = first_unissued(catalog, generator, &key)? else { return Ok(()) };
        let mut entry = Entry::new(Action::Adopt, spec, scope, period, note.clone());
        let highest = findings::find(first, facts, |numbers, fault| match fault {
            Fault::Missing => entry.explain(numbers),
            _ => Ok(()),
        })?;
        if entry.explains_any() {
            entry.record()?;
        }
        move_past(catalog, &key, highest.expect("there was a row")).map(drop)
    })?;
    Ok(adoption)
}
