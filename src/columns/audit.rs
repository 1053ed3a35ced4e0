//! `segid.gaps` and `segid.audit`, which answer for the numbers that no row has.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::facts::{self, ColumnArguments, Facts, Source};
use super::fields::{Fields, StoredId};
use super::findings::{self, Fact, Fault};
use super::{explanations, listing};
use crate::catalog::generators::Definition;
use crate::catalog::segments::{self, Address, shown};
use crate::catalog::{Catalog, definitions, privileges};
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::gapless;
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::function::Rows;
use crate::pg::{report, rights};

pub fn gaps(name: &str, column: ColumnArguments, rows: &Rows) -> Result<()> {
    let definition = definitions::require(name)?;
    let generator = &definition.generator;
    require_readable("segid.gaps", generator)?;
    let (source, left_out) = (Source::of_arguments(generator, column)?, Cell::new(0));
    let gather = |facts: &mut Facts| {
        if privileges::may_manage(generator.name()) {
            add_last_issued(facts, generator)?;
        }
        let count_ended = |stored: StoredId| {
            stored.has_ended(&definition).map(|has| left_out.set(left_out.get() + u64::from(has)))
        };
        facts.read_now(&definition, &source, count_ended).map(drop)
    };
    facts::by_counter(gather, |scope, period, facts| {
        let report = |numbers: RangeInclusive<Value>, fault| {
            let ((scope, period), (first, last)) = (shown(scope, period), numbers.into_inner());
            if fault == Fault::Missing {
                rows.push(&[&scope, &period, &first, &last])
            } else {
                Ok(())
            }
        };
        find(&definition, (scope, period), facts, &left_out, report)
    })?;
    tell_of(left_out.get());
    Ok(())
}

pub fn audit(name: &str, rows: &Rows) -> Result<()> {
    let definition = definitions::require(name)?;
    let generator = &definition.generator;
    require_readable("segid.audit", generator)?;
    let (sources, left_out) = (sources(generator)?, Cell::new(0));
    let foreign = |stored: StoredId| {
        let (has_ended, StoredId { id, scope }) = (stored.has_ended(&definition)?, stored);
        left_out.set(left_out.get() + u64::from(has_ended));
        if id.is_empty() || has_ended {
            return Ok(());
        }
        rows.push(&[&scope, &None::<Day>, &None::<Value>, &None::<Value>, &"foreign", &id])
    };
    let gather = |facts: &mut Facts| {
        add_last_issued(facts, generator)?;
        facts::with_snapshot(&sources, |now| {
            for source in &sources {
                rights::refusing_hidden_rows(|| facts.read(now, &definition, source, foreign))?;
            }
            explanations::each(now, &generator.spec, |scope, period, first, explanation| {
                facts.add(scope, period, first, &Fact::Explained(explanation))
            })
        })
    };
    facts::by_counter(gather, |scope, period, facts| {
        let report = |numbers: RangeInclusive<Value>, fault: Fault| {
            let ((scope, period), finding) = (shown(scope, period), fault.name());
            let note = if let Fault::Absent(_, note) = fault { Some(note) } else { None };
            rows.push(&[&scope, &period, numbers.start(), numbers.end(), &finding, &note])
        };
        find(&definition, (scope, period), facts, &left_out, report)
    })?;
    tell_of(left_out.get());
    Ok(())
}

/// Reports the faults of one counter. The numbers that it took over from another are not its own.
fn find(
    base: &Rc<Definition>,
    (scope, period): (&str, Day),
    facts: &mut dyn Iterator<Item = (Value, Fact)>,
    left_out: &Cell<u64>,
    report: impl FnMut(RangeInclusive<Value>, Fault) -> Result<()>,
) -> Result<()> {
    let generator = &definitions::of_scope(base, scope)?.generator;
    let at = Address { name: generator.name(), scope, period };
    let began = segments::began_after(&*Catalog::get()?, at)?;
    let start = began.map_or(generator.spec.start, |last| last.saturating_add(1).value());
    let is_own = |(value, fact): &(Value, Fact)| {
        let is_earlier = began.is_some() && *value < start && matches!(fact, Fact::Stored(_));
        left_out.set(left_out.get() + u64::from(is_earlier));
        !is_earlier
    };
    findings::find(start, facts.filter(is_own), report).map(drop)
}

fn tell_of(left_out: u64) {
    if left_out > 0 {
        let message =
            format!("rows left out, since an alteration ended their counters: {left_out}");
        report::warning(
            message,
            "Gaps among them are not shown. segid.journal says where those counters ended.",
        );
    }
}

/// All the columns that count as the generator's.
fn sources(generator: &Generator) -> Result<Vec<Source>> {
    let needs_scope = generator.spec.scoped && !generator.template.has(&Field::Scope);
    let own = listing::all()?.into_iter().filter(|one| one.generator == generator.name());
    let (own, ignored): (Vec<_>, Vec<_>) = own.partition(listing::has_rightful_owner);
    for one in ignored {
        let hint = "Grant the owner of its table CREATE on the database, and any usage_role.";
        report::warning(format!("the audit ignores {}", one.describe()?), hint);
    }
    own.into_iter()
        .map(|one| {
            if needs_scope && one.roles.scopes.is_empty() {
                return Err(Error::ScopeNotStored(one.describe()?).into());
            }
            let source =
                Source::own_rows(one.table, &Fields::named(one.table, &one.columns, one.roles)?)?;
            source.require_all_rows().map(|()| source)
        })
        .collect()
}

fn require_readable(function: &'static str, generator: &Generator) -> Result<()> {
    generator.require_traceable(function)?;
    if generator.spec.scramble_key.is_some() {
        privileges::require_manager_of(generator.name(), "unscramble the IDs of")
    } else {
        Ok(())
    }
}

/// Call this before the columns are read, so that each of these numbers is committed by then.
fn add_last_issued(facts: &mut Facts, generator: &Generator) -> Result<()> {
    if !generator.spec.gapless {
        return Ok(());
    }
    gapless::write_all(&*Catalog::get()?, generator.name(), None)?;
    let counters = segments::of(&*Catalog::get()?, generator.name())?;
    counters.iter().try_for_each(|row| {
        facts.add(&row.scope, row.period, row.max_id.value(), &Fact::LastIssued)
    })
}
