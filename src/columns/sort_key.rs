//! A fact as bytes that sort by scope, period, number and kind of fact. They are never stored.

use super::findings::{Explanation, Fact, Reason, RowDate};
use crate::number::Value;
use crate::time::calendar::Date;

const EXPLAINED: u8 = 0;
const STORED: u8 = 1;
const LAST_ISSUED: u8 = 2;

/// With its sign flipped, a number sorts as its bytes do.
fn push(bytes: &mut Vec<u8>, number: i64) {
    bytes.extend((number ^ i64::MIN).to_be_bytes());
}

fn pop(bytes: &mut &[u8]) -> Option<i64> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(i64::from_be_bytes(*number) ^ i64::MIN)
}

pub fn encode(scope: &str, period: Option<Date>, number: Value, fact: &Fact) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(scope.len() + 34);
    // No text of PostgreSQL's holds a zero byte.
    bytes.extend(scope.bytes().chain([0]));
    push(&mut bytes, period.map_or(i64::MIN, Date::unix_days));
    push(&mut bytes, number.0);
    match fact {
        Fact::Explained(Explanation { last, reason, note }) => {
            bytes.push(EXPLAINED);
            push(&mut bytes, last.0);
            bytes.extend([*reason as u8].into_iter().chain(note.bytes()));
        }
        Fact::Stored(date) => {
            bytes.push(STORED);
            let parts = date.iter().flat_map(|date| [Some(date.day), date.exact]).flatten();
            parts.for_each(|part| push(&mut bytes, part));
        }
        Fact::LastIssued => bytes.push(LAST_ISSUED),
    }
    bytes
}

/// The scope and the period of a key, and the bytes with which all keys of that counter begin.
pub fn counter(key: &[u8]) -> (String, Option<Date>, Vec<u8>) {
    let end = key.iter().position(|&byte| byte == 0).expect("a zero ends the scope");
    let days = pop(&mut &key[end + 1..]).filter(|&days| days != i64::MIN);
    let scope = String::from_utf8_lossy(&key[..end]).into();
    (scope, days.and_then(Date::from_unix_days), key[..end + 9].into())
}

/// Reads what follows those bytes.
pub fn fact(mut bytes: &[u8]) -> (Value, Fact) {
    let number = Value(pop(&mut bytes).expect("a key has a number"));
    let (kind, mut rest) = (bytes[0], &bytes[1..]);
    let fact = match kind {
        EXPLAINED => Fact::Explained(Explanation {
            last: Value(pop(&mut rest).expect("a range has an end")),
            reason: Reason::ALL[usize::from(rest[0])],
            note: String::from_utf8_lossy(&rest[1..]).into(),
        }),
        STORED => Fact::Stored(pop(&mut rest).map(|day| RowDate { day, exact: pop(&mut rest) })),
        _ => Fact::LastIssued,
    };
    (number, fact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_by_counter_number_and_kind_and_read_back() {
        let note = "née".into();
        let facts = [
            Fact::Explained(Explanation { last: Value(300), reason: Reason::Void, note }),
            Fact::Stored(None),
            Fact::Stored(Some(RowDate { day: -3, exact: None })),
            Fact::Stored(Some(RowDate { day: 7, exact: Some(-1) })),
            Fact::LastIssued,
        ];
        let mut previous = vec![];
        for scope in ["", "a", "a/b", "b"] {
            for period in [None, Date::from_unix_days(-1), Date::from_unix_days(256)] {
                for number in [-1, 0, 255, 256, i64::MAX].map(Value) {
                    for one in &facts {
                        let key = encode(scope, period, number, one);
                        let (read_scope, read_period, prefix) = counter(&key);
                        assert_eq!((&*read_scope, read_period), (scope, period));
                        assert_eq!(fact(&key[prefix.len()..]), (number, one.clone()));
                        assert!(std::mem::replace(&mut previous, key.clone()) < key);
                    }
                }
            }
        }
    }
}
