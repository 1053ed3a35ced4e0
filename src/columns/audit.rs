//! `segid.gaps` and `segid.audit`, which say all that is amiss with a generator's numbers.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::facts::{self, ColumnArguments, Content, Facts, Source};
use super::findings::{self, Fact, Fault, Finding};
use super::reading::{CounterRef, Unread};
use super::{explanations, holders, ranges};
use crate::catalog::generators::Definition;
use crate::catalog::segments::shown;
use crate::catalog::{Catalog, definitions, privileges};
use crate::error::Result;
use crate::gapless;
use crate::number::Value;
use crate::pg::datum::Day;
use crate::pg::function::Rows;
use crate::pg::report;
use crate::pg::sort::{self, Unsorted};

const NOT_AUDITED: &str = "not_audited";

/// A row of `segid.audit`.
struct Line<'a> {
    scope: &'a str,
    period: Day,
    numbers: Option<RangeInclusive<Value>>,
    finding: &'a str,
    note: String,
}

impl<'a> Line<'a> {
    fn without_numbers(scope: &'a str, finding: &'a str, note: String) -> Self {
        Self { scope, period: Day::NONE, numbers: None, finding, note }
    }
}

pub fn gaps(name: &str, column: ColumnArguments, rows: &Rows) -> Result<()> {
    let base = readable("segid.gaps", name)?;
    let sources = [Source::of_arguments(&base.generator, column)?];
    let report = |line: Line| match line.numbers {
        Some(numbers) if line.finding == Fault::Missing.name() => {
            let (scope, period) = shown(line.scope, line.period);
            rows.push(&[&scope, &period, numbers.start(), numbers.end()])
        }
        _ if line.finding == NOT_AUDITED => {
            report::warning(line.note, "Gaps among those numbers are not shown.");
            Ok(())
        }
        _ => Ok(()),
    };
    let (with_last, with_journal) = (privileges::may_manage(name), false);
    Audit {
        base,
        scope: None,
        with_last,
        with_journal,
        is_any_known: Cell::new(false),
        report: &report,
    }
    .run(&sources)
}

/// `scope` is `None` for all scopes, and else the argument.
pub fn audit(name: &str, scope: Option<Option<&str>>, rows: &Rows) -> Result<()> {
    let base = readable("segid.audit", name)?;
    let scope = scope.map(|given| base.generator.scope(given)).transpose()?;
    let scope = scope.filter(|scope| !scope.is_empty());
    let report = |Line { scope, period, numbers, finding, note }: Line| {
        let ((scope, period), (first, last)) =
            (shown(scope, period), numbers.map(RangeInclusive::into_inner).unzip());
        rows.push(&[&scope, &period, &first, &last, &finding, &note])
    };
    let (sources, ignored) = holders::sources(&base.generator, scope)?;
    for one in &ignored {
        let note = format!("the owner of {} may not manage the generator", one.describe()?);
        report(Line::without_numbers("", NOT_AUDITED, note))?;
    }
    if sources.is_empty() {
        let note = "the generator has no column in segid.columns".into();
        return report(Line::without_numbers("", NOT_AUDITED, note));
    }
    let audit = Audit {
        base,
        scope,
        with_last: true,
        with_journal: true,
        is_any_known: Cell::new(false),
        report: &report,
    };
    audit.run(&sources)?;
    match scope.filter(|_| !audit.is_any_known.get()) {
        Some(scope) => report(Line::without_numbers(
            scope,
            NOT_AUDITED,
            "the scope has no counter and no row".into(),
        )),
        None => Ok(()),
    }
}

fn readable(function: &'static str, name: &str) -> Result<Rc<Definition>> {
    let base = definitions::require(name)?;
    base.generator.require_traceable(function)?;
    if base.generator.spec.scramble_key.is_some() {
        privileges::require_manager_of(name, "unscramble the IDs of")?;
    }
    Ok(base)
}

struct Audit<'a> {
    base: Rc<Definition>,
    /// The one scope to report on, if not all.
    scope: Option<&'a str>,
    /// Whether the caller may learn where a gapless counter stands, and what the journal says.
    with_last: bool,
    with_journal: bool,
    /// Whether it has met a row or a counter.
    is_any_known: Cell<bool>,
    report: &'a dyn Fn(Line) -> Result<()>,
}

