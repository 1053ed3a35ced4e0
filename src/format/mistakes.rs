//! What a valid format has that is probably a mistake.
//!
//! A new format like that is refused. One that is stored shows what it says, as its IDs do.

use super::chars::Chars;
use super::template::{Field, Template};
use crate::error::{Error, Result};
use crate::time::calendar::Part;

/// Our field, and the spellings of strftime, Odoo and Frappe for it.
const PLACEHOLDERS: [(&str, &[&str]); 18] = [
    ("{YYYY}", &["%Y", "%(year)s", "%(current_year)s", ".YYYY."]),
    ("{YY}", &["%y", "%(y)s", "%(current_y)s", ".YY."]),
    ("{FY} for a fiscal year, or {YYYY}", &["%(range_year)s"]),
    ("{FY:2} for a fiscal year, or {YY}", &["%(range_y)s"]),
    ("{FY_END}", &["%(range_end_year)s"]),
    ("{FY}-{FY_END}", &[".FY."]),
    ("{MM}", &["%m", "%(month)s", "%(current_month)s", "%(range_month)s", ".MM."]),
    ("{MON}", &["%b"]),
    ("{DD}", &["%d", "%(day)s", "%(current_day)s", "%(range_day)s", ".DD."]),
    ("{DDD}", &["%j", "%(doy)s", ".JJJ."]),
    ("{IYYY}", &["%G", "%(isoyear)s"]),
    ("{IY}", &["%g", "%(isoy)s"]),
    ("{IW}", &["%V", "%W", "%U", "%(woy)s", "%(isoweek)s", ".WW."]),
    ("{HH24}", &["%H", "%(h24)s"]),
    ("{MI}", &["%M", "%(min)s"]),
    ("{SS}", &["%S", "%(sec)s"]),
    ("{YYYY-MM-DD}", &["%F"]),
    ("{seq:N} for N digits", &[".##"]),
];

pub fn refuse(template: &Template) -> Result<()> {
    let all = [
        part_shown_twice(template),
        placeholders(template),
        constant_checks(template),
        near_misses(template),
    ];
    let Some((what, hint)) = all.into_iter().flatten().next() else { return Ok(()) };
    Err(Error::MistakenFormat { format: template.source.clone(), what, hint }.into())
}

/// What is doubtful, and the right spelling.
type Findings = Vec<(String, String)>;

fn part_shown_twice(template: &Template) -> Findings {
    let in_braces = template.fields.iter().zip(&template.positions);
    let parts: Vec<_> = in_braces
        .filter_map(|(field, position)| match field {
            Field::Date(Part::ShortYear) => Some((position, Part::Year)),
            Field::Date(part) => Some((position, *part)),
            _ => None,
        })
        .collect();
    let seconds = parts.iter().enumerate().filter(|&(index, shown)| {
        parts[..index].iter().filter(|earlier| *earlier == shown).count() == 1
    });
    let finding = |(_, &(position, part)): (usize, &(&usize, Part))| {
        let (name, hint) = match part {
            Part::Day => {
                ("the day", "Write {DD} for the day of the month, or {DDD} for that of the year.")
            }
            Part::Month => {
                ("the month", "Write {MM} for its number, {MON} for its name, or {MI} for minutes.")
            }
            Part::Quarter => ("the quarter", "Write {Q}, or 0{Q} for two digits."),
            Part::Milli => ("the milliseconds", "Write {MS}. No field shows a smaller unit."),
            Part::Year => ("the year", "Write {YYYY} or {YY}."),
            _ => ("one date part", "Write it once, as in {YYYYMMDDHH24MISS}."),
        };
        (format!("shows {name} twice at position {position}"), hint.into())
    };
    seconds.map(finding).collect()
}

fn placeholders(template: &Template) -> Findings {
    let source = template.source.as_str();
    let mut known: Vec<_> = PLACEHOLDERS
        .iter()
        .flat_map(|(ours, theirs)| theirs.iter().map(move |theirs| (*theirs, *ours)))
        .filter_map(|(theirs, ours)| Some((literal_position(template, theirs)?, theirs, ours)))
        .collect();
    known.sort_unstable();
    let literal = |theirs: &str, hint| (format!("shows \"{theirs}\" as it stands"), hint);
    let mut findings: Findings =
        known.iter().map(|(_, theirs, ours)| literal(theirs, format!("Write {ours}."))).collect();
    let named = source.match_indices("%(").filter_map(|(start, _)| {
        source[start..].find(")s").map(|length| &source[start..start + length + 2])
    });
    for theirs in named.filter(|name| known.iter().all(|(_, theirs, _)| theirs != name)) {
        findings.push(literal(theirs, "Write a field in braces, such as {YYYY}.".into()));
    }
    if source.contains("${") {
        findings.push(literal("$", "Write a field without $, as in {YYYY} or {seq}.".into()));
    }
    findings
}

/// Where a placeholder stands in the format, if it does so outside the braces.
fn literal_position(template: &Template, placeholder: &str) -> Option<usize> {
    let shows = |field: &Field| matches!(field, Field::Text(text) if text.contains(placeholder));
    template.source.find(placeholder).filter(|_| template.fields.iter().any(shows))
}

fn constant_checks(template: &Template) -> Findings {
    let has_digits = template.places(&Field::Seq).iter().any(|place| place.meets(Chars::DIGITS));
    let constant = template.checks().filter_map(|(scheme, covered)| {
        let covered = &template.fields[covered];
        let hint = match covered {
            _ if covered.contains(&Field::Seq) && (has_digits || !scheme.takes_any_text()) => {
                return None;
            }
            _ if covered.contains(&Field::Seq) => {
                "It ignores letters. Write {check:mod37_36} or {check:mod97_10}."
            }
            [Field::Text(text)] if scheme.width == 2 && text.eq_ignore_ascii_case("RF") => {
                "For a creditor reference, write RF{check:rf}."
            }
            [Field::Text(text)] if scheme.width == 2 && text.len() == 2 => {
                "For an IBAN, write {check:iban}. Any other check field goes after the counter."
            }
            _ => "A check field covers what stands before it, so put it after the counter.",
        };
        Some((format!("has a {} check that covers no counter", scheme.name), hint.into()))
    });
    constant.collect()
}

/// A check field that works, but is not the one of the code that the format looks like.
fn near_misses(template: &Template) -> Findings {
    let near_miss = template.checks().filter_map(|(scheme, covered)| {
        let Some(Field::Text(text)) = template.fields[covered].first() else { return None };
        let (what, hint) = match scheme.name {
            "gs1" if text.starts_with('(') => (
                "has a gs1 check that covers an application identifier",
                "Put {check_from} after the identifier, as in (01){check_from}.",
            ),
            "mod97" if text.starts_with("+++") || text.starts_with("***") => (
                "looks like a Belgian reference, which has another check than mod97",
                "Write {check:ogm}.",
            ),
            _ => return None,
        };
        Some((what.into(), hint.into()))
    });
    near_miss.collect()
}
