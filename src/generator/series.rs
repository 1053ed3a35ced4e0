//! The series of a generator, and how [`Spec::history`] stores those that have ended.
//!
//! A *series* is the IDs that one set of counters has given. An alteration ends it if the counters
//! cannot simply go on. The history is a stored format. Each entry is a word, a colon and a text:
//!
//! | Word | Text |
//! |---|---|
//! | `series` | How many formats follow, and the [`Terms`]. With none, its formats went on under a longer reset |
//! | `widening`, `fixed`, `scrambled` | A format of that series. 0.2.0 wrote only these, so there each counts as a series |
//! | `reset` | The `reset` that 0.2.0 ended |
//! | `unused` | Nothing. The generator was changed while it had no counters |

use super::rules;
use super::spec::Spec;
use crate::error::{Error, Result};
use crate::format::overlap::Ids;
use crate::format::template::{Field, Template};
use crate::number::Value;
use crate::time::calendar::{Calendar, Date, Reset};
use crate::time::{DAY, MINUTE};

const SERIES: &str = "series";
const WIDENING: &str = "widening";
const FIXED: &str = "fixed";
const SCRAMBLED: &str = "scrambled";
const RESET: &str = "reset";
pub const UNUSED: &str = "unused";

#[derive(Debug)]
pub struct Series {
    /// The last format comes first. There are none if they went on under a longer reset.
    pub templates: Vec<Template>,
    pub widens: bool,
    pub is_scrambled: bool,
    pub terms: Terms,
    /// False if 0.2.0 ended it. Its terms are then inferred from its format and from today's options.
    pub is_recorded: bool,
}

/// The options that say which counter an ID came from, and where that counter began.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    pub reset: Reset,
    pub start: Value,
    pub calendar: Calendar,
    pub scoped: bool,
    pub gapless: bool,
    /// Whether each of its IDs still tells its counter and its value there.
    pub is_traceable: bool,
    pub time_zone: String,
}

impl Terms {
    pub fn of(spec: &Spec, is_traceable: bool) -> Self {
        let Spec { reset, start, scoped, gapless, .. } = *spec;
        let (calendar, time_zone) = (spec.calendar(), spec.time_zone.clone());
        Self { reset, start, calendar, scoped, gapless, is_traceable, time_zone }
    }

    pub fn period(&self, date: Date) -> Option<Date> {
        self.reset.period(date, self.calendar)
    }

    /// The entries that record the end of a series with these terms and formats.
    pub fn entries(&self, formats: &[&String], is_scrambled: bool, widens: bool) -> Vec<String> {
        let Self { reset, start, calendar, scoped, gapless, is_traceable, time_zone } = self;
        let (count, reset) = (formats.len(), reset.name());
        let ((month, day), minutes) = (calendar.fiscal_start, calendar.day_starts / MINUTE);
        let first = format!(
            "{SERIES}:{count} {reset} {start} {month} {day} {minutes} {scoped} {gapless} \
             {is_traceable} {time_zone}"
        );
        let kind = match (is_scrambled, widens) {
            (true, _) => SCRAMBLED,
            (false, true) => WIDENING,
            (false, false) => FIXED,
        };
        [first].into_iter().chain(formats.iter().map(|format| format!("{kind}:{format}"))).collect()
    }

    /// Reads the text of an entry `series`. Also returns how many formats follow.
    fn read(text: &str) -> Option<(usize, Self)> {
        let [count, reset, start, month, day, minutes, scoped, gapless, is_traceable, time_zone] =
            Vec::from_iter(text.splitn(10, ' '))[..]
        else {
            return None;
        };
        let fiscal_start = Date::new(2001, month.parse().ok()?, day.parse().ok()?)?;
        let day_starts = i64::from(minutes.parse::<u16>().ok()?) * MINUTE;
        let terms = Self {
            reset: reset_named(reset)?,
            start: Value(start.parse().ok().filter(|&start| start >= 0)?),
            calendar: Calendar {
                fiscal_start: (fiscal_start.month(), fiscal_start.day()),
                day_starts: Some(day_starts).filter(|&time| time < DAY)?,
            },
            scoped: scoped.parse().ok()?,
            gapless: gapless.parse().ok()?,
            is_traceable: is_traceable.parse().ok()?,
            time_zone: time_zone.into(),
        };
        Some((count.parse().ok()?, terms))
    }
}

impl Series {
    /// Each of its formats, as the IDs that it could show.
    pub fn ids(&self) -> impl Iterator<Item = Ids<'_>> {
        self.templates.iter().map(|template| Ids { template, widens: self.widens })
    }

    fn without_formats(terms: Terms, is_recorded: bool) -> Self {
        Self { templates: vec![], widens: false, is_scrambled: false, terms, is_recorded }
    }
}

/// The series that have ended, the oldest first.
pub fn ended(spec: &Spec) -> Result<Vec<Series>> {
    let (mut all, mut formats_to_come) = (vec![], 0);
    for entry in &spec.history {
        let invalid = || Error::option("history", entry, "Restore the row from a dump.");
        match entry.split_once(':').ok_or_else(invalid)? {
            (UNUSED, _) => {}
            (SERIES, text) => {
                let terms;
                (formats_to_come, terms) = Terms::read(text).ok_or_else(invalid)?;
                all.push(Series::without_formats(terms, true));
            }
            (RESET, name) => {
                let reset = reset_named(name).ok_or_else(invalid)?;
                all.push(Series::without_formats(Terms { reset, ..Terms::of(spec, true) }, false));
            }
            (kind @ (WIDENING | FIXED | SCRAMBLED), format) => {
                let template = Template::compile(format, &spec.name)?;
                if formats_to_come == 0 {
                    let terms = inferred_terms(spec, &template, kind);
                    all.push(Series::without_formats(terms, false));
                }
                formats_to_come = formats_to_come.saturating_sub(1);
                let series = all.last_mut().expect("an entry has begun it");
                (series.widens, series.is_scrambled) = (kind == WIDENING, kind == SCRAMBLED);
                series.templates.insert(0, template);
            }
            _ => return Err(invalid()),
        }
    }
    Ok(all)
}

/// Takes the shortest period that the format shows. IDs of one such period had the same counter.
fn inferred_terms(spec: &Spec, template: &Template, kind: &str) -> Terms {
    let is_shown =
        |&reset: &Reset| reset != Reset::Never && rules::identifies(spec, template, reset);
    Terms {
        reset: Reset::ALL.into_iter().find(is_shown).unwrap_or(Reset::Never),
        scoped: spec.scoped || template.has(&Field::Scope),
        ..Terms::of(spec, kind == WIDENING && !spec.allow_repeats)
    }
}

fn reset_named(name: &str) -> Option<Reset> {
    Reset::ALL.into_iter().find(|reset| reset.name() == name)
}