impl Audit<'_> {
    /// Rows that are only counted have a sort of their own, which brings the alike ones together.
    fn run(&self, sources: &[Source]) -> Result<()> {
        gapless::write_all(&*Catalog::get()?, self.base.generator.name(), self.scope)?;
        let find = |counted: &Unsorted| {
            let gather = |facts: &mut Facts| self.gather(sources, facts, counted);
            facts::by_counter(&self.base, gather, |counter, facts| self.judge(counter, facts))
        };
        sort::sort(find, |keys| self.report_counts(keys))
    }

    /// Reads the rows, the counters and the journal as they were at one moment.
    fn gather(&self, sources: &[Source], facts: &mut Facts, counted: &Unsorted) -> Result<()> {
        facts::with_snapshot(sources, |now| {
            for source in sources {
                let column = source.describe();
                source
                    .each(now, &self.base, |content| self.take(content, &column, facts, counted))?;
            }
            let unknown = |scope: &str, period, last| {
                let at = if self.with_last { format!(" at {last}") } else { String::new() };
                let note = format!("a counter ended{at}, and the journal lacks its definition");
                (self.report)(Line { period, ..Line::without_numbers(scope, NOT_AUDITED, note) })
            };
            let endings =
                ranges::add(facts, now, (&self.base, self.scope), self.with_last, unknown)?;
            if !self.with_journal {
                return Ok(());
            }
            let explain =
                |counter: &_, first, one| facts.add(counter, first, &Fact::Explained(one));
            explanations::each(now, &self.base, self.scope, |key| endings.contains(key), explain)
        })
    }

    fn take(
        &self,
        row: Content,
        column: &str,
        facts: &mut Facts,
        counted: &Unsorted,
    ) -> Result<()> {
        let scope = row.scope();
        if self.scope.is_some_and(|only| only != scope) {
            return Ok(());
        }
        self.is_any_known.set(true);
        let count = |finding, what| counted.push([scope, finding, what].join("\0").as_bytes());
        let foreign = |note| (self.report)(Line::without_numbers(scope, "foreign", note));
        match &row {
            Content::Number(number, stored) => {
                facts.add(&number.counter, number.value, &Fact::Stored(stored.clone()))
            }
            Content::Unnumbered(_) => count("unnumbered", &format!("in {column}")),
            Content::Other { value, why, is_due } => match why {
                Unread::Foreign if *is_due => foreign(value.id.clone()),
                // It is a placeholder.
                Unread::Foreign => Ok(()),
                Unread::Ambiguous([one, other]) => {
                    foreign(format!("{}, which could be {one} or {other}", value.id))
                }
                Unread::OfOtherNode => {
                    count(NOT_AUDITED, &format!("in {column}, whose IDs show another node"))
                }
                Unread::Untraceable(format) => count(
                    NOT_AUDITED,
                    &format!(
                        "in {column}, of the former format {format}, whose IDs do not show their order"
                    ),
                ),
            },
        }
    }

    fn report_counts(&self, keys: &mut dyn Iterator<Item = Vec<u8>>) -> Result<()> {
        let mut keys = keys.peekable();
        while let Some(key) = keys.next() {
            let count = 1 + std::iter::from_fn(|| keys.next_if_eq(&key)).count();
            let key = String::from_utf8_lossy(&key);
            let [scope, finding, what] = Vec::from_iter(key.split('\0'))[..] else {
                unreachable!("no text of PostgreSQL's holds a zero byte")
            };
            let rows = if count == 1 { "row" } else { "rows" };
            (self.report)(Line::without_numbers(scope, finding, format!("{count} {rows} {what}")))?;
        }
        Ok(())
    }

    /// Reports the faults of one counter.
    fn judge(
        &self,
        counter: &CounterRef,
        facts: &mut dyn Iterator<Item = (Value, Fact)>,
    ) -> Result<()> {
        self.is_any_known.set(true);
        let (series, mut facts) = (counter.series(), facts.peekable());
        let (scope, period) = (&*counter.scope, counter.period);
        if !series.terms.is_traceable {
            // Its rows are counted by themselves. This speaks for those that may have been lost.
            let Some((last, _)) = facts.find(|(_, fact)| *fact == Fact::LastIssued) else {
                return Ok(());
            };
            let note = format!("a counter ended at {last}, and its IDs do not show their order");
            return (self.report)(Line {
                period,
                ..Line::without_numbers(scope, NOT_AUDITED, note)
            });
        }
        let first = facts.next_if(|(_, fact)| *fact == Fact::First).map(|(first, _)| first);
        // Without a record of the counter, a gap may be a count that went on in another format.
        let is_known = series.is_recorded || first.is_some();
        // A counter that took over a count shows by its first number how far that had got.
        let is_secret = !self.with_last
            && self.base.generator.spec.is_restricted()
            && first > Some(series.terms.start);
        let lowest = facts.peek().filter(|_| !is_known || is_secret).map(|(lowest, _)| *lowest);
        // No row can have been given a number after its series ended.
        let (mut is_beyond, mut late) = (false, Ok(()));
        let facts = facts.filter(|(_, fact)| match fact {
            Fact::Stored(row) if is_beyond => {
                if late.is_ok() {
                    late = (self.report)(Line::without_numbers(
                        &counter.scope,
                        "foreign",
                        row.id.clone(),
                    ));
                }
                false
            }
            _ => {
                is_beyond |= counter.has_ended() && *fact == Fact::LastIssued;
                true
            }
        });
        findings::find(lowest.or(first).unwrap_or(series.terms.start), facts, |found| {
            let (ids, finding) = (ids_of(counter, &found), found.fault.name());
            let (finding, note) = match found.fault {
                Fault::Missing if !is_known => {
                    (NOT_AUDITED, format!("{ids}: in no row, but their counter is not on record"))
                }
                Fault::Absent(_, why) | Fault::Reused(why) => (finding, format!("{ids}: {why}")),
                _ => (finding, ids),
            };
            (self.report)(Line { scope, period, numbers: Some(found.numbers), finding, note })
        })?;
        late
    }
}

/// The IDs of a finding, as in `INV-0003 to INV-0005`.
fn ids_of(counter: &CounterRef, Finding { numbers, fault, ids }: &Finding) -> String {
    let (generator, place) =
        (&counter.definition.generator, (&*counter.scope, counter.series, counter.period.date()));
    let id = |number: Value, stored: &String| match fault {
        Fault::Missing | Fault::Absent(..) => {
            generator.id_like(stored, place, number).unwrap_or_else(|| format!("number {number}"))
        }
        _ => stored.clone(),
    };
    match (*numbers.start(), *numbers.end()) {
        (first, last) if first == last => id(first, &ids[0]),
        (first, last) => format!("{} to {}", id(first, &ids[0]), id(last, &ids[1])),
    }
}
