//! Which alterations of a generator, or of one scope, cannot repeat an ID.

use self::Verdict::{Free, Longer, Safe, Unsafe};
use super::compiled::Generator;
use super::options::default_overflow;
use super::rules;
use super::series::{Series, UNUSED};
use super::spec::{Options, Spec};
use super::stored::Overflow;
use crate::error::{Error, Result};
use crate::format::overlap::{Ids, common_id};
use crate::format::template::{Field, Template};
use crate::time::calendar::Reset;

/// What an alteration does to the counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Nothing. Values that are already reserved stay good.
    Free,
    /// They go on, but the values in memory were reserved under other terms.
    Safe,
    /// Each goes on from the highest of those whose periods overlap its own.
    LongerReset,
    /// They end. That of the current period passes its count on, unless the series restarts.
    NewSeries { restarts: bool },
    /// There are none, so the generator can become any other.
    Afresh,
}

/// What the rule needs to know besides the two definitions.
#[derive(Clone, Copy, Default)]
pub struct Circumstances {
    pub restarts: bool,
    /// Whether any counter of the series exists.
    pub is_used: bool,
    /// Whether a hub keeps the servers' counters apart.
    pub is_hub: bool,
}

/// What a change of one option means while the series goes on, from the mildest to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Free,
    Safe,
    Longer,
    /// Changing this option could repeat an ID that was issued.
    Unsafe(&'static str),
}

impl Generator {
    /// The generator with these options, and still with its own past. It has yet to be judged.
    pub fn proposal(&self, options: &Options) -> Result<Generator> {
        let mut spec = self.spec.clone();
        let template = options.apply(&mut spec)?;
        // Asking for scrambling again must not change the permutation.
        spec.scramble_key = spec.scramble_key.map(|key| self.spec.scramble_key.unwrap_or(key));
        spec.max_length = spec.max_length.filter(|&length| length != 0);
        spec.max_value = spec.max_value.filter(|value| value.0 != 0);
        let overflow_is_ruled_out = match spec.overflow {
            Overflow::Cycle => !rules::can_cycle(&spec, &template),
            Overflow::Widen => spec.scramble_key.is_some() || template.picture.is_some(),
            Overflow::Error => false,
        };
        if options.overflow.is_none() && overflow_is_ruled_out {
            spec.overflow = default_overflow(&spec, &template);
        }
        Generator::compile(spec)
    }

    /// Whether the counters can go on undisturbed, so that nobody has to stop them.
    pub fn is_free_change(&self, new: &Generator) -> bool {
        self.verdict(new) == Free
    }

    /// Decides on a proposal. Returns its spec with the past that it now has.
    pub fn alter(&self, new: &Generator, given: Circumstances) -> Result<(Spec, Change)> {
        self.ended().iter().flat_map(Series::ids).try_for_each(|ids| new.refuse_overlap(ids))?;
        let mut spec = new.spec.clone();
        let change = match self.verdict(new) {
            Free if !given.restarts => Change::Free,
            // A generator keeps its former formats even so, since IDs from elsewhere may have them.
            Safe if !given.restarts && new.settings.is_none() => Change::Safe,
            _ if !given.is_used => Change::Afresh,
            Safe if !given.restarts => Change::Safe,
            Longer if !given.restarts => Change::LongerReset,
            verdict => {
                self.check_new_series(new, verdict, given.is_hub)?;
                Change::NewSeries { restarts: given.restarts }
            }
        };
        match change {
            Change::Afresh | Change::NewSeries { .. } => spec.former_formats.clear(),
            _ if spec.format == self.spec.format => {}
            _ => {
                spec.former_formats.retain(|format| *format != new.spec.format);
                spec.former_formats.push(self.spec.format.clone());
            }
        }
        match change {
            Change::NewSeries { .. } => spec.history.extend(self.end_of_series(false)),
            Change::LongerReset => spec.history.extend(self.end_of_series(true)),
            // The entry gives the counters new keys, out of reach of draws that have already begun.
            Change::Afresh => spec.history.push(format!("{UNUSED}:")),
            Change::Free | Change::Safe => {}
        }
        Ok((spec, change))
    }

    /// A new series needs a format that can show no ID of this one.
    fn check_new_series(&self, new: &Generator, verdict: Verdict, is_hub: bool) -> Result<()> {
        let refusal = |option| Error::UnsafeChange { name: self.name().into(), option }.into();
        if new.spec.format == self.spec.format {
            return Err(match verdict {
                Unsafe(option) => refusal(option),
                _ => Error::RestartRefused("the format stays the same").into(),
            });
        }
        // Otherwise scopes or servers that were told apart would begin to share IDs.
        let loses = |shows: fn(&Template) -> bool| shows(&self.template) && !shows(&new.template);
        if loses(|t| t.has(&Field::Scope)) && new.spec.scoped
            || loses(Template::shows_node) && !is_hub
        {
            return Err(refusal("format"));
        }
        let widens = self.may_have_widened();
        self.formats().try_for_each(|template| new.refuse_overlap(Ids { template, widens }))
    }

