//! `segid.gaps`, `segid.audit` and `segid.void`, which answer for the numbers that no row has.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::facts::{self, Facts, Source};
use super::fields::{Fields, Number, Spelling, StoredId};
use super::findings::{self, Fact, Fault};
use super::listing;
use crate::api::arguments::{
    clean, lock_definition, manage_one, may_manage, require_manager_of, require_monitor,
    require_traceable,
};
use crate::catalog::Catalog;
use crate::catalog::generators::Definition;
use crate::catalog::journal::{self, Action, Entry};
use crate::catalog::segments::{self, Address};
use crate::draw::definitions;
use crate::error::{Error, Result, excerpt};
use crate::format::template::Field;
use crate::gapless;
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::datum::{Day, Name, Regclass};
use crate::pg::function::{Record, Rows, Scope, sql_function};
use crate::pg::{report, rights};

#[derive(Record)]
struct Gap {
    scope: Option<String>,
    period: Option<Day>,
    first: Value,
    last: Value,
}

#[sql_function]
fn gaps(
    name: String,
    tbl: Regclass,
    col: Name,
    scope_col: Option<Name>,
    mut rows: Rows<'_, Gap>,
) -> Result<()> {
    let definition = definitions::require(&clean(&name)?)?;
    let generator = &definition.generator;
    require_readable("segid.gaps", generator)?;
    let (source, left_out) = (Source::of_arguments(generator, tbl, col, scope_col)?, Cell::new(0));
    let gather = |facts: &mut Facts| {
        if may_manage(generator.name()) {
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
                rows.push(Gap { scope, period, first, last })
            } else {
                Ok(())
            }
        };
        find(&definition, (scope, period), facts, &left_out, report)
    })?;
    tell_of(left_out.get());
    Ok(())
}

#[derive(Record)]
struct Finding {
    scope: Option<String>,
    period: Option<Day>,
    first: Option<Value>,
    last: Option<Value>,
    finding: String,
    note: Option<String>,
}

#[sql_function]
fn audit(name: String, rows: Rows<'_, Finding>) -> Result<()> {
    if !may_manage(name.trim()) {
        require_monitor("audit generators")?;
    }
    let (definition, rows) = (definitions::require(&clean(&name)?)?, RefCell::new(rows));
    let generator = &definition.generator;
    require_readable("segid.audit", generator)?;
    let (sources, left_out) = (sources(generator)?, Cell::new(0));
    let foreign = |stored: StoredId| {
        let (has_ended, StoredId { id, scope }) = (stored.has_ended(&definition)?, stored);
        left_out.set(left_out.get() + u64::from(has_ended));
        if id.is_empty() || has_ended {
            return Ok(());
        }
        let (period, first, last, finding) = (None, None, None, "foreign".into());
        rows.borrow_mut().push(Finding { scope, period, first, last, finding, note: Some(id) })
    };
    let gather = |facts: &mut Facts| {
        add_last_issued(facts, generator)?;
        facts::with_snapshot(&sources, |now| {
            for source in &sources {
                rights::refusing_hidden_rows(|| facts.read(now, &definition, source, foreign))?;
            }
            journal::explanations(now, &generator.spec, |scope, period, first, explanation| {
                facts.add(scope, period, first, &Fact::Explained(explanation))
            })
        })
    };
    facts::by_counter(gather, |scope, period, facts| {
        let report = |numbers: RangeInclusive<Value>, fault: Fault| {
            let ((scope, period), finding) = (shown(scope, period), fault.name().into());
            let (first, last) = (Some(*numbers.start()), Some(*numbers.end()));
            let note = if let Fault::Absent(_, note) = fault { Some(note) } else { None };
            rows.borrow_mut().push(Finding { scope, period, first, last, finding, note })
        };
        find(&definition, (scope, period), facts, &left_out, report)
    })?;
    tell_of(left_out.get());
    Ok(())
}

/// Reports the faults of one counter. The numbers that it took over from another are not its own.
fn find(
    base: &Arc<Definition>,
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
    require_traceable(function, generator)?;
    if generator.spec.scramble_key.is_some() {
        require_manager_of(generator.name(), "unscramble IDs")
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

/// A counter's scope and period as a result shows them: NULL where the generator has none.
fn shown(scope: &str, period: Day) -> (Option<String>, Option<Day>) {
    ((!scope.is_empty()).then(|| scope.into()), Some(period).filter(|&day| day != Day::NONE))
}

#[sql_function]
fn void(name: String, id: String, reason: String, scope: Option<Scope>) -> Result<bool> {
    let function = "segid.void";
    let catalog = manage_one(function, &name)?;
    let definition = lock_definition(&catalog, &clean(&name)?)?;
    let (generator, spec, note) =
        (&definition.generator, &definition.generator.spec, reason.trim());
    require_traceable(function, generator)?;
    if note.is_empty() {
        return Err(Error::option("reason", reason, "Say why the number is void."));
    }
    let given = scope.as_deref().map(str::trim).filter(|scope| !scope.is_empty());
    if given.is_some() || !generator.template.has(&Field::Scope) {
        generator.scope(given)?;
    }
    let (name, format) = (spec.name.clone(), spec.format.clone());
    let read = |spelling| Number::of(&definition, id.trim(), given, spelling);
    let number = read(Spelling::Exact)?.or(read(Spelling::AsNumber)?);
    let stored = StoredId { id: id.trim().into(), scope: given.map(String::from) };
    if number.is_none() && stored.has_ended(&definition)? {
        let hint = "Its series has ended, and only numbers of the present one can be void.";
        return Err(Error::option("id", id, hint));
    }
    let number = number.ok_or_else(|| Error::InvalidId { name, id: excerpt(&id), format })?;
    if let Some(other) = given.filter(|&given| given != number.scope) {
        let hint = format!("The ID shows the scope \"{}\". Leave scope out.", number.scope);
        return Err(Error::option("scope", other, hint));
    }

    let (at, start) = (number.address(), number.definition.generator.spec.start);
    gapless::write(&catalog, at)?;
    let began = segments::began_after(&catalog, at)?;
    let start = began.map_or(start, |last| start.min(last.saturating_add(1).value()));
    let reserved = segments::max_id(&catalog, at)?;
    if !reserved.is_some_and(|last| (start..=last.value()).contains(&number.value)) {
        return Err(Error::NotIssued { name: spec.name.clone(), id }.into());
    }
    if journal::is_void(spec, at, number.value)? {
        return Ok(false);
    }
    let mut entry = Entry::new(Action::Void, spec, at.scope, at.period, note.into());
    entry.explain(number.value..=number.value)?;
    entry.record().map(|()| true)
}

#[sql_function]
fn require_journal_reader() -> Result<bool> {
    require_monitor("read segid.journal").map(|()| true)
}
