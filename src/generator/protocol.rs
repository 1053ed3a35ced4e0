//! What a member must understand before its hub lets it draw from a generator.
//!
//! A member ignores any option that it does not know, and could then issue IDs that the option
//! forbids. So each request names the member's *protocol*, which `segid.ask_hub` raises with each
//! release that adds an option or a field. The hub refuses a generator that needs a later one.

use super::compiled::Generator;
use super::spec::{Overflow, Spec};
use crate::error::{Error, Result};
use crate::format::template::{Field, Template};
use crate::time::Duration;
use crate::time::calendar::{Part, Reset};

/// The protocol of segid 0.1.0, whose requests name none.
pub const FIRST_PROTOCOL: i64 = 1;
/// The protocol of segid 0.2.0.
const SECOND_PROTOCOL: i64 = 2;
/// The highest of these.
pub const LATEST_PROTOCOL: i64 = SECOND_PROTOCOL;

impl Generator {
    /// Refuses a member whose protocol is too old for any of this generator's options.
    pub fn check_protocol(&self, protocol: i64) -> Result<()> {
        match self.protocols().into_iter().find(|&(_, needed)| needed > protocol) {
            Some((option, _)) => {
                Err(Error::MemberTooOld { name: self.name().into(), option }.into())
            }
            None => Ok(()),
        }
    }

    /// For each option, the lowest protocol in which a member honours the value that it has here.
    ///
    /// A new option needs [`FIRST_PROTOCOL`] while it has its default, so that older members can
    /// go on drawing from the generators that do not use it.
    fn protocols(&self) -> Vec<(&'static str, i64)> {
        // The formats are judged by their compiled templates.
        let Spec {
            name: _,
            nonce: _,
            format: _,
            former_formats: _,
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
            history,
        } = &self.spec;
        let formats = self.former_templates.iter().map(of_template);
        vec![
            ("format", formats.fold(of_template(&self.template), i64::max)),
            ("reset", of_reset(*reset)),
            ("overflow", of_overflow(*overflow)),
            ("fiscal_start_month", of_any_value(fiscal_start_month)),
            ("time_zone", of_any_value(time_zone)),
            ("start", of_any_value(start)),
            ("max_length", of_any_value(max_length)),
            ("step", of_any_value(step)),
            ("cache", of_any_value(cache)),
            ("scoped", of_any_value(scoped)),
            ("gapless", of_any_value(gapless)),
            ("scramble", of_any_value(scramble_key)),
            ("usage_role", of_any_value(usage_role)),
            ("max_value", second_if(max_value.is_some())),
            ("day_starts", second_if(*day_starts != Duration::ZERO)),
            ("fiscal_start_day", second_if(*fiscal_start_day != 1)),
            ("allow_repeats", second_if(*allow_repeats)),
            ("manage_role", of_any_value(manage_role)),
            ("a new series or a longer reset", second_if(!history.is_empty())),
            ("settings of a scope", second_if(self.settings.is_some())),
        ]
    }
}

/// The protocol of an option that the first protocol honours, whatever its value.
fn of_any_value<T>(_value: &T) -> i64 {
    FIRST_PROTOCOL
}

fn second_if(is_used: bool) -> i64 {
    if is_used { SECOND_PROTOCOL } else { FIRST_PROTOCOL }
}

fn of_reset(reset: Reset) -> i64 {
    use Reset::*;
    match reset {
        Never | Day | Week | Month | Quarter | Year | FiscalYear => FIRST_PROTOCOL,
    }
}

fn of_overflow(overflow: Overflow) -> i64 {
    match overflow {
        Overflow::Cycle | Overflow::Widen | Overflow::Error => FIRST_PROTOCOL,
    }
}

fn of_template(template: &Template) -> i64 {
    let of_field = |field: &Field| match field {
        Field::Text(_) | Field::Seq | Field::Scope | Field::Node(_) => FIRST_PROTOCOL,
        Field::Check(scheme) => second_if(!scheme.takes_any_text()),
        Field::CheckFrom => SECOND_PROTOCOL,
        Field::Date(part) => of_part(*part),
    };
    // An old field can have a new spelling, such as `{check:luhn}`.
    template.fields.iter().map(of_field).fold(second_if(template.has_later_spelling), i64::max)
}

fn of_part(part: Part) -> i64 {
    use Part::*;
    match part {
        Year | ShortYear | IsoYear | Fiscal | ShortFiscal | FiscalEnd | ShortFiscalEnd
        | Quarter | Month | IsoWeek | Day | Hour | Minute | Second | Milli => FIRST_PROTOCOL,
        YearDigit | Era(_) | ShortEra(_) | ShortIsoYear | FiscalQuarter | MonthName
        | RomanMonth | DayOfYear => SECOND_PROTOCOL,
    }
}