    /// The present format, and the former ones of this series.
    pub fn formats(&self) -> impl Iterator<Item = &Template> {
        self.templates_of(self.present()).iter()
    }

    fn refuse_overlap(&self, ids: Ids) -> Result<()> {
        let Some(id) = common_id(self.ids(), ids, self.spec.calendar()) else { return Ok(()) };
        let (name, format) = (self.name().into(), self.spec.format.clone());
        Err(Error::FormatsOverlap { name, format, former: ids.template.source.clone(), id }.into())
    }

    /// Judges each option that differs, and returns the gravest result.
    fn verdict(&self, altered: &Generator) -> Verdict {
        // A new option does not compile until it is judged here. No caller sets the first five.
        let Spec {
            name: _,
            nonce: _,
            former_formats: _,
            history: _,
            further_managers: _,
            format,
            reset,
            fiscal_start_month,
            time_zone,
            start,
            overflow,
            max_length,
            step,
            cache,
            scoped,
            gapless,
            scramble_key,
            usage_role,
            max_value,
            day_starts,
            fiscal_start_day,
            allow_repeats,
            manage_role,
        } = &self.spec;
        let new = &altered.spec;
        let cycles = self.cycle().is_some();
        let to_laps = if altered.laps().is_some() { Safe } else { Free };
        let unsafe_if = |could_repeat, option, otherwise| {
            if could_repeat { Unsafe(option) } else { otherwise }
        };
        // Each line says whether the option differs, and what it means if it does.
        let options = [
            (
                *format != new.format,
                unsafe_if(*format != new.format && !self.can_go_on_in(altered), "format", Safe),
            ),
            (
                *reset != new.reset,
                unsafe_if(
                    !is_longer(new.reset, *reset)
                        || self.has_fixed_range()
                        || altered.has_fixed_range(),
                    "reset",
                    Longer,
                ),
            ),
            (*fiscal_start_month != new.fiscal_start_month, Unsafe("fiscal_start_month")),
            (*scoped != new.scoped, Unsafe("scoped")),
            (*scramble_key != new.scramble_key, Unsafe("scramble")),
            (*gapless != new.gapless, unsafe_if(cycles, "gapless", Safe)),
            (
                *overflow != new.overflow,
                unsafe_if(self.laps().is_some() || altered.cycle().is_some(), "overflow", to_laps),
            ),
            (*start != new.start, unsafe_if(self.has_fixed_range(), "start", Safe)),
            (*time_zone != new.time_zone, unsafe_if(cycles, "time_zone", Safe)),
            (*max_length != new.max_length, Free),
            (*step != new.step, Free),
            (*cache != new.cache, Free),
            (*usage_role != new.usage_role, Free),
            (*manage_role != new.manage_role, Free),
            (*max_value != new.max_value, unsafe_if(self.has_fixed_range(), "max_value", Free)),
            (*day_starts != new.day_starts, Safe),
            (*fiscal_start_day != new.fiscal_start_day, Unsafe("fiscal_start_day")),
            (
                *allow_repeats != new.allow_repeats,
                unsafe_if(self.repeats() && *format == new.format, "allow_repeats", Free),
            ),
        ];
        let verdicts =
            options.into_iter().filter_map(|(differs, verdict)| differs.then_some(verdict));
        verdicts.fold(Free, |gravest, verdict| {
            if matches!(gravest, Unsafe(_)) { gravest } else { gravest.max(verdict) }
        })
    }

    /// Whether an ID that both formats show has the same value in both.
    pub(super) fn only_padding_differs(&self, other: &Template) -> bool {
        let own = &self.template;
        other.fields == own.fields
            && other.picture == own.picture
            && (other.seq_width == own.seq_width || rules::counter_stands_apart(own))
    }

    /// Whether later values of the same counters, in the new format, differ from all earlier IDs.
    fn can_go_on_in(&self, altered: &Generator) -> bool {
        let (old, new) = (&self.template, &altered.template);
        let counts_alike = (!self.has_fixed_range() || self.last() == altered.last())
            && (self.cycle().is_none() || old.tick() == new.tick());
        let tells_apart_alike = (!old.has(&Field::Scope) || new.has(&Field::Scope))
            && (!old.shows_node() || new.shows_node());
        let can_follow = |former: &Template| {
            // A later change of `overflow` is free, so both formats count as widening.
            let ids = |template| Ids { template, widens: self.may_have_widened() };
            altered.only_padding_differs(former)
                || common_id(ids(former), ids(new), self.spec.calendar()).is_none()
        };
        counts_alike && tells_apart_alike && self.formats().all(can_follow)
    }
}

fn is_longer(new: Reset, old: Reset) -> bool {
    let rank = |reset| match reset {
        Reset::Day => 0,
        Reset::Week => 1,
        Reset::Month => 2,
        Reset::Quarter => 3,
        Reset::Year | Reset::FiscalYear => 4,
        Reset::Never => 5,
    };
    rank(new) > rank(old)
}
