//! A fact as bytes that sort by scope, series, period, number and kind of fact. They are never stored.

use super::findings::{Explanation, Fact, Reason, Stored};
use crate::number::Value;
use crate::time::calendar::Date;

const FIRST: u8 = 0;
const EXPLAINED: u8 = 1;
const STORED: u8 = 2;
const LAST_ISSUED: u8 = 3;

/// Stands for no date, and sorts before every number.
const NONE: i64 = i64::MIN;

/// The scope, the series and the period of a counter.
pub type Counter<'a> = (&'a str, usize, Option<Date>);

/// With its sign flipped, a number sorts as its bytes do.
fn push(bytes: &mut Vec<u8>, number: i64) {
    bytes.extend((number ^ i64::MIN).to_be_bytes());
}

fn pop(bytes: &mut &[u8]) -> i64 {
    let (number, rest) = bytes.split_first_chunk().expect("the key has a number here");
    *bytes = rest;
    i64::from_be_bytes(*number) ^ i64::MIN
}

pub fn encode((scope, series, period): Counter, number: Value, fact: &Fact) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(scope.len() + 64);
    // No text of PostgreSQL's holds a zero byte.
    bytes.extend(scope.bytes().chain([0]));
    push(&mut bytes, series as i64);
    push(&mut bytes, period.map_or(NONE, Date::unix_days));
    push(&mut bytes, if *fact == Fact::First { NONE } else { number.0 });
    let (kind, detail, flag, text) = match fact {
        Fact::First => (FIRST, number.0, 0, ""),
        Fact::Explained(Explanation { last, reason, note }) => {
            (EXPLAINED, last.0, *reason as u8, note.as_str())
        }
        Fact::Stored(Stored { day, is_in_other_period, id }) => {
            (STORED, day.unwrap_or(NONE), u8::from(*is_in_other_period), id.as_str())
        }
        Fact::LastIssued => (LAST_ISSUED, 0, 0, ""),
    };
    bytes.push(kind);
    push(&mut bytes, detail);
    bytes.push(flag);
    bytes.extend(text.as_bytes());
    bytes
}

/// The counter of a key, and the bytes with which all keys of that counter begin.
pub fn counter(key: &[u8]) -> (Counter<'_>, &[u8]) {
    let end = key.iter().position(|&byte| byte == 0).expect("a zero ends the scope");
    let (scope, mut rest) = (str::from_utf8(&key[..end]).expect("it was text"), &key[end + 1..]);
    let (series, days) = (pop(&mut rest) as usize, Some(pop(&mut rest)).filter(|&d| d != NONE));
    ((scope, series, days.and_then(Date::from_unix_days)), &key[..key.len() - rest.len()])
}

/// Reads what follows those bytes.
pub fn fact(mut bytes: &[u8]) -> (Value, Fact) {
    let (number, kind, mut rest) = (Value(pop(&mut bytes)), bytes[0], &bytes[1..]);
    let (detail, flag) = (pop(&mut rest), rest[0]);
    let text = String::from_utf8_lossy(&rest[1..]).into();
    match kind {
        FIRST => (Value(detail), Fact::First),
        EXPLAINED => {
            let (last, reason) = (Value(detail), Reason::ALL[usize::from(flag)]);
            (number, Fact::Explained(Explanation { last, reason, note: text }))
        }
        STORED => {
            let day = Some(detail).filter(|&day| day != NONE);
            (number, Fact::Stored(Stored { day, is_in_other_period: flag == 1, id: text }))
        }
        _ => (number, Fact::LastIssued),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_by_counter_number_and_kind_and_read_back() {
        let (note, id) = ("née".into(), String::from("É-1"));
        let row = |day, is_in_other_period| Stored { day, is_in_other_period, id: id.clone() };
        let kinds = [
            Fact::Explained(Explanation { last: Value(300), reason: Reason::Void, note }),
            Fact::Stored(row(None, false)),
            Fact::Stored(row(Some(-3), true)),
            Fact::Stored(row(Some(7), false)),
            Fact::LastIssued,
        ];
        let numbers = [-1, 0, 255, 256, i64::MAX].map(Value).into_iter();
        let mut facts = vec![(Value(500), Fact::First)];
        facts.extend(numbers.flat_map(|number| kinds.clone().map(|kind| (number, kind))));
        let mut previous = vec![];
        for (scope, series) in [("", 0), ("a", 1), ("a", 256), ("a/b", 0), ("b", 0)] {
            for period in [None, Date::from_unix_days(-1), Date::from_unix_days(256)] {
                for one in &facts {
                    let key = encode((scope, series, period), one.0, &one.1);
                    let (read, prefix) = counter(&key);
                    assert_eq!(read, (scope, series, period));
                    assert_eq!(fact(&key[prefix.len()..]), *one);
                    assert!(std::mem::replace(&mut previous, key.clone()) < key);
                }
            }
        }
    }
}
